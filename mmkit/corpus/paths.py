"""From files, folders and globs to a list of files, in the same order on every system."""

import glob
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from mmkit.corpus.archives import DiskFile, dataset_extras, is_clutter, is_corpus_file, members, nfc
from mmkit.corpus.columns import quoted
from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.formats.table import SUFFIXES, find_format
from mmkit.corpus.log import FileLog, Log
from mmkit.corpus.options import ReadOptions
from mmkit.errors import InputError, explained
from mmkit.store.ownership import outputs_among
from mmkit.store.paths import user_path


class CorpusFile(NamedTuple):
    path: Path
    name: str  # for messages: its path from the file or folder that was asked for
    wanted: bool = True  # False for a folder's file of another kind, which is only reported
    source: str = ""  # if set, the source of all its records


def find_files(patterns: Sequence[str]) -> list[CorpusFile]:
    """A file that is named is always read. Folders and globs leave out what this product wrote there."""
    with explained():
        files = [found for pattern in patterns for found in _find(pattern)]
    extras = dataset_extras([file.path.name for file in files])
    return [file for file in files if file.path.name not in extras]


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
    inside = (m for file in files if file.wanted for m in members(DiskFile(file.path, file.name), SUFFIXES))
    with explained():
        while unused and (member := next((m for m in inside if m.is_wanted), None)):
            format = find_format(OpenFile(member, Log(files=[FileLog("")]), options.encoding), options)
            for name in format.takes:
                unused.pop(name, None)
            if format.name == options.format:
                unused.pop("format", None)
            if not format.signature:
                unused.pop("encoding", None)
    if unused:
        raise next(iter(unused.values()))


def _find(pattern: str) -> list[CorpusFile]:
    if not pattern.strip() or "\0" in pattern:
        raise InputError("corpus.no_path")
    given = user_path(pattern)
    for path in (given, *(Path(unicodedata.normalize(form, str(given))) for form in ("NFC", "NFD"))):
        if path.exists():
            files = _without_outputs(_below(path), path) if path.is_dir() else _below(path)
            if not any(file.wanted for file in files):
                raise InputError("corpus.no_files", path=nfc(str(path)), kinds=" ".join(SUFFIXES))
            return files
    if glob.escape(pattern) == pattern:
        raise InputError("store.missing", path=nfc(pattern))
    matches = _sorted(map(Path, glob.glob(str(given), recursive=True)))  # noqa: PTH207 (it may be absolute)
    found = {
        file.path: file._replace(name=nfc(file.path.as_posix()))
        for match in matches
        if not is_clutter([match.name])
        for file in _below(match)
    }
    start = Path(*takewhile(lambda part: glob.escape(part) == part, given.parts))
    files = _without_outputs(list(found.values()), start)
    if not any(file.wanted for file in files):
        raise InputError("corpus.no_match", pattern=nfc(pattern))
    return files


def _below(path: Path) -> list[CorpusFile]:
    if path.is_file():
        return [CorpusFile(path, nfc(path.name))]
    if not path.is_dir():
        raise InputError("corpus.not_a_file", path=nfc(str(path)))
    return [
        CorpusFile(
            file, nfc(Path(path.name, file.relative_to(path)).as_posix()), is_corpus_file(file.name, SUFFIXES)
        )
        for file in _sorted(path.rglob("*"))
        if not is_clutter(file.relative_to(path).parts) and file.is_file()
    ]


def _without_outputs(files: list[CorpusFile], folder: Path) -> list[CorpusFile]:
    """Word counts are the one output that is also an input, so they stay where there is no text beside them."""
    outputs = outputs_among((file.path for file in files), folder)
    if all(file.path in outputs for file in files if file.wanted):
        outputs = {path for path in outputs if path.suffix.lower() != ".parquet"}
    return [file for file in files if file.path not in outputs]


def _sorted(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: [nfc(part) for part in path.parts])
