"""Corpora that linguists and speech engineers marked up: Sejong's TEI files, and transcripts of recordings."""

import re
from collections.abc import Callable, Iterator

from mmkit import limits
from mmkit.corpus.decoding import OpenFile, too_long
from mmkit.corpus.formats.text import unescaped
from mmkit.corpus.formats.xml_files import PROLOG
from mmkit.corpus.log import Records
from mmkit.corpus.names import inner_name
from mmkit.corpus.options import ReadOptions

# Sejong's files are SGML with unclosed tags, unquoted attributes and bare < and &, which no XML parser accepts.

OPENS_TEI = (
    rf"(?i)\s*<!doctype tei|{PROLOG}<(?:tei\.2|tei|teiCorpus(?:\.2)?|teiHeader|sjml)(?:\s[^<>]*)?>\s*<"
)
_BLOCKS = "p|s|u|l|lg|head|item|list|cell|row|sp|title|byline|author|trailer|text|body|group|div\\d?"
# Korean writes a title as <기생충> or <TV 문학관>, so a tag is a known name, or begins in lower case.
_TAG = re.compile(
    rf"<(/?)((?i:{_BLOCKS}|tei[\w.]*|sjml)|[a-z][A-Za-z0-9.]*)(?:\s[^<>=]{{1,40}}=[^<>]{{0,999}}|\s*/?)>"
)
_BLOCK = re.compile(_BLOCKS.replace("title|", ""))
_COMMENT = re.compile(r"<!--[^<]{0,9999}?-->")
_ASIDES = ("source", "page", "note", "desc", "speaker")  # what the corpus's makers wrote about the text
# A tagged file has a line for each word: an id, the word, and its morphemes.
_TAGGED_WORD = re.compile(r"\b[0-9A-Z_]{6,12}-\d{5,}\t([^\t\n]*)(?:\t(?:[^\n<]|<(?!/[a-z]))*)?")
# A parsed file has each sentence after a semicolon, and its tree on the lines below.
_PARSED_SENTENCE = re.compile(r"(?m)^; ?(.*)\n\([A-Z].*(?:\n[ \t]+\(.*)*")
_LENGTHENING = re.compile(r"(?<=[가-힣])::")


