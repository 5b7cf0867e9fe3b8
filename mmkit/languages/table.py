"""The user's own parallel text: a CSV, TSV or xlsx table with a column a language and a row a sentence."""

from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike

from mmkit import limits
from mmkit.corpus.archives import DiskFile, Member, members
from mmkit.corpus.decoding import open_text
from mmkit.corpus.formats.delimited import delimited_rows
from mmkit.corpus.formats.tables import SAMPLE_ROWS, ErrorCell, Row, extent
from mmkit.corpus.formats.xlsx import visible_sheets
from mmkit.corpus.log import FileLog, Log, notes
from mmkit.corpus.paths import inner_name, nfc
from mmkit.corpus.repairs import compose_hangul
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.languages.columns import LANGUAGES, Layout, find_layout
from mmkit.languages.parallel_text import ENGLISH, ParallelText
from mmkit.progress import Progress, Step, silent
from mmkit.store.paths import user_path

Rows = Iterator[tuple[int, Row]]
_REPORT_EVERY_ROWS = 2_000


def read_parallel_table(path: str | PathLike[str], *, progress: Progress = silent) -> ParallelText:
    """Rows that lack a language are left out and counted. Sheets with the same languages are joined."""
    path, log = user_path(path), Log()
    name, remarks = nfc(path.name), list[Message]()
    sentences, gaps, chars = dict[str, list[str]](), list[int](), 0
    with explained(path):
        disk = DiskFile(path, name)
        for title, numbered, is_delimited in _tables(disk, log):
            rows = (row for row in numbered if any(map(str.strip, row[1])))
            first = list(islice(rows, SAMPLE_ROWS))
            layout = find_layout([row for _, row in first], title)
            if layout is None or (sentences and layout.columns.keys() != sentences.keys()):
                if first:
                    log.ignore(title)
                continue
            if not sentences:
                order = [*LANGUAGES, *layout.columns]
                sentences = {code: [] for code in sorted(layout.columns, key=order.index)}
                remarks = _remarks(layout, first)
            width = extent(layout.header or first[layout.start][1]) if is_delimited else None
            for number, row in chain(first[layout.start :], rows):
                cells = _cells(row, layout, width, title, number)
                if row == layout.header:
                    continue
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
    if not sentences:
        raise InputError("parity.no_columns", file=name)
    if not sentences[ENGLISH]:
        raise InputError("parity.no_rows", file=name)
    if gaps:
        remarks.append(msg("parity.rows_left_out", count=len(gaps), first=gaps[0]))
    return ParallelText(name, "table", sentences, (*notes(log), *remarks))


def _tables(disk: DiskFile, log: Log) -> Iterator[tuple[str, Rows, bool]]:
    """Each file or sheet: its name, its numbered rows, and whether separators delimit its cells."""
    for member in members(disk):
        log.files.append(FileLog(member.name, _format(member)))
        if member.kind == "xlsx":
            yield from ((f"{member.name} [{title}]", rows, False) for title, rows in visible_sheets(member))
        elif member.kind == "text":
            yield member.name, _delimited(member, log), True
        else:
            log.ignore(member.name)


def _format(member: Member) -> str:
    return "CSV" if inner_name(member.name).suffix.lower() == ".csv" else "TSV"


def _delimited(member: Member, log: Log) -> Rows:
    try:
        yield from delimited_rows(open_text(member, log), ENGLISH)
    except InputError as error:
        if error.message.key != "corpus.broken":
            raise
        # A corpus's remedy, skipping broken records, is not on offer here.
        raise InputError("parity.broken", **error.message.params) from error


def _cells(row: Row, layout: Layout, width: int | None, file: str, number: int) -> dict[str, str]:
    # A cell too many is a separator without quotation marks, and has pushed text into another language.
    if width is not None and extent(row) > max(width, len(layout.header or ())):
        reason = msg("corpus.ragged", found=extent(row), expected=width)
        raise InputError(
            "parity.broken", fault=msg("corpus.at_line", file=file, number=number, reason=reason)
        )
    cells = {code: row[at] if at < len(row) else "" for code, at in layout.columns.items()}
    for cell in cells.values():
        if isinstance(cell, ErrorCell):
            reason = msg("corpus.error_cell", value=cell)
            raise InputError(
                "parity.broken", fault=msg("corpus.at_row", file=file, number=number, reason=reason)
            )
    return {code: cell.strip() for code, cell in cells.items()}


def _remarks(layout: Layout, first: list[tuple[int, Row]]) -> list[Message]:
    if layout.guessed:
        columns = ", ".join(f"#{at + 1} = {code}" for code, at in layout.columns.items())
        return [msg("parity.guessed", columns=columns, first=first[layout.start][0])]
    unused = [
        cell.strip()[:60] for at, cell in enumerate(layout.header or ()) if at not in layout.columns.values()
    ]
    return [msg("parity.columns_unused", columns=", ".join(filter(None, unused[:20])))] if any(unused) else []
