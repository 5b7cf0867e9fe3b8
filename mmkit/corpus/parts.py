"""Numbered parts, such as AI Hub's a.zip.part0 and a.zip.part1073741824, read as the file that they were cut from."""

import io
import zipfile
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

from mmkit.corpus.names import PART, whole_name
from mmkit.errors import InputError


class Entry(NamedTuple):
    """A file in a folder or an archive."""

    name: str  # for messages
    place: PurePath  # its path on disk or in the archive
    size_bytes: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def on_disk(cls, path: Path, name: str) -> "Entry":
        return cls(name, path, path.stat().st_size, lambda: path.open("rb"))


def joined(entries: Sequence[Entry]) -> list[Entry]:
    """The entries in their order, with the parts of each file as one.

    Each upload lies in a folder of its own, so folders tell files apart only where a part's name occurs twice.
    """
    parts = [entry.place.name for entry in entries if PART.fullmatch(entry.place.name)]
    by_folder = len(set(parts)) < len(parts)
    files: dict[object, list[Entry]] = {}
    for index, entry in enumerate(entries):
        whole = whole_name(entry.place.name)
        key = index if whole == entry.place.name else (by_folder and entry.place.parent, whole)
        files.setdefault(key, []).append(entry)
    return [found[0] if isinstance(key, int) else _whole(found) for key, found in files.items()]


def _number(part: Entry) -> int:
    return int(part.place.name.lower().rpartition(".part")[2])


def _whole(parts: list[Entry]) -> Entry:
    """AI Hub numbers a part by the byte at which it starts, and other programs count 0, 1, 2 or 1, 2, 3."""
    parts = sorted(parts, key=_number)
    name, numbers = whole_name(parts[0].name), list(map(_number, parts))
    starts = [0, *accumulate(part.size_bytes for part in parts)]
    is_counted = 0 < numbers[-1] < parts[0].size_bytes
    first = min(numbers[0], 1)
    expected = list(range(first, first + len(parts) + 1)) if is_counted else starts

    def open_whole() -> IO[bytes]:
        return io.BufferedReader(_JoinedStream(parts, starts))

    missing = [wanted for wanted, number in zip(expected, numbers, strict=False) if wanted != number]
    if not missing and name.lower().endswith(".zip"):
        with open_whole() as stream:  # a zip ends with its list of files, so a missing last part shows
            missing = [] if zipfile.is_zipfile(stream) else expected[-1:]
    if missing:
        raise InputError("corpus.missing_part", file=name, part=f"{PurePath(name).name}.part{missing[0]}")
    return Entry(name, parts[0].place, starts[-1], open_whole)


class _JoinedStream(io.RawIOBase):
    """The parts may hold a hundred gigabytes, so they are read where they lie, with one of them open at a time."""

    def __init__(self, parts: list[Entry], starts: list[int]) -> None:
        self._parts, self._starts, self._at = parts, starts, 0
        self._index, self._stream = 0, parts[0].open()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._starts[-1])[whence]) < 0:
            raise OSError("The position lies before the file's start.")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._starts[-1]:
            return 0
        if (index := bisect_right(self._starts, self._at) - 1) != self._index:
            self._stream.close()
            self._index, self._stream = index, self._parts[index].open()
        self._stream.seek(self._at - self._starts[index])
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()
