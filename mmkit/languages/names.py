"""Which language a column's heading names, and which script or language a cell is written in."""

import re
from collections import Counter
from collections.abc import Sequence

from mmkit.corpus.columns import folded, is_bookkeeping
from mmkit.corpus.repairs import compose_hangul

# A language's code, then what else people call its column. Its name on a page is parity.language_CODE.
LANGUAGES = {
    "ko": "kor kr korean 한국어 한국 한글 국문 국어",
    "en": "eng english 영어 영문",
    "ja": "jpn jp japanese 일본어 일어 일문 日本語",
    "zh": "zho chi cn chinese 중국어 중문 中文",
    "ru": "rus russian 러시아어 русский",
    "de": "deu ger german 독일어 deutsch",
    "fr": "fra fre french 프랑스어 français",
    "es": "spa spanish 스페인어 español",
    "vi": "vie vietnamese 베트남어",
    "th": "tha thai 태국어",
    "ar": "ara arb arabic 아랍어",
    "it": "ita italian 이탈리아어 italiano",
    "pt": "por portuguese 포르투갈어 português",
    "nl": "nld dut dutch 네덜란드어 nederlands",
    "pl": "pol polish 폴란드어 polski",
    "tr": "tur turkish 터키어 튀르키예어 türkçe",
    "hi": "hin hindi 힌디어 हिन्दी हिंदी",
}
LATIN, OTHER = "latin", "other"
_CODE_OF = {name: code for code, names in LANGUAGES.items() for name in (code, *names.split())}
# They are tried in this order, since Korean and Japanese may hold Chinese characters.
_SCRIPTS = {
    "ko": "[가-힣ㄱ-ㅣ]",
    "ja": "[ぁ-ヿ]",
    "zh": "[一-鿿]",
    "ru": "[Ѐ-ӿ]",
    "th": "[ก-๛]",
    "ar": "[ء-ي]",
    "hi": "[ऄ-ह]",
    LATIN: "[A-Za-z]",
    OTHER: r"[^\W\d_]",
}
# Everyday English words and endings that are rare in the other languages which use Latin letters.
_PLAINLY_ENGLISH = re.compile(
    r"""\b(?: the|and|is|are|to|of|you|your|it|its|this|that|these|for|with|from|have|has|not|my|our|she|his
        |they|there|here|what|where|when|who|why|how|which|can|could|would|should|does|did|were|be|go|get
        |let|like|love|know|see|look|wait|help|need|make|take|eat|very|too|much|good|great|nice|fine|new
        |yes|please|hello|bye|goodbye|thanks?|sorry|welcome|excuse|today|tomorrow|now|night|day|time|one
        |[a-z]{3,}(?:ing|ly|ght)|[a-z]+['’](?:m|re|ve|ll|t) )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_HEADING_WORDS = 3


def named_language(heading: str) -> str | None:
    """The headings "ko", "ko-KR", "kor_Hang", "Korean sentence" and "한국어(원문)" all name Korean."""
    if code := exact_language(heading):
        return code
    words = re.findall(r"[^\W_]+", folded(heading))
    codes = {_CODE_OF[word] for word in words if word in _CODE_OF}
    is_heading = len(words) <= _MAX_HEADING_WORDS and not is_bookkeeping(heading)
    return codes.pop() if len(codes) == 1 and is_heading else None


def exact_language(heading: str) -> str | None:
    """The language, if the heading is nothing but its name or code."""
    return _CODE_OF.get(folded(heading))


def looks_like_a_code(heading: str) -> bool:
    """Whether a heading such as "sv" or "sv-SE" could be the code of a language that has no name here."""
    return bool(re.fullmatch("[a-z]{2}([-_][a-z]{2,4})?", folded(heading))) and not is_bookkeeping(heading)


def script(cell: str) -> str | None:
    """The code of the language that the cell's letters point to, LATIN, OTHER, or None without letters."""
    cell = compose_hangul(cell)
    return next((code for code, letters in _SCRIPTS.items() if re.search(letters, cell)), None)


def usual_script(cells: Sequence[str]) -> str | None:
    return Counter(map(script, cells)).most_common(1)[0][0] if cells else None


def reads_as_english(cells: Sequence[str]) -> bool:
    """Whether at least a quarter of the cells hold a word that is plainly English, as the heading "it" is not."""
    english = [cell for cell in cells if _PLAINLY_ENGLISH.search(cell) and not exact_language(cell)]
    return 4 * len(english) >= len(cells)
