"""From files to runs of repaired records, each with its source."""

from collections.abc import Iterator, Sequence

from mmkit.corpus.archives import DiskFile, Member, inner_name, members
from mmkit.corpus.columns import ColumnError
from mmkit.corpus.formats.table import SUFFIXES, read_member
from mmkit.corpus.log import FileLog, Log, Records
from mmkit.corpus.options import ReadOptions
from mmkit.corpus.paths import CorpusFile
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step

_MAX_FILES_BEFORE_TEXT = 100  # if so many files in a row lack the field, it is taken to be misspelt


def read_files(
    files: Sequence[CorpusFile], options: ReadOptions, log: Log, progress: Progress
) -> Iterator[tuple[Records, str]]:
    """Runs of records, each with the source of those that name none."""
    for file in files:
        if not file.wanted:
            log.ignore(file.name)
    with explained():
        disks = [(DiskFile(file.path, file.name), file.source) for file in files if file.wanted]
    stage, done, total = msg("corpus.reading"), 0, sum(disk.size_bytes for disk, _ in disks)
    for disk, source in disks:
        with explained(disk.name):
            for member in members(disk, SUFFIXES):
                for records in _read_member(member, options, log):
                    progress(Step(stage, done + disk.read_bytes(), total, "bytes"))
                    yield (
                        (Records(records.texts), source)
                        if source
                        else (records, inner_name(member.name).stem)
                    )
        done += disk.size_bytes
    progress(Step(stage, total, total, "bytes"))
    _check_options_met(options, log)


def _check_options_met(options: ReadOptions, log: Log) -> None:
    """Raise if a field or the --group-by key turned out to be in none of the files."""
    has_records = any(file.records for file in log.files)
    if error := next(filter(None, log.missing.values()), None):
        raise error
    if log.without_text and not has_records:
        raise log.without_text[0]
    if options.group_by and not log.is_grouped and has_records:
        raise InputError("corpus.no_such_group", field=options.group_by)


def _read_member(member: Member, options: ReadOptions, log: Log) -> Iterator[Records]:
    if not member.is_wanted:
        log.ignore(member.name)
        return
    log.files.append(file := FileLog(member.name))
    try:
        yield from read_member(member, options, log)
    except ColumnError as error:
        _leave_out(error, options, log)
    file.format = ", ".join((file.format, *reversed(member.packing)))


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
