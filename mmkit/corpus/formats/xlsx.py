"""Excel workbooks: the sheets that hold the text, with each cell as it reads."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from mmkit.corpus.columns import TEXT, ColumnError, text_columns
from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.formats.cells import (
    SAMPLE_ROWS,
    ErrorCell,
    NumberedRow,
    Row,
    Table,
    column_index,
    read_table,
    row_naming,
    sample_columns,
)
from mmkit.corpus.log import Records
from mmkit.corpus.options import ReadOptions
from mmkit.errors import InputError

_MAX_SHEET_ROWS = 2**20  # the format's own limit
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")


def read_xlsx(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    log = file.log
    with sheets(file) as tables:
        chosen = _sheets_with_text({table: table.sample for table in tables}, options, file.name)
        for table in tables:
            if table not in chosen:
                log.ignore(table.name)
                continue
            log.file.name = table.name if len(tables) > 1 else file.name
            yield from read_table(table, options)
        log.file.name = file.name


@contextmanager
def sheets(file: OpenFile) -> Iterator[list[Table]]:
    """The visible sheets that hold anything. Hidden ones are reported as left out."""
    import openpyxl

    with file.member.seekable() as stream:
        with _undamaged(file.name):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        tables = []
        for sheet in book.worksheets:
            table = Table(f"{file.name} [{sheet.title}]", _rows(sheet, file.name), file.log)
            if table.sample and sheet.sheet_state == "visible":
                tables.append(table)
            elif table.sample:
                file.log.ignore(table.name)
        yield tables


def _sheets_with_text(samples: dict[Table, list[Row]], options: ReadOptions, name: str) -> list[Table]:
    """The sheets that have the field, or "text". Without either, all sheets must share one column of words."""
    fields = options.fields or (TEXT,)
    if named := [s for s, rows in samples.items() if any(row_naming(rows, f) is not None for f in fields)]:
        return named
    columns = {sheet: sample_columns(rows, options) for sheet, rows in samples.items()}
    wordy = {sheet: text_columns(columns[sheet]) for sheet in samples}
    candidates = {column: cells for found in wordy.values() for column, cells in found.items()}
    if len(candidates) > 1 and not options.fields:
        raise ColumnError("corpus.several_columns", candidates, file=name)

    def has_text(sheet: Table) -> bool:
        names = list(columns[sheet])
        indexes = (column_index(names, field) for field in options.fields or candidates)
        return any(index is not None and names[index] in wordy[sheet] for index in indexes)

    return list(filter(has_text, samples)) or list(samples)[:1]


def _rows(sheet: Any, name: str) -> Iterator[NumberedRow]:
    sheet.reset_dimensions()  # some writers declare a size that leaves rows out
    rows, number, last_filled = sheet.iter_rows(), 0, 0
    while True:
        with _undamaged(name):
            run = [[_displayed(cell) for cell in row] for row in islice(rows, SAMPLE_ROWS)]
        if not run:
            return
        if number > _MAX_SHEET_ROWS:
            raise InputError("corpus.damaged", file=name)
        for row in run:
            number += 1
            if any(row):  # formatting alone can leave a million empty rows below the last
                yield from ((blank, []) for blank in range(last_filled + 1, number))
                yield number, row
                last_filled = number


def _displayed(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str() if cell.data_type == "e":
            return ErrorCell(value)
        case str():
            return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), value).replace("\r\n", "\n")
        case bool():
            return str(value).upper()
        case int() | float() if value == int(value):
            is_padded = set(cell.number_format or "") == {"0"}  # 7 in the format 000 reads 007
            return str(int(value)).zfill(len(cell.number_format) if is_padded else 0)
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(value)


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no text
            yield
    except MemoryError:
        raise
    except Exception as error:  # openpyxl lets the errors of zip, XML and its own code through
        raise InputError("corpus.damaged", file=name) from error
