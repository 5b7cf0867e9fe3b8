"""Which column of a table holds which language: by the names in its header, else by the script of its text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from mmkit import limits
from mmkit.corpus.columns import folded, is_bookkeeping
from mmkit.corpus.formats.cells import MAX_TITLE_ROWS, Row, looks_like_names
from mmkit.corpus.repairs import compose_hangul
from mmkit.errors import InputError
from mmkit.languages.parallel_text import ENGLISH, KOREAN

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
_MAX_LABELLED_ROWS = 2  # title rows that fill several cells, such as "작성자, Kim"
_MAX_CODE_CHARS = 24
_USUAL_HEADINGS = {"원문", "번역", "번역문", "source", "src", "target", "tgt", "text", "translation"}


@dataclass(frozen=True)
class LanguageColumns:
    start: int  # the index of the first row of sentences
    header: Row | None
    columns: dict[str, int]  # each language's column
    guessed: bool  # the languages were told by their script, and not by the header


def find_language_columns(rows: Sequence[Row], file: str) -> LanguageColumns | None:
    """The columns of a table, from its first filled rows. None unless it has English and another language."""
    for index in range(min(len(rows), MAX_TITLE_ROWS + 1)):
        if _is_header(rows, index):
            return _by_names(rows, index, file)
    # Columns of single words are usually names or ids, so they count only in a table without sentences.
    return _by_script(rows, file, _are_sentences) or _by_script(rows, file, _are_varied)


def unconfirmed_english(rows: Sequence[Row]) -> int | None:
    """A column in Latin letters beside one in another script, for an error that asks whether it is English."""
    scripts = [usual_script(cells) if _are_varied(cells) else None for cells in _columns(rows)]
    has_other = bool(set(scripts) - {LATIN, OTHER, None})
    return scripts.index(LATIN) if LATIN in scripts and has_other else None


def _is_header(rows: Sequence[Row], index: int) -> bool:
    """Whether a row names English and another language, and is not a pair of sentences about languages."""
    row = rows[index]
    named = {at: code for at, cell in enumerate(row) if (code := _heading_code(cell))}
    headings = [row[at] for at in named]
    if ENGLISH not in named.values() or len(set(named.values())) < 2 or not looks_like_names(headings):
        return False
    filled_above = [above for above in rows[:index] if all(_scripts(above, named))]
    could_be_a_pair = len(set(_scripts(row, named))) > 1 and not all(map(exact_language, headings))
    if could_be_a_pair:  # such as "한국어 좋아요, I like English"
        return not filled_above
    return len(filled_above) <= _MAX_LABELLED_ROWS and all(map(looks_like_names, filled_above))


def _heading_code(cell: str) -> str | None:
    return named_language(cell) or (folded(cell) if looks_like_a_code(cell) else None)


def _by_names(rows: Sequence[Row], index: int, file: str) -> LanguageColumns:
    header, columns = rows[index], dict[str, int]()
    for at, cell in enumerate(header):
        cells, code = _cells(rows[index + 1 :], at), _heading_code(cell)
        script = usual_script(cells)
        if code is None or (cells and script is None):  # such as a count headed "ko length"
            continue
        if code not in LANGUAGES and not _are_sentences(cells):  # such as labels headed "qa"
            continue
        if code in (ENGLISH, KOREAN) and script not in (None, LATIN if code == ENGLISH else code):
            raise InputError("parity.wrong_language", file=file, column=cell.strip())
        if code in columns:
            code = _variety(code, cell, header[columns[code]], file)
        columns[code] = at
    return _checked(LanguageColumns(index + 1, header, columns, guessed=False), file)


def _variety(code: str, cell: str, other: str, file: str) -> str:
    """A second column of a language keeps its heading, as zh-TW does beside zh-CN.

    All ratios are taken against English, so a second English column is refused.
    """
    if code == ENGLISH or folded(cell) in (code, folded(other)):
        raise InputError("parity.same_language", file=file, first=other.strip(), second=cell.strip())
    return cell.strip()[:_MAX_CODE_CHARS]


def _by_script(
    rows: Sequence[Row], file: str, is_text: Callable[[Sequence[str]], bool]
) -> LanguageColumns | None:
    columns: dict[str, int] = {}
    for at, cells in enumerate(_columns(rows)):
        code = usual_script(cells)
        if code == LATIN and reads_as_english(cells):
            code = ENGLISH
        if code is None or code in (LATIN, OTHER) or not is_text(cells):
            continue
        if code in columns:
            first, second = f"#{columns[code] + 1}", f"#{at + 1}"
            raise InputError("parity.same_language", file=file, first=first, second=second)
        columns[code] = at
    if ENGLISH not in columns or len(columns) < 2:
        return None
    candidates = enumerate(rows[: MAX_TITLE_ROWS + 1])
    start = next((index for index, row in candidates if _is_pair(row, columns.values())), 0)
    header = rows[start - 1] if start and looks_like_names(rows[start - 1]) else None
    return _checked(LanguageColumns(start, header, columns, guessed=True), file)


def _is_pair(row: Row, columns: Collection[int]) -> bool:
    """Whether a row is a sentence with its translation: its cells differ in script and are no usual headings."""
    cells = [row[at] for at in columns if at < len(row)]
    is_header = all(folded(cell) in _USUAL_HEADINGS or exact_language(cell) for cell in cells)
    return len(set(_scripts(row, columns)) - {None}) > 1 and not is_header


def _checked(layout: LanguageColumns, file: str) -> LanguageColumns:
    if ENGLISH not in layout.columns or len(layout.columns) < 2:
        raise InputError("parity.no_columns", file=file)
    if len(layout.columns) > limits.MAX_PARALLEL_LANGUAGES:
        raise InputError("parity.too_many_languages", file=file, limit=limits.MAX_PARALLEL_LANGUAGES)
    return layout


def _scripts(row: Row, columns: Collection[int]) -> list[str | None]:
    return [_cell_script(row[at]) if at < len(row) else None for at in columns]


def _columns(rows: Sequence[Row]) -> list[list[str]]:
    return [_cells(rows, at) for at in range(max(map(len, rows), default=0))]


def _cells(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at].strip() for row in rows if at < len(row) and row[at].strip()]


def _are_varied(cells: Sequence[str]) -> bool:
    """Whether most cells differ, as labels do not."""
    return 2 * len(set(cells)) > len(cells) > 0


def _are_sentences(cells: Sequence[str]) -> bool:
    """Whether the cells are varied, and at least half are longer than one short word."""
    phrases = sum(" " in cell or (len(cell) > 3 and not cell.isascii()) for cell in cells)
    return _are_varied(cells) and 2 * phrases >= len(cells)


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


def _cell_script(cell: str) -> str | None:
    """The code of the language that the cell's letters point to, LATIN, OTHER, or None without letters."""
    cell = compose_hangul(cell)
    return next((code for code, letters in _SCRIPTS.items() if re.search(letters, cell)), None)


def usual_script(cells: Sequence[str]) -> str | None:
    return Counter(map(_cell_script, cells)).most_common(1)[0][0] if cells else None


def reads_as_english(cells: Sequence[str]) -> bool:
    """Whether at least a quarter of the cells hold a word that is plainly English, as the heading "it" is not."""
    english = [cell for cell in cells if _PLAINLY_ENGLISH.search(cell) and not exact_language(cell)]
    return 4 * len(english) >= len(cells)
