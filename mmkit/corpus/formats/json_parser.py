"""Parsing JSON of any size in flat memory: a file with a value on each line, or a document.

The one parser is the standard library's. Unlike the quicker ones, it accepts the NaN, lone surrogates and raw tabs
that pandas and crawlers write, none of which leaves the text in doubt.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mmkit import limits
from mmkit.corpus import archives
from mmkit.corpus.decoding import UNDECODED, OpenFile, too_long
from mmkit.i18n import Message, msg

_PARSER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_MAX_RUN_VALUES = 4096
_LONGEST_TOKEN_CHARS = 16  # -Infinity, or an escaped surrogate pair
_TOO_LARGE = object()
# Given a part of a large object and the keys that lead to it, this gives the entries to repeat in the next part.
Carry = Callable[[dict[str, Any], tuple[str, ...]], dict[str, Any]]


class JsonRun(NamedTuple):
    """Values that follow each other in a file, with the line where each begins."""

    values: list[Any]  # a Message stands for a value that could not be parsed, and says why
    lines: Sequence[int]
    is_document: bool = False  # whether the values stand at the top of the file, and not in an array
    is_part: bool = False  # whether its one value is only a part of a value that is too large to hold


class JsonSyntaxError(Exception):
    """A document cannot be parsed from `line` on."""

    def __init__(self, line: int, reason: Message) -> None:
        self.line, self.reason = line, reason


def too_deep() -> Message:
    return msg("corpus.too_deep", limit=limits.MAX_JSON_DEPTH)


def parse_line(line: str) -> Any:
    """The line's value, "" for a blank line, or a Message that says why it is not JSON."""
    try:
        return _PARSER.decode(text) if (text := line.strip()) else ""
    except RecursionError:
        return too_deep()
    except ValueError as error:
        return msg("corpus.bad_json", column=getattr(error, "colno", 1))


def line_runs(file: OpenFile) -> Iterator[JsonRun]:
    """The value of each line of a JSONL file."""
    for first, section in file.sections(rb"\n"):
        section, values = section.removesuffix(b"\n"), []
        # Parsing the lines as one array is twice as quick. A broken line fails that, or changes the count.
        array = b"[%b]" % section.replace(b"\n", b"\n,")
        with suppress(ValueError, RecursionError):
            values = json.loads(array.decode())
        if len(values) != len(array) - len(section) - 1:
            lines = section.decode(errors="surrogateescape").split("\n")
            values = [file.undecodable() if UNDECODED.search(line) else parse_line(line) for line in lines]
        yield JsonRun(values, range(first, first + len(values)))


def document_runs(file: OpenFile, carry: Carry = lambda part, path: {}) -> Iterator[JsonRun]:
    """The elements of an array at the top of the file, and any other values that stand there."""
    cursor, is_in_array = _Cursor(file), False
    run, run_end = JsonRun([], [], is_document=True), archives.BLOCK_BYTES
    while char := cursor.next_char():
        is_bracket = char == ("]" if is_in_array else "[")
        if is_bracket:
            cursor.at, is_in_array = cursor.at + 1, not is_in_array
        line = cursor.line()
        value = None if is_bracket else cursor.value()
        is_full = len(run.values) == _MAX_RUN_VALUES or cursor.position() > run_end
        if is_bracket or is_full or value is _TOO_LARGE:
            if run.values:
                yield run
            run, run_end = JsonRun([], [], not is_in_array), cursor.position() + archives.BLOCK_BYTES
        if value is _TOO_LARGE:
            for part in _parts(cursor, carry):
                yield JsonRun([part], [cursor.line()], not is_in_array, is_part=True)
        elif not is_bracket:
            run.values.append(value)
            run.lines.append(line)  # type: ignore[attr-defined]
    if is_in_array:
        raise cursor.error(msg("corpus.cut_json"))
    if run.values:
        yield run


