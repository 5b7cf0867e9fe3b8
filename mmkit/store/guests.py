"""Guests' workspaces in a shared room: their folders, their storage limit, and their removal when idle."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path

from mmkit import limits
from mmkit.errors import InputError, explained
from mmkit.store.atomic import files_in
from mmkit.store.workspace import Workspace


def guest_workspace(home: Path, visitor: str) -> Workspace:
    # Named by a hash, so that a path in a message or an export does not give away the visitor's cookie.
    return Workspace(home / "guests" / hashlib.sha256(visitor.encode()).hexdigest()[:20], presenter=home)


def mark_seen(workspace: Workspace) -> None:
    if workspace.rights.idle_seconds and workspace.root.is_dir():
        with suppress(OSError):
            (workspace.root / "seen").touch()


def _size_bytes(folder: Path) -> int:
    total = 0
    for name in files_in(folder):
        with suppress(OSError):  # a job may be moving its files
            total += (folder / name).stat().st_size
    return total


def check_room(workspace: Workspace, more_bytes: int = 0) -> None:
    """Refuse if a guest cannot store this much more. Their cache is emptied first, in case that makes room."""
    limit = workspace.rights.storage_bytes
    if limit is None:
        return
    with explained():
        if not workspace.root.is_dir():
            if len(list(workspace.root.parent.glob("*"))) >= limits.MAX_GUESTS:
                raise InputError("store.room_full", limit=limits.MAX_GUESTS)
            workspace.root.mkdir(parents=True, exist_ok=True)
    if _size_bytes(workspace.root) + more_bytes > limit:
        shutil.rmtree(workspace.cache, ignore_errors=True)
        if _size_bytes(workspace.root) + more_bytes > limit:
            raise InputError("store.guest_full", limit_mib=limit // 2**20)


def remove_idle_guests(home: Path) -> None:
    for root in (home / "guests").glob("*"):
        with suppress(OSError):
            seen_at = max(path.stat().st_mtime for path in (root, *root.iterdir()))
            if time.time() - seen_at > limits.GUEST_IDLE_SECONDS:
                shutil.rmtree(root)
