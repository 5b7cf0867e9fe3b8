"""Excel workbooks: the sheets that hold the text, with each cell as it reads."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from mmkit.corpus.archives import Member
from mmkit.corpus.columns import TEXT, ColumnError, text_columns
from mmkit.corpus.formats.cells import read_table
from mmkit.corpus.formats.tables import SAMPLE_ROWS, ErrorCell, Row, column_index, row_naming, sample_columns
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import Options
from mmkit.errors import InputError

_MAX_SHEET_ROWS = 2**20  # the format's own limit
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")


def read_xlsx(member: Member, options: Options, log: Log) -> Iterator[Records]:
    with _sheets(member) as sheets:
        samples = {sheet: _first_rows(sheet, member.name) for sheet in sheets}
        filled = [sheet for sheet in sheets if samples[sheet]]
        shown = {sheet: samples[sheet] for sheet in filled if sheet.sheet_state == "visible"}
        chosen = _sheets_with_text(shown, options, member.name)
        for sheet in filled:
            if sheet not in chosen:
                log.ignore(f"{member.name} [{sheet.title}]")
                continue
            log.file.name = f"{member.name} [{sheet.title}]" if len(filled) > 1 else member.name
            yield from read_table(_rows(sheet, member.name), options, log, "row")
        log.file.name = member.name


def visible_sheets(member: Member) -> Iterator[tuple[str, Iterator[tuple[int, Row]]]]:
    """Each sheet's title and numbered rows, which are readable until the last sheet has been passed."""
    with _sheets(member) as sheets:
        yield from (
            (sheet.title, _rows(sheet, member.name)) for sheet in sheets if sheet.sheet_state == "visible"
        )


@contextmanager
def _sheets(member: Member) -> Iterator[list[Any]]:
    import openpyxl

    with member.seekable() as stream:
        with _undamaged(member.name):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        yield book.worksheets


def _first_rows(sheet: Any, name: str) -> list[Row]:
    return list(islice((row for _, row in _rows(sheet, name) if any(map(str.strip, row))), SAMPLE_ROWS))


def _sheets_with_text(samples: dict[Any, list[Row]], options: Options, name: str) -> list[Any]:
    """The sheets with a column that was asked for. If none was, they must agree on what their text is."""
    fields = options.fields or (TEXT,)
    if named := [s for s, rows in samples.items() if any(row_naming(rows, f) is not None for f in fields)]:
        return named
    columns = {sheet: sample_columns(rows, options) for sheet, rows in samples.items()}
    wordy = {sheet: text_columns(columns[sheet]) for sheet in samples}
    candidates = {column: cells for found in wordy.values() for column, cells in found.items()}
    if len(candidates) > 1 and not options.fields:
        raise ColumnError("corpus.several_columns", candidates, file=name)

    def has_text(sheet: Any) -> bool:
        names = list(columns[sheet])
        indexes = (column_index(names, field) for field in options.fields or candidates)
        return any(index is not None and names[index] in wordy[sheet] for index in indexes)

    return list(filter(has_text, samples)) or list(samples)[:1]


def _rows(sheet: Any, name: str) -> Iterator[tuple[int, Row]]:
    sheet.reset_dimensions()  # some writers declare a size that leaves rows out
    rows, number, last_filled = sheet.iter_rows(), 0, 0
    while True:
        with _undamaged(name):
            run = [[_reading(cell) for cell in row] for row in islice(rows, SAMPLE_ROWS)]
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


def _reading(cell: Any) -> str:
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
