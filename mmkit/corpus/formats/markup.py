"""Text among tags and times: subtitles in SRT, WebVTT and SMI, and wikiextractor's files."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.formats.json_files import read_json_lines
from mmkit.corpus.log import Records
from mmkit.corpus.options import ReadOptions

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = rf" *{_TIME} *--> *-?\d.*"
OPENS_SRT = rf"\s*(?:\d+ *\n+)?{_TIMING}\n"
OPENS_WEBVTT = r"\s*WEBVTT(?:[ \t\n]|\Z)"
OPENS_SMI = r"(?is)\s*(?:<!--.*?-->\s*)?<(?:sami|sync)\b"
OPENS_DOC = r'\s*<doc id="[^"\n]*"[^\n]*>\n'
OPENS_ARTICLES = r'\s*\{"id": "\d+", "revid": "\d*", "url": "[^"\n]*", "title": '

# Only known tags are removed, since Korean writes the title of a film or a song as <기생충> or <Dynamite>.
_TAG_NAMES = (
    "a|b|i|u|s|p|c|v|q|em|strong|big|small|sub|sup|font|span|div|lang|ruby|rt|rp|ul|ol|li|dl|dt|dd|h[1-6]"
    "|ref|references|templatestyles|nowiki|onlyinclude|includeonly|noinclude|section|poem|body|sami"
    "|img|center|marquee|blink|strike|hr"
)
_TAG = re.compile(rf"<(?:/?(?i:{_TAG_NAMES})(?:[ ./][^<>\n]*)?|{_TIME})>")
_POSITION = re.compile(r"\{\\[^{}\n]*\}")  # such as {\an8}, which SRT files borrow from another format
_BREAK = re.compile(r"</?[Bb][Rr] */?> *")
_ENTITY = re.compile(r"&#?\w+;")
_SPACE_ENTITY = re.compile(r"&(?i:nbsp);?")
_SRT_CUE_START = re.compile(rf"\n(?:\d+ *\n)?{_TIMING}")
_WEBVTT_CUE = re.compile(rf"\n{_TIMING}((?:\n(?!{_TIMING}).+)*)")
_ROLLING = re.compile(r"align:start position:0%\n.*\n.*\d><c>")
_SMI_CUE_START = re.compile(r"(?i)<(?:sync\b[^>]*>\s*(?:<p\b[^>]*>)?|p\b[^>]*>)")
_SMI_OTHER = re.compile(r"(?is)<(?:!--.*?-->|/sync>|sami\b.*?(?=<sync|\Z))")
_DOC_TAG = re.compile(r"\n</?doc\b.*")
_BETWEEN = "\udfff"  # no decoded text holds it, so cues can be joined by it and cleaned in one step


def read_srt(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    for text in file.texts(rb"\n[ \t]*\n(?=(?:\d+ *\n)? *\d+:[\d:,. ]+-->)"):
        yield _cues(_SRT_CUE_START.split("\n" + _POSITION.sub("", text))[1:])


def read_webvtt(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    cues = (_cues(_WEBVTT_CUE.findall("\n" + text)) for text in file.texts(rb"\n\n"))
    return _each_line_once(cues) if _ROLLING.search(file.head) else cues


def _each_line_once(batches: Iterable[Records]) -> Iterator[Records]:
    """YouTube's automatic captions scroll, so each line stands in three cues in a row."""
    last = ""
    for cues in batches:
        lines = [last, *filter(None, map(str.strip, "\n".join(cues.texts).split("\n")))]
        yield Records([line for before, line in pairwise(lines) if line != before])
        last = lines[-1]


def read_smi(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """Each language of a moment is a cue. As in HTML, only <br> breaks a line."""
    for text in file.texts(rb"(?=<(?i:sync)\b)"):
        yield _cues(_SMI_CUE_START.split(_SMI_OTHER.sub("", text).replace("\n", " "))[1:])


def read_docs(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    for text in file.texts(rb"\n"):
        text = _unescaped(_DOC_TAG.sub("", "\n" + text))  # wikiextractor escapes the tags that it keeps
        yield Records(list(filter(str.strip, _untagged(text).split("\n"))))


def read_articles(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """With --json, wikiextractor escapes its text just as it does in a <doc>."""
    for records in read_json_lines(file, options):
        yield records._replace(texts=[_untagged(_unescaped(t)) if "&" in t else t for t in records.texts])


def _cues(cues: Iterable[str]) -> Records:
    """A cue without text only clears the screen, so it is not counted as a blank record."""
    text = _unescaped(_SPACE_ENTITY.sub(" ", _untagged(_BETWEEN.join(cues))))
    return Records(list(filter(None, map(str.strip, text.split(_BETWEEN)))))


def _untagged(text: str) -> str:
    return _TAG.sub("", _BREAK.sub("\n", text)) if "<" in text else text


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
