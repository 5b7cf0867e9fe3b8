"""KakaoTalk's exports from Windows, macOS, Android and iOS, with the app set to Korean or English."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.formats.delimited import read_delimited
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import ReadOptions

_SPACE = "(?: |\u202f|\xa0)"  # iOS puts a narrow space before AM and PM
_TIME = rf"(?:(?:오전|오후|[AP]M){_SPACE}?)?\d\d?:\d\d(?::\d\d)?(?:{_SPACE}?[AaPp]\.?[Mm]\.?)?"
_DATE = (
    r"(?:\d{4}(?:년 \d\d?월 \d\d?일|[-./] ?\d\d?[-./] ?\d\d?\.?)"
    r"|[A-Z][a-z]{2,8}\.? \d\d?, \d{4}|\d\d? [A-Z][a-z]{2,8}\.?,? \d{4}|\d\d?[./]\d\d?[./]\d{2,4})"
)
_MOMENT = rf"{_DATE}(?:,| at)? {_TIME}"
# What stands before a message's text: "[name] [time] " on Windows, and "date time, name : " on a phone.
_WINDOWS_START = rf"\[.{{0,100}}?\] \[{_TIME}\] ?"
_SPEAKER = r", .{0,100}? :(?: |(?=\n))"
_STARTS = (_WINDOWS_START, _MOMENT + _SPEAKER, _TIME + _SPEAKER)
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
