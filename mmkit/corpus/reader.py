"""From files to batches of repaired records, each with its source."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mmkit import limits
from mmkit.corpus.archives import DiskFile, Member, members
from mmkit.corpus.columns import ColumnError, quoted
from mmkit.corpus.formats.choice import LAYOUT_NAMES, read_member
from mmkit.corpus.log import FileLog, Log, Records
from mmkit.corpus.options import Options
from mmkit.corpus.paths import Found, inner_name, nfc
from mmkit.corpus.repairs import repaired
from mmkit.corpus.templates import template_warning
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step

OTHER_SOURCES = "(other)"
_BATCH_CHARS = 2**20
_MAX_SOURCE_CHARS = 60
_MAX_FILES_BEFORE_TEXT = 100  # if so many files in a row lack the field, it is taken to be misspelt


class Batch(NamedTuple):
    texts: list[str]
    source: str  # the domain or file that these records came from


def read_batches(
    files: Sequence[Found], options: Options, log: Log, progress: Progress, *, in_order: bool = False
) -> Iterator[Batch]:
    """Records in the files' order, except that those of about a million characters are grouped by source.

    With `in_order` nothing is grouped, and a batch's source is its file's.
    """
    runs = _read_files(files, options, log, progress)
    if in_order:
        return (Batch(records.texts, source) for records, source in runs if records.texts)
    return _grouped(runs)


def _grouped(runs: Iterable[tuple[Records, str]]) -> Iterator[Batch]:
    known: set[str] = set()
    pending: dict[str, list[str]] = {}
    pending_chars = 0
    for records, file_source in runs:
        for source, texts in _by_source(records).items():
            source = nfc(source).strip()[:_MAX_SOURCE_CHARS] or file_source
            if len(known) < limits.MAX_SOURCES:
                known.add(source)
            pending.setdefault(source if source in known else OTHER_SOURCES, []).extend(texts)
        pending_chars += sum(map(len, records.texts))
        if pending_chars >= _BATCH_CHARS:
            yield from (Batch(texts, source) for source, texts in pending.items())
            pending, pending_chars = {}, 0
    yield from (Batch(texts, source) for source, texts in pending.items())


def _by_source(records: Records) -> dict[str, list[str]]:
    if not records.sources:
        return {"": records.texts} if records.texts else {}
    groups: dict[str, list[str]] = {source: [] for source in dict.fromkeys(records.sources)}
    for text, source in zip(records.texts, records.sources, strict=True):
        groups[source].append(text)
    return groups


def _read_files(
    files: Sequence[Found], options: Options, log: Log, progress: Progress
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
            for member in members(disk):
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


def _check_options_met(options: Options, log: Log) -> None:
    """No option is passed over in silence because it fitted none of the files."""
    has_records = any(file.records for file in log.files)
    if error := next(filter(None, log.missing.values()), None):
        raise error
    if log.without_text and not has_records:
        raise log.without_text[0]
    if options.group_by and not log.is_grouped and has_records:
        raise InputError("corpus.no_such_group", field=options.group_by)
    if options.fields and not log.missing and has_records:
        log.guess(msg("corpus.field_unused", fields=quoted(options.fields)))
    if options.needs_plain_text and not any(file.format.startswith("text") for file in log.files):
        log.guess(msg("corpus.record_unused"))


def _read_member(member: Member, options: Options, log: Log) -> Iterator[Records]:
    if member.kind == "ignored":
        log.ignore(member.name)
        return
    log.files.append(file := FileLog(member.name, member.kind))
    try:
        for records in read_member(member, options, log):
            records = repaired(records, log, raw=options.raw)
            is_judged = not (file.records or options.format or file.format in LAYOUT_NAMES)
            if is_judged and (warning := template_warning(records.texts, file)):
                log.warn(warning)
            file.records += len(records.texts)
            yield records
    except ColumnError as error:
        _leave_out(error, options, log)
    if (options.format or file.format in LAYOUT_NAMES) and not file.records:
        log.warn(msg("corpus.nothing_in_format", file=file.name, format=file.format))
    file.format = ", ".join((file.format, *reversed(member.packing)))


def _leave_out(error: ColumnError, options: Options, log: Log) -> None:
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
