"""From a member's bytes in any accepted encoding to UTF-8 with LF line ends."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from mmkit import limits
from mmkit.corpus.archives import Member
from mmkit.corpus.log import Log
from mmkit.errors import InputError
from mmkit.i18n import Message, msg

# Text that is decoded with "surrogateescape" has one of these for each byte that was not valid.
UNDECODED = re.compile("[\udc80-\udcff]")

_BOMS = {  # UTF-32's begins with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
    codecs.BOM_UTF8: "UTF-8",
}
_HEAD_BYTES = 2**16
_EVIDENCE_BYTES = 2**13  # a few CP949 syllables can be valid UTF-8 by chance, but not this many
_WORDS_BEYOND_ASCII = re.compile(rb"[\x80-\xff][\x41-\xff]*")  # CP949's second bytes begin at 0x41
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_LETTERS = re.compile("[\u4e00-\u9fff가-힣]")
_COMMON_SYLLABLES = "이다는에의을를하고가지한기로서은어도사리"
_KEEP_INVALID = "mmkit-keep-invalid"  # leaves a byte that is invalid UTF-8 too, so that its line is reported
codecs.register_error(_KEEP_INVALID, lambda error: ("\udcff", error.end))


def too_long() -> Message:
    return msg("corpus.too_long", mebibytes=limits.MAX_RECORD_BYTES // 2**20)


@dataclass(frozen=True)
class TextFile:
    member: Member
    log: Log
    encoding: str

    def undecodable(self) -> Message:
        return msg("corpus.undecodable", encoding=self.encoding)

    def head(self) -> str:
        """Its first whole lines, or the beginning of one long line."""
        block = next(self.blocks(), b"")
        end = block.rfind(b"\n", 0, _HEAD_BYTES) + 1 if len(block) > _HEAD_BYTES else 0
        return block[: end or None].decode(errors="replace")

    def blocks(self) -> Iterator[bytes]:
        """Cut anywhere. Bytes that were invalid in the file's encoding are invalid UTF-8 here."""
        held, is_first = b"", True
        for block in self.member.blocks() if self.encoding == "UTF-8" else self._recoded():
            block = block.removeprefix(codecs.BOM_UTF8) if is_first else held + block
            held, is_first = b"", False
            if b"\r" in block:
                if block.endswith(b"\r"):  # its LF may begin the next block
                    block, held = block[:-1], b"\r"
                self.log.file.crlf = True
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block

    def lines(self) -> Iterator[tuple[int, list[bytes]]]:
        """Runs of lines without their ends, each with the number of its first."""
        number, pieces, pending_bytes = 1, list[bytes](), 0
        for block in self.blocks():
            lines = block.split(b"\n")
            if pending_bytes <= limits.MAX_RECORD_BYTES:
                pieces.append(lines[0])
                pending_bytes += len(lines[0])
                if pending_bytes > limits.MAX_RECORD_BYTES:
                    self.log.broken(number, too_long())
                    pieces = []
            if len(lines) == 1:
                continue
            lines[0] = b"".join(pieces).removeprefix(codecs.BOM_UTF8)
            if b"\xef" in block and codecs.BOM_UTF8 in block:  # files that were joined keep their marks
                lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
            if pending_bytes > limits.MAX_RECORD_BYTES:
                number, lines = number + 1, lines[1:]
            pieces = [lines.pop()]
            pending_bytes = len(pieces[0])
            if lines:
                yield number, lines
            number += len(lines)
        if last := b"".join(pieces):
            yield number, [last]

    def _recoded(self) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)(_KEEP_INVALID)
        for block in self.member.blocks():
            yield decoder.decode(block).encode(errors="surrogateescape")
        yield decoder.decode(b"", final=True).encode(errors="surrogateescape")


def open_text(member: Member, log: Log) -> TextFile:
    """By byte order mark, else UTF-8 if the text is valid as that, else CP949."""
    head = next(member.blocks(), b"")[:_HEAD_BYTES]
    marked = next((name for mark, name in _BOMS.items() if head.startswith(mark)), None)
    encoding = marked or _unmarked_utf16(head) or _utf8_or_cp949(member)
    log.file.encoding = "UTF-8 (BOM)" if marked == "UTF-8" else encoding
    start = head.decode(encoding, "replace")
    if len(_CONTROL.findall(start)) > 2 + len(start) // 20:
        raise InputError("corpus.not_text", file=member.name)
    if encoding == "CP949" and _is_garbled(start):
        raise InputError("corpus.other_encoding", file=member.name)
    return TextFile(member, log, encoding)


def _unmarked_utf16(head: bytes) -> str | None:
    """In UTF-16 every space, line end and Latin letter has a zero byte, which other text rarely has."""
    if b"\0" not in head:
        return None
    texts = {name: head.decode(name, "replace") for name in ("UTF-16-LE", "UTF-16-BE")}
    name = max(texts, key=lambda name: len(re.findall("[\n -~가-힣]", texts[name])))
    text = texts[name]
    plausible = len(re.findall("[\t\n\r -~가-힣]", text)) > 0.8 * len(text)
    return name if plausible or head.count(0) > len(head) / 16 > 4 else None


def _utf8_or_cp949(member: Member) -> str:
    """Reads on until it has met enough that is not ASCII, however late that comes."""
    evidence, carried = bytearray(), b""
    for block in member.blocks():
        if block.isascii() and not carried:
            continue
        block, carried = carried + block, b""
        for word in _WORDS_BEYOND_ASCII.finditer(block):
            if word.end() == len(block) and len(word[0]) < _EVIDENCE_BYTES:
                carried = word[0]  # the block may end inside a character
                break
            evidence += word[0][:_EVIDENCE_BYTES] + b" "
            if len(evidence) > _EVIDENCE_BYTES:
                return _likelier(bytes(evidence))
    return _likelier(bytes(evidence) + carried)


def _likelier(evidence: bytes) -> str:
    """A few damaged bytes leave a file in its encoding, so that their lines can be named or skipped."""
    as_utf8 = evidence.decode(errors=_KEEP_INVALID)
    invalid = as_utf8.count("\udcff")
    valid = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - invalid
    if valid > 3 * invalid or invalid <= evidence.decode("cp949", _KEEP_INVALID).count("\udcff"):
        return "UTF-8"
    return "CP949"


def _is_garbled(text: str) -> bool:
    """GBK and Shift-JIS also decode as CP949, but to Hanja and odd syllables with hardly a common one."""
    letters = _LETTERS.findall(text)
    common = sum(letter in _COMMON_SYLLABLES for letter in letters)
    odd = sum(letter < "가" or len(letter.encode("euc-kr")) > 2 for letter in letters)
    return len(letters) >= 40 and common < 0.02 * len(letters) and odd > 0.2 * len(letters)
