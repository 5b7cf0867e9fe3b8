"""The user's own parallel text: a CSV, TSV or xlsx table with a column for each language."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike

from mmkit import limits
from mmkit.corpus.archives import DiskFile, Member, members
from mmkit.corpus.decoding import open_text
from mmkit.corpus.formats.delimited import delimited_rows
from mmkit.corpus.formats.tables import SAMPLE_ROWS, ErrorCell, Row, extent
from mmkit.corpus.formats.xlsx import visible_sheets
from mmkit.corpus.log import FileLog, Log, notes
from mmkit.corpus.options import Options
from mmkit.corpus.paths import inner_name, nfc
from mmkit.corpus.repairs import compose_hangul
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.languages.columns import Layout, find_layout, unconfirmed_english
from mmkit.languages.names import LANGUAGES
from mmkit.languages.parallel_text import ENGLISH, ParallelText
from mmkit.progress import Progress, Step, silent
from mmkit.store.paths import user_path

NumberedRow = tuple[int, Row]
_REPORT_EVERY_ROWS = 2_000


@dataclass(frozen=True)
class _Table:
    """A file or a sheet that has English and another language."""

    title: str
    layout: Layout
    first: list[NumberedRow]  # the rows from which the layout was found
    rest: Iterator[NumberedRow]
    is_delimited: bool


def read_parallel_table(
    path: str | PathLike[str], *, encoding: str | None = None, progress: Progress = silent
) -> ParallelText:
    """Rows that lack a language are left out and counted. Sheets with the same languages are joined."""
    path, log, options = user_path(path), Log(), Options(encoding=encoding)
    name, remarks = nfc(path.name), list[Message]()
    sentences, gaps, chars = dict[str, list[str]](), list[int](), 0
    with explained(path):
        disk = DiskFile(path, name)
        for table in _parallel_tables(disk, log, options.encoding):
            if not sentences:
                order = [*LANGUAGES, *table.layout.columns]
                sentences = {code: [] for code in sorted(table.layout.columns, key=order.index)}
                remarks = _remarks(table)
            for number, cells in _sentence_rows(table):
                if not all(cells.values()):
                    gaps.append(number)
                    continue
                for code, cell in cells.items():
                    sentences[code].append(compose_hangul(cell))
                    chars += len(cell)
                count = len(sentences[ENGLISH])
                if count > limits.MAX_PARALLEL_ROWS or chars > limits.MAX_PARALLEL_CHARS:
                    sizes = {"rows": limits.MAX_PARALLEL_ROWS, "chars": limits.MAX_PARALLEL_CHARS}
                    raise InputError("parity.too_large", file=name, **sizes)
                if not count % _REPORT_EVERY_ROWS:
                    progress(Step(msg("parity.reading"), disk.read_bytes(), disk.size_bytes, "bytes"))
    if not sentences[ENGLISH]:
        raise InputError("parity.no_rows", file=name)
    if gaps:
        remarks.append(msg("parity.rows_left_out", count=len(gaps), first=gaps[0]))
    return ParallelText(name, "table", sentences, (*notes(log), *remarks))


def _parallel_tables(disk: DiskFile, log: Log, encoding: str | None) -> Iterator[_Table]:
    """The first table that has English and another language, and the later ones with the same languages."""
    languages, refusal = None, InputError("parity.no_columns", file=disk.name)
    for title, numbered, is_delimited in _tables(disk, log, encoding):
        rows = (row for row in numbered if any(map(str.strip, row[1])))
        first = list(islice(rows, SAMPLE_ROWS))
        sample = [row for _, row in first]
        layout = find_layout(sample, title)
        if layout and languages in (None, set(layout.columns)):
            languages = set(layout.columns)
            yield _Table(title, layout, first, rows, is_delimited)
        elif first:
            log.ignore(title)
            if (column := unconfirmed_english(sample)) is not None:
                refusal = InputError("parity.maybe_english", file=title, column=column + 1)
    if languages is None:
        raise refusal


def _tables(
    disk: DiskFile, log: Log, encoding: str | None
) -> Iterator[tuple[str, Iterator[NumberedRow], bool]]:
    """Each file or sheet: its name, its rows, and whether separators delimit its cells."""
    for member in members(disk):
        is_csv = inner_name(member.name).suffix.lower() == ".csv"
        log.files.append(FileLog(member.name, "CSV" if is_csv else "TSV"))
        if member.kind == "xlsx":
            yield from ((f"{member.name} [{title}]", rows, False) for title, rows in visible_sheets(member))
        elif member.kind == "text":
            yield member.name, _delimited(member, log, encoding), True
        else:
            log.ignore(member.name)


def _delimited(member: Member, log: Log, encoding: str | None) -> Iterator[NumberedRow]:
    try:
        yield from delimited_rows(open_text(member, log, encoding), ENGLISH)
    except InputError as error:
        if error.message.key != "corpus.broken":
            raise
        # The corpus reader advises skipping broken records, which a parallel table has no option for.
        raise InputError("parity.broken", **error.message.params) from error


def _sentence_rows(table: _Table) -> Iterator[tuple[int, dict[str, str]]]:
    """The number of each row below the header, and its trimmed cells by language."""
    layout, file = table.layout, table.title
    width = len(layout.header) if layout.header else extent(table.first[layout.start][1])
    for number, row in chain(table.first[layout.start :], table.rest):
        # An extra cell comes from a separator that was not quoted, which pushes text into another language.
        if table.is_delimited and extent(row) > width:
            reason = msg("corpus.ragged", found=extent(row), expected=width)
            fault = msg("corpus.at_line", file=file, number=number, reason=reason)
            raise InputError("parity.broken", fault=fault)
        cells = {code: row[at] if at < len(row) else "" for code, at in layout.columns.items()}
        if failed := next((cell for cell in cells.values() if isinstance(cell, ErrorCell)), None):
            reason = msg("corpus.error_cell", value=failed)
            fault = msg("corpus.at_row", file=file, number=number, reason=reason)
            raise InputError("parity.broken", fault=fault)
        if row != layout.header:
            yield number, {code: cell.strip() for code, cell in cells.items()}


def _remarks(table: _Table) -> list[Message]:
    """What was guessed about the table, and what of it is not counted."""
    layout, remarks = table.layout, []
    if layout.guessed:
        columns = ", ".join(f"#{at + 1} = {code}" for code, at in layout.columns.items())
        return [msg("parity.guessed", columns=columns, first=table.first[layout.start][0])]
    if layout.start > 1:
        remarks.append(msg("parity.title_rows", row=table.first[layout.start - 1][0]))
    headings = (
        cell.strip() for at, cell in enumerate(layout.header or ()) if at not in layout.columns.values()
    )
    if unused := [heading[:60] for heading in headings if heading]:
        remarks.append(msg("parity.columns_unused", columns=", ".join(unused[:20])))
    return remarks
