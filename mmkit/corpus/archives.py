"""From a file on disk to the files inside it, through any compression and within the unpacking limit."""

import bz2
import gzip
import lzma
import re
import sys
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from mmkit import limits
from mmkit.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_BYTES = 2**19  # a block and its records stay in the processor's cache
_SUSPECT_RATIO = 20  # prose packs about 5:1, so a file that packs this well is measured before it is read
_MAX_LAYERS = 4  # a zip of gzip files has two layers, and an archive that holds itself has no last one
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # flags of a zip entry
PACKED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_WIKIEXTRACTOR_NAME = re.compile(r"wiki_\d+")
_DATASET_METADATA = {"state.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json"}

_COMPRESSIONS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    # `zstd --long=31` writes a window of 2 GiB, which a reader must allow expressly.
    "zstd": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
    "bzip2": bz2.open,
    "xz": lzma.open,
}
# The content decides, and not the name, since a browser may unpack a download and keep its name.
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK\x03\x04|PK\x05\x06",
}
_FOREIGN_SIGNATURES = {
    "xls, doc, hwp": rb"\xd0\xcf\x11\xe0",
    "PDF": rb"%PDF-\d",
    "tar": rb"(?s).{257}ustar(\x00|  \x00)",
    "7z": rb"7z\xbc\xaf",
    "rar": rb"Rar!\x1a",
    "pickle": rb"\x80[\x02-\x05]",
}


def nfc(name: str) -> str:
    """macOS spells Korean file names in jamo, and an old disk may hold names that are not UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def inner_name(name: str) -> PurePath:
    """A file's name without the endings of its compression."""
    path = PurePath(name)
    while path.suffix.lower() in PACKED_SUFFIXES:
        path = path.with_suffix("")
    return path


def is_corpus_file(name: str, suffixes: Sequence[str]) -> bool:
    """Whether a file of this name is read when it lies in a folder or a zip."""
    is_known = PurePath(name).suffix.lower() in (*suffixes, ".zip", *PACKED_SUFFIXES)
    return is_known or bool(_WIKIEXTRACTOR_NAME.fullmatch(name))


def dataset_extras(names: Sequence[str]) -> set[str]:
    """Among these file names, those that the `datasets` library keeps beside its rows: metadata and caches."""
    if not any(name.endswith(".arrow") for name in names):
        return {"dataset_infos.json"}  # a data set's repository may have it beside files of any format
    caches = {name for name in names if re.fullmatch(r"cache-\w+\.arrow", name)}
    return _DATASET_METADATA | (caches if _DATASET_METADATA & set(names) else set())


def is_clutter(parts: Iterable[str]) -> bool:
    """Whether a path is one that a system or Excel leaves behind."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part not in {".", ".."} for part in parts)


class DiskFile:
    """A file that knows how far it has been read, and how much more may be unpacked from it."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name, self.size_bytes = path, name, path.stat().st_size
        self._allowance_bytes = max(
            limits.MIN_UNPACK_ALLOWANCE_BYTES, limits.MAX_UNPACK_RATIO * self.size_bytes
        )
        self._unpacked_bytes = self._read_bytes = 0
        self._streams: list[IO[bytes]] = []

    def open(self) -> IO[bytes]:
        self._streams = [*(stream for stream in self._streams if not stream.closed), self.path.open("rb")]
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
    is_wanted: bool = True  # False for a zip's file of another kind, which is only reported
    counted_bytes: int = 0  # towards the unpacking limit

    def blocks(self) -> Iterator[bytes]:
        done = 0
        with _undamaged(self.name), self.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                done += len(block)
                if self._count(done) and done > max(_SUSPECT_RATIO * self.disk.position(), BLOCK_BYTES):
                    self._count_all()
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
        with tempfile.TemporaryFile() if self.packing else self.open() as stream:
            if self.packing:
                stream.writelines(self.blocks())
                stream.seek(0)
            yield stream


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    try:
        yield
    except (
        EOFError,
        OSError,
        ValueError,
        zlib.error,
        lzma.LZMAError,
        zstd.ZstdError,
        zipfile.BadZipFile,
    ) as error:
        if isinstance(error, OSError) and error.errno:  # an error of the disk, not of the archive
            raise
        raise InputError("corpus.damaged", file=name) from error
    except NotImplementedError as error:
        raise InputError("corpus.zip_method", file=name) from error


