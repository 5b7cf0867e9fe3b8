"""From files, folders and globs to a list of files, in the same order on every system."""

import glob
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from mmkit.errors import InputError, explained

PACKED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
SUFFIXES = (
    *(".jsonl", ".ndjson", ".json", ".txt", ".csv", ".tsv", ".xlsx", ".parquet", ".arrow", ".feather"),
    *(".conllu", ".srt", ".smi", ".sami", ".vtt", ".zip"),
)
_WIKIEXTRACTOR_NAME = re.compile(r"wiki_\d+")
_DATASET_METADATA = {"state.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json"}


class Found(NamedTuple):
    path: Path
    name: str  # for messages: its path from the file or folder that was asked for
    wanted: bool = True  # False for a folder's file of another kind, which is only reported
    source: str = ""  # if set, the source of all its records


def nfc(name: str) -> str:
    """macOS spells Korean file names in jamo, and an old disk may hold names that are not UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def inner_name(name: str) -> PurePath:
    """A file's name without the endings of its compression."""
    path = PurePath(name)
    while path.suffix.lower() in PACKED_SUFFIXES:
        path = path.with_suffix("")
    return path


def has_corpus_suffix(name: str) -> bool:
    return PurePath(name).suffix.lower() in (*SUFFIXES, *PACKED_SUFFIXES)


def is_corpus_file(name: str) -> bool:
    """Whether a file of this name is read when it lies in a folder or a zip."""
    return has_corpus_suffix(name) or bool(_WIKIEXTRACTOR_NAME.fullmatch(name))


def dataset_extras(names: Sequence[str]) -> set[str]:
    """Among these file names, those that the `datasets` library keeps beside its rows: metadata and caches."""
    if not any(name.endswith(".arrow") for name in names):
        return {"dataset_infos.json"}  # a data set's repository may have it beside files of any format
    caches = {name for name in names if re.fullmatch(r"cache-\w+\.arrow", name)}
    return _DATASET_METADATA | (caches if _DATASET_METADATA & set(names) else set())


def is_clutter(parts: Iterable[str]) -> bool:
    """Whether a path is one that a system or Excel leaves behind."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part not in {".", ".."} for part in parts)


def find_files(patterns: Sequence[str]) -> list[Found]:
    with explained():
        files = [found for pattern in patterns for found in _find(pattern)]
    extras = dataset_extras([file.path.name for file in files])
    return [file for file in files if file.path.name not in extras]


def _find(pattern: str) -> list[Found]:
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


def _below(path: Path, *, may_be_empty: bool = False) -> list[Found]:
    if path.is_file():
        return [Found(path, nfc(path.name))]
    if not path.is_dir():
        raise InputError("corpus.not_a_file", path=nfc(str(path)))
    found = [
        Found(file, nfc(Path(path.name, file.relative_to(path)).as_posix()), is_corpus_file(file.name))
        for file in _sorted(path.rglob("*"))
        if not is_clutter(file.relative_to(path).parts) and file.is_file()
    ]
    if not may_be_empty and not any(file.wanted for file in found):
        raise InputError("corpus.no_files", path=nfc(str(path)), kinds=" ".join(SUFFIXES))
    return found


def _sorted(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: [nfc(part) for part in path.parts])
