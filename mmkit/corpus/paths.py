"""From files, folders and globs to a list of files, in the same order on every system."""

import glob
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mmkit.corpus.archives import dataset_extras, is_clutter, is_corpus_file, nfc
from mmkit.corpus.formats.table import SUFFIXES
from mmkit.errors import InputError, explained


class CorpusFile(NamedTuple):
    path: Path
    name: str  # for messages: its path from the file or folder that was asked for
    wanted: bool = True  # False for a folder's file of another kind, which is only reported
    source: str = ""  # if set, the source of all its records


def find_files(patterns: Sequence[str]) -> list[CorpusFile]:
    with explained():
        files = [found for pattern in patterns for found in _find(pattern)]
    extras = dataset_extras([file.path.name for file in files])
    return [file for file in files if file.path.name not in extras]


def _find(pattern: str) -> list[CorpusFile]:
    path = Path.home() / pattern[2:] if pattern.startswith(("~/", "~\\")) else Path(pattern)
    if not pattern.strip() or "\0" in pattern:
        raise InputError("corpus.no_path")
    for spelling in (str(path), *(unicodedata.normalize(form, str(path)) for form in ("NFC", "NFD"))):
        if Path(spelling).exists():
            return _below(Path(spelling))
    if glob.escape(pattern) == pattern:
        raise InputError("store.missing", path=nfc(pattern))
    matches = _sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207 (it may be absolute)
    found = {
        file.path: file._replace(name=nfc(file.path.as_posix()))
        for match in matches
        if not is_clutter([match.name])
        for file in _below(match, may_be_empty=True)
    }
    if not any(file.wanted for file in found.values()):
        raise InputError("corpus.no_match", pattern=nfc(pattern))
    return list(found.values())


def _below(path: Path, *, may_be_empty: bool = False) -> list[CorpusFile]:
    if path.is_file():
        return [CorpusFile(path, nfc(path.name))]
    if not path.is_dir():
        raise InputError("corpus.not_a_file", path=nfc(str(path)))
    found = [
        CorpusFile(file, nfc(Path(path.name, file.relative_to(path)).as_posix()), is_corpus_file(file.name, SUFFIXES))
        for file in _sorted(path.rglob("*"))
        if not is_clutter(file.relative_to(path).parts) and file.is_file()
    ]
    if not may_be_empty and not any(file.wanted for file in found):
        raise InputError("corpus.no_files", path=nfc(str(path)), kinds=" ".join(SUFFIXES))
    return found


def _sorted(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: [nfc(part) for part in path.parts])
