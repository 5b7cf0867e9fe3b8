"""From what a user calls a tokenizer to the tokenizer."""

import unicodedata
from contextlib import suppress
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.progress import Progress, silent
from mmkit.store import pinned
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import bytes_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import read_tokenizer
from mmkit.tokenizer.hub import fetched_hub_ids, hub_folder, is_hub_id
from mmkit.tokenizer.saved import BUILT_IN, BYTES, MINIMIND, OURS, saved_tokenizers

TokenizerLike = Tokenizer | str | PathLike[str]

MINIMIND_FILES = pinned.pinned_files("jingyaogong/minimind")
# The lab's recipe on the sample, shipped so that the first page waits for no training; see `make example`.
OURS_FOLDER = Path(__file__).with_name(OURS)


def load_tokenizer(
    ref: TokenizerLike, *, workspace: Workspace | None = None, progress: Progress = silent
) -> Tokenizer:
    """Load "minimind", "bytes", "sample-1024", a saved name, a tokenizer.json, a folder or a Hub id."""
    if isinstance(ref, Tokenizer):
        return ref
    workspace = workspace or Workspace()
    text = fspath(ref)
    with explained(text):
        if isinstance(ref, str):
            if ref == BYTES:
                return bytes_tokenizer()
            if ref == OURS:
                return _read(OURS_FOLDER, ref)
            if ref == MINIMIND:
                return _read(
                    pinned.fetch(MINIMIND_FILES, download=workspace.rights.downloads, progress=progress)[0],
                    ref,
                )
            if saved := saved_tokenizers(workspace).get(unicodedata.normalize("NFC", ref)):
                return _read(saved.folder, saved.name)
        if text and workspace.rights.server_paths and (path := user_path(text)).exists():
            return _read(path.resolve(), text)
        if isinstance(ref, str) and is_hub_id(ref):
            return _read(hub_folder(ref, download=workspace.rights.downloads), ref)
    raise InputError("tokenizer.unknown", name=text)


def known_tokenizers(workspace: Workspace) -> list[str]:
    """Every name that loads without a download or a path, and "minimind"."""
    return list(dict.fromkeys([*BUILT_IN, *saved_tokenizers(workspace), *fetched_hub_ids()]))


def last_trained(workspace: Workspace) -> Tokenizer | None:
    """The newest of this person's saved tokenizers that was trained here, not brought in."""
    for saved in reversed(saved_tokenizers(workspace).values()):
        with suppress(InputError, OSError):  # a damaged one is reported where it is asked for by name
            if saved.own and (tokenizer := _read(saved.folder, saved.name)).trained_here:
                return tokenizer
    return None


def is_minimind(tokenizer: Tokenizer) -> bool:
    """Whether this is MiniMind's vocabulary, under whatever name it came."""
    return tokenizer.sha256 == MINIMIND_FILES[0].sha256


def _read(path: Path, name: str) -> Tokenizer:
    file = path / "tokenizer.json" if path.is_dir() else path
    watched = (file, file.with_name("tokenizer_config.json"))
    stamp = tuple((f.stat().st_mtime_ns, f.stat().st_size) for f in watched if f.exists())
    return _read_unchanged(path, name, stamp)


@lru_cache(maxsize=48)  # a room's worth; the stamp makes a changed file a new entry
def _read_unchanged(path: Path, name: str, stamp: object) -> Tokenizer:
    return read_tokenizer(path, name)
