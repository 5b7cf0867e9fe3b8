"""From files to batches of repaired records: which reader a file needs, and whose each record is."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from mmkit import limits
from mmkit.corpus.archives import DiskFile, Member, members
from mmkit.corpus.columns import is_bookkeeping
from mmkit.corpus.decoding import TextFile, open_text
from mmkit.corpus.formats.delimited import first_rows, is_even, read_delimited
from mmkit.corpus.formats.jsons import read_json_document, read_json_lines
from mmkit.corpus.formats.parquet import read_parquet
from mmkit.corpus.formats.plain import read_plain
from mmkit.corpus.formats.tables import looks_like_names, named_header
from mmkit.corpus.formats.xlsx import read_xlsx
from mmkit.corpus.log import FileLog, Log, Records
from mmkit.corpus.options import Options
from mmkit.corpus.paths import Found, inner_name, nfc
from mmkit.corpus.repairs import repaired
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step

OTHER_SOURCES = "(other)"
_BATCH_CHARS = 2**20
_MAX_SOURCE_CHARS = 60

_BINARY_READERS = {"xlsx": read_xlsx, "parquet": read_parquet}
_TEXT_READERS: dict[str, Callable[[TextFile, str | None], Iterator[Records]]] = {
    "JSONL": read_json_lines,
    "JSON": read_json_document,
    "CSV": read_delimited,
    "TSV": read_delimited,
    "text": read_plain,
}
_TABLES = {".csv": "CSV", ".tsv": "TSV", ".tab": "TSV"}
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_OPENS_ARRAY = re.compile(r'\s*\[\s*(\{\s*"|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*\Z))')
_OPENS_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_OPENS_MARKUP = re.compile(r"\s*<(\?xml|!doctype html|html)\b", re.IGNORECASE)
_LFS_POINTER = "version https://git-lfs.github.com/spec/"


class Batch(NamedTuple):
    texts: list[str]
    source: str  # the domain or file that these records came from


def read_batches(files: Sequence[Found], options: Options, log: Log, progress: Progress) -> Iterator[Batch]:
    """Records in the files' order, except that those of about a million characters are grouped by source."""
    known: set[str] = set()
    pending: dict[str, list[str]] = {}
    pending_chars = 0
    for records, stem, step in _read_files(files, next(iter(options.fields), None), log):
        records = repaired(records, log, raw=options.raw)
        log.file.records += len(records.texts)
        for source, texts in _by_source(records).items():
            source = nfc(source).strip()[:_MAX_SOURCE_CHARS] or stem
            if len(known) < limits.MAX_SOURCES:
                known.add(source)
            pending.setdefault(source if source in known else OTHER_SOURCES, []).extend(texts)
        pending_chars += sum(map(len, records.texts))
        progress(step)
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


def _read_files(files: Sequence[Found], field: str | None, log: Log) -> Iterator[tuple[Records, str, Step]]:
    for file in files:
        if not file.wanted:
            log.ignore(file.name)
    with explained():
        disks = [DiskFile(file.path, file.name) for file in files if file.wanted]
    stage, done, total = msg("corpus.reading"), 0, sum(disk.size_bytes for disk in disks)
    for disk, source in zip(disks, (file.source for file in files if file.wanted), strict=True):
        with explained(disk.name):
            for member in members(disk):
                if member.kind == "ignored":
                    log.ignore(member.name)
                    continue
                log.files.append(FileLog(member.name, member.kind))
                stem = source or inner_name(member.name).stem
                for records in _read_member(member, field, log):
                    records = Records(records.texts) if source else records
                    yield records, stem, Step(stage, done + disk.read_bytes(), total, "bytes")
                log.file.format = ", ".join((log.file.format, *reversed(member.packing)))
        done += disk.size_bytes
    if log.files:
        yield Records([]), "", Step(stage, total, total, "bytes")


def _read_member(member: Member, field: str | None, log: Log) -> Iterator[Records]:
    if member.kind in _BINARY_READERS:
        return _BINARY_READERS[member.kind](member, field, log)
    file = open_text(member, log)
    log.file.format = _text_format(file, field)
    return _TEXT_READERS[log.file.format](file, field)


def _text_format(file: TextFile, field: str | None) -> str:
    """By the name's ending, unless the content plainly says otherwise."""
    name, head = file.member.name, file.head()
    suffix = inner_name(name).suffix.lower()
    if head.startswith(_LFS_POINTER) or (_OPENS_MARKUP.match(head) and suffix != ".txt"):
        raise InputError("corpus.placeholder", file=name)
    if suffix in (".xlsx", ".parquet") and head:
        raise InputError("corpus.damaged", file=name)
    first, second, *_ = [*head.lstrip().split("\n", 2), "", ""]
    if _OPENS_ARRAY.match(head):
        return "JSON"
    if _OPENS_OBJECT.match(head):
        has_lines = _is_object(second) or (_is_object(first) and bool(second.strip()))
        is_one_value = first.strip() == "{" or (suffix == ".json" and not has_lines)
        return "JSON" if is_one_value else "JSONL"
    if suffix in _JSON_SUFFIXES:
        return "JSON" if first.startswith("[") and not _is_object(second) else "JSONL"
    return _TABLES.get(suffix) or _table_in_disguise(file, head, field) or "text"


def _is_object(line: str) -> bool:
    with suppress(orjson.JSONDecodeError):
        return isinstance(orjson.loads(line), dict)
    return False


def _table_in_disguise(file: TextFile, head: str, field: str | None) -> str | None:
    """Excel's "Unicode text" and many corpora are tables named .txt. Only a header makes one a table."""
    for separator, kind in (("\t", "TSV"), (",", "CSV"), (";", "CSV")):
        rows = first_rows(head, separator) if separator in head else []
        index = named_header(rows, field)
        if not is_even(rows[index:]):
            continue
        header, *below = rows[index:]
        if looks_like_names(header) and (index is not None or any(map(is_bookkeeping, header))):
            return kind
        if separator == "\t" and len(below) > 1:
            file.log.guess(msg("corpus.tabs_kept", file=file.member.name))
    return None
