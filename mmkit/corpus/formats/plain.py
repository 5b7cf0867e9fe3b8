"""Plain text, in which a record is a line, a paragraph or the whole file."""

import re
from collections.abc import Iterator

from mmkit.corpus.decoding import TextFile
from mmkit.corpus.log import Records
from mmkit.corpus.options import Options

_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+")
_NOWHERE = rb"(?!)"


def read_plain(file: TextFile, options: Options) -> Iterator[Records]:
    if options.record == "line":
        return (Records(text.removesuffix("\n").split("\n")) for text in file.texts(rb"\n"))
    if options.record == "paragraph":
        return (Records(_paragraphs(text)) for text in file.texts(rb"\n[ \t]*\n"))
    return (Records([text.strip("\n")]) for text in file.texts(_NOWHERE))


def _paragraphs(text: str) -> list[str]:
    return list(filter(None, _BLANK_LINES.split(f"\n\n{text}\n\n")))
