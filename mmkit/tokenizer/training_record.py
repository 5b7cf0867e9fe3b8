"""What a tokenizer was trained on, kept on this machine under the checksum of its tokenizer.json.

The hashes of the training text let anyone test whether a sentence was in the corpus, so they never go into
a tokenizer's folder. They lie in the workspace for a tokenizer that is saved there, and else in the cache.
"""

import json
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from mmkit.store import settings
from mmkit.store.cache import CacheEntry, lasting_entry
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer

RELEASED_HASHES = (
    "trained_on.npy"  # Released versions kept the hashes in the tokenizer's folder, under this name.
)


def remember_training(tokenizer: Tokenizer, workspace: Workspace | None = None) -> None:
    """Keep the record in `workspace` or, without one, in the cache."""
    if (trained_on := tokenizer.trained_on) is not None:
        content = json.dumps(dict(tokenizer.info)).encode() + b"\n" + trained_on.to_bytes()
        root = workspace.root if workspace else settings.cache_dir()
        _entry(root, tokenizer.sha256).save(lambda stream: stream.write(content))


def with_training_record(tokenizer: Tokenizer, workspace: Workspace) -> Tokenizer:
    """The tokenizer with its record, if there is one. An unchanged record gives the same object again."""
    if tokenizer.trained_on is None:
        for root in _roots(workspace):
            entry = _entry(root, tokenizer.sha256)
            for path in (entry.path, entry.path.with_name(tokenizer.sha256) / RELEASED_HASHES):
                with suppress(OSError):
                    if found := _with_record(tokenizer, path, path.stat().st_ctime_ns):
                        return found
    return tokenizer


def forget_training(sha256: str, workspace: Workspace) -> None:
    for root in _roots(workspace):
        with suppress(OSError):
            _entry(root, sha256).path.unlink()
        shutil.rmtree(root / "trained" / sha256, ignore_errors=True)


def released_hashes(path: Path) -> TextSet | None:
    """None if the file is absent or damaged, since the tokenizer works without it."""
    try:
        return TextSet.from_bytes(path.read_bytes())
    except Exception:  # numpy raises many kinds for a damaged header
        return None


def _roots(workspace: Workspace) -> list[Path]:
    """A guest has a cache of their own, and so never gets the presenter's records."""
    return [workspace.root, workspace.cache]


def _entry(root: Path, sha256: str) -> CacheEntry:
    return lasting_entry(root / "trained", sha256)


@lru_cache(maxsize=48)
def _with_record(tokenizer: Tokenizer, path: Path, changed_at: int) -> Tokenizer | None:
    def read(stream: BinaryIO) -> tuple[dict[str, Any], TextSet | None]:
        return json.loads(stream.readline()), TextSet.from_bytes(stream.read())

    record = ({}, released_hashes(path)) if path.name == RELEASED_HASHES else CacheEntry(path).load(read)
    if record is None or record[1] is None:
        return None
    return tokenizer.changed(info=tokenizer.info or record[0], trained_on=record[1])
