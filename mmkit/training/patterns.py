"""The options that decide how text is cut into words before training: a word pattern, and a rule for digits."""

import re

from tokenizers import Regex, pre_tokenizers

from mmkit.errors import InputError
from mmkit.tokenizer.formats.patterns import GPT2, PATTERNS, word_cutter

DIGITS = {"single": r"\p{N}", "three": r"\p{N}{1,3}", "any": r"\p{N}+"}
_OWN_DIGITS = re.compile(
    r"(?<=\|)\\p\{N\}(?:\{1,3\})?(?=\|)"
)  # the part of a named pattern that matches digits

# A user's pattern must match every character of these. The plain ones come first, since they make the best
# examples. The long runs make a pattern that backtracks without end fail here, and not an hour into training.
_PROBES = (
    "안녕하세요, 2024년 3월입니다!",
    "It's 3.14, isn't it? HTTPServer a_b",
    " 앞뒤  공백 \n\n\t줄\r\n",
    "ㅋㅋ 漢字 ① ² e\u0301 \u1112\u1161\u11ab 😀 … \u200b\u3000\0",
    *(f"{run * 40}{end}" for run in "a가1 " for end in "!a"),
    *map(chr, range(0x100)),
    "".join(map(chr, (*range(0x100, 0xD800, 7), *range(0xE000, 0x20000, 31)))),
)


def checked_pattern(pattern: str) -> str:
    """The name of a known pattern, or the user's own regular expression if it matches all text."""
    if (name := pattern.strip().lower().removesuffix("_base").replace("-", "")) in PATTERNS:
        return name
    # In tiktoken's patterns `{1,3}+` is possessive, but `tokenizers` would read it as "one or more groups".
    pattern = re.sub(r"(\{\d+,\d+\})\+", r"\1", pattern)
    shown, known = pattern[:80].encode(errors="backslashreplace").decode(), ", ".join(PATTERNS)
    try:
        unmatched = pre_tokenizers.Split(Regex(pattern), "removed").pre_tokenize_str
        dropped = next(((probe, gaps[0][0]) for probe in _PROBES if (gaps := unmatched(probe))), None)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # endless backtracking makes tokenizers panic, which is no Exception
        raise InputError("recipes.bad_pattern", pattern=shown, cause=str(error)[:120], known=known) from error
    if dropped:
        probe, gap = dropped
        example = probe if len(probe) <= 50 else gap[:20]
        raise InputError(
            "recipes.pattern_drops", pattern=shown, dropped=repr(gap[:20]), example=repr(example), known=known
        )
    return pattern


def pre_tokenizer(pattern: str | None, digits: str | None) -> pre_tokenizers.PreTokenizer:
    """The pre-tokenizer of a byte-level BPE. Without `digits`, numbers are cut as the pattern cuts them."""
    expression = PATTERNS.get(pattern or "gpt2") or str(pattern)
    if digits and pattern in PATTERNS and expression != GPT2:
        return word_cutter([_OWN_DIGITS.sub(lambda _: DIGITS[digits], expression)])
    if digits in (None, "any"):
        return word_cutter([expression])
    # SmolLM also cuts digits out before GPT-2's pattern runs, so llama.cpp knows that order.
    return word_cutter([DIGITS[digits], GPT2] if expression == GPT2 else [expression, DIGITS[digits]])


def ascii_digit_groups(digits: str | None) -> str | None:
    """The rule for digits as a pattern that also works on text that is already spelt in bytes."""
    return None if digits in (None, "any") else DIGITS[digits].replace(r"\p{N}", "[0-9]")
