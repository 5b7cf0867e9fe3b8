"""The regular expressions with which byte-level tokenizers cut text into words before any merge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tokenizers import Regex, pre_tokenizers

from mmkit.errors import InputError

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"


def _by_letters(digits: str, contraction: str = _CONTRACTION, spaces: str = _SPACES) -> str:
    return rf"{contraction}|{_LEAD}\p{{L}}+|{digits}|{_SIGNS}[\r\n]*|{spaces}"


def _by_case(digits: str, ending: str = "", upper: str = _UPPER, lower: str = _LOWER) -> str:
    words = rf"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"
    return rf"{words}|{digits}|{_SIGNS}[\r\n/]*|{_SPACES}"


_GPT2_WORDS = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{_SIGNS}|\s+(?!\S)"
GPT2 = rf"{_GPT2_WORDS}|\s+"
# The patterns that a user can name. tiktoken and tokenizers read each of them alike.
PATTERNS = {
    "gpt2": GPT2,
    "cl100k": _by_letters(r"\p{N}{1,3}", spaces=r"\s+\z|\s*[\r\n]|\s+(?!\S)|\s"),
    "o200k": _by_case(r"\p{N}{1,3}", f"{_CONTRACTION}?"),
    "llama3": _by_letters(r"\p{N}{1,3}"),
    "qwen2": _by_letters(r"\p{N}"),
    "tekken": _by_case(r"\p{N}"),
}
# These texts tell word patterns apart, which differ in how they cut digits, capitals, contractions,
# punctuation and runs of white space.
TELLING_TEXTS = (
    "2026년 12월 1234567원, 3.14% ①② 7  8",
    "I'm sure IT'S fine: we'll call camelCase, HTTPServer and snake_case.",
    '(괄호) "따옴표" #태그 a/b//c ...!?\n다음 줄.\r\n\n  들여쓰기\t탭   끝  ',
    "ㅋㅋㅠㅠ 뷁 똠얌꿍 大韓民國 ひらがな สวัสดี 👍🏽 ㈜ ａｂｃ",
)


@dataclass(frozen=True)
class WordRule:
    patterns: tuple[str, ...]  # each one cuts the parts that the one before it left
    whole_words: bool = False  # whether a word that is in the vocabulary is taken without merging


# Some of llama.cpp's patterns differ from the models' own: it tells letter case apart only in ASCII, and does
# not take combining marks for letters.
_ASCII_CONTRACTION = r"(?:'[sStTmMdD]|'[rRvV][eE]|'[lL][lL])"
_ASCII_CASE = (r"[\p{L}&&[^a-z]]", r"[\p{L}&&[^A-Z]]")
_LLAMA3 = _by_letters(r"\p{N}{1,3}", _ASCII_CONTRACTION)
_WORD_RULES = {
    "gpt-2 phi-2 mpt olmo jais trillion exaone4 a.x-4.0 gigachat mellum roberta-bpe": WordRule((GPT2,)),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 pixtral midm-2.0 lfm2": WordRule((_LLAMA3,), True),
    "dbrx smaug-bpe": WordRule((_LLAMA3,)),
    "qwen2 deepseek-r1-qwen kormo megrez stablelm2 hunyuan solar-open": WordRule(
        (_by_letters(r"\p{N}", _ASCII_CONTRACTION),)
    ),
    "qwen35": WordRule(
        (
            rf"{_ASCII_CONTRACTION}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}",
        )
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b": WordRule((r"\p{N}", GPT2)),
    "gpt-4o llama4 kanana2 minimax-m2": WordRule(
        (_by_case(r"\p{N}{1,3}", f"{_ASCII_CONTRACTION}?", *_ASCII_CASE),)
    ),
    "tekken": WordRule((_by_case(r"\p{N}", "", *_ASCII_CASE),), True),
    "deepseek-v3 hunyuan-dense": WordRule(
        (
            r"\p{N}{1,3}",
            "[\u4e00-\u9fa5\u3040-\u30ff]+",
            r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|"
            + _SPACES,
        )
    ),
    "exaone-moe": WordRule(
        (
            rf"{_ASCII_CONTRACTION}|{_LEAD}(?:\p{{L}}\p{{M}}*(?: \p{{L}}\p{{M}}*)*)+|\p{{N}}|{_SIGNS}[\r\n/]?"
            r"|\s*[\r\n]|\s+(?!\S)|\s+",
        )
    ),
    "bloom poro-chat gpt3-finnish": WordRule((r" ?[^(\s|.,!?…。，、।۔،)]+",)),
    "falcon": WordRule((r"[\p{P}$+<=>^~|`]+", GPT2, "[0-9][0-9][0-9]")),
    "default": WordRule((r"[\p{P}$+<=>^~|]+", GPT2, r"\p{N}+", "[0-9][0-9][0-9]")),
}
# What each value of a GGUF file's `tokenizer.ggml.pre` means in llama.cpp.
GGUF_PRE = {name: rule for names, rule in _WORD_RULES.items() for name in names.split()}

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
