"""Formats that are running text: plain files, and those whose text lies among times, tags or annotations."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from mmkit.corpus.decoding import FileRange, OpenFile
from mmkit.corpus.formats.delimited import read_delimited
from mmkit.corpus.formats.json_files import read_json_lines
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import DOCUMENTS, ReadOptions

# Plain text, in which a record is a line, a paragraph or the whole file.

_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+")
_NOWHERE = rb"(?!)"
_MAX_DOCUMENT_BYTES = 4 * 2**20  # a long novel has two or three megabytes
_MIN_LIST_LINES = 1000
_MIN_BLANK_SHARE = 0.05  # of the lines of a text that is laid out in paragraphs


def read_plain(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    record = "line" if file.within else _record_kind(file, options)
    if record == "line":
        return (Records(text.removesuffix("\n").split("\n")) for text in file.texts(rb"\n"))
    if record == "paragraph":
        return (Records(_paragraphs(text)) for text in file.texts(rb"\n[ \t]*\n"))
    return (Records([text.strip("\n")]) for text in file.texts(_NOWHERE))


def plain_ranges(file: OpenFile, options: ReadOptions, size_bytes: int) -> Iterable[FileRange]:
    return file.line_ranges(size_bytes) if _record_kind(file, options) == "line" else ()


def _record_kind(file: OpenFile, options: ReadOptions) -> str:
    return _document_record(file) if options.record == DOCUMENTS else options.record or "line"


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


# KakaoTalk's exports from Windows, macOS, Android and iOS, with the app set to Korean or English.

_SPACE = "(?: |\u202f|\xa0)"  # iOS puts a narrow space before AM and PM
_CLOCK = rf"(?:(?:오전|오후|[AP]M){_SPACE}?)?\d\d?:\d\d(?::\d\d)?(?:{_SPACE}?[AaPp]\.?[Mm]\.?)?"
_DATE = (
    r"(?:\d{4}(?:년 \d\d?월 \d\d?일|[-./] ?\d\d?[-./] ?\d\d?\.?)"
    r"|[A-Z][a-z]{2,8}\.? \d\d?, \d{4}|\d\d? [A-Z][a-z]{2,8}\.?,? \d{4}|\d\d?[./]\d\d?[./]\d{2,4})"
)
_MOMENT = rf"{_DATE}(?:,| at)? {_CLOCK}"
# What stands before a message's text: "[name] [time] " on Windows, and "date time, name : " on a phone.
_WINDOWS_START = rf"\[.{{0,100}}?\] \[{_CLOCK}\] ?"
_SPEAKER = r", .{0,100}? :(?: |(?=\n))"
_STARTS = (_WINDOWS_START, _MOMENT + _SPEAKER, _CLOCK + _SPEAKER)
_ANY_START = re.compile("(?m)^(?:" + "|".join(f"({start})" for start in _STARTS) + ")")

_SAVED = r"(?:저장한 날짜|Date Saved) ?: .*"
_NOTICES = (
    r"(?:.{1,60}님이 (?:(?:채팅방을 )?나갔|들어왔|.+님을 초대[했하였]+|부?방장이 되었|부방장에서 해제되었)습니다\..*"
    r"|.{1,60}님을 내보냈습니다\.|방장이 .+님으로 변경되었습니다\.|채팅방 관리자가 메시지를 가렸습니다\."
    r"|메시지가 삭제되었습니다\.|운영정책을 위반한 메시지로 .*|This message has been hidden by .*"
    r"|불법촬영물 ?등 식별 및 게재제한 .*"
    r"|.{1,60} (?:joined|left) this chatroom\..*|.{1,60} has been removed from this chatroom\."
    r"|(?:[^ \n]+ ){1,3}invited (?:[^ \n]+ ){0,2}[^ \n]+(?:(?:,| and)(?: [^ \n]+){1,3})*\."
    r"|Th(?:e|is) message has been deleted\.)"
)
_APP_LINE = rf"(?:.*\n)?{_SAVED}|-{{5,}}\s.*\d{{4}}.*\s-{{5,}}|{_NOTICES}"
_DAY = rf"{_MOMENT}|{_DATE} \S+요일|[A-Z][a-z]+day,? {_DATE}"
_PHONE_LINE = rf"{_APP_LINE}|{_MOMENT}[,:] .*"
# People type dates too, so a date is the app's own only if no text follows it.
_PHONE_OTHER = rf"{_PHONE_LINE}|(?:{_DAY})(?= *\n\s*(?:\Z|{_PHONE_LINE}))"
# The app writes these in place of what is not text.
_PLACEHOLDERS = (
    r"사진(?: \d+장)?|동영상|\(?이모티콘\)?|음성메시지|파일: .+\.\w+|삭제된 메시지입니다\.|<(?:사진|동영상) 읽지 않음>"
    r"|Photo|\d+ photos|Videos?|\(?Emoticons?\)?|Voice Note|File: .+\.\w+|Th(?:e|is) message (?:has been|was) deleted\."
    r"|[0-9a-f]{32,}\.\w+"
)
OPENS_MACOS = r'"?Date"?,"?User"?,"?Message"?\n'
_FIRST_LINES = 40


def is_chat(file: OpenFile) -> bool:
    """Whether the file has the app's "Date Saved" heading, or most of its first lines start a message."""
    head = file.trimmed_head
    lines = list(filter(str.strip, head.split("\n", _FIRST_LINES)[:_FIRST_LINES]))
    if any(re.fullmatch(_SAVED, line) for line in lines[:3]):
        return len(lines) < 3 or bool(_ANY_START.search(head))
    is_start = [bool(_ANY_START.match(line)) for line in lines]
    return any(is_start[:2]) and 2 * sum(is_start) > len(lines) > 1


