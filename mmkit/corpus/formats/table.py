"""The table of corpus formats, and which of them a file has. A new format is one row of FORMATS."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from mmkit.corpus.archives import Member
from mmkit.corpus.decoding import FileRange, OpenFile
from mmkit.corpus.formats import arrow, delimited, json_files, text, transcribed, xlsx, xml_files
from mmkit.corpus.log import Records
from mmkit.corpus.names import ENGLISH_SUFFIXES, KOREAN_SUFFIXES
from mmkit.corpus.options import ReadOptions
from mmkit.errors import InputError


@dataclass(frozen=True)
class CorpusFormat:
    """A file's format is told by `signature` or `entry`, else by `opens`, else by `suffixes`, else by `resembles`."""

    name: str
    read: Callable[[OpenFile, ReadOptions], Iterator[Records]]
    suffixes: tuple[str, ...] = ()  # files with these endings are read in a folder or an archive
    opens: Callable[[OpenFile], object] | None = None  # whether the first lines plainly have this format
    signature: bytes | None = None  # a pattern for the first bytes of a binary format
    entry: str | None = None  # a pattern for a file inside a document that is a zip
    resembles: Callable[[OpenFile, ReadOptions], bool] | None = None  # for a .txt file or an unknown ending
    takes: tuple[str, ...] = ()  # the reading options that have an effect on it, besides the encoding
    aliases: tuple[str, ...] = ()
    is_layout: bool = False  # whether its reader strips the text of times, tags or annotations
    # Cuts a large file into ranges of about so many bytes. Its reader must then heed `OpenFile.within`.
    ranges: Callable[[OpenFile, ReadOptions, int], Iterable[FileRange]] | None = None

    @property
    def is_binary(self) -> bool:
        return bool(self.signature or self.entry)


def _starts(pattern: str) -> Callable[[OpenFile], object]:
    return lambda file: re.match(pattern, file.trimmed_head)


_KEYED = ("field", "group_by")
_with_cells = partial(CorpusFormat, takes=(*_KEYED, "header"))
_with_keys = partial(CorpusFormat, takes=_KEYED)
_layout = partial(CorpusFormat, is_layout=True)

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", *KOREAN_SUFFIXES, *ENGLISH_SUFFIXES)
PLAIN_TEXT = CorpusFormat(
    "text", text.read_plain, _TEXT_SUFFIXES, takes=("record",), aliases=("plain",), ranges=text.plain_ranges
)
# The first row that fits is taken. Rows of one name are variants of one format.
FORMATS = (
    PLAIN_TEXT,
    _layout("wikiextractor", text.read_articles, opens=_starts(text.OPENS_ARTICLES), takes=_KEYED),
    _layout("wikiextractor", text.read_docs, opens=_starts(text.OPENS_DOC), aliases=("wiki", "doc")),
    _with_cells("pandas-split", json_files.read_pandas_split, opens=_starts(json_files.OPENS_PANDAS_SPLIT)),
    _with_keys("JSON", json_files.read_json_document, (".json",), json_files.is_json_document),
    _with_keys(
        "JSONL",
        json_files.read_json_lines,
        (".jsonl", ".ndjson"),
        json_files.is_json_lines,
        ranges=json_files.json_lines_ranges,
    ),
    _layout("transcript", transcribed.read_transcript, (".trn",), resembles=transcribed.resembles_transcript),
    _with_cells("TSV", delimited.read_delimited, (".tsv", ".tab"), resembles=delimited.resembles_tsv),
    _with_cells("CSV", delimited.read_delimited, (".csv",), resembles=delimited.resembles_csv),
    _layout("KakaoTalk", text.read_chat, opens=text.is_chat, aliases=("kakao",)),
    _layout("KakaoTalk", text.read_macos_table, opens=_starts(text.OPENS_MACOS), takes=_KEYED),
    _layout("CoNLL-U", text.read_conllu, (".conllu",), _starts(text.OPENS_CONLLU)),
    _layout("KLUE", text.read_klue, opens=_starts(text.OPENS_KLUE), aliases=("klue-ner", "ner")),
    _layout("WebVTT", text.read_webvtt, (".vtt",), _starts(text.OPENS_WEBVTT)),
    _layout("SRT", text.read_srt, (".srt",), _starts(text.OPENS_SRT)),
    _layout("SMI", text.read_smi, (".smi", ".sami"), _starts(text.OPENS_SMI)),
    _layout(
        "TEI", transcribed.read_tei, (".tei", ".sjml"), _starts(transcribed.OPENS_TEI), aliases=("sejong",)
    ),
    _layout("TMX", xml_files.read_tmx, (".tmx",), _starts(xml_files.OPENS_TMX), takes=("field",)),
    _layout("OPUS", xml_files.read_opus, (".xml",), xml_files.is_opus),
    _layout("docx", xml_files.read_docx, (".docx",), entry=xml_files.DOCX_BODY, takes=("record",)),
    _layout("HWPX", xml_files.read_hwpx, (".hwpx",), entry=xml_files.HWPX_BODY, takes=("record",)),
    _with_cells("xlsx", xlsx.read_xlsx, (".xlsx",), entry=r"xl/workbook\.xml"),
    _with_keys(
        "parquet",
        arrow.read_parquet,
        (".parquet",),
        signature=rb"PAR1[\x00-\x1f]",
        ranges=arrow.row_group_ranges,
    ),
    _with_keys("arrow", arrow.read_arrow, (".arrow", ".feather"), signature=rb"ARROW1\x00|\xff\xff\xff\xff"),
)
FORMAT_NAMES = tuple(dict.fromkeys(format.name for format in FORMATS))
SUFFIXES = tuple(suffix for format in FORMATS for suffix in format.suffixes)

