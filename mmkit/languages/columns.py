"""Which column of a table holds which language: by the names in its header, else by the script of its text."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from mmkit import limits
from mmkit.corpus.columns import folded
from mmkit.corpus.formats.cells import MAX_TITLE_ROWS, Row, looks_like_names
from mmkit.errors import InputError
from mmkit.languages import names
from mmkit.languages.names import LATIN, OTHER
from mmkit.languages.parallel_text import ENGLISH, KOREAN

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
    scripts = [names.usual_script(cells) if _are_varied(cells) else None for cells in _columns(rows)]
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
    could_be_a_pair = len(set(_scripts(row, named))) > 1 and not all(map(names.exact_language, headings))
    if could_be_a_pair:  # such as "한국어 좋아요, I like English"
        return not filled_above
    return len(filled_above) <= _MAX_LABELLED_ROWS and all(map(looks_like_names, filled_above))


def _heading_code(cell: str) -> str | None:
    return names.named_language(cell) or (folded(cell) if names.looks_like_a_code(cell) else None)


def _by_names(rows: Sequence[Row], index: int, file: str) -> LanguageColumns:
    header, columns = rows[index], dict[str, int]()
    for at, cell in enumerate(header):
        cells, code = _cells(rows[index + 1 :], at), _heading_code(cell)
        script = names.usual_script(cells)
        if code is None or (cells and script is None):  # such as a count headed "ko length"
            continue
        if code not in names.LANGUAGES and not _are_sentences(cells):  # such as labels headed "qa"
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
        code = names.usual_script(cells)
        if code == LATIN and names.reads_as_english(cells):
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
    is_header = all(folded(cell) in _USUAL_HEADINGS or names.exact_language(cell) for cell in cells)
    return len(set(_scripts(row, columns)) - {None}) > 1 and not is_header


def _checked(layout: LanguageColumns, file: str) -> LanguageColumns:
    if ENGLISH not in layout.columns or len(layout.columns) < 2:
        raise InputError("parity.no_columns", file=file)
    if len(layout.columns) > limits.MAX_PARALLEL_LANGUAGES:
        raise InputError("parity.too_many_languages", file=file, limit=limits.MAX_PARALLEL_LANGUAGES)
    return layout


def _scripts(row: Row, columns: Collection[int]) -> list[str | None]:
    return [names.script(row[at]) if at < len(row) else None for at in columns]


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