def read_macos_table(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    for records in read_delimited(file, replace(options, fields=options.fields or ("Message",))):
        yield records if options.fields else _without(f"{_PLACEHOLDERS}|{_NOTICES}", records, file.log)


def read_chat(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    # The first message settles the layout, so that a chat which was pasted into a message stays in it.
    first = _ANY_START.search(file.head)
    start = _STARTS[first.lastindex - 1] if first and first.lastindex else _WINDOWS_START
    other = _APP_LINE if start == _WINDOWS_START else _PHONE_OTHER
    starts, others = re.compile(rf"\n{start}"), re.compile(rf"\n(?:{other}) *(?=\n)")
    for text in file.texts(rf"\n(?={start})".encode()):
        messages = starts.split(f"\n{text}\n")[1:]
        # A message runs until the next one, or until a line that the app wrote.
        texts = [(others.split(m + "\n", 1)[0] if "\n" in m else m).rstrip() for m in messages]
        yield _without(_PLACEHOLDERS, Records(texts), file.log)


def _without(unwanted: str, records: Records, log: Log) -> Records:
    kept = [not found for found in map(re.compile(unwanted).fullmatch, records.texts)]
    log.count("placeholders", len(kept) - sum(kept))
    return records.keeping(kept)


# Text among tags and times: subtitles in SRT, WebVTT and SMI, and wikiextractor's files.

_CUE_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = rf" *{_CUE_TIME} *--> *-?\d.*"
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
_TAG = re.compile(rf"<(?:/?(?i:{_TAG_NAMES})(?:[ ./][^<>\n]*)?|{_CUE_TIME})>")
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
        text = unescaped(_DOC_TAG.sub("", "\n" + text))  # wikiextractor escapes the tags that it keeps
        yield Records(list(filter(str.strip, _untagged(text).split("\n"))))


def read_articles(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """With --json, wikiextractor escapes its text just as it does in a <doc>."""
    for records in read_json_lines(file, options):
        yield records._replace(texts=[_untagged(unescaped(t)) if "&" in t else t for t in records.texts])


def _cues(cues: Iterable[str]) -> Records:
    """A cue without text only clears the screen, so it is not counted as a blank record."""
    text = unescaped(_SPACE_ENTITY.sub(" ", _untagged(_BETWEEN.join(cues))))
    return Records(list(filter(None, map(str.strip, text.split(_BETWEEN)))))


def _untagged(text: str) -> str:
    return _TAG.sub("", _BREAK.sub("\n", text)) if "<" in text else text


def unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


# Annotated sentences with a token a line: CoNLL-U, and KLUE's files for named entities and parsing.

OPENS_CONLLU = r"\s*(?:#.*\n+)*1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}\n"
OPENS_KLUE = r"\s*(?:##.*\n+)*## ?\S+\t.+\n(?:.{1,3}\t(?:O|[BI]-\w+)\n|1(?:\t[^\t\n]+){5}\n)"
ENTITY_MARK = re.compile(r"(?:<([^<>\n]+))?:(?:PS|LC|OG|DT|TI|QT)>")  # one mark in KLUE lacks its opening

# A search is much quicker for the rare "#" than for a line end, so these look back for the line end.
_TEXT_COMMENT = re.compile(rb"#(?<![^\n]#) ?text ?= ?(.*)")
_KLUE_COMMENT = re.compile(rb"##(?<![^\n]##) ?\S+\t(.*)")
_SPACES_ALONE = re.compile(rb"\n[ \t]+(?=\n)")


def read_conllu(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    return _read_treebank(file, _TEXT_COMMENT, str)


def read_klue(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    return _read_treebank(file, _KLUE_COMMENT, _unmarked)


def _read_treebank(
    file: OpenFile, comment: re.Pattern[bytes], clean: Callable[[str], str]
) -> Iterator[Records]:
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
