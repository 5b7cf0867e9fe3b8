"""What a file's name tells: whether it is read when it lies in a folder or an archive, and what it is part of."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PurePath

_PACKED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst")
KOREAN_SUFFIXES = (".ko", ".kor", ".kr")
ENGLISH_SUFFIXES = (".en", ".eng")
PART = re.compile(r"(?i)(?P<whole>.+\.\w+)\.part(?P<number>\d+)")  # AI Hub cuts a download into such files
_WITHOUT_SUFFIX = re.compile(r"wiki_\d+|text")  # wikiextractor's files, and Kaldi's list of transcripts
_ABOUT_THE_DATA = re.compile(
    r"(?i)(read_?me|licen[cs]e|copying|copyright|changelog|contributing|code_of_conduct|citation|라이[선센]스)"
    r"([-_.](ko|kor|kr|en|eng|mit|apache|cc)\b.*)?(\.(txt|md|markdown|rst|ko|en))?"
)
_DATASET_METADATA = {"state.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json"}


def nfc(name: str) -> str:
    """macOS spells Korean file names in jamo, and an old disk may hold names that are not UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def whole_name(name: str) -> str:
    """The name of the file of which this is a numbered part, or else the name itself."""
    return part["whole"] if (part := PART.fullmatch(name)) else name


@lru_cache(maxsize=2**16)  # a file's name is asked about a dozen times, and paths are slow to build
def inner_name(name: str) -> PurePath:
    """A file's name without the endings of its compression."""
    path = PurePath(whole_name(name))
    while path.suffix.lower() in _PACKED_SUFFIXES:
        path = path.with_suffix("")
    return path


def is_corpus_file(name: str, suffixes: Sequence[str]) -> bool:
    path = inner_name(name)
    return path.suffix.lower() in suffixes or is_packed(name) or bool(_WITHOUT_SUFFIX.fullmatch(path.name))


def is_packed(name: str) -> bool:
    """Whether the name is that of a compressed file or an archive."""
    return whole_name(name).lower().endswith(_ARCHIVE_SUFFIXES + _PACKED_SUFFIXES)


def wanted_names(names: Sequence[str], suffixes: Sequence[str]) -> set[str]:
    """The paths to read among those of one folder or archive.

    A README or a licence is never read. Nor is the English side of a parallel corpus beside the Korean, or a part
    beside the file that was joined from it.
    """
    known = {name: inner_name(name) for name in names if is_corpus_file(name, suffixes)}
    has_korean = any(inner.suffix.lower() in KOREAN_SUFFIXES for inner in known.values())
    return {
        name
        for name, inner in known.items()
        if not _ABOUT_THE_DATA.fullmatch(inner.name)
        and not (has_korean and inner.suffix.lower() in ENGLISH_SUFFIXES)
        and not (PART.fullmatch(name) and whole_name(name) in known)
    }


def dataset_extras(names: Sequence[str]) -> set[str]:
    """Among these file names, those that the `datasets` library keeps beside its rows: metadata and caches."""
    if not any(name.endswith(".arrow") for name in names):
        return {"dataset_infos.json"}  # a data set's repository may have it beside files of any format
    caches = {name for name in names if re.fullmatch(r"cache-\w+\.arrow", name)}
    return _DATASET_METADATA | (caches if _DATASET_METADATA & set(names) else set())


def is_clutter(parts: Iterable[str]) -> bool:
    """Whether a path is one that a system or Excel leaves behind."""
    return any(
        part.startswith((".", "~$", "__MACOSX")) or part.lower() in {"thumbs.db", "desktop.ini"}
        for part in parts
        if part not in {".", ".."}
    )
