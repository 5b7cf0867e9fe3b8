"""How llama.cpp cuts text into words for each value of a GGUF file's `tokenizer.ggml.pre`.

Some of its patterns differ from the models' own: it tells letter case apart only in ASCII or not at all, and often
does not take combining marks for letters.
"""

from dataclasses import dataclass

from mmkit.tokenizer.formats.patterns import GPT2, LEAD, SIGNS, SPACES, by_case, by_letters


@dataclass(frozen=True)
class WordRule:
    patterns: tuple[str, ...]  # each one cuts the parts that the one before it left
    whole_words: bool = False  # whether a word that is in the vocabulary is taken without merging
    adds_bos: bool = False  # where the file does not say
    byte_level: bool = True  # if not, tokens are characters, a space is "▁" and a byte is "<0xEA>"


_DIGIT, _DIGITS, _NUMBER = r"\p{N}", r"\p{N}{1,3}", r"\p{N}+"
_THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"  # 1234567 is 1, 234 and 567
_UP_TO_THOUSANDS = rf"\G\P{{N}}*{_THOUSANDS}"  # cuts after each group, and so not before the first
_CONTRACTION = r"(?:'[sStTmMdD]|'[rRvV][eE]|'[lL][lL])"
_LETTER = r"[\p{L}\p{M}]"
_CASE = (r"[\p{L}&&[^a-z]]", r"[\p{L}&&[^A-Z]]")
_CASE_AND_MARKS = (r"[\p{L}\p{M}&&[^a-z]]", r"[\p{L}\p{M}&&[^A-Z]]")
_NO_CASE = (_LETTER, _LETTER)
_LINES = r"[^\n]+|\n+"
_HAN_AND_KANA = r"[\x{4e00}-\x{9fa5}\x{3040}-\x{30ff}]+"
_ASCII_SIGN = r"!-/:-@\[-`{-~"

_LLAMA3, _QWEN2 = by_letters(_DIGITS, _CONTRACTION), by_letters(_DIGIT, _CONTRACTION)
_GPT4O = by_case(_DIGITS, f"{_CONTRACTION}?", *_CASE)
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_DEEPSEEK_WORDS = rf"[{_ASCII_SIGN}][A-Za-z]+|[^\r\n\p{{L}}\p{{P}}\p{{S}}]?{_LETTER}+| ?[\p{{P}}\p{{S}}]+"
_DEEPSEEK3 = rf"{_DEEPSEEK_WORDS}[\r\n]*|{SPACES}"
_DEEPSEEK_SCRIPTS = r"[\x{800}-\x{9fa5}\x{ac00}-\x{d7ff}&&\S]+"
_DEEPSEEK_CASED = (
    r"\s?[\p{Lu}\p{Ll}\p{Lt}&&[^\x{560}-\x{588}\x{10c7}-\x{10ff}\x{1c80}-\x{1c8a}\x{2d00}-\x{2d2d}\x{a790}-\x{ab6f}"
    r"\x{10570}-\x{105bc}\x{10d50}-\x{10d85}\x{16e40}-\x{1dfff}]]+"
)
_AFMOE_SCRIPTS = (
    r"[\x{3040}-\x{30ff}\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{ff65}-\x{ff9f}\x{2f00}-\x{2fdf}"
    r"\x{e40}-\x{eff}\x{1000}-\x{109f}\x{1780}-\x{17ff}\x{a9e0}-\x{a9ff}\x{aa60}-\x{aa7f}\x{1100}-\x{11ff}"
    r"\x{ac00}-\x{d7af}]+"
)
_HAN = r"\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2fa1f}"
_JAIS_SPACES = "|".join(rf"\s{{{2**power}}}(?!\S)" for power in range(9, 1, -1))

