"""Tables of cells, as CSV and spreadsheets have them: where the header is, and the texts of the chosen columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from mmkit.corpus.columns import (
    NUMBER,
    SOURCE,
    TEXT,
    ColumnError,
    Columns,
    find,
    folded,
    has_words,
    is_bookkeeping,
    note_fields,
    offer,
    shown,
    text_columns,
)
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import ReadOptions
from mmkit.i18n import msg

Row = list[str]
NumberedRow = tuple[int, Row]
SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 20
_RUN_CHARS = 2**18
_NO_VALUE = " \t-–—."  # people and statistics programs write these for a number that is missing
# These names tell a header from a title or a first record. They never decide between two columns of text.
_USUAL_NAMES = {
    *("sentence", "content", "contents", "document", "body", "review", "comment", "message", "question"),
    *("문장", "내용", "본문", "텍스트", "원문", "리뷰", "댓글", "질문"),
}
_NAME = re.compile(r"(?!\W*\d[\d\W]*$)(\S{1,30} ){0,2}\S{0,30}(?<![.?!])")


class ErrorCell(str):
    """A formula's failure, such as #NAME?, which Excel makes of a text that begins with = or -."""


class Table:
    """The rows of one file or sheet. `sample` has the first that are not blank, and the rest can be read once."""

    def __init__(
        self, name: str, rows: Iterable[NumberedRow], log: Log, *, is_delimited: bool = False
    ) -> None:
        self.name, self.log, self.is_delimited = name, log, is_delimited
        self.numbers: list[int] = []  # the line or row of each row of the sample
        self._rest, self._blank_rows = iter(rows), 0

    @cached_property
    def sample(self) -> list[Row]:
        sample: list[Row] = []
        while len(sample) < SAMPLE_ROWS and (numbered := next(self._rest, None)):
            if extent(numbered[1]):
                self.numbers.append(numbered[0])
                sample.append(numbered[1])
            else:
                self._blank_rows += 1
        return sample

    def rows(
        self, start: int, header: Row | None, columns: Sequence[int], *, may_be_short: bool = False
    ) -> Iterator[NumberedRow]:
        """The data rows from index `start` of the sample on, each long enough to have the wanted `columns`.

        Blank rows and repeats of the header are counted and left out. A row is broken if a wanted cell is a formula
        error, or if a separator or line break that was not quoted has changed its number of cells.
        """
        log, is_delimited, sample = self.log, self.is_delimited, self.sample
        unit: Literal["line", "row"] = "line" if is_delimited else "row"
        width = max(extent(header) if header else usual_extent(sample), max(columns) + 1)
        repeated_header = header if width > 1 else None
        log.count("blank", self._blank_rows)
        for number, row in chain(zip(self.numbers[start:], sample[start:], strict=True), self._rest):
            if not any(map(str.strip, row)):
                log.count("blank", 1)
                continue
            if len(row) != width:
                fits_header = header and len(row) == len(header) > width  # its last columns have no names
                is_ragged = extent(row) > width or (len(row) < width and not may_be_short)
                if is_delimited and is_ragged and not fits_header:
                    log.broken(number, msg("corpus.ragged", found=len(row), expected=width), unit)
                    continue
                row = row + [""] * (width - len(row))
            if row == repeated_header:
                log.count("title_rows", 1)
            elif not is_delimited and (failed := [row[at] for at in columns if type(row[at]) is ErrorCell]):
                log.broken(number, msg("corpus.error_cell", value=failed[0]), unit)
            else:
                yield number, row


def read_table(table: Table, options: ReadOptions) -> Iterator[Records]:
    """Each cell of the text columns is a record."""
    sample, log = table.sample, table.log
    if not sample:
        return
    start, header, is_guess = find_header(sample, options)
    if start == len(sample):
        return
    log.count("title_rows", start - bool(header))
    if is_guess:
        log.guess(msg("corpus.header_taken" if header else "corpus.no_header", file=log.file.name))
    columns = sample_columns(sample, options)
    names = list(columns)
    offer(columns, log)
    chosen = _asked(columns, options, log) if options.fields else [_found(columns, header or [], log)]
    log.file.column = ", ".join(shown(names[index]) for index in chosen)
    source_at = column_index(names, options.group_by or SOURCE)
    if source_at in chosen and not options.group_by:
        source_at = None
    log.is_grouped |= source_at is not None
    texts, sources, size_chars = [], [], 0
    for _, row in table.rows(start, header, chosen if source_at is None else [*chosen, source_at]):
        for index in chosen:
            texts.append(row[index])
            size_chars += len(row[index]) + 1
            if source_at is not None:
                sources.append(row[source_at])
        if size_chars > _RUN_CHARS:
            yield Records(texts, sources or None)
            texts, sources, size_chars = [], [], 0
    yield Records(texts, sources or None)


