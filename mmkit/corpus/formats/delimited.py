"""CSV and TSV: which separator and quoting a file has, and its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from mmkit import limits
from mmkit.corpus.columns import is_bookkeeping, offer
from mmkit.corpus.decoding import UNDECODED, OpenFile, too_long
from mmkit.corpus.formats.cells import (
    SAMPLE_ROWS,
    NumberedRow,
    Row,
    Table,
    find_header,
    looks_like_names,
    named_header,
    read_table,
    sample_columns,
)
from mmkit.corpus.log import Records
from mmkit.corpus.options import ReadOptions
from mmkit.i18n import msg

SEPARATORS = (",", "\t", ";", "|")
ONE_COLUMN = "\udfff"  # a separator that no text holds, so that commas in a single column stay text
_MIN_EVENNESS = 0.7
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_QUOTED = r'"(?:[^"]++|"")*+(?:"|\Z)'
_QUOTED_TSV = re.compile(rf'(?:(?:{_QUOTED}|[^"\t\n]*+)(?:[\t\n]|\Z))*+')

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_BYTES))


def first_rows(head: str, separator: str, **dialect: Any) -> list[Row]:
    if separator == "\t":
        dialect["quoting"] = csv.QUOTE_MINIMAL if _QUOTED_TSV.fullmatch(head) else csv.QUOTE_NONE
    rows: list[Row] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(head), delimiter=separator, **dialect)
        rows += islice((row for row in reader if any(map(str.strip, row))), SAMPLE_ROWS)
    return rows


def find_separator(head: str, field: str | None, usual: str) -> str:
    """The separator that gives a known header, else the one that gives rows of one width."""
    if hint := _EXCEL_HINT.match(head):
        return hint[1]
    tables = {sep: first_rows(head, sep, skipinitialspace=True) for sep in (usual, *SEPARATORS)}
    headers = {sep: i for sep, rows in tables.items() if (i := named_header(rows, field)) is not None}
    if headers:
        widths = {sep: len(tables[sep][index]) for sep, index in headers.items()}
        # A title of one word, such as 리뷰, reads as the header of one column, so an even table outranks it.
        even = [sep for sep, index in headers.items() if is_even(tables[sep][index:])]
        best = min(even or headers, key=lambda sep: (headers[sep], -widths[sep]))
        return best if widths[best] > 1 else ONE_COLUMN
    best = max(tables, key=lambda sep: _evenness(tables[sep]))
    return best if _evenness(tables[best]) > _MIN_EVENNESS else ONE_COLUMN


def is_even(rows: list[Row]) -> bool:
    """Whether the first row has several cells, and nearly all below it have as many."""
    widths = [len(row) for row in rows]
    return len(rows) > 1 and widths[0] > 1 and widths[1:].count(widths[0]) >= 0.9 * (len(rows) - 1)


def _evenness(rows: list[Row]) -> float:
    """How much the rows look like a table: the share that have the commonest width, plus 0.5 for a header."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    return max(widths.values()) / len(rows) + (0.5 if len(rows[0]) > 1 and looks_like_names(rows[0]) else 0)


def resembles_tsv(file: OpenFile, options: ReadOptions) -> bool:
    """Excel's "Unicode text" and many corpora are tables named .txt."""
    if options.needs_plain_text or "\t" not in file.head:
        return False
    rows = first_rows(file.head, "\t")
    is_table = _is_table(rows, options)
    if not is_table and len(rows) > 2 and is_even(rows):
        file.log.guess(msg("corpus.tabs_kept", file=file.name))
        offer(sample_columns(rows, ReadOptions(header=False)), file.log)
    return is_table


def resembles_csv(file: OpenFile, options: ReadOptions) -> bool:
    separators = [
        separator for separator in (",;|" if options.needs_table else ",;") if separator in file.head
    ]
    tables = (first_rows(file.head, separator) for separator in separators)
    return not options.needs_plain_text and any(_is_table(rows, options) for rows in tables)


def _is_table(rows: list[Row], options: ReadOptions) -> bool:
    """Prose has commas too, so rows of one width are a table only with a header, or if the options ask for one."""
    if options.needs_table and _evenness(rows) > _MIN_EVENNESS:
        return True
    index = named_header(rows, options.header_name)
    if not is_even(rows[index:]):
        return False
    header = rows[index or 0]
    return looks_like_names(header) and (index is not None or any(map(is_bookkeeping, header)))


