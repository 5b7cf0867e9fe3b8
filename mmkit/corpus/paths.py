"""From files, folders and globs to a list of files, in the same order on every system."""

import glob
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from mmkit.corpus.formats.table import SUFFIXES
from mmkit.corpus.names import PART, dataset_extras, is_clutter, nfc, wanted_names, whole_name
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
    # Naming any part of a file finds all of them, so each is kept only once.
    files = list({f.path if PART.fullmatch(f.path.name) else at: f for at, f in enumerate(files)}.values())
    extras = dataset_extras([file.path.name for file in files])
    return [file for file in files if file.path.name not in extras]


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
        whole = whole_name(path.name)
        beside = _sorted(path.parent.iterdir()) if whole != path.name else []
        parts = [other for other in beside if whole_name(other.name) == whole != other.name]
        return [CorpusFile(file, nfc(file.name)) for file in parts or [path]]
    if not path.is_dir():
        raise InputError("corpus.not_a_file", path=nfc(str(path)))
    files = list(_walk(path, f"{nfc(path.name)}/" if path.name else ""))
    wanted = wanted_names([name for _, name in files], SUFFIXES)
    return [CorpusFile(file, name, name in wanted) for file, name in files]


def _walk(folder: Path, prefix: str) -> Iterator[tuple[Path, str]]:
    """The files below a folder in the order of their names, each with its path from there after `prefix`."""
    entries = []
    with suppress(PermissionError), os.scandir(folder) as found:
        entries = sorted(((nfc(entry.name), entry) for entry in found), key=lambda named: named[0])
    for name, entry in entries:
        if not is_clutter([entry.name]):
            path = folder / entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(path, f"{prefix}{name}/")
            elif entry.is_file(follow_symlinks=False) or path.is_file():
                yield path, prefix + name


def _without_outputs(files: list[CorpusFile], folder: Path) -> list[CorpusFile]:
    """Word counts are the one output that is also an input, so they stay where there is no text beside them."""
    if not (outputs := outputs_among((file.path for file in files), folder)):
        return files
    if all(file.path in outputs for file in files if file.wanted):
        outputs = {path for path in outputs if path.suffix.lower() != ".parquet"}
    return [file for file in files if file.path not in outputs]


def _sorted(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: [nfc(part) for part in path.parts])
