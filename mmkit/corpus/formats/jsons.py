"""JSON with a record a line, and JSON documents of any size."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain
from operator import getitem
from typing import Any, NamedTuple

import orjson

from mmkit import limits
from mmkit.corpus.columns import ColumnError
from mmkit.corpus.decoding import UNDECODED, TextFile
from mmkit.corpus.formats.json_paths import note_unread, prose_columns, survey
from mmkit.corpus.formats.json_stream import pieces
from mmkit.corpus.formats.json_walk import CARRIED, BrokenRecord, too_deep
from mmkit.corpus.formats.objects import Objects
from mmkit.corpus.log import Records
from mmkit.corpus.options import Options
from mmkit.errors import InputError
from mmkit.i18n import Message, msg

# Unlike orjson, it accepts lone surrogates, NaN and raw tabs. None of them leaves the text in doubt.
_LENIENT = json.JSONDecoder(strict=False)
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_RUN_RECORDS = 4096
_LONGEST_TOKEN_CHARS = 16  # -Infinity, or an escaped surrogate pair


class _Run(NamedTuple):
    values: list[Any]  # a Message stands for a record that could not be parsed
    lines: Sequence[int]
    is_document: bool = False  # whether the values stand at the top of the file, and not in an array


class _TooLarge(Exception):
    """The value that begins at `line` must be streamed from `blocks`."""

    def __init__(self, line: int, blocks: Iterator[bytes]) -> None:
        self.line, self.blocks = line, blocks


def read_json_lines(file: TextFile, options: Options) -> Iterator[Records]:
    return _read(_line_runs(file), file, options)


def read_json_document(file: TextFile, options: Options) -> Iterator[Records]:
    return _read(_document_runs(file), file, options)


def _read(runs: Iterable[_Run], file: TextFile, options: Options) -> Iterator[Records]:
    objects = None
    try:
        for values, lines, is_document in runs:
            if not (objects and objects.is_settled):
                objects = Objects(values, options, file.log, is_document=is_document)
            yield objects.records(values, lines)
            objects.finish()
    except _TooLarge as large:
        yield from _streamed(large, objects if objects and objects.is_settled else None, file, options)


def _line_runs(file: TextFile) -> Iterator[_Run]:
    for first, lines in file.lines():
        try:
            values = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            values = [_parsed(line, file) for line in lines]
        yield _Run(values, range(first, first + len(values)))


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


def _document_runs(file: TextFile) -> Iterator[_Run]:
    """The elements of a top-level array, and every other top-level value, as long as each fits the limit."""
    decoder, blocks = codecs.getincrementaldecoder("utf-8")("surrogateescape"), file.blocks()
    text, line, is_in_array, is_last, wanted_bytes = "", 1, False, False, 1
    while not is_last:
        data, is_last = _taken(blocks, wanted_bytes)
        if wanted_bytes > 1 and not is_last and not is_in_array:
            raise _TooLarge(line, chain([_encoded(text) + decoder.getstate()[0]], data, blocks))
        text += decoder.decode(b"".join(data), final=is_last)
        values, lines, is_document = list[Any](), list[int](), not is_in_array
        at, counted, has_undecoded = 0, 0, bool(UNDECODED.search(text))
        while (at := _BETWEEN_RECORDS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            if text[at] == "[]"[is_in_array]:
                at, is_in_array, is_document = at + 1, not is_in_array, False
                continue
            line, counted = line + text.count("\n", counted, at), at
            if not (parsed := _value_at(text, at, file, line, is_last=is_last)):
                break
            value, end = parsed
            values.append(file.undecodable() if has_undecoded and UNDECODED.search(text, at, end) else value)
            lines.append(line)
            at = end
        line, text = line + text.count("\n", counted, at), text[at:]
        for start in range(0, len(values), _RUN_RECORDS):
            yield _Run(values[start : start + _RUN_RECORDS], lines[start : start + _RUN_RECORDS], is_document)
        # A value that a whole block did not finish is parsed only once more, with as much as a record may have.
        left_bytes = 0 if values else len(_encoded(text))
        if left_bytes > limits.MAX_RECORD_BYTES:
            raise _TooLarge(
                line, chain([b"[" * is_in_array + _encoded(text) + decoder.getstate()[0]], blocks)
            )
        wanted_bytes = limits.MAX_RECORD_BYTES - left_bytes + 2 if left_bytes else 1
    if is_in_array:
        raise _unreadable(file, line, msg("corpus.cut_json"))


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


def _value_at(text: str, at: int, file: TextFile, line: int, *, is_last: bool) -> tuple[Any, int] | None:
    """The value and where it ends, or None if more of the file may complete it."""
    try:
        return _LENIENT.raw_decode(text, at)
    except RecursionError:
        raise _unreadable(file, line, too_deep()) from None
    except ValueError as error:
        where = getattr(error, "pos", at)
        # A value that is cut off fails within its last token, or where its last string began.
        end = len(text.rstrip()) if is_last else len(text) - _LONGEST_TOKEN_CHARS
        is_cut = where >= end or "Unterminated" in str(error)
        if is_cut and not is_last:
            return None
        reason = msg("corpus.cut_json" if is_cut else "corpus.bad_json_here")
        raise _unreadable(file, line + text.count("\n", at, where), reason) from None


def _streamed(
    large: _TooLarge, objects: Objects | None, file: TextFile, options: Options
) -> Iterator[Records]:
    """The first piece with prose settles the path. A line number is that of the block being read."""
    line, seen_keys, columns = large.line, set[str](), None

    def counted(blocks: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal line
        for block in blocks:
            yield block
            line += block.count(b"\n")

    def carry(cut: dict[str, Any], path: list[str]) -> dict[str, Any]:
        if objects and options.group_by:
            source = objects.walk.source_of(cut, reduce(getitem, path, objects.walk.root))
            return {CARRIED: source} if source else {}
        return {}

    try:
        for piece in pieces(counted(large.blocks), carry, file.log):
            values, is_document = (piece, False) if type(piece) is list else ([piece], True)
            new_keys = piece.keys() - seen_keys if type(piece) is dict and len(seen_keys) < 64 else set()
            seen_keys |= new_keys
            if objects is None:
                if not options.fields and is_document and not prose_columns(columns := survey(values)):
                    continue
                objects = Objects(values, options, file.log, is_document=is_document and not options.fields)
            elif new_keys and not options.fields and "*" not in file.log.file.column:
                later = prose_columns(survey([{key: piece[key] for key in new_keys}]))
                note_unread([path for path in later if path != file.log.file.column], file.log)
            yield objects.records(values, [line] * len(values), may_be_cut=True)
    except BrokenRecord as broken:
        fault = msg("corpus.after_line", file=file.member.name, number=line, reason=broken.reason)
        raise InputError("corpus.broken_document", fault=fault) from None
    if objects:
        objects.finish()
    elif columns:
        raise ColumnError("corpus.no_text_column", columns, file=file.member.name)


def _unreadable(file: TextFile, line: int, reason: Message) -> InputError:
    """After such a fault nothing tells where the next record begins, so it cannot be skipped."""
    fault = msg("corpus.at_line", file=file.member.name, number=line, reason=reason)
    return InputError("corpus.broken_document", fault=fault)