def _asked(columns: Columns, options: ReadOptions, log: Log) -> list[int]:
    """The indexes of the columns that the user named, in the file's order."""
    indexes = {field: column_index(list(columns), field) for field in options.fields}
    note_fields(options.fields, [field for field in indexes if indexes[field] is not None], columns, log)
    return sorted({index for index in indexes.values() if index is not None})


def _found(columns: Columns, header: Row, log: Log) -> int:
    """The index of the column `text`, or else of the only column of words."""
    names, file = list(columns), log.file.name
    if name := find(names, TEXT):
        if [cell.strip() for cell in header].count(name) > 1:
            alike = {n: columns[n] for n, cell in zip(names, header, strict=True) if folded(cell) == TEXT}
            raise ColumnError("corpus.several_columns", alike, file=file)
        return names.index(name)
    wordy = text_columns(columns)
    if len(wordy) != 1:
        raise ColumnError(
            "corpus.several_columns" if wordy else "corpus.no_text_column", wordy or columns, file=file
        )
    [name] = wordy
    log.guess(msg("corpus.column_taken", file=file, column=shown(name)))
    return names.index(name)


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
        for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1])
        if (cell := find(row, name)) and not _is_data(rows, index, row.index(cell), width)
    ]
    return min(naming, key=lambda index: extent(rows[index]) == 1 < width, default=None)


def _is_data(rows: Sequence[Row], index: int, column: int, width: int) -> bool:
    """Whether a row that holds the wanted name is only data, as "1,안녕,text" is below the header "id,발화,label".

    That is so if a full row of names stands above it, and it either holds a sentence or a number, or the name
    comes again in its column, as a label does.
    """
    row = rows[index]
    if width < 2 or not any(extent(above) >= width and looks_like_names(above) for above in rows[:index]):
        return False
    recurs = any(other != row and other[column : column + 1] == [row[column]] for other in rows)
    return recurs or not looks_like_names(row)


def named_header(rows: Sequence[Row], field: str | None) -> int | None:
    """The index of the first row that has the field, "text", or a usual name such as "문장" among its cells."""
    wanted = row_naming(rows, field or TEXT)
    if wanted is None:
        wanted = row_naming(rows, TEXT)
    width = usual_extent(rows)
    for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1 if wanted is None else wanted]):
        is_usual = any(folded(cell) in _USUAL_NAMES for cell in row)
        if is_usual and extent(row) >= width and looks_like_names(row):
            return index
    return wanted


def usual_extent(rows: Sequence[Row]) -> int:
    """The commonest number of cells in a row, which is the table's width."""
    extents = Counter(filter(None, map(extent, rows)))
    return max(extents, key=lambda size: (extents[size], size), default=0)


class HeaderPlace(NamedTuple):
    """Where a table's header and data are."""

    start: int  # the index of the first row of data
    header: Row | None  # any rows above it are titles
    is_guess: bool = False  # whether the first row could as well have been taken the other way


def find_header(rows: Sequence[Row], options: ReadOptions) -> HeaderPlace:
    """The header is the row with a known name, or else the first full row if it looks like names and not data."""
    if options.header is not False and (index := named_header(rows, options.header_name)) is not None:
        return HeaderPlace(index + 1, rows[index])
    width = usual_extent(rows)
    index = next(i for i, row in enumerate(rows) if extent(row) >= width)
    first, below = rows[index], [row for row in rows[index + 1 :] if row != rows[index]]
    if options.header is not None or _heads_numbers(first, below):
        return HeaderPlace(index, None) if options.header is False else HeaderPlace(index + 1, first)
    words = folded(" ".join(first)).split()
    is_phrase = sum(map(bool, first)) == 1 and len(words) > 1 and _USUAL_NAMES.isdisjoint(words)
    numbers = list(filter(None, first))  # pandas calls columns without names 0, 1, 2
    if numbers == list(map(str, range(len(numbers)))):
        return HeaderPlace(index + 1, first)
    if is_phrase or not looks_like_names(first) or _has_label(first, below):
        return HeaderPlace(index, None, is_guess=True)
    return HeaderPlace(index + 1, first, is_guess=not any(map(is_bookkeeping, first)))


def _heads_numbers(first: Row, below: Sequence[Row]) -> bool:
    """Whether the row has words above a column of numbers or dates. That makes it a header, however long its cells."""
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


def sample_columns(rows: Sequence[Row], options: ReadOptions) -> dict[str, list[str]]:
    """The first cells under each name. A column with no name, or a name in use, is called by its number."""
    start, header, _ = find_header(rows, options)
    columns: dict[str, list[str]] = {}
    for index in range(len(header) if header else max(map(len, rows))):
        name = header[index].strip() if header else ""
        cells = [row[index] for row in rows[start:] if index < len(row)]
        columns[name if name and name not in columns else f"#{index + 1}"] = cells
    return columns


def column_index(names: Sequence[str], field: str) -> int | None:
    """The index of the column with this name, or with this number as in #2."""
    if name := find(names, field):
        return names.index(name)
    return next((index for index in range(len(names)) if folded(field) == f"#{index + 1}"), None)
