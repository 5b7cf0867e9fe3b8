"""From rows of cells, as CSV and spreadsheets have them, to their texts: the header, then its column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Literal

from mmkit.corpus.columns import SOURCE, TEXT, ColumnError, choose, find, folded
from mmkit.corpus.log import Log, Records
from mmkit.i18n import msg

Row = list[str]
SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20
_RUN_CHARS = 2**18
# They tell a header from a title or a first record. They never decide between two columns of text.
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
    """The header with this name. A title may be that one word too, and a column of kinds may hold it."""
    width = _usual_extent(rows)
    naming = [
        index
        for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1])
        if (cell := find(row, name)) and not _is_data(rows, index, row.index(cell), width)
    ]
    return min(naming, key=lambda index: extent(rows[index]) == 1 < width, default=None)


def _is_data(rows: Sequence[Row], index: int, column: int, width: int) -> bool:
    """Whether a row stands below a full row of names, and either is none itself or has its cell recur."""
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
    usual_extent = _usual_extent(rows)
    for index, row in enumerate(rows[: _MAX_TITLE_ROWS + 1 if wanted is None else wanted]):
        is_usual = any(folded(cell) in _USUAL_NAMES for cell in row)
        if is_usual and extent(row) >= usual_extent and looks_like_names(row):
            return index
    return wanted


def _usual_extent(rows: Sequence[Row]) -> int:
    extents = Counter(filter(None, map(extent, rows)))
    return max(extents, key=lambda size: (extents[size], size), default=0)


def layout(rows: Sequence[Row], field: str | None) -> tuple[int, Row | None]:
    """The index of the first row of data, and the header if there is one. Rows above that are titles."""
    index = named_header(rows, field)
    if index is None:
        usual_extent = _usual_extent(rows)
        index = next(i for i, row in enumerate(rows) if extent(row) >= usual_extent)
        words = folded(" ".join(rows[index])).split()
        is_phrase = sum(map(bool, rows[index])) == 1 and len(words) > 1 and _USUAL_NAMES.isdisjoint(words)
        numbers = list(filter(None, rows[index]))  # pandas calls columns without names 0, 1, 2
        is_numbered = numbers == list(map(str, range(len(numbers))))
        if is_phrase or not (is_numbered or looks_like_names(rows[index])):
            return index, None
    return index + 1, rows[index]


def sample_columns(rows: Sequence[Row], field: str | None) -> dict[str, list[str]]:
    """The first cells under each name. A column with no name, or a name in use, is called by its number."""
    start, header = layout(rows, field)
    columns: dict[str, list[str]] = {}
    for index in range(len(header) if header else max(map(len, rows))):
        name = header[index].strip() if header else ""
        cells = [row[index] for row in rows[start:] if index < len(row)]
        columns[name if name and name not in columns else f"#{index + 1}"] = cells
    return columns


def read_table(
    numbered_rows: Iterable[tuple[int, Row]], field: str | None, log: Log, unit: Literal["line", "row"]
) -> Iterator[Records]:
    rows = _filled(numbered_rows, log)
    first = list(islice(rows, SAMPLE_ROWS))
    sample = [row for _, row in first]
    if not sample:
        return
    start, header = layout(sample, field)
    if start == len(sample):
        return
    log.repairs["title_rows"] += start - bool(header)
    columns = sample_columns(sample, field)
    names = list(columns)
    if header and not field and [cell.strip() for cell in header].count(find(names, TEXT) or "?") > 1:
        alike = [name for name, cell in zip(names, header, strict=True) if folded(cell) == TEXT]
        raise ColumnError("corpus.several_columns", alike, file=log.file.name)
    if header is None:
        log.guess(msg("corpus.no_header", file=log.file.name))
    text_at = names.index(choose(columns, field, log))
    source = find((name for name in names if name != names[text_at]), SOURCE)
    source_at = names.index(source) if source else None
    # In a delimited file, a row of another width has a separator or a line break that was not quoted.
    width = max(extent(header) if header else _usual_extent(sample), text_at + 1, (source_at or 0) + 1)
    repeated_header = header if width > 1 else None
    texts, sources, size_chars = [], [], 0
    for number, row in chain(first[start:], rows):
        if len(row) != width:
            if unit == "line" and (len(row) < width or extent(row) > width):
                log.broken(number, msg("corpus.ragged", found=len(row), expected=width), unit)
                continue
            row = row + [""] * (width - len(row))
        if row == repeated_header:
            log.repairs["title_rows"] += 1
            continue
        if type(row[text_at]) is ErrorCell:
            log.broken(number, msg("corpus.error_cell", value=row[text_at]), unit)
            continue
        texts.append(row[text_at])
        if source_at is not None:
            sources.append(row[source_at])
        if (size_chars := size_chars + len(row[text_at]) + 1) > _RUN_CHARS:
            yield Records(texts, sources or None)
            texts, sources, size_chars = [], [], 0
    yield Records(texts, sources or None)


def _filled(rows: Iterable[tuple[int, Row]], log: Log) -> Iterator[tuple[int, Row]]:
    for numbered in rows:
        if any(map(str.strip, numbered[1])):
            yield numbered
        else:
            log.repairs["blank"] += 1
