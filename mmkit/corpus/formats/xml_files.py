"""The formats that are XML: Word's docx, Hancom's HWPX, translation memories (TMX) and OPUS's sentences."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from mmkit import limits
from mmkit.corpus.archives import BLOCK_BYTES, undamaged
from mmkit.corpus.columns import note_fields, offer
from mmkit.corpus.decoding import OpenFile, too_long
from mmkit.corpus.log import Records
from mmkit.corpus.options import DOCUMENTS, ReadOptions
from mmkit.i18n import Message, msg

DOCX_BODY = r"word/document\d*\.xml"
HWPX_BODY = r"Contents/section\d+\.xml"
PROLOG = r"\s*(?:(?:<\?[^<>]*>|<!--(?s:.*?)-->|<!(?i:doctype)[^\[>]*(?:\[[^\]]*\]\s*)?>)\s*)*+"
OPENS_TMX = rf"{PROLOG}<tmx\b"
_OPENS_OPUS = re.compile(rf"{PROLOG}<(?!(?i:html))[A-Za-z]+[\s>](?s:.*?)<(s|seg)(?:\s[^<>]*)?>")


@dataclass(frozen=True)
class _Dialect:
    """Which elements mean what, by their names without a namespace."""

    record: str
    text: tuple[str, ...] = ()  # only these hold text; if there are none, everything in a record does
    skipped: tuple[str, ...] = ()  # left out with all that they hold
    characters: Mapping[str, str] = field(default_factory=dict)  # elements that stand for a character


# `pPr` lists tab stops, `rt` is a reading above a word, and `Fallback` repeats a text box for old programs.
_DOCX = _Dialect(
    "p",
    ("t",),
    ("del", "moveFrom", "pPr", "rt", "Fallback"),
    {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"},
)
# `fieldBegin` holds a memo's text, and `default` repeats an object for old programs.
_HWPX = _Dialect(
    "p",
    ("t", "mainText"),
    ("header", "footer", "hiddenComment", "fieldBegin", "default"),
    {"tab": "\t", "lineBreak": "\n", "nbSpace": " ", "fwSpace": " ", "hyphen": "-"},
)
_TMX = _Dialect("seg", skipped=("bpt", "ept", "it", "ph", "ut"))  # they hold the original's formatting codes


class _XmlError(Exception):
    """A document cannot be parsed from `line` on."""

    def __init__(self, line: int, reason: Message) -> None:
        self.line, self.reason = line, reason


def read_docx(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    return _read_document(file, options, _DOCX, DOCX_BODY, r"word/(foot|end)notes\.xml")


def read_hwpx(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    return _read_document(file, options, _HWPX, HWPX_BODY)


def _read_document(
    file: OpenFile, options: ReadOptions, dialect: _Dialect, *patterns: str
) -> Iterator[Records]:
    """Each paragraph is a record, also in a table or a footnote. `patterns` match the zip's files that hold them."""
    entries = sorted(file.member.entries, key=lambda name: (len(name), name))  # section9 precedes section10
    texts: list[str] = []
    with file.member.seekable() as stream, undamaged(file.name), zipfile.ZipFile(stream) as archive:
        for name in (name for pattern in patterns for name in entries if re.fullmatch(pattern, name)):
            try:
                with archive.open(name) as xml:
                    for records in _records(iter(partial(xml.read, BLOCK_BYTES), b""), dialect):
                        texts += (text.strip("\n") for text in records.texts)
            except _XmlError as error:
                file.log.broken(error.line, msg("corpus.rest_of_document", reason=error.reason, part=name))
    if options.record in ("file", DOCUMENTS):
        if len((whole := "\n".join(texts)).encode()) <= limits.MAX_RECORD_BYTES:
            texts = [whole]
        elif options.record == "file":
            file.log.broken(1, too_long())
            texts = []
    yield Records(texts)


def is_opus(file: OpenFile) -> bool:
    return bool((file.suffix == ".xml" or file.head.startswith("<?xml")) and _OPENS_OPUS.match(file.head))


