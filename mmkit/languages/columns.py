"""Which column of a table holds which language: by the names in its header, else by the script of its text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mmkit import limits
from mmkit.corpus.columns import folded, is_bookkeeping
from mmkit.corpus.formats.tables import Row, looks_like_names
from mmkit.corpus.repairs import compose_hangul
from mmkit.errors import InputError
from mmkit.languages.parallel_text import ENGLISH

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
    "ar": "ara arabic 아랍어",
}
_CODE_OF = {name: code for code, names in LANGUAGES.items() for name in (code, *names.split())}
# In the order of trial: Korean may hold Hanja, Japanese does, and any of them may hold Latin letters.
_SCRIPTS = {
    "ko": "[가-힣ㄱ-ㅣ]",
    "ja": "[ぁ-ヿ]",
    "zh": "[一-鿿]",
    "ru": "[Ѐ-ӿ]",
    "th": "[ก-๛]",
    "ar": "[ء-ي]",
}
_LATIN, _OTHER = "latin", "other"
_PLAINLY_ENGLISH = re.compile(
    r"\b(the|and|is|are|to|of|you|it|this|that|for|with|have|not|my)\b", re.IGNORECASE
)
_MAX_TITLE_ROWS = 20
_MAX_CODE_CHARS = 24


@dataclass(frozen=True)
class Layout:
    start: int  # the index of the first row of sentences
    header: Row | None
    columns: dict[str, int]  # by language
    guessed: bool  # by script


def find_layout(rows: Sequence[Row], file: str) -> Layout | None:
    """From a table's first filled rows. None unless it has English and another language."""
    for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        named = list(map(_named_language, row))
        if ENGLISH in named and len(set(named) - {None}) > 1:
            return _by_names(rows, index, file)
    return _by_script(rows, file)


def _named_language(cell: str) -> str | None:
    """The headings "ko", "ko-KR", "kor_Hang", "Korean sentence" and "한국어(원문)" all name Korean."""
    words = re.findall(r"[^\W_]+", folded(cell))
    codes = {_CODE_OF[word] for word in words if word in _CODE_OF}
    return codes.pop() if len(codes) == 1 and len(words) <= 3 and not is_bookkeeping(cell) else None


def _by_names(rows: Sequence[Row], index: int, file: str) -> Layout:
    header, columns = rows[index], dict[str, int]()
    for at, cell in enumerate(header):
        cells, code = _cells(rows[index + 1 :], at), _named_language(cell)
        script = _column_script(cells)
        if code is None and re.fullmatch("[a-z]{2}([-_][a-z]{2,4})?", folded(cell)) and _are_sentences(cells):
            code = None if is_bookkeeping(cell) else folded(cell)  # a language that has no name here
        if code is None or (cells and script is None):  # such as a count headed "ko length"
            continue
        if code in (ENGLISH, "ko") and script not in (None, _LATIN if code == ENGLISH else code):
            raise InputError("parity.wrong_language", file=file, column=cell.strip())
        if code in columns:
            code = _variety(code, cell, header[columns[code]], file)
        columns[code] = at
    return _checked(Layout(index + 1, header, columns, guessed=False), file)


def _variety(code: str, cell: str, other: str, file: str) -> str:
    """zh-TW beside zh-CN keeps its own name. English is the yardstick, so there can be only one."""
    if code == ENGLISH or folded(cell) in (code, folded(other)):
        raise InputError("parity.same_language", file=file, first=other.strip(), second=cell.strip())
    return cell.strip()[:_MAX_CODE_CHARS]


def _by_script(rows: Sequence[Row], file: str) -> Layout | None:
    columns: dict[str, int] = {}
    for at in range(max(map(len, rows), default=0)):
        cells = _cells(rows, at)
        script = _column_script(cells)
        if script is None or not _are_sentences(cells):
            continue
        is_english = script == _LATIN and 4 * sum(map(bool, map(_PLAINLY_ENGLISH.search, cells))) >= len(
            cells
        )
        code = ENGLISH if is_english else script
        if code in (_LATIN, _OTHER):
            continue
        if code in columns:
            raise InputError(
                "parity.same_language", file=file, first=f"#{columns[code] + 1}", second=f"#{at + 1}"
            )
        columns[code] = at
    if ENGLISH not in columns or len(columns) < 2:
        return None

    def is_data(row: Row) -> bool:
        """A header such as "원문, 번역문" or "source, target" is in one script, and a title in one cell."""
        scripts = {_script(row[at]) if at < len(row) else None for at in columns.values()}
        return len(scripts - {None}) > 1

    start = next((index for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]) if is_data(row)), 0)
    header = rows[start - 1] if start and looks_like_names(rows[start - 1]) else None
    return _checked(Layout(start, header, columns, guessed=True), file)


def _checked(layout: Layout, file: str) -> Layout:
    if ENGLISH not in layout.columns or len(layout.columns) < 2:
        raise InputError("parity.no_columns", file=file)
    if len(layout.columns) > limits.MAX_PARALLEL_LANGUAGES:
        raise InputError("parity.too_many_languages", file=file, limit=limits.MAX_PARALLEL_LANGUAGES)
    return layout


def _cells(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at].strip() for row in rows if at < len(row) and row[at].strip()]


def _are_sentences(cells: Sequence[str]) -> bool:
    """Labels repeat, and names and ids are one short word."""
    is_phrase = [" " in cell or (len(cell) > 3 and not cell.isascii()) for cell in cells]
    return 2 * len(set(cells)) > len(cells) > 0 and 2 * sum(is_phrase) >= len(cells)


def _script(cell: str) -> str | None:
    cell = compose_hangul(cell)
    found = next((code for code, letters in _SCRIPTS.items() if re.search(letters, cell)), None)
    return found or (
        _LATIN if re.search("[A-Za-z]", cell) else _OTHER if re.search(r"[^\W\d_]", cell) else None
    )


def _column_script(cells: Sequence[str]) -> str | None:
    return Counter(map(_script, cells)).most_common(1)[0][0] if cells else None
