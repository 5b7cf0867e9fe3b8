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
from mmkit.corpus.formats.tables import SAMPLE_ROWS, ErrorCell, Row, read_table, row_naming, sample_columns
from mmkit.corpus.log import Log, Records
from mmkit.errors import InputError

_MAX_SHEET_ROWS = 2**20  # the format's own limit
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")


def read_xlsx(member: Member, field: str | None, log: Log) -> Iterator[Records]:
    with _sheets(member) as sheets:
        samples = {sheet: _first_rows(sheet, member.name) for sheet in sheets}
        filled = [sheet for sheet in sheets if samples[sheet]]
        shown = {sheet: samples[sheet] for sheet in filled if sheet.sheet_state == "visible"}
        chosen = _sheets_with_text(shown, field, member.name)
        for sheet in filled:
            if sheet not in chosen:
                log.ignore(f"{member.name} [{sheet.title}]")
                continue
            log.file.name = f"{member.name} [{sheet.title}]" if len(filled) > 1 else member.name
            yield from read_table(_rows(sheet, member.name), field, log, "row")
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


def _sheets_with_text(samples: dict[Any, list[Row]], field: str | None, name: str) -> list[Any]:
    """Those with the column that was asked for. Without one, sheets must agree on what their text is."""
    if named := [sheet for sheet, rows in samples.items() if row_naming(rows, field or TEXT) is not None]:
        return named
    columns = {sheet: text_columns(sample_columns(rows, field)) for sheet, rows in samples.items()}
    candidates = list(dict.fromkeys(column for names in columns.values() for column in names))
    if len(candidates) > 1 and not field:
        raise ColumnError("corpus.several_columns", candidates, file=name)
    wanted = field or next(iter(candidates), None)
    return [sheet for sheet, names in columns.items() if wanted in names] or list(samples)[:1]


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