def read_tei(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """Each paragraph, heading, line of verse or spoken sentence is a record. The header is left out."""
    pieces: list[str] = []
    is_header, aside = True, ""
    for first, section in file.sections(rb">[ \t]*\n|\n\n"):
        text = _TAGGED_WORD.sub(r"\1", _COMMENT.sub("", file.decoded(first, section)))
        split, texts = ["", "", *_TAG.split(_PARSED_SENTENCE.sub(r"<s>\1</s>", text))], []
        for is_end, name, following in zip(split[::3], map(str.lower, split[1::3]), split[2::3], strict=True):
            if name.startswith(("tei", "sjml")) or (name in ("text", "body") and not is_end):
                is_header = name not in ("text", "body") and not (is_end and name == "teiheader")
            if _BLOCK.fullmatch(name):
                texts.append("".join(pieces))
                pieces, aside = [], aside if aside == "source" and name == "author" else ""
            elif name in _ASIDES and aside in ("", name):
                aside = "" if is_end else name
            if not (is_header or aside):
                pieces.append(" " + following if name in ("lb", "br") else following)
        if sum(map(len, pieces)) > limits.MAX_RECORD_BYTES // 4:
            file.log.broken(first, too_long())
            pieces = []
        yield _paragraphs(texts)
    yield _paragraphs(["".join(pieces)])


def _paragraphs(texts: list[str]) -> Records:
    return Records(
        [_LENGTHENING.sub("", unescaped(" ".join(text.split()))) for text in texts if text.strip()]
    )


# Transcripts: a recording's name or id before each line, and KsponSpeech's marks within it.

_RECORDING = r"(?:[^\t|:\n]|:(?!:)){1,300}?\.(?i:pcm|wav|flac|mp3|m4a|ogg|opus)"
_AFTER_RECORDING = re.compile(
    rf"{_RECORDING}[ \xa0]*(?:::(.*)|[|\t]([^|\t]*).*)"
    # Prose may begin with a file's name too, so before a colon, comma or space the name must be ASCII or numbered.
    r"|(?:[!-~]{1,300}|[^\s,]{0,300}\d)\.(?:pcm|wav|flac)(?: ?:|,(?![^,]*,\S)| )(.*)"
)
_ID = r"(?![\d./-]{6,10}(?!\S))(?=\S*\d)(?=\S*[A-Za-z_-])[A-Za-z0-9_./-]{3,200}"  # but not a date
_BESIDE_ID = (
    re.compile(rf"{_ID}(?:(?: ?::|[ \t])(.*))?"),
    re.compile(rf"(.*)\({_ID}\) *"),
)  # Kaldi's and sclite's
# A list of orders or products has ids too, so an id counts only if it or its file is named as speech corpora do.
_SPEECH_ID = re.compile(r"(?i)(?:\S*(?:speech|(?<![a-z])(?:utt|spk))\S*\d|\d+_\d{3}_\d{4})[ \t]")
_SPEECH_FILE = re.compile(r"(?i)text|.*\.trn|.*\.trans\.txt|transcripts?\.txt")
_UTTERANCE_FILE = re.compile(r"(?i)KsponSpeech_E?\d+\.txt")
_NOISE = re.compile(r"(?<![A-Za-z0-9/])[blonu]/(?![A-Za-z0-9])|<(?i:unk|noise|spoken_noise|sil)>|\[noise\]")
_DUAL = re.compile(r"\(([^()]*)\) ?/ ?\([^()]*\)")  # as it is spelt, and as it was said
_AFTER_WORD = re.compile(
    r"(?<=[가-힣])([.,?!]?)[/+*]+(?=[\s.,?!]|$)"
)  # a filler, a repeat or an unclear word
_PLAIN_MARK = re.compile(
    r"^[blonu]/ [가-힣(]|[가-힣.?] [blonu]/(?!\S)|(?<!\S)[아어음그저뭐]/ [가-힣]|\(\d[^()]*\)/\([가-힣 ]+\)"
)
_FIRST_LINES = 40


def _first_lines(file: OpenFile) -> list[str]:
    return list(filter(None, map(str.strip, file.head.split("\n", _FIRST_LINES)[:_FIRST_LINES])))


def _line_pattern(file: OpenFile, options: ReadOptions) -> re.Pattern[str] | None:
    """The pattern whose last group is a line's text, if the first line and nearly all others name a recording."""
    lines = _first_lines(file)

    def fits(match: Callable[[str], object]) -> bool:
        return bool(lines and match(lines[0])) and sum(bool(match(line)) for line in lines) >= 0.9 * len(
            lines
        )

    has_ids = options.format or _SPEECH_FILE.fullmatch(inner_name(file.name).name) or fits(_SPEECH_ID.match)
    patterns = (_AFTER_RECORDING, *(_BESIDE_ID if has_ids else ()))
    return next((pattern for pattern in patterns if fits(pattern.fullmatch)), None)


def resembles_transcript(file: OpenFile, options: ReadOptions) -> bool:
    """Whether the first lines name recordings, or most of them have marks that only a transcript has."""
    if options.needs_table or options.needs_plain_text:
        return False
    if _UTTERANCE_FILE.fullmatch(inner_name(file.name).name) or _line_pattern(file, options):
        return True
    lines = _first_lines(file)
    return 2 * sum(
        "/" in line and "\t" not in line and bool(_PLAIN_MARK.search(line)) for line in lines
    ) > len(lines)


def read_transcript(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    """Each utterance is a record, as it is spelt. Fillers and repeats are words that were said, so they stay."""
    pattern = _line_pattern(file, options) or _AFTER_RECORDING
    for text in file.texts(rb"\n"):
        lines = map(str.strip, text.removesuffix("\n").split("\n"))
        said = (
            (found[found.lastindex] if found.lastindex else "")
            if (found := pattern.fullmatch(line))
            else line
            for line in lines
        )
        yield Records([_without_marks(line) for line in said])


def _without_marks(line: str) -> str:
    return " ".join(_AFTER_WORD.sub(r"\1", _NOISE.sub(" ", _DUAL.sub(r"\1", line))).split())
