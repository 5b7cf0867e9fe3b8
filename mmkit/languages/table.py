"""The user's own parallel text: a CSV, TSV or xlsx table with a column for each language."""

from collections.abc import Iterator
from os import PathLike

from mmkit import limits
from mmkit.corpus.archives import DiskFile, members
from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.formats import xlsx
from mmkit.corpus.formats.cells import Table
from mmkit.corpus.formats.delimited import delimited_table
from mmkit.corpus.formats.table import SUFFIXES, binary_format
from mmkit.corpus.log import FileLog, Log, notes
from mmkit.corpus.names import nfc
from mmkit.corpus.options import ReadOptions
from mmkit.corpus.parts import Entry
from mmkit.corpus.repairs import compose_hangul
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.languages.columns import LANGUAGES, LanguageColumns, find_language_columns, unconfirmed_english
from mmkit.languages.parallel_text import ENGLISH, ParallelText
from mmkit.progress import Progress, Step, silent
from mmkit.store.paths import user_path

_REPORT_EVERY_ROWS = 2_000


def read_parallel_table(
    path: str | PathLike[str], *, encoding: str | None = None, progress: Progress = silent
) -> ParallelText:
    """Rows that lack a language are left out and counted. Sheets with the same languages are joined."""
    path = user_path(path)
    try:
        with explained(path):
            return _read(
                DiskFile(Entry.on_disk(path, nfc(path.name))), ReadOptions(encoding=encoding), progress
            )
    except InputError as error:
        if error.message.key != "corpus.broken":
            raise
        # The corpus reader advises skipping broken records, which a parallel table has no option for.
        raise InputError("parity.broken", **error.message.params) from error


def _read(disk: DiskFile, options: ReadOptions, progress: Progress) -> ParallelText:
    log, remarks = Log(), list[Message]()
    sentences, gaps, chars = dict[str, list[str]](), list[int](), 0
    for table, layout in _parallel_tables(disk, options, log):
        if not sentences:
            order = [*LANGUAGES, *layout.columns]
            sentences = {code: [] for code in sorted(layout.columns, key=order.index)}
            remarks = _remarks(table, layout)
        log.file.name = table.name
        for number, row in table.rows(
            layout.start, layout.header, [*layout.columns.values()], may_be_short=True
        ):
            cells = {code: row[at].strip() for code, at in layout.columns.items()}
            if not all(cells.values()):
                gaps.append(number)
                continue
            for code, cell in cells.items():
                sentences[code].append(compose_hangul(cell))
                chars += len(cell)
            count = len(sentences[ENGLISH])
            if count > limits.MAX_PARALLEL_ROWS or chars > limits.MAX_PARALLEL_CHARS:
                sizes = {"rows": limits.MAX_PARALLEL_ROWS, "chars": limits.MAX_PARALLEL_CHARS}
                raise InputError("parity.too_large", file=disk.name, **sizes)
            if not count % _REPORT_EVERY_ROWS:
                progress(Step(msg("parity.reading"), disk.read_bytes(), disk.size_bytes, "bytes"))
    if not sentences[ENGLISH]:
        raise InputError("parity.no_rows", file=disk.name)
    if gaps:
        remarks.append(msg("parity.rows_left_out", count=len(gaps), first=gaps[0]))
    del log.repairs["blank"], log.repairs["title_rows"]  # such rows held no sentence, so nothing was lost
    return ParallelText(disk.name, "table", sentences, (*notes(log), *remarks))


def _parallel_tables(
    disk: DiskFile, options: ReadOptions, log: Log
) -> Iterator[tuple[Table, LanguageColumns]]:
    """The first table that has English and another language, and the later ones with the same languages."""
    languages, refusal = None, InputError("parity.no_columns", file=disk.name)
    for table in _tables(disk, options, log):
        layout = find_language_columns(table.sample, table.name)
        if layout and languages in (None, set(layout.columns)):
            languages = set(layout.columns)
            yield table, layout
        elif table.sample:
            log.ignore(table.name)
            if (column := unconfirmed_english(table.sample)) is not None:
                refusal = InputError("parity.maybe_english", file=table.name, column=column + 1)
    if languages is None:
        raise refusal


def _tables(disk: DiskFile, options: ReadOptions, log: Log) -> Iterator[Table]:
    """Each sheet of a workbook, and each text file, whatever its ending."""
    for member in members(disk.member, SUFFIXES):
        file, binary = OpenFile(member, log, options.encoding), binary_format(member)
        log.files.append(FileLog(file.name, "CSV" if file.suffix == ".csv" else "TSV"))
        if binary and binary.name == "xlsx":
            if options.encoding and not member.packing:
                raise InputError("corpus.encoding_unused")
            with xlsx.sheets(file) as sheets:
                yield from sheets
        elif member.is_wanted and not binary:
            yield delimited_table(file, ENGLISH)
        else:
            log.ignore(file.name)


def _remarks(table: Table, layout: LanguageColumns) -> list[Message]:
    """What was guessed about the table, and what of it is not counted."""
    remarks = []
    if layout.guessed:
        columns = ", ".join(f"#{at + 1} = {code}" for code, at in layout.columns.items())
        return [msg("parity.guessed", columns=columns, first=table.numbers[layout.start])]
    if layout.start > 1:
        remarks.append(msg("parity.title_rows", row=table.numbers[layout.start - 1]))
    headings = (
        cell.strip() for at, cell in enumerate(layout.header or ()) if at not in layout.columns.values()
    )
    if unused := [heading[:60] for heading in headings if heading]:
        remarks.append(msg("parity.columns_unused", columns=", ".join(unused[:20])))
    return remarks
