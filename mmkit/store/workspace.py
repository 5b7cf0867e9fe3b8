"""The folders that hold one person's tokenizers, uploads, results and exports."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from mmkit.errors import InputError
from mmkit.store import settings
from mmkit.store.rights import Rights, guest_rights, owner_rights

MAX_NAME_CHARS = 64  # 192 bytes of Hangul, within every file system's 255
_NAME = re.compile(r"\w([\w.+ -]*\w)?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Workspace:
    root: Path = field(default_factory=settings.home)
    presenter: Path | None = None  # set for a guest, who may read what the presenter shares there

    @property
    def guest(self) -> bool:
        """Whose folders these are. What that person may do is said by `rights`."""
        return self.presenter is not None

    @property
    def rights(self) -> Rights:
        return guest_rights() if self.guest else owner_rights()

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
    """`name`, if it can be a folder's name on every system."""
    name = unicodedata.normalize("NFC", name.strip())
    if not is_name(name):
        raise InputError("store.bad_name", name=name[: 2 * MAX_NAME_CHARS], limit=MAX_NAME_CHARS)
    return name


def safe_name(text: str) -> str:
    """The nearest valid name to any text, such as an uploaded file's name. Its ending is kept."""
    name = re.sub(r"[^\w.+ -]+", "_", unicodedata.normalize("NFC", text))[1 - MAX_NAME_CHARS :].strip(".+ -")
    return name if is_name(name) else f"_{name}"
