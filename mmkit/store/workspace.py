"""One person's workspace: its folders, their rights, their uploads, and a guest's storage limit."""

import hashlib
import re
import shutil
import time
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mmkit import limits
from mmkit.errors import InputError, explained
from mmkit.store import settings
from mmkit.store.atomic import files_in, write_bytes

MAX_NAME_CHARS = 64  # 192 bytes of Hangul, within every file system's 255
_NO_EXPORT = ".no-export"  # an empty file in the presenter's shared folder
_NAME = re.compile(r"\w([\w.+ -]*\w)?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
# What may hold an upload's words: cached counts and curves, and the corpus inside an export or a handout.
_MADE_IN_CACHE = ("counts/*", "curves/*", "findings/*")
_MADE_IN_WORKSPACE = ("export/data", "handout/data", "*-damaged-*/*/data")


@dataclass(frozen=True)
class Rights:
    """What the app's owner or a guest of a shared room may do. A limit of None means that there is none."""

    server_paths: bool  # to name files of the server, and to be shown where things lie on it
    downloads: bool
    adapts_models: bool  # the Adapt page, which reads and trains whole models
    shares: bool  # to let guests use a tokenizer, and to show the join address
    jobs_go_first: bool  # otherwise they wait in a bounded queue, and may be stopped to let others run
    typed_chars: int  # in one text box
    upload_bytes: int
    storage_bytes: int | None
    idle_seconds: int | None  # without a visit, after which the workspace is removed
    count_cache_bytes: int
    memory_bytes: int | None  # for training; the owner chooses their own limit
    race_budgets: int | None  # times the usual budget, over all tokenizers and seeds of a race


def _owner_rights() -> Rights:
    return Rights(
        server_paths=True,
        downloads=True,
        adapts_models=True,
        shares=True,
        jobs_go_first=True,
        typed_chars=limits.MAX_TYPED_CHARS,
        upload_bytes=limits.MAX_UPLOAD_BYTES,
        storage_bytes=None,
        idle_seconds=None,
        count_cache_bytes=limits.MAX_COUNT_CACHE_BYTES,
        memory_bytes=None,
        race_budgets=None,
    )


def _guest_rights() -> Rights:
    return Rights(
        server_paths=False,
        downloads=False,
        adapts_models=False,
        shares=False,
        jobs_go_first=False,
        typed_chars=limits.GUEST_TYPED_CHARS,
        upload_bytes=limits.GUEST_UPLOAD_BYTES,
        storage_bytes=limits.GUEST_STORAGE_BYTES,
        idle_seconds=limits.GUEST_IDLE_SECONDS,
        count_cache_bytes=limits.GUEST_STORAGE_BYTES // 4,
        memory_bytes=limits.GUEST_MEMORY_BYTES,
        race_budgets=limits.GUEST_RACE_BUDGETS,
    )


@dataclass(frozen=True)
class Workspace:
    root: Path = field(default_factory=settings.home)
    presenter: Path | None = None  # set for a guest, who may read what the presenter shares there

    @property
    def guest(self) -> bool:
        """Whether a visitor of a shared room owns these folders. To know what they may do, ask `rights`."""
        return self.presenter is not None

    @property
    def rights(self) -> Rights:
        return _guest_rights() if self.guest else _owner_rights()

    @property
    def tokenizers(self) -> Path:
        return self.root / "tokenizers"

    @property
    def shared(self) -> Path:
        return self.root / "shared"

    @property
    def uploads(self) -> Path:
        return self.root / "uploads"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def export(self) -> Path:
        return self.root / "export"

    @property
    def cache(self) -> Path:
        """For what can be computed again. A guest's share counts towards their storage."""
        return self.root / "cache" if self.guest else settings.cache_dir()


def is_name(name: str) -> bool:
    return len(name) <= MAX_NAME_CHARS and bool(_NAME.fullmatch(name)) and not _WINDOWS_DEVICE.fullmatch(name)


def check_name(name: str) -> str:
    """The name, trimmed and composed. One that cannot name a folder on every system is refused."""
    name = unicodedata.normalize("NFC", name.strip())
    if not is_name(name):
        raise InputError("store.bad_name", name=name[: 2 * MAX_NAME_CHARS], limit=MAX_NAME_CHARS)
    return name


def safe_name(text: str) -> str:
    """The nearest valid name to any text, such as an uploaded file's name. Its ending is kept."""
    name = re.sub(r"[^\w.+ -]+", "_", unicodedata.normalize("NFC", text))[1 - MAX_NAME_CHARS :].strip(".+ -")
    return name if is_name(name) else f"_{name}"


def guest_workspace(home: Path, visitor: str) -> Workspace:
    # Named by a hash, so that a path in a message or an export does not give away the visitor's cookie.
    return Workspace(home / "guests" / hashlib.sha256(visitor.encode()).hexdigest()[:20], presenter=home)


def may_export(workspace: Workspace) -> bool:
    """The owner always may. Guests may until the presenter switches it off, since an export holds the answers."""
    return workspace.presenter is None or guests_may_export(Workspace(workspace.presenter))


def guests_may_export(presenter: Workspace) -> bool:
    return not (presenter.shared / _NO_EXPORT).exists()


def let_guests_export(allowed: bool, presenter: Workspace) -> None:
    with explained(presenter.shared):
        if allowed:
            (presenter.shared / _NO_EXPORT).unlink(missing_ok=True)
        else:
            write_bytes(presenter.shared / _NO_EXPORT, b"")


def mark_seen(workspace: Workspace) -> None:
    """Note a guest's visit, so that their workspace is not removed as idle."""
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
