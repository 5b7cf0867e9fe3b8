"""JSON with a record a line, and JSON whose records lie in an array or over several lines."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import orjson

from mmkit import limits
from mmkit.corpus.columns import CHAT_KEYS, SOURCE, TEXT, find
from mmkit.corpus.decoding import UNDECODED, TextFile, too_long
from mmkit.corpus.formats.objects import Objects
from mmkit.corpus.log import Records
from mmkit.errors import InputError
from mmkit.i18n import Message, msg

# Unlike orjson, it takes lone surrogates, NaN and a raw tab, none of which leaves the text in doubt.
_LENIENT = json.JSONDecoder(strict=False)
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_RUN_RECORDS, _RUN_CHARS = 4096, 2**19
_LONGEST_TOKEN_CHARS = 16  # -Infinity, or an escaped surrogate pair


def read_json_lines(file: TextFile, field: str | None) -> Iterator[Records]:
    objects = Objects(field, file.log)
    for first, lines in file.lines():
        try:
            values = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            values = [_parsed(line, file) for line in lines]
        yield _records(values, range(first, first + len(values)), objects)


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
        return _too_deep()
    except ValueError as error:
        return msg("corpus.bad_json", column=getattr(error, "colno", 1))


def _flat_records(values: list[Any], key: str | None) -> Records | None:
    """The usual case without a Python step a record: objects alike, with nothing nested, and all sound."""
    if set(map(type, values)) != {dict} or set(map(len, values)) != {len(values[0])}:
        return None
    try:
        columns = {name: list(map(itemgetter(name), values)) for name in values[0]}
    except KeyError:
        return None
    kinds = {name: set(map(type, column)) for name, column in columns.items()}
    source = find(columns.keys() - {key}, SOURCE)
    if key not in kinds or kinds[key] != {str} or (source and kinds[source] != {str}):
        return None
    if any(kind & {dict, list} for kind in kinds.values()):
        return None
    return Records(columns[key], columns[source] if source else None)


def _records(values: list[Any], numbers: Sequence[int], objects: Objects) -> Records:
    objects.settle(values)
    if flat := _flat_records(values, objects.key):
        return flat
    if _is_too_deep(values):
        values = [_too_deep() if _is_too_deep([value]) else value for value in values]
    return objects.records(values, numbers)


def _too_deep() -> Message:
    return msg("corpus.too_deep", limit=limits.MAX_JSON_DEPTH)


def _is_too_deep(values: list[Any]) -> bool:
    for _ in range(limits.MAX_JSON_DEPTH):
        values = [
            *chain.from_iterable(value.values() for value in values if type(value) is dict),
            *chain.from_iterable(value for value in values if type(value) is list),
        ]
    return any(type(value) in (dict, list) for value in values)


def read_json_document(file: TextFile, field: str | None) -> Iterator[Records]:
    objects = Objects(field, file.log)
    for values, numbers in _runs(file, field):
        yield _records(values, numbers, objects)


def _runs(file: TextFile, field: str | None) -> Iterator[tuple[list[Any], list[int]]]:
    values, numbers, size_chars = [], [], 0
    for value, number, length, is_in_array in _values(file):
        unwrapped = [value] if is_in_array else _unwrapped(value, field)
        values += unwrapped
        numbers += [number] * len(unwrapped)
        size_chars += length
        if len(values) >= _RUN_RECORDS or size_chars > _RUN_CHARS:
            yield values, numbers
            values, numbers, size_chars = [], [], 0
    if values:
        yield values, numbers


def _unwrapped(value: Any, field: str | None) -> list[Any]:
    """The records of `{"version": 1, "data": [{...}, {...}]}`, or else the value alone."""
    if isinstance(value, dict) and not any(find(value, key) for key in (field or TEXT, *CHAT_KEYS)):
        lists = [x for x in value.values() if isinstance(x, list) and x and isinstance(x[0], dict)]
        if len(lists) == 1:
            return lists[0]
    return [value]


def _values(file: TextFile) -> Iterator[tuple[Any, int, int, bool]]:
    """Each element of a top-level array and each other top-level value: with line, length, and which it is."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    text, line, is_in_array = "", 1, False
    for block in chain(file.blocks(), [None]):
        text += decoder.decode(block or b"", final=block is None)
        at, counted, has_undecoded = 0, 0, bool(UNDECODED.search(text))
        while (at := _BETWEEN_RECORDS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            if text[at] == "[]"[is_in_array]:
                at, is_in_array = at + 1, not is_in_array
                continue
            line, counted = line + text.count("\n", counted, at), at
            try:
                value, end = _LENIENT.raw_decode(text, at)
            except RecursionError:
                raise _unreadable(file, line, _too_deep()) from None
            except ValueError as error:
                where = getattr(error, "pos", at)
                # A value that the block cuts off fails within its last token, or where its last string began.
                end = len(text.rstrip()) if block is None else len(text) - _LONGEST_TOKEN_CHARS
                is_cut = where >= end or "Unterminated" in str(error)
                if block is None or not is_cut:
                    reason = msg("corpus.cut_json" if is_cut else "corpus.bad_json_here")
                    raise _unreadable(file, line + text.count("\n", at, where), reason) from None
                if len(text[at:].encode(errors="replace")) > limits.MAX_RECORD_BYTES:
                    raise _unreadable(file, line, too_long()) from None
                break
            if has_undecoded and UNDECODED.search(text, at, end):
                value = file.undecodable()
            elif end - at > limits.MAX_RECORD_BYTES // 4 and (
                len(text[at:end].encode()) > limits.MAX_RECORD_BYTES
            ):
                value = too_long()
            yield value, line, end - at, is_in_array
            at = end
        line, text = line + text.count("\n", counted, at), text[at:]
    if is_in_array:
        raise _unreadable(file, line, msg("corpus.cut_json"))


def _unreadable(file: TextFile, line: int, reason: Message) -> InputError:
    """Past such a fault nothing tells where the next record begins, so it cannot be skipped."""
    fault = msg("corpus.at_line", file=file.member.name, number=line, reason=reason)
    return InputError("corpus.broken_document", fault=fault)
