"""Cuts a corpus into pieces that can be read side by side: runs of whole files, and ranges of large ones.

The pieces depend on the files alone, so they are the same on any number of cores or machines.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mmkit.corpus.archives import DiskFile, is_container, members
from mmkit.corpus.decoding import FileRange, OpenFile
from mmkit.corpus.formats.table import SUFFIXES, find_format
from mmkit.corpus.log import FileLog, Log
from mmkit.corpus.names import PART, inner_name, is_packed
from mmkit.corpus.options import ReadOptions
from mmkit.corpus.reader import FileReader
from mmkit.errors import InputError

PIECE_BYTES = 16 * 2**20
_PACKING_RATIO = 4  # about how much text a compressed byte holds
FILE_BYTES = 2**14  # finding a file's encoding and format takes at least as long as reading this much of one


class CorpusPiece(NamedTuple):
    files: range  # their numbers in the reader
    within: FileRange | None  # if it is a range of one file
    size_bytes: int  # an estimate of its text
    end_bytes: int  # how much of all files has been read after it
    can_travel: bool  # whether another process may read it

    @property
    def continues(self) -> bool:
        return bool(self.within and self.within.start)


def corpus_pieces(reader: FileReader) -> Iterator[CorpusPiece]:
    """The reader's files in order. A file is looked into only when its turn comes."""
    first = gathered = 0
    can_travel = True

    def whole_files(stop: int) -> Iterator[CorpusPiece]:
        if stop > first:
            yield CorpusPiece(range(first, stop), None, gathered, reader.starts[stop], can_travel)

    for number, (disk, _) in enumerate(reader.disks):
        size_bytes = FILE_BYTES + disk.size_bytes * (_PACKING_RATIO if _is_dense(disk.name) else 1)
        if size_bytes > PIECE_BYTES and (ranges := _ranges(disk, reader.options, reader.log.skip_bad)):
            yield from whole_files(number)
            for within in ranges:
                end_bytes = reader.starts[number] + disk.size_bytes * within.stop // ranges[-1].stop
                yield CorpusPiece(
                    range(number, number + 1), within, within.size_bytes, end_bytes, _is_one_file(disk)
                )
            first, gathered = number + 1, 0
            continue
        # A JSON document is read in the way of the one before it, which only one process can know.
        travels = _is_one_file(disk) and inner_name(disk.name).suffix.lower() != ".json"
        if gathered + size_bytes > PIECE_BYTES:
            yield from whole_files(number)
            first, gathered = number, 0
        can_travel = travels and (can_travel or number == first)
        gathered += size_bytes
    yield from whole_files(len(reader.disks))


def _is_dense(name: str) -> bool:
    return is_packed(name) or name.lower().endswith((".parquet", ".xlsx"))


def _is_one_file(disk: DiskFile) -> bool:
    return not PART.fullmatch(disk.place.name)


def _ranges(disk: DiskFile, options: ReadOptions, skip_bad: bool) -> list[FileRange]:
    """None unless the file's start gives records. Any fault is left for the reading to report, in its turn."""
    with suppress(InputError, OSError):
        if not is_container(disk):
            member = next(members(DiskFile(disk.entry).member, SUFFIXES))
            file = OpenFile(member, Log(skip_bad, [FileLog(member.name)]), options.encoding)
            format = find_format(file, options)
            ranges = list(format.ranges(file, options, PIECE_BYTES)) if format.ranges else []
            if len(ranges) > 1 and any(map(str.strip, next(format.read(file, options), ([],))[0])):
                return ranges
    return []