def read_opus(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """A sentence is an `s`, or in IWSLT's and WMT's files a `seg`. Other XML, such as alignments, gives nothing."""
    if options.format or is_opus(file):
        tag = found[1] if (found := _OPENS_OPUS.match(file.head)) else "s"
        for records in _units(file, _Dialect(tag, characters={"w": " "}), tag):
            yield Records([" ".join(text.split()) for text in records.texts])


def read_tmx(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """The languages are the file's columns. Korean is read unless --field names others."""
    wanted = {name: _language(name) for name in options.fields or ("ko",)}
    columns: dict[str, list[str]] = {}
    for texts, codes in _units(file, _TMX, "tu"):
        languages = list(map(_language, codes or ()))
        for language, text in zip(languages, texts, strict=True):
            if len(cells := columns.setdefault(language, [])) < 50:
                cells.append(text)
        offer(columns, file.log)
        file.log.file.column = ", ".join(wanted.values())
        yield Records([text.strip() for text in texts]).keeping([one in wanted.values() for one in languages])
    if columns:
        note_fields(list(wanted), [name for name in wanted if wanted[name] in columns], columns, file.log)


def _language(code: str) -> str:
    """Programs write Korean as ko, ko-KR, KO_KR or kor."""
    language = re.split("[-_]", code.strip().lower())[0]
    return {"kor": "ko", "kr": "ko", "eng": "en"}.get(language, language)


def _units(file: OpenFile, dialect: _Dialect, tag: str) -> Iterator[Records]:
    """The records of a file that repeats one element. Once damage was skipped, each element is parsed by itself."""
    end = rb"</%b\s*>" % tag.encode()
    sections, unread = file.sections(end), list[tuple[int, bytes]]()

    def blocks() -> Iterator[bytes]:
        for section in sections:
            unread.append(section)
            yield section[1]
            unread.clear()

    try:
        yield from _records(blocks(), dialect, "utf-8")
        return
    except _XmlError as error:
        file.log.broken(counted_line := error.line, error.reason)
    for line, section in chain(unread, sections):
        before, *units = re.split(rb"(?=<%b[\s>])" % tag.encode(), section)
        line += before.count(b"\n")
        for unit in units:
            last_line = line + unit.count(b"\n")
            try:
                whole = unit[: found.end()] if (found := re.search(end, unit)) else unit
                yield from list(_records([whole], dialect, "utf-8"))
            except _XmlError as error:
                if not line <= counted_line <= last_line:
                    file.log.broken(line, error.reason)
                counted_line = 0
            line = last_line


def _records(blocks: Iterable[bytes], dialect: _Dialect, encoding: str | None = None) -> Iterator[Records]:
    """The records of an XML document, with their languages as sources. No entity is expanded or fetched."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import DefusedXMLParser, ParseError

    collector = _Collector(dialect)
    parser, bytes_without_record = DefusedXMLParser(target=collector, encoding=encoding), 0
    expat = parser.parser
    try:
        for block in blocks:
            ended = collector.ended
            parser.feed(block)
            bytes_without_record = bytes_without_record + len(block) if collector.ended == ended else 0
            if bytes_without_record > limits.MAX_RECORD_BYTES:
                raise _XmlError(expat.CurrentLineNumber, too_long())
            yield collector.take()
        parser.close()
        yield collector.take()
    except DefusedXmlException as error:
        raise _XmlError(expat.CurrentLineNumber, msg("corpus.xml_entity")) from error
    except RecursionError as error:
        too_deep = msg("corpus.xml_too_deep", limit=limits.MAX_XML_DEPTH)
        raise _XmlError(expat.CurrentLineNumber, too_deep) from error
    except (ParseError, LookupError) as error:  # LookupError: it declares an encoding that does not exist
        raise _XmlError(expat.CurrentLineNumber, msg("corpus.bad_xml")) from error


class _Collector:
    """The parser calls `start`, `data` and `end`. A record may hold others, as a paragraph holds a table's."""

    def __init__(self, dialect: _Dialect) -> None:
        self.dialect, self.ended = dialect, 0
        self._path: list[str] = []
        self._records: list[
            tuple[list[str], str]
        ] = []  # pieces of text and a language, in order of their start
        self._open: list[list[str]] = []
        self._skipped, self._is_deleted, self._language = 0, False, ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._path.append(tag := tag.rpartition("}")[2])
        if len(self._path) > limits.MAX_XML_DEPTH:
            raise RecursionError
        if tag in self.dialect.skipped:
            self._skipped += 1
        elif tag == self.dialect.record:
            self._open.append([])
            self._records.append((self._open[-1], self._language))
        elif tag == "tuv":  # TMX's text in one language
            self._language = next((value for key, value in attributes.items() if key.endswith("lang")), "")
        elif tag in ("deleteBegin", "deleteEnd"):  # HWPX marks both ends of a tracked deletion
            self._is_deleted = tag == "deleteBegin"
        elif tag in self.dialect.characters:
            self._add(self.dialect.characters[tag])

    def data(self, text: str) -> None:
        if not self.dialect.text or self._path[-1] in self.dialect.text:
            self._add(text)

    def end(self, tag: str) -> None:
        if (tag := self._path.pop()) in self.dialect.skipped:
            self._skipped -= 1
        elif tag == self.dialect.record:
            self._open.pop()
            self.ended += 1

    def _add(self, text: str) -> None:
        if self._open and not (self._skipped or self._is_deleted):
            self._open[-1].append(text)

    def take(self) -> Records:
        """The records that precede the first unfinished one, without those that are empty."""
        unfinished = (at for at, (pieces, _) in enumerate(self._records) if pieces is self._open[0])
        count = next(unfinished) if self._open else len(self._records)
        done, self._records = self._records[:count], self._records[count:]
        texts = ["".join(pieces) for pieces, _ in done]
        return Records(texts, [language for _, language in done]).keeping(list(map(str.strip, texts)))
