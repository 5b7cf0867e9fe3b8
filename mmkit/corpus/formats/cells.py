"""From rows of cells, as CSV and spreadsheets have them, to the texts of the chosen columns."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal

from mmkit.corpus.columns import (
    SOURCE,
    TEXT,
    ColumnError,
    Columns,
    find,
    folded,
    note_fields,
    offer,
    shown,
    text_columns,
)
from mmkit.corpus.formats.tables import (
    SAMPLE_ROWS,
    ErrorCell,
    Row,
    column_index,
    extent,
    layout,
    sample_columns,
    usual_extent,
)
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import Options
from mmkit.i18n import msg

_RUN_CHARS = 2**18


def read_table(
    numbered_rows: Iterable[tuple[int, Row]], options: Options, log: Log, unit: Literal["line", "row"]
) -> Iterator[Records]:
    rows = _filled(numbered_rows, log)
    first = list(islice(rows, SAMPLE_ROWS))
    sample = [row for _, row in first]
    if not sample:
        return
    start, header, is_guess = layout(sample, options)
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
    # In a delimited file, a row of another width has a separator or a line break that was not quoted.
    width = max(extent(header) if header else usual_extent(sample), chosen[-1] + 1, (source_at or 0) + 1)
    repeated_header = header if width > 1 else None
    texts, sources, size_chars = [], [], 0
    for number, row in chain(first[start:], rows):
        if len(row) != width:
            fits_header = header and len(row) == len(header) > width  # its last columns have no names
            if unit == "line" and not fits_header and (len(row) < width or extent(row) > width):
                log.broken(number, msg("corpus.ragged", found=len(row), expected=width), unit)
                continue
            row = row + [""] * (width - len(row))
        if row == repeated_header:
            log.repairs["title_rows"] += 1
            continue
        for index in chosen:
            if type(cell := row[index]) is ErrorCell:
                log.broken(number, msg("corpus.error_cell", value=cell), unit)
                continue
            texts.append(cell)
            size_chars += len(cell) + 1
            if source_at is not None:
                sources.append(row[source_at])
        if size_chars > _RUN_CHARS:
            yield Records(texts, sources or None)
            texts, sources, size_chars = [], [], 0
    yield Records(texts, sources or None)


def _asked(columns: Columns, options: Options, log: Log) -> list[int]:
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


def _filled(rows: Iterable[tuple[int, Row]], log: Log) -> Iterator[tuple[int, Row]]:
    for numbered in rows:
        if any(map(str.strip, numbered[1])):
            yield numbered
        else:
            log.repairs["blank"] += 1