# Of names that cut alike, a conversion writes the first, so each group begins with one that old builds know.
_WORD_RULES = {
    "gpt-2 phi-2 mpt olmo jais trillion exaone4 a.x-4.0 gigachat mellum roberta-bpe modern-bert granite-docling "
    "jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": WordRule((GPT2,)),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano": WordRule(
        (_LLAMA3,), True, True
    ),
    "dbrx smaug-bpe chatglm-bpe": WordRule((_LLAMA3,)),
    "glm4 glm5": WordRule((_LLAMA3,), True),
    "qwen2 deepseek-r1-qwen kormo megrez stablelm2 hunyuan solar-open grok-2 f2llmv2 domyn-edge": WordRule(
        (_QWEN2,)
    ),
    "qwen35": WordRule(
        (rf"{_CONTRACTION}|{LEAD}{_LETTER}+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{SPACES}",)
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": WordRule((_DIGIT, GPT2)),
    "gpt-4o llama4 kanana2 minimax-m2 talkie": WordRule((_GPT4O,)),
    "granite-embed-multi-97m inkling2": WordRule(
        (by_case(_DIGITS, f"{_CONTRACTION}?", *_CASE_AND_MARKS),), True
    ),
    "tekken pixtral nemotron-3.5-embed": WordRule((by_case(_DIGIT, "", *_CASE),), True, True),
    "tekken-num3": WordRule((by_case(_THOUSANDS, "", *_CASE_AND_MARKS),), True, True),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": WordRule((_DIGITS, _HAN_AND_KANA, _DEEPSEEK3)),
    "deepseek-coder": WordRule((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_SCRIPTS, _DIGIT)),
    "deepseek-llm": WordRule(
        (r"[\r\n]", _DEEPSEEK_CASED, r"\s?[!-/:-~！-／：-～‘-‟、。]+", r"\s+\z", _DEEPSEEK_SCRIPTS, _NUMBER)
    ),
    "exaone-moe": WordRule(
        (
            rf"{_CONTRACTION}|{LEAD}(?:\p{{L}}\p{{M}}*(?: \p{{L}}\p{{M}}*)*)+|\p{{N}}|{SIGNS}[\r\n/]?"
            r"|\s*[\r\n]|\s+(?!\S)|\s+",
        )
    ),
    "bloom poro-chat gpt3-finnish": WordRule((_BLOOM,)),
    "viking": WordRule((_BLOOM, _DIGIT)),
    "falcon": WordRule((r"[\p{P}$+<=>^~|`]+", GPT2, "[0-9][0-9][0-9]")),
    "default": WordRule((r"[\p{P}$+<=>^~|]+", GPT2, _NUMBER, "[0-9][0-9][0-9]")),
    "superbpe": WordRule((_NUMBER, r"[0-9]{3}(?:[^0-9]+|(?=(?:[0-9]{3})*(?![0-9])))")),
    "bailingmoe bailingmoe2 llada-moe": WordRule(
        (by_letters(_DIGIT, _CONTRACTION, r"\s*[\r\n]|\s+(?!\S)|\s+"),)
    ),
    "seed-coder": WordRule((rf"{_CONTRACTION}|{LEAD}\p{{L}}+|\p{{N}}|{SIGNS}|{SPACES}",)),
    "ufakzeka": WordRule((rf"{LEAD}\p{{L}}+|\p{{N}}|{SIGNS}[\r\n]*|{SPACES}",)),
    "laguna": WordRule((_LINES, _QWEN2)),
    "minicpm5": WordRule((_DIGITS, by_letters(_NUMBER, _CONTRACTION)), True),
    "jais-2": WordRule(
        (by_letters(_DIGITS, _CONTRACTION, rf"\s*[\r\n]+|{_JAIS_SPACES}|\s{{1,2}}(?!\S)|\s"),)
    ),
    "k2-horizon": WordRule(
        (rf"{_CONTRACTION}|{LEAD}[\p{{L}}\p{{M}}\x{{200c}}\x{{200d}}]+|{_DIGITS}|{SIGNS}[\r\n]*|{SPACES}",)
    ),
    "kimi-k2": WordRule(
        (rf"[{_HAN}]+|{LEAD}[\p{{L}}&&[^{_HAN}]]+{_CONTRACTION}?|{_DIGITS}|{SIGNS}[\r\n]*|{SPACES}",)
    ),
    "tiny_aya cohere2moe": WordRule((_UP_TO_THOUSANDS, by_case(_DIGITS, f"{_CONTRACTION}?", *_NO_CASE))),
    "afmoe": WordRule((_UP_TO_THOUSANDS, _AFMOE_SCRIPTS, _DEEPSEEK3)),
    "youtu": WordRule(
        (
            rf"[가-힣ㄱ-ㆎ]+|[！…“”‘’—：；，、-〿︰-﹏]+|[ㄅ-ㄯ]+|{_HAN_AND_KANA}",
            by_case(_DIGIT, f"{_CONTRACTION}?", *_NO_CASE),
        ),
        True,
    ),
    "flint": WordRule(
        (_DIGITS, _HAN_AND_KANA, rf"{LEAD}{_LETTER}+{_CONTRACTION}?| ?[\p{{P}}\p{{S}}]+[\r\n]*|{SPACES}")
    ),
    "spark2_5": WordRule((_DIGITS, _HAN_AND_KANA, rf"{_DEEPSEEK_WORDS}|[\r\n]|\s+(?!\S)|\s+", _DIGIT)),
    "zonos3": WordRule((rf"{_DIGITS}| ?[^\s\p{{L}}\p{{N}}]{{2,}}[\r\n/]*| +(?!\S)",)),
    "chameleon": WordRule(
        (
            "<sentinel:[0-9]+>",
            "IMGIMG[A-I]{1,4}Z",
            r"[\t\n]| {4}| {2}",
            _DIGIT,
            rf"[\p{{P}}{_ASCII_SIGN}]",
            GPT2,
        ),
        adds_bos=True,
    ),
    "gemma4 granite-embed-multi-311m": WordRule((_LINES,), adds_bos=True, byte_level=False),
    "sarvam-moe domyn-small": WordRule((_LINES,), byte_level=False),
}
GGUF_PRE = {name: rule for names, rule in _WORD_RULES.items() for name in names.split()}
