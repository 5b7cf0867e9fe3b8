"""Checksums of files, and noticing that a corpus's files have changed since some work first looked at them."""

import hashlib
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import xxhash

from mmkit.errors import InputError, explained

# FAT stores file times to two seconds, so a file younger than that can change without a new time.
_CLOCK_TICK_NS = 2 * 10**9


class _FileStatus(NamedTuple):
    size_bytes: int
    modified_ns: int
    changed_ns: int  # unlike the time of modification, a program cannot set this back
    inode: int

    @classmethod
    def of(cls, path: Path) -> "_FileStatus":
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)

    @property
    def is_settled(self) -> bool:
        """Whether any further change of the file will show in its status."""
        return abs(time.time_ns() - max(self.modified_ns, self.changed_ns)) > _CLOCK_TICK_NS


def checksum(path: Path) -> str:
    """The checksum of a file's content. A file that has not changed is read only once."""
    with explained(path):
        status = _FileStatus.of(path)
        return (_checksum if status.is_settled else _checksum.__wrapped__)(path.absolute(), status)


@lru_cache(maxsize=2**16)
def _checksum(path: Path, status: _FileStatus) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


class FileWatch:
    """Remembers files as they were at the first look, and raises if a later look finds them different."""

    def __init__(self) -> None:
        self._listings: dict[object, Sequence[Path]] = {}
        self._versions: dict[Path, tuple[_FileStatus, str | None]] = {}

    def check(self, listing: object, paths: Sequence[Path]) -> None:
        """`listing` names what was asked for, such as a folder, and `paths` are the files that it holds now."""
        if added_or_removed := set(self._listings.setdefault(listing, paths)) ^ set(paths):
            raise InputError("corpus.changed", path=min(added_or_removed))
        for path in paths:
            with explained(path):
                status = _FileStatus.of(path)
            if path not in self._versions:
                self._versions[path] = status, None if status.is_settled else checksum(path)
                continue
            first_status, first_checksum = self._versions[path]
            if status != first_status or (first_checksum and first_checksum != checksum(path)):
                raise InputError("corpus.changed", path=path)
