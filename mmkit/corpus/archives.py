"""From a file on disk to the files inside it, through any compression and within the unpacking limit."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from mmkit import limits
from mmkit.corpus.names import dataset_extras, is_clutter, nfc, wanted_names
from mmkit.corpus.parts import Entry, joined
from mmkit.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_BYTES = 2**19  # a block and its records stay in the processor's cache
_HELD_BYTES = 2**14  # a file up to this size is opened once and kept in memory
_SUSPECT_RATIO = 20  # prose packs about 5:1, so a file that packs this well is measured before it is read
_MAX_LAYERS = 4  # a zip of gzip files has two layers, and an archive that holds itself has no last one
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # flags of a zip entry
_DOCUMENT_MARKS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}  # in Office's and Hancom's zips

_COMPRESSIONS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    # `zstd --long=31` writes a window of 2 GiB, which a reader must allow expressly.
    "zstd": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
    "bzip2": bz2.open,
    "xz": lzma.open,
}
# The content decides, and not the name, since a browser may unpack a download and keep its name.
_SIGNATURES = {
    "tar": rb"(?s).{257}ustar(\x00|  \x00)",
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK\x03\x04|PK\x05\x06",
}
_FOREIGN_SIGNATURES = {
    "xls, doc, hwp": rb"\xd0\xcf\x11\xe0",
    "PDF": rb"%PDF-\d",
    "7z": rb"7z\xbc\xaf",
    "rar": rb"Rar!\x1a",
    "pickle": rb"\x80[\x02-\x05]",
}


class DiskFile:
    """A file that knows how far it has been read, and how much more may be unpacked from it."""

    def __init__(self, entry: Entry) -> None:
        self.name, self.size_bytes, self._open = entry.name, entry.size_bytes, entry.open
        self.entry, self.place = entry, entry.place
        self._allowance_bytes = max(
            limits.MIN_UNPACK_ALLOWANCE_BYTES, limits.MAX_UNPACK_RATIO * self.size_bytes
        )
        self._unpacked_bytes = self._read_bytes = 0
        self._streams: list[IO[bytes]] = []

    @property
    def member(self) -> "Member":
        if self.size_bytes > _HELD_BYTES:
            return Member(self.name, self, self.open)
        with self._open() as stream:
            return Member(self.name, self, partial(io.BytesIO, stream.read()))

    def open(self) -> IO[bytes]:
        self._streams = [*(stream for stream in self._streams if not stream.closed), self._open()]
        return self._streams[-1]

    def position(self) -> int:
        return next((min(stream.tell(), self.size_bytes) for stream in self._streams if not stream.closed), 0)

    def read_bytes(self) -> int:
        """The furthest position so far, for a progress bar that never goes back."""
        self._read_bytes = max(self._read_bytes, self.position())
        return self._read_bytes

    def unpack(self, more_bytes: int) -> None:
        self._unpacked_bytes += more_bytes
        if self._unpacked_bytes > self._allowance_bytes:
            raise InputError(
                "corpus.unpacks_too_large",
                file=self.name,
                mebibytes=self._allowance_bytes // 2**20,
                ratio=limits.MAX_UNPACK_RATIO,
            )


@dataclass
class Member:
    """A file on disk or inside an archive, which can be read, unpacked, from its start any number of times."""

    name: str
    disk: DiskFile
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    packing: tuple[str, ...] = ()
    first_bytes: bytes = b""
    entries: tuple[str, ...] = ()  # the files in a document that is a zip, such as a docx
    is_wanted: bool = True  # False for an archive's file of another kind, which is only reported
    counted_bytes: int = 0  # towards the unpacking limit

    def blocks(self) -> Iterator[bytes]:
        done = 0
        with undamaged(self.name), self.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                done += len(block)
                if self._count(done) and done > max(_SUSPECT_RATIO * self.disk.position(), BLOCK_BYTES):
                    self._count_all()
                yield block

    def blocks_between(self, start: int, stop: int) -> Iterator[bytes]:
        """Some of the bytes of a file that is not packed."""
        with self.open() as stream:
            stream.seek(start)
            while block := stream.read(min(BLOCK_BYTES, stop - stream.tell())):
                yield block

    def _count(self, done_bytes: int) -> bool:
        """Count unpacked bytes towards the limit, once however often they are read. True if any were new."""
        if is_new := bool(self.packing) and done_bytes > self.counted_bytes:
            self.disk.unpack(done_bytes - self.counted_bytes)
            self.counted_bytes = done_bytes
        return is_new

    def _count_all(self) -> None:
        """Unpack the rest without parsing it. That reaches the limit in a second, where parsing takes a minute."""
        done = 0
        with self.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                self._count(done := done + len(block))

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        is_copied = self.packing[-1:] not in ((), ("tar",))  # a tar holds its files as they are
        with tempfile.TemporaryFile() if is_copied else self.open() as stream:
            if is_copied:
                stream.writelines(self.blocks())
                stream.seek(0)
            yield stream


@contextmanager
def undamaged(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        EOFError,
        OSError,
        ValueError,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
        zipfile.BadZipFile,
        tarfile.TarError,
    ) as error:
        if isinstance(error, OSError) and error.errno:  # an error of the disk, not of the archive
            raise
        raise InputError("corpus.damaged", file=name) from error
    except NotImplementedError as error:
        raise InputError("corpus.zip_method", file=name) from error


def members(member: Member, suffixes: Sequence[str]) -> Iterator[Member]:
    """The file itself, or an archive's, of which `suffixes` are wanted. Each is readable until the next is given."""
    if len(member.packing) > _MAX_LAYERS:
        raise InputError("corpus.nested_archives", file=member.disk.name, limit=_MAX_LAYERS)
    with undamaged(member.name), member.open() as stream:
        head = stream.read(512)
    member = replace(member, first_bytes=head)
    if foreign := _matching(_FOREIGN_SIGNATURES, head):
        raise InputError("corpus.foreign_format", file=member.name, kind=foreign)
    kind = _matching(_SIGNATURES, head)
    if kind in _COMPRESSIONS:
        opener = partial(_decompressed, member, kind)
        yield from members(Member(member.name, member.disk, opener, (*member.packing, kind)), suffixes)
    elif kind:
        with member.seekable() as stream:
            yield from (_zip_members if kind == "zip" else _tar_members)(member, stream, suffixes)
    else:
        yield member


