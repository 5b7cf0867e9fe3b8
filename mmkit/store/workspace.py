"""The folders that hold one person's tokenizers, uploads, results and exports, and what that person may do."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from mmkit import limits
from mmkit.errors import InputError
from mmkit.store import settings

MAX_NAME_CHARS = 64  # 192 bytes of Hangul, within every file system's 255
_NAME = re.compile(r"\w([\w.+ -]*\w)?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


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
