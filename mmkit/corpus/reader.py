"""From files to runs of repaired records, each with its source."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby

from mmkit.corpus.archives import DiskFile, Member, members
from mmkit.corpus.columns import ColumnError, quoted, shown
from mmkit.corpus.decoding import FileRange, OpenFile
from mmkit.corpus.formats.table import PLAIN_TEXT, SUFFIXES, CorpusFormat, find_format
from mmkit.corpus.log import FileLog, Log, Records
from mmkit.corpus.names import inner_name
from mmkit.corpus.options import ReadOptions
from mmkit.corpus.parts import Entry, joined
from mmkit.corpus.paths import CorpusFile
from mmkit.corpus.repairs import repaired
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.progress import Progress, Step, silent

_MAX_FILES_BEFORE_TEXT = 100  # if so many files in a row lack the field, it is taken to be misspelt
_MAX_REPORTS = 200
_SAMPLE_RECORDS, _MIN_RECORDS = 400, 4
# A time of day or a date near the start, a tag or a file's name at the start, or a label at the end.
_TEMPLATE = re.compile(
    r".{0,40}?(?:\d:\d\d|\d{4}[-./] ?\d\d?[-./] ?\d)"
    r"|\s*(?:</?[A-Za-z][^<>]{0,200}>|\[[^\]]{1,40}\]|[{\[][\d.]+[}\]]|\d+$)"
    r"|[!-~]{1,200}\.[a-z][a-z0-9]{2,3} ?[|:,]"
    r"|.{0,40}\t[A-Z][A-Z_+-]*$|.*\|\d{1,3}$"
)
# A cell or a JSON string was chosen as text, so there only markup or a time at its very start is suspect.
_TEMPLATE_IN_FIELD = re.compile(r"\s*(?:<[A-Za-z][^<>]{0,200}>(?s:.*)</|\W?[-\d./ ]*\d:\d\d)")


class FileReader:
    """One pass over some files, as runs of repaired records, each with the source of those that name none.

    What was found goes into `log`. Iterating reads everything; `runs` and `finish` do the same piece by piece.
    """

    def __init__(
        self,
        files: Sequence[CorpusFile],
        options: ReadOptions,
        log: Log,
        progress: Progress = silent,
        check_files: Callable[[], object] = lambda: None,
    ) -> None:
        self.options, self.log, self._progress, self.check_files = options, log, progress, check_files
        for file in files:
            if not file.wanted:
                log.ignore(file.name)
        with explained():
            self.disks = [
                (DiskFile(entry), source)
                for source, group in groupby(files, lambda file: file.source)
                for entry in joined([Entry.on_disk(file.path, file.name) for file in group if file.wanted])
            ]
        self.starts = [0, *accumulate(disk.size_bytes for disk, _ in self.disks)]  # in bytes of all files
        self._reported_bytes = 0

    def __iter__(self) -> Iterator[tuple[Records, str]]:
        yield from self.runs(range(len(self.disks)))
        self.finish()

    def runs(self, numbers: range, within: FileRange | None = None) -> Iterator[tuple[Records, str]]:
        """The records of the files with these numbers, or of a range of one. They must be asked for in order."""
        for number in numbers:
            disk, source = self.disks[number]
            with explained(disk.name):
                for member in members(disk.member, SUFFIXES):
                    if not member.is_wanted:
                        self.log.ignore(member.name)
                        continue
                    stem = inner_name(member.name).stem
                    for count, records in enumerate(self._read(member, within)):
                        done = self.starts[number] + disk.read_bytes()
                        if count or member.packing or not 0 < done - self._reported_bytes < self._step_bytes:
                            self.report(done)
                        yield (Records(records.texts), source) if source else (records, stem)

    @property
    def _step_bytes(self) -> float:
        """Reporting each of many small files would take longer than reading it."""
        return self.starts[-1] / _MAX_REPORTS

    def report(self, done_bytes: int = 0) -> None:
        self._reported_bytes = max(self._reported_bytes, done_bytes)
        self._progress(Step(msg("corpus.reading"), self._reported_bytes, self.starts[-1], "bytes"))

    def finish(self) -> None:
        self.report(self.starts[-1])
        _check_options_met(self.options, self.log)
        self.check_files()

    def _read(self, member: Member, within: FileRange | None) -> Iterator[Records]:
        options, log = self.options, self.log
        file = OpenFile(member, log, (within and within.codec) or options.encoding)
        file.within = within
        if not file.is_continued:
            log.files.append(FileLog(member.name))
        entry, format = log.file, find_format(file, options)
        entry.format, is_known = format.name, options.format or format.is_layout
        try:
            for records in format.read(file, options):
                records = repaired(records, log, raw=options.raw)
                is_first = not (entry.records or file.is_continued)
                if is_first and not is_known and (warning := _misread(records.texts, file, format)):
                    log.warn(warning)
                entry.records += len(records.texts)
                yield records
        except ColumnError as error:
            _leave_out(error, options, log)
        if is_known and not (entry.records or file.is_continued):
            log.warn(msg("corpus.nothing_in_format", file=file.name, format=format.name))
        entry.format = ", ".join((format.name, *reversed(member.packing)))


def refuse_unused_options(files: Sequence[CorpusFile], options: ReadOptions) -> None:
    """Raise if a reading option suits none of the files. Only their beginnings are read, until each is suited."""
    refusals = {
        "field": options.fields and InputError("corpus.field_unused", fields=quoted(options.fields)),
        "header": options.header is not None and InputError("corpus.header_unused"),
        "group_by": options.group_by and InputError("corpus.no_such_group", field=options.group_by),
        "record": options.needs_plain_text and InputError("corpus.record_unused"),
        "format": options.format and InputError("corpus.format_unused", format=options.format),
        "encoding": options.encoding and InputError("corpus.encoding_unused"),
    }
    unused = {name: error for name, error in refusals.items() if isinstance(error, InputError)}
    inside = _wanted_members(files)
    with explained():
        while unused and (member := next(inside, None)):
            format = find_format(OpenFile(member, Log(files=[FileLog("")]), options.encoding), options)
            for name in format.takes:
                unused.pop(name, None)
            if format.name == options.format:
                unused.pop("format", None)
            if not format.is_binary:
                unused.pop("encoding", None)
    if unused:
        raise next(iter(unused.values()))


def _wanted_members(files: Sequence[CorpusFile]) -> Iterator[Member]:
    for disk, _ in FileReader(files, ReadOptions(), Log()).disks:
        with explained(disk.name):
            yield from (member for member in members(disk.member, SUFFIXES) if member.is_wanted)


def _check_options_met(options: ReadOptions, log: Log) -> None:
    """Raise if a field or the --group-by key turned out to be in none of the files."""
    has_records = any(file.records for file in log.files)
    if error := next(filter(None, log.missing.values()), None):
        raise error
    if log.without_text and not has_records:
        raise log.without_text[0]
    if options.group_by and not log.is_grouped and has_records:
        raise InputError("corpus.no_such_group", field=options.group_by)


def _misread(texts: list[str], file: OpenFile, format: CorpusFormat) -> Message | None:
    """A warning if the first records suggest a layout that is not in the table, such as a log with timestamps."""
    sample = texts[:_SAMPLE_RECORDS]
    if len(sample) < _MIN_RECORDS:
        return None
    if 2 * sum(len(text.partition("\t")[0].strip()) < 2 and len(text) < 12 for text in sample) > len(sample):
        return msg("corpus.one_character", file=file.name)
    alike = list(filter((_TEMPLATE if format is PLAIN_TEXT else _TEMPLATE_IN_FIELD).match, sample))
    if 2 * len(alike) > len(sample):
        key = "corpus.template" if format is PLAIN_TEXT else "corpus.template_in_field"
        return msg(key, file=file.name, example=shown(max(alike[:3], key=len)))
    return None


def _leave_out(error: ColumnError, options: ReadOptions, log: Log) -> None:
    """Among many JSON documents some are empty or hold only metadata, which is no reason to stop."""
    if error.message.key == "corpus.several_columns" or not (log.skip_bad or log.file.format == "JSON"):
        raise error
    if len(log.without_text) < _MAX_FILES_BEFORE_TEXT:
        log.without_text.append(error)
    elif len(log.files) == _MAX_FILES_BEFORE_TEXT + 1:
        raise log.without_text[0]
    log.missing = dict.fromkeys(options.fields, error) | log.missing
    log.count("without_text", 1)
    log.warn(msg("corpus.file_without_text", file=log.file.name))
