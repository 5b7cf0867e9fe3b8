"""The table of formats, and which of them a file is in."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import orjson

from mmkit.corpus.archives import Member
from mmkit.corpus.decoding import TextFile, open_text
from mmkit.corpus.formats import markup, treebanks
from mmkit.corpus.formats.arrow import read_arrow, read_parquet
from mmkit.corpus.formats.delimited import read_delimited, table_in_disguise
from mmkit.corpus.formats.jsons import read_json_document, read_json_lines
from mmkit.corpus.formats.kakaotalk import is_kakaotalk, read_kakaotalk
from mmkit.corpus.formats.pandas_split import OPENS_SPLIT, read_split
from mmkit.corpus.formats.plain import read_plain
from mmkit.corpus.formats.xlsx import read_xlsx
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import Options
from mmkit.corpus.paths import inner_name
from mmkit.errors import InputError


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[TextFile, Options], Iterator[Records]]
    suffixes: tuple[str, ...] = ()  # a folder's files are read if paths.SUFFIXES has theirs
    opens: Callable[[str], object] | None = None  # whether a file that begins with this text has the layout
    aliases: tuple[str, ...] = ()


FORMATS = (
    Format("text", read_plain, aliases=("txt", "plain")),
    Format("JSONL", read_json_lines, (".jsonl", ".ndjson")),
    Format("JSON", read_json_document, (".json",)),
    Format("pandas-split", read_split),
    Format("CSV", read_delimited, (".csv",)),
    Format("TSV", read_delimited, (".tsv", ".tab")),
    Format("KakaoTalk", read_kakaotalk, (), is_kakaotalk, ("kakao",)),
    Format("wikiextractor", markup.read_docs, (), markup.OPENS_DOC.match, ("wiki", "doc")),
    Format("CoNLL-U", treebanks.read_conllu, (".conllu",), treebanks.OPENS_CONLLU.match),
    Format("KLUE", treebanks.read_klue, (), treebanks.OPENS_KLUE.match, ("klue-ner", "ner")),
    Format("WebVTT", markup.read_webvtt, (".vtt",), markup.OPENS_WEBVTT.match),
    Format("SRT", markup.read_srt, (".srt",), markup.OPENS_SRT.match),
    Format("SMI", markup.read_smi, (".smi", ".sami"), markup.OPENS_SMI.match),
)
# These are known by their first bytes, as archives are.
BINARY_FORMATS = {"xlsx": read_xlsx, "parquet": read_parquet, "arrow": read_arrow}
FORMAT_NAMES = (*(format.name for format in FORMATS), *BINARY_FORMATS)
LAYOUT_NAMES = frozenset(format.name for format in FORMATS if format.opens)

_BY_NAME = {format.name: format for format in FORMATS}
_BY_SUFFIX = {suffix: format.name for format in FORMATS for suffix in format.suffixes}
_OPENS_ARRAY = re.compile(r'\s*\[\s*(\{\s*"|"(?:[^"\\]|\\.)*+"\s*(,|\]\s*\Z))')
_OPENS_OBJECT = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_OPENS_MARKUP = re.compile(r"\s*<(\?xml|!doctype html|html)\b", re.IGNORECASE)
_OPENS_WIKI_DUMP = re.compile(r"\s*(<\?xml[^>]*>\s*)?<mediawiki\b")
_LFS_POINTER = "version https://git-lfs.github.com/spec/"
_TRIMMED_LINES = 40  # spaces at the ends of a file's first lines do not hide its layout


def format_name(given: str) -> str:
    """The name in the table, from a name, an alias or an ending in any letter case."""
    spellings = {name: name for name in BINARY_FORMATS} | {
        spelling.lower().lstrip("."): format.name
        for format in FORMATS
        for spelling in (format.name, *format.suffixes, *format.aliases)
    }
    if name := spellings.get(given.strip().lower().lstrip(".")):
        return name
    raise InputError("corpus.unknown_format", name=given, names=", ".join(FORMAT_NAMES))


def read_member(member: Member, options: Options, log: Log) -> Iterator[Records]:
    if member.kind in BINARY_FORMATS:
        return BINARY_FORMATS[member.kind](member, options, log)
    if options.format in BINARY_FORMATS:
        raise InputError("corpus.not_that_format", file=member.name, format=options.format)
    file = open_text(member, log, options.encoding)
    log.file.format = options.format or _text_format(file, options)
    if log.file.format == "wikiextractor" and _OPENS_OBJECT.match(file.head):  # it was run with --json
        return markup.read_articles(file, options)
    return _BY_NAME[log.file.format].read(file, options)


def _text_format(file: TextFile, options: Options) -> str:
    """By the content where that is plain to see, and else by the name's ending."""
    name, head = file.member.name, file.head
    suffix = inner_name(name).suffix.lower()
    by_suffix = _BY_SUFFIX.get(suffix)
    if _OPENS_WIKI_DUMP.match(head):
        raise InputError("corpus.wiki_dump", file=name)
    if head.startswith(_LFS_POINTER) or (
        _OPENS_MARKUP.match(head) and suffix != ".txt" and by_suffix != "SMI"
    ):
        raise InputError("corpus.placeholder", file=name)
    if suffix[1:] in BINARY_FORMATS and head:
        raise InputError("corpus.damaged", file=name)
    if markup.OPENS_ARTICLES.match(head):
        return "wikiextractor"
    if OPENS_SPLIT.match(head):
        return "pandas-split"
    if json := _json_format(head, by_suffix):
        return json
    trimmed = "\n".join(line.rstrip(" \t") for line in head.split("\n", _TRIMMED_LINES))
    if by_content := next((f.name for f in FORMATS if f.opens and f.opens(trimmed)), None):
        return by_content
    return by_suffix or (not options.needs_plain_text and table_in_disguise(file, options)) or "text"


def _json_format(head: str, by_suffix: str | None) -> str | None:
    first, second, *_ = [*head.lstrip().split("\n", 2), "", ""]
    if _OPENS_ARRAY.match(head):
        return "JSON"
    if _OPENS_OBJECT.match(head):
        has_lines = _is_object(second) or (_is_object(first) and bool(second.strip()))
        may_be_document = by_suffix == "JSON" or (by_suffix is None and not _is_object(first))
        return "JSON" if first.strip() == "{" or (may_be_document and not has_lines) else "JSONL"
    if by_suffix in ("JSON", "JSONL"):
        return "JSON" if first.startswith("[") and not _is_object(second) else "JSONL"
    return None


def _is_object(line: str) -> bool:
    with suppress(orjson.JSONDecodeError):
        return isinstance(orjson.loads(line), dict)
    return False
