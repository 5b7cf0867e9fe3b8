"""Finds and loads the tokenizer that a user names, and lists the names on offer."""

import csv
import os
import re
import unicodedata
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from os import PathLike, fspath
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.i18n import Message
from mmkit.progress import Progress, silent
from mmkit.store import pinned
from mmkit.store.atomic import recover
from mmkit.store.paths import user_path
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.config import CONFIG, CONFIG_FILES
from mmkit.tokenizer.formats.files import RECORD, SENTENCEPIECE, read_tokenizer
from mmkit.tokenizer.formats.published_ranks import DOWNLOADS
from mmkit.tokenizer.formats.table import vocabulary_file
from mmkit.tokenizer.formats.tiktoken_ranks import sidecar_of
from mmkit.tokenizer.hub import fetched_hub_ids, hub_folder, id_in_url, is_hub_id
from mmkit.tokenizer.saved import BUILT_IN, BYTES, MINIMIND, OURS, may_use_hub_id, saved_tokenizers
from mmkit.tokenizer.training_record import with_training_record

TokenizerLike = Tokenizer | str | PathLike[str]

MINIMIND_FILES = pinned.pinned_files("jingyaogong/minimind")
# This is the lab's recipe on the sample. `make example` trains it, so that the first page does not have to.
OURS_FOLDER = Path(__file__).with_name(OURS)
OURS_HASHES = OURS_FOLDER.with_suffix(".npy")  # The sample is public, so the hashes of its text may ship.


def load_tokenizer(
    ref: TokenizerLike,
    *,
    pattern: str | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """Load a built-in or saved name, a file or folder in any format, or a Hub id with an optional "@revision".

    `pattern` is the word pattern of a tiktoken file, by name or as a regular expression. "PATH@pattern" says
    the same. Whatever had to be assumed is reported through `warnings`, and is in the tokenizer's `notes`.
    """
    if isinstance(ref, Tokenizer):
        return ref
    with explained(ref):
        workspace = workspace or Workspace()
        tokenizer = _load(ref, pattern, workspace, progress)
    if ref != BYTES:
        tokenizer = with_training_record(tokenizer, workspace)
    for note in tokenizer.notes:
        warnings.warn(str(note), stacklevel=2)
    return tokenizer


def _load(
    ref: str | PathLike[str], pattern: str | None, workspace: Workspace, progress: Progress
) -> Tokenizer:
    text, download = fspath(ref), workspace.rights.downloads
    if isinstance(ref, str):
        if ref == BYTES:
            return bytes_tokenizer()
        if ref == OURS:
            return _ours(pattern)
        if ref == MINIMIND:
            return _read(pinned.fetch(MINIMIND_FILES, download=download, progress=progress)[0], ref, pattern)
        if saved := saved_tokenizers(workspace).get(unicodedata.normalize("NFC", ref)):
            return _read(saved.folder, saved.name, pattern)
        if ref in DOWNLOADS:
            return _read(
                pinned.fetch([DOWNLOADS[ref]], download=download, progress=progress)[0], ref, pattern
            )
    if workspace.rights.server_paths and (found := _path_and_pattern(text)):
        path = found[0].parent if found[0].name == CONFIG else found[0]
        return _read(path, text, pattern or found[1])
    if isinstance(ref, str) and is_hub_id(ref := id_in_url(ref)):
        if not may_use_hub_id(ref, workspace):
            raise InputError("tokenizer.hub_not_fetched", name=ref)
        return _read(hub_folder(ref, download=download), ref, pattern)
    raise InputError("tokenizer.unknown", name=text)


@cache
def _ours(pattern: str | None) -> Tokenizer:
    return _read(OURS_FOLDER, OURS, pattern).changed(trained_on=TextSet.from_bytes(OURS_HASHES.read_bytes()))


def _path_and_pattern(text: str) -> tuple[Path, str | None] | None:
    """The longest start of the text that exists as a path, and what follows its "@"."""
    for end in reversed([*(at.start() for at in re.finditer("@", text)), len(text)]):
        # Path.exists would raise for a long pattern. Links are not resolved, because the files in a snapshot of
        # the Hub's cache are links to files without names or neighbours.
        if end and os.path.exists(path := user_path(text[:end])):  # noqa: PTH110
            return path.absolute(), text[end + 1 :] or None
    return None


def known_tokenizers(workspace: Workspace) -> list[str]:
    """Every name that loads without a download or a path, and "minimind"."""
    downloaded = (name for name, file in DOWNLOADS.items() if pinned.on_disk([file]))
    fetched = (hub_id for hub_id in fetched_hub_ids() if may_use_hub_id(hub_id, workspace))
    return list(dict.fromkeys([*BUILT_IN, *saved_tokenizers(workspace), *downloaded, *fetched]))


def last_trained(workspace: Workspace) -> Tokenizer | None:
    """The newest of this person's saved tokenizers that was trained here, not brought in."""
    for saved in reversed(saved_tokenizers(workspace).values()):
        with suppress(InputError, OSError):  # a damaged one is reported where it is asked for by name
            if saved.own and (tokenizer := _read(saved.folder, saved.name)).trained_here:
                return with_training_record(tokenizer, workspace)
    return None


def is_minimind(tokenizer: Tokenizer) -> bool:
    """Whether this is MiniMind's vocabulary, under whatever name it came."""
    return tokenizer.sha256 == MINIMIND_FILES[0].sha256


def is_stand_in(tokenizer: Tokenizer) -> bool:
    return tokenizer.sha256 == bytes_tokenizer().sha256


def borrowed_or_stand_in(
    ref: TokenizerLike | None, workspace: Workspace, progress: Progress = silent
) -> tuple[Tokenizer, Message | None]:
    """The named tokenizer, by default MiniMind's. If the default cannot be had: "bytes", and the reason."""
    try:
        return load_tokenizer(MINIMIND if ref is None else ref, workspace=workspace, progress=progress), None
    except InputError as error:
        if ref is not None:
            raise
        return bytes_tokenizer(), error.message


def _read(path: Path, name: str, pattern: str | None = None) -> Tokenizer:
    recover(path if path.is_dir() else path.parent)
    file = vocabulary_file(path, name)
    partners = (file.name.replace("vocab.json", "merges.txt"), file.name.replace("merges.txt", "vocab.json"))
    watched = (
        file,
        sidecar_of(file),
        *map(file.with_name, (*partners, *CONFIG_FILES, RECORD, SENTENCEPIECE)),
    )
    versions = {
        f: (f.stat().st_mtime_ns, f.stat().st_ctime_ns, f.stat().st_size) for f in watched if f.exists()
    }
    return _read_version(path, name, pattern, tuple(versions.items()))


# The size is enough for a room of guests. A changed file has another version, and so is read again.
@lru_cache(maxsize=48)
def _read_version(
    path: Path, name: str, pattern: str | None, versions: tuple[tuple[Path, object], ...]
) -> Tokenizer:
    return read_tokenizer(path, name, pattern=pattern).changed(read_from=tuple(dict(versions)))


@dataclass(frozen=True)
class WellKnown:
    title: str
    ref: str  # what `load_tokenizer` takes
    needs_login: bool  # the Hub gives it only to those who accepted its terms


@cache
def well_known() -> tuple[WellKnown, ...]:
    """The tokenizers that the app offers to download: Korean models first, then multilingual ones."""
    with Path(__file__).with_name("well_known.tsv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.reader(table, delimiter="\t"))[1:]
    return tuple(WellKnown(title, ref, login == "yes") for title, ref, login in rows)