def read_delimited(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    if options.has_numbered_field and options.header is None and _is_headless_text(file, options):
        options = replace(options, header=False)
    return read_table(delimited_table(file, options.header_name), options)


def _is_headless_text(file: OpenFile, options: ReadOptions) -> bool:
    """In a .txt file read with --field '#2', a doubtful first row is data unless it is all English names."""
    rows = first_rows(file.head, "\t") if file.suffix == ".txt" else []
    is_doubtful = is_even(rows) and find_header(rows, options).is_guess
    return is_doubtful and not re.fullmatch("[A-Za-z_]+", "".join(rows[0]))


def delimited_table(file: OpenFile, field: str | None) -> Table:
    """The file's rows, split by the separator and quoting that its first lines show. `field` is a likely heading."""
    head, usual = file.head, "\t" if file.log.file.format == "TSV" else ","
    separator = find_separator(head, field, usual)
    dialect: dict[str, Any] = {"delimiter": separator, "strict": True}
    if "\t" in (separator, usual) and separator in ("\t", ONE_COLUMN) and not _is_quoted_tsv(file):
        dialect["quoting"] = csv.QUOTE_NONE
    dialect["skipinitialspace"] = _is_spaced(first_rows(head, separator), separator)
    rows = islice(_rows(file, dialect), bool(_EXCEL_HINT.match(head)), None)
    return Table(file.name, rows, file.log, is_delimited=True)


def _is_spaced(rows: list[Row], separator: str) -> bool:
    """Whether every row has a space after its separator, as in "a, b". Cells that needed quotes are not judged."""
    cells = [
        row[1]
        for row in rows
        if len(row) > 1 and row[1] and not {separator, '"', "\n"} & set(row[1].lstrip()[1:])
    ]
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells) and not cells[0].endswith(" ")


def _is_quoted_tsv(file: OpenFile) -> bool:
    """Whether quotation marks enclose cells.

    Spreadsheets quote a TSV as they do a CSV, but in most corpora a quotation mark is only text.
    """
    blocks = file.blocks()
    for index, block in enumerate(blocks):
        if (at := block.find(b'"')) >= 0:
            start = block.rfind(b"\n", 0, at) + 1
            text = (block[start:] + next(blocks, b"")).decode(errors="replace")
            if not _QUOTED_TSV.fullmatch(text):
                return False
            quotes_every_row = (index, start) == (0, 0) and text.count('"') >= 2 * text.count("\n")
            return quotes_every_row or any(
                re.search('["\t\n,]', cell[1:-1]) for cell in re.findall(_QUOTED, text)
            )
    return False


def _rows(file: OpenFile, dialect: dict[str, Any]) -> Iterator[NumberedRow]:
    """Each row with its first line's number.

    After a broken row, reading goes on at the next line, so one stray quotation mark costs one record.
    """
    lines: list[str] = []
    numbers: list[int] = []
    for first, section in chain(file.sections(rb"\n"), [(0, b"")]):
        run = io.StringIO(section.decode(errors="surrogateescape")).readlines()
        lines += run
        numbers += range(first, first + len(run))
        at, has_undecoded = 0, bool(UNDECODED.search("".join(lines)))
        while at < len(lines):
            start, reader = at, csv.reader(map(lines.__getitem__, range(at, len(lines))), **dialect)
            try:
                for row in reader:
                    if has_undecoded and any(map(UNDECODED.search, row)):
                        file.log.broken(numbers[at], file.undecodable())
                    else:
                        yield numbers[at], row
                    at = start + reader.line_num
            except csv.Error as error:
                is_open = run and start + reader.line_num == len(lines)
                is_long = "limit" in str(error)
                if is_open and len("".join(lines[at:]).encode(errors="replace")) <= limits.MAX_RECORD_BYTES:
                    break  # the quotation may close in the next run
                file.log.broken(numbers[at], too_long() if is_long else msg("corpus.bad_quote"))
                at += 1
        lines, numbers = lines[at:], numbers[at:]
