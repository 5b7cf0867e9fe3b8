"""Annotated sentences with a token a line: CoNLL-U, and KLUE's files for named entities and parsing."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.log import Records
from mmkit.corpus.options import ReadOptions

OPENS_CONLLU = r"\s*(?:#.*\n+)*1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}\n"
OPENS_KLUE = r"\s*(?:##.*\n+)*## ?\S+\t.+\n(?:.{1,3}\t(?:O|[BI]-\w+)\n|1(?:\t[^\t\n]+){5}\n)"
ENTITY_MARK = re.compile(r"(?:<([^<>\n]+))?:(?:PS|LC|OG|DT|TI|QT)>")  # one mark in KLUE lacks its opening

# A search is much quicker for the rare "#" than for a line end, so these look back for the line end.
_TEXT_COMMENT = re.compile(rb"#(?<![^\n]#) ?text ?= ?(.*)")
_KLUE_COMMENT = re.compile(rb"##(?<![^\n]##) ?\S+\t(.*)")
_SPACES_ALONE = re.compile(rb"\n[ \t]+(?=\n)")


def read_conllu(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    return _read(file, _TEXT_COMMENT, str)


def read_klue(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    return _read(file, _KLUE_COMMENT, _unmarked)


def _read(file: OpenFile, comment: re.Pattern[bytes], clean: Callable[[str], str]) -> Iterator[Records]:
    """Most of a file is annotation, which is not even decoded if every sentence has its text in a comment."""
    for first, section in file.sections(rb"\n[ \t]*\n"):
        if b" \n" in section or b"\t\n" in section:
            section = _SPACES_ALONE.sub(b"\n", section)
        comments, text = comment.findall(section), ""
        if len(comments) > section.strip(b"\n").count(b"\n\n"):
            with suppress(UnicodeDecodeError):
                text = clean(b"\n".join(comments).decode())
        yield Records(text.split("\n") if text else _sentences(file.decoded(first, section)))


def _unmarked(text: str) -> str:
    return "".join(filter(None, ENTITY_MARK.split(text))) if ">" in text else text


def _sentences(text: str) -> list[str]:
    return list(filter(None, map(_sentence, text.split("\n\n"))))


def _sentence(block: str) -> str:
    """A sentence's text: from its comment if it has one, and else joined from its tokens."""
    if comment := _TEXT_COMMENT.search(block.encode()):
        return comment[1].decode()
    if marked := _KLUE_COMMENT.search(block.encode()):
        return _unmarked(marked[1].decode())
    pieces, covered = [], 0
    for row in (line.split("\t") for line in block.split("\n")):
        if len(row) == 2 and len(row[0]) <= 3:  # a character, or its jamo, and an entity tag
            pieces.append(row[0])
        elif (
            len(row) > 2
            and (span := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", row[0]))
            and int(span[1]) > covered
        ):
            covered = int(span[2] or span[1])  # a row such as 1-2 is the written form of the next two
            pieces += row[1], "" if "SpaceAfter=No" in row[-1] else " "
    return "".join(pieces).strip()