def members(disk: DiskFile, suffixes: Sequence[str]) -> Iterator[Member]:
    """The file itself, or those in a zip, of which `suffixes` are wanted. Each is readable until the next is given."""
    return _unpacked(Member(disk.name, disk, disk.open), suffixes)


def _unpacked(member: Member, suffixes: Sequence[str]) -> Iterator[Member]:
    if len(member.packing) > _MAX_LAYERS:
        raise InputError("corpus.nested_archives", file=member.disk.name, limit=_MAX_LAYERS)
    with _undamaged(member.name), member.open() as stream:
        head = stream.read(512)
    member = replace(member, first_bytes=head)
    if foreign := _matching(_FOREIGN_SIGNATURES, head):
        raise InputError("corpus.foreign_format", file=member.name, kind=foreign)
    kind = _matching(_SIGNATURES, head)
    if kind in _COMPRESSIONS:
        opener = partial(_decompressed, member, kind)
        yield from _unpacked(Member(member.name, member.disk, opener, (*member.packing, kind)), suffixes)
    elif kind == "zip":
        yield from _zip_members(member, suffixes)
    else:
        yield member


def _matching(signatures: dict[str, bytes], head: bytes) -> str | None:
    return next((kind for kind, signature in signatures.items() if re.match(signature, head)), None)


@contextmanager
def _decompressed(member: Member, kind: str) -> Iterator[IO[bytes]]:
    with member.open() as packed, _COMPRESSIONS[kind](packed) as stream:
        yield stream


def _zip_members(member: Member, suffixes: Sequence[str]) -> Iterator[Member]:
    with member.seekable() as stream:
        with _undamaged(member.name):
            archive = zipfile.ZipFile(stream)
        if "xl/workbook.xml" in archive.namelist():
            member.disk.unpack(sum(entry.file_size for entry in archive.infolist()))
            with _undamaged(member.name), archive.open("xl/workbook.xml") as workbook:
                if b"purl.oclc.org/ooxml/spreadsheetml" in workbook.read(4096):
                    raise InputError("corpus.strict_xlsx", file=member.name)
            yield member
            return
        named = sorted(((entry_name(entry), entry) for entry in archive.infolist()), key=lambda x: x[0])
        named = [(name, entry) for name, entry in named if not entry.is_dir() and not is_clutter(name)]
        extras = dataset_extras([name[-1] for name, _ in named])
        named = [(name, entry) for name, entry in named if name[-1] not in extras]
        wanted = {entry for name, entry in named if is_corpus_file(name[-1], suffixes)}
        if not wanted or {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # docx, hwpx, ods
            raise InputError("corpus.nothing_in_archive", file=member.name, kinds=" ".join(suffixes))
        if any(entry.flag_bits & _ENCRYPTED for entry in wanted):
            raise InputError("corpus.encrypted", file=member.name)
        member.disk.unpack(sum(entry.file_size for entry in wanted))  # zipfile gives no more than is declared
        for name, entry in named:
            inner = Member(
                "/".join((member.name, *name)),
                member.disk,
                partial(archive.open, entry),
                (*member.packing, "zip"),
                counted_bytes=entry.file_size,
            )
            yield from _unpacked(inner, suffixes) if entry in wanted else [replace(inner, is_wanted=False)]


def entry_name(entry: zipfile.ZipInfo) -> list[str]:
    """macOS writes names in UTF-8 and Korean Windows in CP949, both without saying so."""
    name = entry.filename
    for encoding in () if entry.flag_bits & _UTF8_NAME else ("utf-8", "cp949"):
        with suppress(UnicodeError):
            name = entry.filename.encode("cp437").decode(encoding)
            break
    return re.split(r"[/\\]", nfc(name))
