"""The regular expressions with which byte-level tokenizers cut text into words before any merge."""

import re
from collections.abc import Sequence

from tokenizers import Regex, pre_tokenizers

from mmkit.errors import InputError

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
SIGNS = r" ?[^\s\p{L}\p{N}]+"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"


def by_letters(digits: str, contraction: str = _CONTRACTION, spaces: str = SPACES) -> str:
    return rf"{contraction}|{LEAD}\p{{L}}+|{digits}|{SIGNS}[\r\n]*|{spaces}"


def by_case(digits: str, ending: str = "", upper: str = _UPPER, lower: str = _LOWER) -> str:
    words = rf"{LEAD}{upper}*{lower}+{ending}|{LEAD}{upper}+{lower}*{ending}"
    return rf"{words}|{digits}|{SIGNS}[\r\n/]*|{SPACES}"


_GPT2_WORDS = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{SIGNS}|\s+(?!\S)"
GPT2 = rf"{_GPT2_WORDS}|\s+"
# The patterns that a user can name. tiktoken and tokenizers read each of them alike.
PATTERNS = {
    "gpt2": GPT2,
    "cl100k": by_letters(r"\p{N}{1,3}", spaces=r"\s+\z|\s*[\r\n]|\s+(?!\S)|\s"),
    "o200k": by_case(r"\p{N}{1,3}", f"{_CONTRACTION}?"),
    "llama3": by_letters(r"\p{N}{1,3}"),
    "qwen2": by_letters(r"\p{N}"),
    "tekken": by_case(r"\p{N}"),
}
# These texts tell word patterns apart, which differ in how they cut digits, capitals, contractions,
# punctuation and runs of white space.
TELLING_TEXTS = (
    "2026년 12월 1234567원, 3.14% ①② 7  8",
    "I'm sure IT'S fine: we'll call camelCase, HTTPServer and snake_case.",
    '(괄호) "따옴표" #태그 a/b//c ...!?\n다음 줄.\r\n\n  들여쓰기\t탭   끝  ',
    "ㅋㅋㅠㅠ 뷁 똠얌꿍 大韓民國 ひらがな สวัสดี 👍🏽 ㈜ ａｂｃ",
)

# One element of a regular expression: an escape, a character class, a counted repeat or any other character.
_ELEMENT = re.compile(
    r"\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|\[(?:\\.|[^\]\\])*\]|[^\]\\])+\]|\{[\d,]+\}\+?|.", re.DOTALL
)
_OTHER_FLAGS = re.compile(r"(?<!\\)\(\?[a-zA-Z-]*[msUR][a-zA-Z-]*[:)]")


def word_cutter(patterns: Sequence[str], *, prefix_space: bool = False) -> pre_tokenizers.PreTokenizer:
    """The pre-tokenizer of a byte-level BPE. Text that a pattern does not match stays, as a word of its own."""
    own = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    ends_with_gpt2 = patterns[-1] == GPT2  # ByteLevel has that pattern built in
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=prefix_space, use_regex=ends_with_gpt2)
    own = own[:-1] if ends_with_gpt2 else own
    return pre_tokenizers.Sequence([*own, to_bytes]) if own else to_bytes


def tiktoken_cutter(pattern: str) -> pre_tokenizers.PreTokenizer:
    """The pre-tokenizer for a name in PATTERNS, or for a regular expression as tiktoken reads it."""
    name = re.sub(r"[-_ ]|base$", "", pattern.lower())
    if (pattern := PATTERNS.get(name, pattern)) in PATTERNS.values():
        return word_cutter([pattern])
    if re.fullmatch(r"[\w .-]*", pattern):
        raise InputError("tokenizer.unknown_pattern", pattern=pattern, names=", ".join(PATTERNS))
    if flags := _OTHER_FLAGS.search(pattern):
        raise InputError("tokenizer.pattern_flags", flags=flags[0])
    try:
        words = Regex(_for_tokenizers(pattern))
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError("tokenizer.bad_pattern", pattern=pattern[:200], cause=error) from error
    matches_only = pre_tokenizers.Split(words, "removed", invert=True)  # tiktoken drops all other text
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([matches_only, to_bytes])


def _for_tokenizers(pattern: str) -> str:
    """Rewrite what the two libraries read differently.

    In tiktoken, `^` and `$` are the ends of the text and `{1,3}+` is possessive. In tokenizers, they are the
    ends of a line and a repeat of a repeat.
    """
    done: list[str] = []
    opened: list[int] = []
    last = 0  # where in `done` the element or group begins that a repeat would apply to
    for element in _ELEMENT.findall(pattern):
        if element.startswith("{") and element.endswith("}+"):
            done[last:] = ["(?>", *done[last:], element[:-1], ")"]
            continue
        if element == "(":
            opened.append(len(done))
        last = opened.pop() if element == ")" and opened else len(done)
        done.append({"^": r"\A", "$": r"\z"}.get(element, element))
    return "".join(done)
