"""From the text of a JSON file to runs of parsed values: its lines, or the values at the top of a document."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import orjson

from mmkit import limits
from mmkit.corpus.decoding import UNDECODED, TextFile
from mmkit.corpus.formats.json_walk import too_deep
from mmkit.i18n import Message, msg

# Unlike orjson, it accepts lone surrogates, NaN and raw tabs. None of them leaves the text in doubt.
_LENIENT = json.JSONDecoder(strict=False)
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_RUN_RECORDS = 4096
_LONGEST_TOKEN_CHARS = 16  # -Infinity, or an escaped surrogate pair


class Run(NamedTuple):
    values: list[Any]  # a Message stands for a record that could not be parsed
    lines: Sequence[int]
    is_document: bool = False  # whether the values stand at the top of the file, and not in an array


class TooLarge(Exception):
    """The value that begins at `line` must be streamed from `blocks`."""

    def __init__(self, line: int, blocks: Iterator[bytes]) -> None:
        self.line, self.blocks = line, blocks


class BadSyntax(Exception):
    """The document cannot be parsed from `line` on."""

    def __init__(self, line: int, reason: Message, *, is_first_value: bool = False) -> None:
        self.line, self.reason, self.is_first_value = line, reason, is_first_value


def line_runs(file: TextFile) -> Iterator[Run]:
    for first, lines in file.lines():
        try:
            values = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            values = [_parsed(line, file) for line in lines]
        yield Run(values, range(first, first + len(values)))


def _parsed(line: bytes, file: TextFile) -> Any:
    """The line's value, or why it has none."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(line)
    try:
        text = line.decode().strip()
        return _LENIENT.decode(text) if text else ""
    except UnicodeDecodeError:
        return file.undecodable()
    except RecursionError:
        return too_deep()
    except ValueError as error:
        return msg("corpus.bad_json", column=getattr(error, "colno", 1))


def document_runs(file: TextFile) -> Iterator[Run]:
    """The elements of a top-level array, and every other top-level value, as long as each fits the limit."""
    decoder, blocks = codecs.getincrementaldecoder("utf-8")("surrogateescape"), file.blocks()
    text, line, is_in_array, is_last, wanted_bytes = "", 1, False, False, 1
    is_first = True
    while not is_last:
        data, is_last = _taken(blocks, wanted_bytes)
        if wanted_bytes > 1 and not is_last and not is_in_array:
            raise TooLarge(line, chain([_encoded(text) + decoder.getstate()[0]], data, blocks))
        text += decoder.decode(b"".join(data), final=is_last)
        values, lines, is_document = list[Any](), list[int](), not is_in_array
        at, counted, has_undecoded = 0, 0, bool(UNDECODED.search(text))
        while (at := _BETWEEN_RECORDS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            if text[at] == "[]"[is_in_array]:
                at, is_in_array, is_document = at + 1, not is_in_array, False
                continue
            line, counted = line + text.count("\n", counted, at), at
            if not (parsed := _value_at(text, at, line, is_first=is_first, is_last=is_last)):
                break
            (value, end), is_first = parsed, False
            values.append(file.undecodable() if has_undecoded and UNDECODED.search(text, at, end) else value)
            lines.append(line)
            at = end
        line, text = line + text.count("\n", counted, at), text[at:]
        for start in range(0, len(values), _RUN_RECORDS):
            yield Run(values[start : start + _RUN_RECORDS], lines[start : start + _RUN_RECORDS], is_document)
        # A value that a whole block did not finish is parsed only once more, with as much as a record may have.
        left_bytes = 0 if values else len(_encoded(text))
        if left_bytes > limits.MAX_RECORD_BYTES:
            raise TooLarge(line, chain([b"[" * is_in_array + _encoded(text) + decoder.getstate()[0]], blocks))
        wanted_bytes = limits.MAX_RECORD_BYTES - left_bytes + 2 if left_bytes else 1
    if is_in_array:
        raise BadSyntax(line, msg("corpus.cut_json"))


def _taken(blocks: Iterator[bytes], wanted_bytes: int) -> tuple[list[bytes], bool]:
    """Blocks with at least so many bytes, and whether the file ended before that."""
    taken = []
    for block in blocks:
        taken.append(block)
        if (wanted_bytes := wanted_bytes - len(block)) <= 0:
            return taken, False
    return taken, True


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _value_at(text: str, at: int, line: int, *, is_first: bool, is_last: bool) -> tuple[Any, int] | None:
    """The value and where it ends, or None if more of the file may complete it."""
    try:
        return _LENIENT.raw_decode(text, at)
    except RecursionError:
        raise BadSyntax(line, too_deep(), is_first_value=is_first) from None
    except ValueError as error:
        where = getattr(error, "pos", at)
        # A value that is cut off fails within its last token, or where its last string began.
        end = len(text.rstrip()) if is_last else len(text) - _LONGEST_TOKEN_CHARS
        is_cut = where >= end or "Unterminated" in str(error)
        if is_cut and not is_last:
            return None
        reason = msg("corpus.cut_json" if is_cut else "corpus.bad_json_here")
        raise BadSyntax(line + text.count("\n", at, where), reason, is_first_value=is_first) from None
