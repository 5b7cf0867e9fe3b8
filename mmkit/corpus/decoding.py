"""From a file's bytes in any encoding to UTF-8 with LF line ends, in blocks or in sections of whole records."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, dropwhile, islice
from typing import NamedTuple

import numpy as np

from mmkit import limits
from mmkit.corpus import archives
from mmkit.corpus.archives import Member
from mmkit.corpus.log import Log
from mmkit.corpus.names import inner_name
from mmkit.errors import InputError
from mmkit.i18n import Message, msg

# Text that is decoded with "surrogateescape" has one of these for each byte that was not valid.
UNDECODED = re.compile("[\udc80-\udcff]")

_HEAD_BYTES, _SAMPLE_BYTES = 2**16, 2**14
_BEYOND_ASCII = re.compile(rb"[\0\x80-\xff]")
# A word with a character beyond ASCII. Its second byte may be a digit or a letter, and is never FF.
_WORD = re.compile(rb"(?:[A-Za-z]{0,20}+[\x80-\xfe][0-\xfe]?)+[A-Za-z]{0,20}")
_MARKED_OR_WIDE = re.compile(rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)|\0")
_SAMPLE_WORDS = 48
# In these encodings the byte of a line end is never part of a character, and no line depends on the ones before.
_CUTTABLE = ("UTF-8", "CP949")
# chardet's confidence grows with the text: one sound Korean word gets about 0.1, and a line about 0.3. Damaged CP949
# passes for Chinese with up to 0.13, and for a code page with 0.02. French or German in CP1252 gets about 0.08.
_MIN_CONFIDENCE, _MIN_CONFIDENCE_OF_LITTLE, _SHORT_BYTES = 0.14, 0.04, 48
# This error handler leaves a byte that is invalid in UTF-8 too, so that its line is reported later.
_KEEP_INVALID = "mmkit-keep-invalid"
codecs.register_error(_KEEP_INVALID, lambda error: ("\udcff", error.end))


def too_long() -> Message:
    return msg("corpus.too_long", mebibytes=limits.MAX_RECORD_BYTES // 2**20)


def detect_encoding(data: bytes, file: str) -> str:
    """The name of the encoding that chardet finds in the bytes of the file with this name."""
    from chardet import EncodingEra, detect

    found = detect(
        evidence := _evidence(data),
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO | EncodingEra.LEGACY_REGIONAL,
        exclude_encodings=("euc-kr", "utf-7"),  # CP949 includes EUC-KR, and ASCII with a + may pass for UTF-7
        compat_names=False,
        no_match_encoding=None,
    )
    is_little = len(evidence) <= _SHORT_BYTES or found["encoding"] in ("cp1252", "iso8859-1", "iso8859-15")
    threshold = _MIN_CONFIDENCE_OF_LITTLE if is_little else _MIN_CONFIDENCE
    if found["encoding"] and found["confidence"] >= threshold:
        return found["encoding"]
    raise InputError("corpus.not_text", file=file)


def _evidence(data: bytes) -> bytes:
    """The bytes that chardet is given: the first different words beyond ASCII, with spaces around them.

    chardet rules out Korean where a few syllables recur many times, and any encoding in which one byte is invalid.
    A few words give neither much chance. UTF-16 cannot be cut into words, so it is given as it is.
    """
    start = found.start() // 4 * 4 if (found := _BEYOND_ASCII.search(data)) else 0  # whole units of UTF-32
    sample = data[start : start + _SAMPLE_BYTES]
    words = _WORD.findall(sample)[: -1 if len(sample) == _SAMPLE_BYTES else None]  # the last may be cut
    if not words or _MARKED_OR_WIDE.search(sample):
        return sample
    return b" %b " % b" ".join(islice(dict.fromkeys(words), _SAMPLE_WORDS))


class FileRange(NamedTuple):
    """Whole records of a file that can be read without the others: bytes of a text file, or Parquet's row groups."""

    start: int
    stop: int
    size_bytes: int
    codec: str | None = None  # of the whole file, since a range may be too poor to tell