# Text that is no corpus although it may be named like one: how it begins, the endings under which it is read all
# the same, and the error.
_REFUSED = (
    (r"\s*(<\?xml[^>]*>\s*)?<mediawiki\b", (), "corpus.wiki_dump"),
    (r"version https://git-lfs\.github\.com/spec/", (), "corpus.placeholder"),
    (r"(?i)\s*<(\?xml|!doctype html|html)\b", (".txt", ".smi", ".sami", ".xml"), "corpus.placeholder"),
)


def format_name(given: str) -> str:
    """The name in the table, from a name, an alias or an ending in any letter case."""
    for format in FORMATS:
        spellings = {name.lower().lstrip(".") for name in (format.name, *format.suffixes, *format.aliases)}
        if given.strip().lower().lstrip(".") in spellings:
            return format.name
    raise InputError("corpus.unknown_format", name=given, names=", ".join(FORMAT_NAMES))


def binary_format(member: Member) -> CorpusFormat | None:
    for format in FORMATS:
        if format.signature and re.match(format.signature, member.first_bytes):
            return format
        if format.entry and any(re.fullmatch(format.entry, name) for name in member.entries):
            return format
    if member.entries:  # a presentation, say
        raise InputError("corpus.nothing_in_archive", file=member.name, kinds=" ".join(SUFFIXES))
    return None


def find_format(file: OpenFile, options: ReadOptions) -> CorpusFormat:
    """A binary file is always read as what it is. For text, --format comes before any sign in the file."""
    if binary := binary_format(file.member):
        return binary
    if named := [format for format in FORMATS if format.name == options.format]:
        if named[0].is_binary:
            raise InputError("corpus.not_that_format", file=file.name, format=options.format)
        return next((format for format in named if format.opens and format.opens(file)), named[0])
    opened = next((format for format in FORMATS if format.opens and format.opens(file)), None)
    if opened and opened.is_layout:
        return opened
    for opening, allowed_suffixes, error in _REFUSED:
        if re.match(opening, file.head) and file.suffix not in allowed_suffixes:
            raise InputError(error, file=file.name)
    return (
        opened
        or next((f for f in FORMATS if file.suffix in f.suffixes and f is not PLAIN_TEXT), None)
        or next((f for f in FORMATS if f.resembles and f.resembles(file, options)), PLAIN_TEXT)
    )
