"""Rows as CSV that a spreadsheet opens as it was meant: Korean intact, and no text run as a formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

# Excel would turn these into numbers, dates or truth values. A whole number of up to 11 digits is exempt,
# since it looks the same after the conversion.
_CONVERTED = re.compile(r"(?![1-9]\d{0,10}\Z)([\d.,:/%() -]+|[\d.]+e[+-]?\d+|true|false)", re.IGNORECASE)


def as_text(name: str) -> str:
    """A name such as 0012 or 3-1, with the apostrophe that keeps a spreadsheet from converting it."""
    return f"'{name}" if _CONVERTED.fullmatch(name) else name


def _cell(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def csv_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    # With CRLF as the line end, the writer also quotes a cell that holds a lone CR.
    csv.writer(text).writerows(
        map(_cell, cells) for cells in (columns, *(map(row.get, columns) for row in rows))
    )
    return text.getvalue().encode("utf-8-sig")  # without the BOM, Korean Excel reads CP949