class OpenFile:
    """A file as a format's reader gets it. Text formats read it as UTF-8 with LF line ends, whatever it was."""

    def __init__(self, member: Member, log: Log, encoding: str | None = None) -> None:
        self.member, self.log, self._named_encoding = member, log, encoding
        self.name, self.suffix = member.name, inner_name(member.name).suffix.lower()
        self.within: FileRange | None = None  # if it is set, `sections` gives only this range

    @property
    def is_continued(self) -> bool:
        """Whether an earlier range of the file is read by another reader."""
        return bool(self.within and self.within.start)

    def aside(self) -> "OpenFile":
        """The whole file, to be looked at without leaving anything in the log."""
        return OpenFile(self.member, self.log.aside(), self._codec)

    @cached_property
    def _codec(self) -> str:
        return self._named_encoding or detect_encoding(_first_blocks_beyond_ascii(self.member), self.name)

    @cached_property
    def encoding(self) -> str:
        name = codecs.lookup(self._codec).name.upper().replace("ASCII", "UTF-8")
        self.log.file.encoding = name.replace("-SIG", " (BOM)")
        return name.removesuffix("-SIG")

    def undecodable(self) -> Message:
        return msg("corpus.undecodable", encoding=self.encoding)

    @cached_property
    def head(self) -> str:
        """Its first whole lines, or the beginning of one long line."""
        block = next(self.blocks(), b"")
        end = block.rfind(b"\n", 0, _HEAD_BYTES) + 1 if len(block) > _HEAD_BYTES else 0
        return block[: end or None].decode(errors="replace")

    @cached_property
    def trimmed_head(self) -> str:
        """`head` without spaces at the ends of its first lines, which would hide a format."""
        return "\n".join(line.rstrip(" \t") for line in self.head.split("\n", 40))

    def blocks(self, within: FileRange | None = None) -> Iterator[bytes]:
        """Blocks that may end anywhere. Bytes that were invalid in the file's encoding are invalid UTF-8 here."""
        stored = self.member.blocks_between(within.start, within.stop) if within else self.member.blocks()
        held, is_first = b"", not (within and within.start)
        for block in stored if self.encoding == "UTF-8" else self._recoded(stored):
            block = block.removeprefix(codecs.BOM_UTF8) if is_first else held + block
            held, is_first = b"", False
            if b"\r" in block:
                if block.endswith(b"\r"):  # its LF may begin the next block
                    block, held = block[:-1], b"\r"
                self.log.file.crlf = True
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block

    def line_ranges(self, size_bytes: int) -> Iterator[FileRange]:
        """The file in ranges of whole lines, each of about `size_bytes`, or none if it cannot be cut.

        The first range holds all of the first block, from which a reader makes its choices.
        """
        if self.encoding not in _CUTTABLE or b"\n" not in next(self.blocks(), b""):
            return
        start, end = 0, self.member.disk.size_bytes
        with self.member.open() as stream:
            for near in range(max(size_bytes, archives.BLOCK_BYTES), end, size_bytes):
                stream.seek(near)
                line = stream.readline(min(size_bytes, limits.MAX_RECORD_BYTES))
                if line.endswith(b"\n") and (stop := near + len(line)) < end:
                    yield FileRange(start, stop, stop - start, self._codec)
                    start = stop
        yield FileRange(start, end, end - start, self._codec)

    def sections(self, boundary: bytes) -> Iterator[tuple[int, bytes]]:
        """Runs of whole records, each with the number of its first line.

        A run ends where a match of the pattern `boundary` ends. A record above the limit is broken.
        """
        first_end, last_end = re.compile(boundary), re.compile(rb"(?s:.*)(?:%b)" % boundary)
        number, pending, is_too_long = 1 + self.log.lines_read * self.is_continued, b"", False
        for block in self.blocks(self.within):
            start, pending = max(len(pending) - 256, 0), pending + block  # a boundary may span two blocks
            if is_too_long or len(pending) > limits.MAX_RECORD_BYTES:
                found = first_end.search(pending, start or int(not is_too_long))
                if not is_too_long and (found.start() if found else len(pending)) > limits.MAX_RECORD_BYTES:
                    self.log.broken(number, too_long())
                    is_too_long = True
                if is_too_long:
                    end = found.end() if found else max(len(pending) - 256, 0)
                    number, pending = number + pending.count(b"\n", 0, end), pending[end:]
                    start, is_too_long = 0, not found
            if not is_too_long and (found := last_end.match(pending, start)) and found.end():
                section, pending = pending[: found.end()], pending[found.end() :]
                yield number, _without_marks(section)
                number += int(np.count_nonzero(np.frombuffer(section, np.uint8) == ord("\n")))
        if self.within:
            self.log.lines_read = number - 1
        if pending and not is_too_long:
            yield number, _without_marks(pending)

    def decoded(self, first: int, section: bytes) -> str:
        """The text of a section that begins at line `first`. A line that cannot be decoded is broken."""
        try:
            return section.decode()
        except UnicodeDecodeError:
            lines = section.decode(errors="surrogateescape").split("\n")
        for number, line in enumerate(lines, first):
            if UNDECODED.search(line):
                self.log.broken(number, self.undecodable())
        return "\n".join(line for line in lines if not UNDECODED.search(line))

    def texts(self, boundary: bytes) -> Iterator[str]:
        return (self.decoded(first, section) for first, section in self.sections(boundary))

    def _recoded(self, stored: Iterator[bytes]) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)(_KEEP_INVALID)
        try:
            for block in stored:
                yield decoder.decode(block).encode(errors="surrogateescape")
            yield decoder.decode(b"", final=True).encode(errors="surrogateescape")
        except UnicodeError as error:  # UTF-16 was asked for, and the file has no byte order mark
            raise InputError("corpus.wrong_encoding", file=self.name, encoding=self.encoding) from error


def _without_marks(section: bytes) -> bytes:
    """Remove the byte order marks that stay at the start of a line when files are joined with `cat`."""
    if b"\xef" not in section:
        return section
    return section.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")


def _first_blocks_beyond_ascii(member: Member) -> bytes:
    """A file may not fit in memory, so only the blocks where such text begins are read, or else the first."""
    blocks = member.blocks()
    first, data = next(blocks, b""), b""
    for block in dropwhile(bytes.isascii, chain([first], blocks)):
        data += block
        if len(data) > len(first) + _SAMPLE_BYTES:
            break
    return data or first
