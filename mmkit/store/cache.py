"""The disk cache. An entry is keyed by its inputs and carries a checksum, so a damaged one is only a miss."""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, TypeVar

import xxhash

from mmkit import __version__
from mmkit.errors import InputError
from mmkit.store import settings
from mmkit.store.atomic import files_in, sha256_of, staged_file
from mmkit.store.workspace import Workspace

Value = TypeVar("Value")

_CHECKSUM_BYTES = 16  # An entry's file is its checksum, followed by its content.


@dataclass(frozen=True)
class CacheEntry:
    """One cached value. Loading gives None instead of failing, and saving gives up in silence."""

    path: Path
    folder_limit_bytes: int | None = None  # for all entries of its kind; None keeps them for ever

    def load(self, read: Callable[[BinaryIO], Value], *, max_bytes: int | None = None) -> Value | None:
        """What `read` makes of the content, or None if it is absent, damaged or larger than `max_bytes`."""
        try:
            if not self.path.is_file() or (max_bytes is not None and self.path.stat().st_size > max_bytes):
                return None
            with self.path.open("rb") as stream:
                if stream.read(_CHECKSUM_BYTES) != self._checksum(stream):
                    return None
                value = read(stream)
        except Exception:  # `read` may be any library's parser, and each raises its own kinds
            return None
        if self.folder_limit_bytes is not None:
            with suppress(OSError):
                os.utime(self.path)  # The entries that were used longest ago are deleted first.
        return value

    def save(self, write: Callable[[BinaryIO], object]) -> None:
        with suppress(InputError, OSError):
            make_way(self.path)
            with staged_file(self.path) as staged, staged.open("w+b") as stream:
                stream.write(bytes(_CHECKSUM_BYTES))
                write(stream)
                checksum = self._checksum(stream)
                stream.seek(0)
                stream.write(checksum)
            self._delete_oldest()

    def load_value(self, type_: type[Value]) -> Value | None:
        """`type_` is anything that pydantic validates, such as a dataclass."""
        from pydantic import TypeAdapter  # It is slow to import, and word counts do not need it.

        return self.load(lambda stream: TypeAdapter(type_).validate_json(stream.read()))

    def save_value(self, value: object) -> None:
        from pydantic_core import to_json

        self.save(lambda stream: stream.write(to_json(value)))

    def _checksum(self, stream: BinaryIO) -> bytes:
        """The checksum covers the file's name too, so one entry copied over another is a miss."""
        stream.seek(_CHECKSUM_BYTES)
        digest = xxhash.xxh3_128(self.path.name.encode())
        while block := stream.read(2**20):
            digest.update(block)
        stream.seek(_CHECKSUM_BYTES)
        return digest.digest()

    def _delete_oldest(self) -> None:
        if (room := self.folder_limit_bytes) is None:
            return
        if self.path.stat().st_size > room:
            self.path.unlink()
        entries = [(file.stat(), file) for file in self.path.parent.iterdir() if file.is_file()]
        for status, file in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            room -= status.st_size
            if room < 0 and file != self.path:
                file.unlink(missing_ok=True)


def cache_entry(workspace: Workspace, kind: str, *inputs: object) -> CacheEntry:
    """The entry for a result of this kind, such as "counts". `inputs` are JSON values that settle the result."""
    path = workspace.cache / kind / _key(__version__, *inputs)
    return CacheEntry(path, workspace.rights.count_cache_bytes)


def lasting_entry(folder: Path, *inputs: object) -> CacheEntry:
    """An entry for what cannot be computed again: it outlives upgrades, and is never deleted to make room."""
    return CacheEntry(folder / _key(*inputs))


def seal(path: Path) -> None:
    """Note the checksum of a file or folder in the cache that other libraries read as it is, for `is_whole`."""
    _seal_entry(path).save(lambda stream: stream.write(_content_key(path)))


def is_whole(path: Path) -> bool:
    """Whether the file or folder is exactly as it was when it was sealed."""
    return bool(_seal_entry(path).load(lambda stream: stream.read() == _content_key(path)))


def make_way(path: Path) -> None:
    """Before writing a file in the cache, remove a folder in its place, or a file in the place of a folder."""
    cache = settings.cache_dir()
    with suppress(OSError):  # The write that follows reports the cause.
        for folder in path.parents:
            if cache in folder.parents and folder.is_file():
                folder.unlink()
        if path.is_dir():
            shutil.rmtree(path)


def _seal_entry(path: Path) -> CacheEntry:
    cache = settings.cache_dir()
    return lasting_entry(cache / "checksums", path.relative_to(cache).as_posix())


def _content_key(path: Path) -> bytes:
    files = [path / name for name in files_in(path)] if path.is_dir() else [path]
    return _key(
        *((file.name, _sha256(file, file.stat().st_size, file.stat().st_ctime_ns)) for file in files)
    ).encode()


@lru_cache(maxsize=1024)
def _sha256(path: Path, *version: int) -> str:
    """A page asks at every keystroke, so an unchanged file is read only once."""
    return sha256_of(path)


def _key(*inputs: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(inputs, sort_keys=True).encode())
