"""The files that a person uploaded: keeping them, listing them, and deleting them with what was made of them."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.store.atomic import write_bytes
from mmkit.store.guests import check_room
from mmkit.store.workspace import Workspace, safe_name

# What may hold an upload's words: cached counts and curves, and the corpus inside an export or a handout.
_MADE_IN_CACHE = ("counts/*", "curves/*")
_MADE_IN_WORKSPACE = ("export/data", "handout/data", "*-damaged-*/*/data")


def keep_upload(name: str, content: bytes, workspace: Workspace) -> Path:
    """Keep a file under its own name, in a folder named by its content, so that none replaces another."""
    if len(content) > workspace.rights.upload_bytes:
        raise InputError(
            "store.upload_too_large", name=name, limit_mib=workspace.rights.upload_bytes // 2**20
        )
    path = workspace.uploads / hashlib.sha256(content).hexdigest()[:12] / safe_name(name)
    if not path.is_file():
        check_room(workspace, len(content))
        write_bytes(path, content)
    return path


def uploaded_files(workspace: Workspace) -> list[Path]:
    return sorted(workspace.uploads.glob("*/[!.]*"), key=lambda path: path.name)


def delete_upload(path: Path, workspace: Workspace) -> None:
    """Delete one of `uploaded_files`, and every word count, curve and corpus copy made since it was uploaded.

    A cache entry does not say which files it came from, so all entries that could hold this file's words go.
    """
    if path not in uploaded_files(workspace):  # another tab has deleted it
        return
    places = ((workspace.cache, _MADE_IN_CACHE), (workspace.root, _MADE_IN_WORKSPACE))
    with explained():
        uploaded_at = path.stat().st_mtime_ns
        for made in [found for root, patterns in places for each in patterns for found in root.glob(each)]:
            with suppress(FileNotFoundError):
                if max(part.stat().st_mtime_ns for part in (made, *made.glob("*"))) >= uploaded_at:
                    shutil.rmtree(made) if made.is_dir() else made.unlink()
        path.unlink()
    with suppress(OSError):  # the same content may also be here under another name
        path.parent.rmdir()