def _parts(cursor: "_Cursor", carry: Carry, path: tuple[str, ...] = (), depth: int = 1) -> Iterator[Any]:
    """A large object or array, as several small ones that have its nesting and share out its items.

    {"a": [1, 2, 3]} may come as {"a": [1, 2]} and {"a": [3]}.
    """
    opener = cursor.next_char()
    if opener not in "{[" or depth > limits.MAX_JSON_DEPTH:
        raise cursor.error(too_deep() if opener in "{[" else too_long())
    cursor.at += 1
    is_object = opener == "{"
    part: Any = {} if is_object else []
    part_end = cursor.position() + archives.BLOCK_BYTES
    while cursor.next_char() != ("}" if is_object else "]"):
        key = cursor.key() if is_object else ""
        value = cursor.value()
        if isinstance(value, Message):
            cursor.file.log.broken(cursor.line(), value)
            continue
        is_large = value is _TOO_LARGE
        for item in _parts(cursor, carry, path + (key,) * is_object, depth + 1) if is_large else (value,):
            if is_object:
                part[key] = item
            else:
                part.append(item)
            if is_large or cursor.position() > part_end:
                yield part
                part = carry(part, path) if is_object else []
                part_end = cursor.position() + archives.BLOCK_BYTES
    cursor.at += 1
    if part:
        yield part


class _Cursor:
    """A place in a document. Only the text from there to the end of the next value is held in memory."""

    def __init__(self, file: OpenFile) -> None:
        self.file, self.text, self.at = file, "", 0
        self._blocks, self._decoder = file.blocks(), codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._is_last = self._has_undecoded = False
        self._dropped_chars = self._counted_to = 0
        self._line = 1

    def position(self) -> int:
        return self._dropped_chars + self.at

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted_to, self.at)
        self._counted_to = self.at
        return self._line

    def error(self, reason: Message, at: int = 0) -> JsonSyntaxError:
        return JsonSyntaxError(self.line() + self.text.count("\n", self.at, at), reason)

    def next_char(self) -> str:
        """Move past spaces and commas, and give the character there. At the end of the file it is ""."""
        while True:
            self.at = _BETWEEN_VALUES.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.text) or self._is_last:
                return self.text[self.at : self.at + 1]
            self._read(1)

    def key(self) -> str:
        """Parse an object's key and its colon."""
        key = self.value()
        if type(key) is not str or self.next_char() != ":":
            raise self.error(msg("corpus.bad_json_here" if self.next_char() else "corpus.cut_json"))
        self.at += 1
        self.next_char()
        return key

    def value(self) -> Any:
        """Parse the value here and move past it. One above the record limit gives _TOO_LARGE and stays unread."""
        while True:
            # A value near the end of the text may go on in the next block, as 12 does in 123.
            safe_end = len(self.text) + 1 if self._is_last else len(self.text) - _LONGEST_TOKEN_CHARS
            try:
                value, end = _PARSER.raw_decode(self.text, self.at)
                if end < safe_end:
                    start, self.at = self.at, end
                    is_undecodable = self._has_undecoded and UNDECODED.search(self.text, start, end)
                    return self.file.undecodable() if is_undecodable else value
            except RecursionError:
                raise self.error(too_deep()) from None
            except ValueError as error:
                at = getattr(error, "pos", self.at)
                is_cut = "Unterminated" in str(error) or at >= (len(self.text) if self._is_last else safe_end)
                if self._is_last or not is_cut:
                    reason = msg("corpus.cut_json" if is_cut else "corpus.bad_json_here")
                    raise self.error(reason, at) from None
            held_bytes = len(self.text[self.at :].encode(errors="surrogateescape"))
            if held_bytes > limits.MAX_RECORD_BYTES:
                return _TOO_LARGE
            # Each try parses the value from its start, so the text grows fourfold to keep the tries few.
            self._read(min(3 * held_bytes, limits.MAX_RECORD_BYTES - held_bytes + 1))

    def _read(self, wanted_bytes: int) -> None:
        """Drop the text before the cursor, and add at least one block."""
        self.line()
        texts = [self.text[self.at :]]
        for block in self._blocks:
            texts.append(self._decoder.decode(block))
            if (wanted_bytes := wanted_bytes - len(block)) <= 0:
                break
        else:
            texts.append(self._decoder.decode(b"", final=True))
            self._is_last = True
        self._dropped_chars += self.at
        self.text, self.at, self._counted_to = "".join(texts), 0, 0
        self._has_undecoded = bool(UNDECODED.search(self.text))