def is_container(disk: DiskFile) -> bool:
    """Whether a file is compressed or an archive, whatever its name says."""
    with disk.open() as stream:
        return bool(_matching(_SIGNATURES, stream.read(512)))


def _matching(signatures: dict[str, bytes], head: bytes) -> str | None:
    return next((kind for kind, signature in signatures.items() if re.match(signature, head)), None)


@contextmanager
def _decompressed(member: Member, kind: str) -> Iterator[IO[bytes]]:
    with member.open() as packed, _COMPRESSIONS[kind](packed) as stream:
        yield stream


def _zip_members(member: Member, stream: IO[bytes], suffixes: Sequence[str]) -> Iterator[Member]:
    with undamaged(member.name):
        archive = zipfile.ZipFile(stream)

    def open_entry(info: zipfile.ZipInfo) -> IO[bytes]:
        if info.flag_bits & _ENCRYPTED:
            raise InputError("corpus.encrypted", file=member.name)
        return archive.open(info)

    infos = [info for info in archive.infolist() if not info.is_dir()]
    if _DOCUMENT_MARKS.isdisjoint(archive.namelist()):
        files = [(entry_name(info), info.file_size, partial(open_entry, info)) for info in infos]
        yield from _archive_members(member, "zip", files, suffixes)
        return
    if any(info.flag_bits & _ENCRYPTED for info in infos):
        raise InputError("corpus.encrypted", file=member.name)
    member.disk.unpack(sum(info.file_size for info in infos))
    if "xl/workbook.xml" in archive.namelist():
        with undamaged(member.name), archive.open("xl/workbook.xml") as workbook:
            if b"purl.oclc.org/ooxml/spreadsheetml" in workbook.read(4096):
                raise InputError("corpus.strict_xlsx", file=member.name)
    yield replace(member, entries=tuple(archive.namelist()))


def _tar_members(member: Member, stream: IO[bytes], suffixes: Sequence[str]) -> Iterator[Member]:
    """Only regular files are read, so no link is ever followed."""
    with undamaged(member.name):
        archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
        infos = [info for info in archive if info.isfile()]
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(
            tarfile.BLOCKSIZE
        ):  # tarfile takes a cut header for the end
            raise EOFError
    files = [
        (_path(info.name.encode(errors="surrogateescape")), info.size, partial(archive.extractfile, info))
        for info in infos
    ]
    return _archive_members(member, "tar", files, suffixes)


def _archive_members(
    archive: Member, kind: str, files: Sequence[tuple[list[str], int, Any]], suffixes: Sequence[str]
) -> Iterator[Member]:
    """`files` has each one's path, size and opener. They are chosen and ordered as those of a folder are."""
    extras = dataset_extras([path[-1] for path, _, _ in files])
    entries = [
        Entry("/".join((archive.name, *path)), PurePosixPath(*path), size_bytes, opener)
        for path, size_bytes, opener in sorted(files, key=lambda file: file[0])
        if not is_clutter(path) and path[-1] not in extras
    ]
    wanted = wanted_names([entry.name for entry in entries], suffixes)
    if not wanted:
        raise InputError("corpus.nothing_in_archive", file=archive.name, kinds=" ".join(suffixes))
    with undamaged(archive.name):
        read = joined([entry for entry in entries if entry.name in wanted])
    archive.disk.unpack(sum(entry.size_bytes for entry in read))  # no more is given than is declared
    packing = (*archive.packing, kind)
    for entry in entries:
        if entry.name not in wanted:
            yield Member(entry.name, archive.disk, entry.open, packing, is_wanted=False)
    for entry in read:
        inner = Member(entry.name, archive.disk, entry.open, packing, counted_bytes=entry.size_bytes)
        yield from members(inner, suffixes)


def entry_name(entry: zipfile.ZipInfo) -> list[str]:
    with suppress(UnicodeError):
        return _path(entry.filename.encode("utf-8" if entry.flag_bits & _UTF8_NAME else "cp437"))
    return _path(entry.filename.encode())


def _path(name: bytes) -> list[str]:
    """macOS writes names in UTF-8 and Korean Windows in CP949, both without saying so."""
    text = name.decode("cp437")
    for encoding in ("cp949", "utf-8"):
        with suppress(UnicodeError):
            text = name.decode(encoding)
    return re.split(r"[/\\]", nfc(text).removeprefix("./"))
