"""Where the header and the data begin in rows of cells, as CSV and spreadsheets have them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mmkit.corpus.columns import NUMBER, TEXT, find, folded, has_words, is_bookkeeping
from mmkit.corpus.options import Options

Row = list[str]
SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20
_NO_VALUE = " \t-–—."  # people and statistics programs write these for a number that is missing
# These names tell a header from a title or a first record. They never decide between two columns of text.
_USUAL_NAMES = {
    *("sentence", "content", "contents", "document", "body", "review", "comment", "message", "question"),
    *("문장", "내용", "본문", "텍스트", "원문", "리뷰", "댓글", "질문"),
}
_NAME = re.compile(r"(?!\W*\d[\d\W]*$)(\S{1,30} ){0,2}\S{0,30}(?<![.?!])")


class ErrorCell(str):
    """A formula's failure, such as #NAME?, which Excel makes of a text that begins with = or -."""


def extent(row: Row) -> int:
    """How many cells the row has, without the empty ones at its end."""
    return next((index for index in range(len(row), 0, -1) if row[index - 1].strip()), 0)


def looks_like_names(row: Row) -> bool:
    return all(_NAME.fullmatch(cell.strip()) for cell in row)


def row_naming(rows: Sequence[Row], name: str) -> int | None:
    """The index of the header with this name. A title or a label in the data may be that same word."""
    width = usual_extent(rows)
    naming = [
        index
        for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1])
        if (cell := find(row, name)) and not _is_data(rows, index, row.index(cell), width)
    ]
    return min(naming, key=lambda index: extent(rows[index]) == 1 < width, default=None)


def _is_data(rows: Sequence[Row], index: int, column: int, width: int) -> bool:
    """Whether a row stands below a full row of names, and is either no row of names or has a cell that recurs."""
    row = rows[index]
    if width < 2 or not any(extent(above) >= width and looks_like_names(above) for above in rows[:index]):
        return False
    recurs = any(other != row and other[column : column + 1] == [row[column]] for other in rows)
    return recurs or not looks_like_names(row)


def named_header(rows: Sequence[Row], field: str | None) -> int | None:
    """The first row that is a header by its names."""
    wanted = row_naming(rows, field or TEXT)
    if wanted is None:
        wanted = row_naming(rows, TEXT)
    width = usual_extent(rows)
    for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1 if wanted is None else wanted]):
        is_usual = any(folded(cell) in _USUAL_NAMES for cell in row)
        if is_usual and extent(row) >= width and looks_like_names(row):
            return index
    return wanted


def usual_extent(rows: Sequence[Row]) -> int:
    extents = Counter(filter(None, map(extent, rows)))
    return max(extents, key=lambda size: (extents[size], size), default=0)


class Layout(NamedTuple):
    start: int  # the index of the first row of data
    header: Row | None  # any rows above it are titles
    is_guess: bool = False  # whether the first row could as well have been taken the other way


def layout(rows: Sequence[Row], options: Options) -> Layout:
    if options.header is not False and (index := named_header(rows, options.header_name)) is not None:
        return Layout(index + 1, rows[index])
    width = usual_extent(rows)
    index = next(i for i, row in enumerate(rows) if extent(row) >= width)
    first, below = rows[index], [row for row in rows[index + 1 :] if row != rows[index]]
    if options.header is not None or _heads_numbers(first, below):
        return Layout(index, None) if options.header is False else Layout(index + 1, first)
    words = folded(" ".join(first)).split()
    is_phrase = sum(map(bool, first)) == 1 and len(words) > 1 and _USUAL_NAMES.isdisjoint(words)
    numbers = list(filter(None, first))  # pandas calls columns without names 0, 1, 2
    if numbers == list(map(str, range(len(numbers)))):
        return Layout(index + 1, first)
    if is_phrase or not looks_like_names(first) or _has_label(first, below):
        return Layout(index, None, is_guess=True)
    return Layout(index + 1, first, is_guess=not any(map(is_bookkeeping, first)))


def _heads_numbers(first: Row, below: Sequence[Row]) -> bool:
    """Whether the row has a word above a column of numbers or dates, as a survey's long questions do."""
    for index, name in enumerate(first):
        cells = [row[index] for row in below if index < len(row) and row[index].strip(_NO_VALUE)]
        if cells and has_words(name) and all(map(NUMBER.fullmatch, cells)):
            return True
    return False


def _has_label(first: Row, below: Sequence[Row]) -> bool:
    """Whether one of the row's cells recurs in its column, as a label such as "positive" does."""
    if len(first) < 2 or any(map(is_bookkeeping, first)):
        return False
    return any(cell and cell == other for row in below for cell, other in zip(first, row, strict=False))


def sample_columns(rows: Sequence[Row], options: Options) -> dict[str, list[str]]:
    """The first cells under each name. A column with no name, or a name in use, is called by its number."""
    start, header, _ = layout(rows, options)
    columns: dict[str, list[str]] = {}
    for index in range(len(header) if header else max(map(len, rows))):
        name = header[index].strip() if header else ""
        cells = [row[index] for row in rows[start:] if index < len(row)]
        columns[name if name and name not in columns else f"#{index + 1}"] = cells
    return columns


def column_index(names: Sequence[str], field: str) -> int | None:
    """Of the column with this name, or with this number as in #2."""
    if name := find(names, field):
        return names.index(name)
    return next((index for index in range(len(names)) if folded(field) == f"#{index + 1}"), None)
