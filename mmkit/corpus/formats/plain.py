"""Plain text, in which a record is a line, a paragraph or the whole file."""

import re
from collections.abc import Iterator

from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.log import Records
from mmkit.corpus.options import DOCUMENTS, ReadOptions

_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+")
_NOWHERE = rb"(?!)"
_MAX_DOCUMENT_BYTES = 4 * 2**20  # a long novel has two or three megabytes
_MIN_LIST_LINES = 1000
_MIN_BLANK_SHARE = 0.05  # of the lines of a text that is laid out in paragraphs


def read_plain(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    record = _document_record(file) if options.record == DOCUMENTS else options.record or "line"
    if record == "line":
        return (Records(text.removesuffix("\n").split("\n")) for text in file.texts(rb"\n"))
    if record == "paragraph":
        return (Records(_paragraphs(text)) for text in file.texts(rb"\n[ \t]*\n"))
    return (Records([text.strip("\n")]) for text in file.texts(_NOWHERE))


def _paragraphs(text: str) -> list[str]:
    return list(filter(None, _BLANK_LINES.split(f"\n\n{text}\n\n")))


def _document_record(file: OpenFile) -> str:
    """The file is one record, unless it is a long list of lines, or too large to be a single document."""
    size_bytes = lines = blank_lines = 0
    for block in file.blocks():
        size_bytes += len(block)
        lines += block.count(b"\n")
        blank_lines += len(re.findall(rb"\n[ \t]*(?=\n)", block))
        if size_bytes > _MAX_DOCUMENT_BYTES:
            break
    has_paragraphs = blank_lines > _MIN_BLANK_SHARE * lines
    if size_bytes > _MAX_DOCUMENT_BYTES:
        return "paragraph" if has_paragraphs else "line"
    return "file" if has_paragraphs or lines < _MIN_LIST_LINES else "line"
