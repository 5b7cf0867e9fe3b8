"""From parsed records with named fields, as JSON, Parquet and Arrow have them, to their texts."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any, Literal

from mmkit import limits
from mmkit.corpus.columns import (
    CHAT_KEYS,
    SOURCE,
    TEXT,
    Columns,
    chars,
    find,
    note_fields,
    offer,
    quoted,
    shown,
    strings,
    text_columns,
)
from mmkit.corpus.decoding import too_long
from mmkit.corpus.formats.json_paths import choose_path, is_label, is_readable, prose_columns, survey
from mmkit.corpus.formats.json_walk import (
    BrokenRecord,
    PathNode,
    Walk,
    folded_path,
    is_turn,
    path_pattern,
    texts_of,
)
from mmkit.corpus.log import Log, Records
from mmkit.corpus.options import ReadOptions
from mmkit.i18n import Message, msg

SAMPLE_RECORDS = 200
Unit = Literal["line", "row"]


class Objects:
    """Takes the text out of one file's records. The first of them settle which paths hold it."""

    def __init__(
        self, sample: Sequence[Any], options: ReadOptions, log: Log, *, is_document: bool = False
    ) -> None:
        self.options, self.log = options, log
        values = [item for value in sample[:SAMPLE_RECORDS] for item in _items(value, None)]
        records = [value for value in values if type(value) is dict]
        self.is_settled = bool(records)  # bare strings say nothing about the objects that may follow
        # In {"version": 1, "data": [...]}, the records are the items of the wrapper "data".
        self.wrapper = _wrapper(records[0], options.fields) if is_document and records else None
        self.prefix = f"{self.wrapper}." if self.wrapper else ""
        if self.wrapper:
            records = [item for item in records[0][self.wrapper][:SAMPLE_RECORDS] if type(item) is dict]
        keys = list(dict.fromkeys(key for record in records for key in record))
        named = None if options.fields else _usual_key(records, keys)
        self.columns: Columns = {} if named and log.candidates else survey(records, self.prefix)
        offer(self.columns, log)
        if options.fields:
            paths = {field: self._whole_path(field, keys) for field in options.fields}
        else:
            path = self.prefix + named if named else choose_path(records, self.prefix, self.columns, log)
            paths = {path: path}
        # If every field is a key of the records themselves, a record without any of them is broken.
        own = [find(keys, path.removeprefix(self.prefix)) if path else None for path in paths.values()]
        self.keys = [key for key in keys if key in own] if all(own) else []
        source = options.group_by or self.prefix + SOURCE
        self.walk = Walk(
            {field: path_pattern(path or field, is_whole=bool(path)) for field, path in paths.items()},
            path_pattern(
                source, is_whole=not options.group_by or bool(find(keys, source) and not self.wrapper)
            ),
            is_grouped=bool(options.group_by),
        )
        self.column = ", ".join(shown(path or field) for field, path in paths.items() if records)
        log.file.column = self.column
        # A field may end at objects, and then `below` holds the paths of their values.
        inner = [path_pattern(f"{path or field}.*", is_whole=bool(path)) for field, path in paths.items()]
        self.below = {
            path: cells
            for path, cells in self.columns.items()
            if any(pattern.fullmatch(folded_path(path)) for pattern in inner) and strings(cells)
        }

    def continued_in(self, log: Log) -> "Objects":
        """Go on with a later range of the file. Whatever its start has to tell is told by the first range."""
        self.log, self.below, log.file.column = log, {}, self.column
        return self

    def _whole_path(self, field: str, keys: Sequence[str]) -> str | None:
        """The field as a path from the top of a record, or None if it only ends longer paths, as "c" ends "a.b.c"."""
        if key := find(keys, field):
            return self.prefix + key
        return (
            field
            if any(f"{folded_path(p)}.".startswith(f"{folded_path(field)}.") for p in self.columns)
            else None
        )

    def records(
        self, values: Sequence[Any], numbers: Sequence[int], unit: Unit = "line", *, is_part: bool = False
    ) -> Records:
        """The texts of these values. With `is_part` they are parts of a larger value, so they may lack the field."""
        walk, wrapper = self.walk, None if self.options.group_by else self.wrapper
        node, kinds = walk.root[wrapper] if wrapper else walk.root, set(map(type, values))
        if wrapper or list in kinds:
            lists = [_items(value, wrapper) for value in values]
            numbers = [number for number, items in zip(numbers, lists, strict=True) for _ in items]
            values = [item for items in lists for item in items]
        if self.keys and (columns := _columns(values)) and (flat := self.flat(columns, node)):
            return flat
        ends = []
        for value, number in zip(values, numbers, strict=True):
            before = len(walk.texts)
            try:
                if type(value) is not dict:
                    walk.add(_bare_texts(value))
                else:
                    walk.collect(value, node)
                    if not (is_part or walk.errors) and (len(walk.texts) == before or not walk.texts[-1]):
                        self._without_text(value, node, before)
            except BrokenRecord as broken:
                del walk.texts[before:], walk.sources[before:]
                walk.errors.append(broken.reason)
            while walk.errors:
                self.log.broken(number, walk.errors.pop(0), unit)
            ends.append(len(walk.texts))
        records = Records(walk.texts, walk.sources if any(walk.sources) else None)
        walk.texts, walk.sources = [], []
        if self.below:
            self._warn_of_ids(records.texts)
        if not _may_be_too_long(records.texts):
            return records
        fits = [len(text.encode(errors="replace")) <= limits.MAX_RECORD_BYTES for text in records.texts]
        for index in (index for index, fit in enumerate(fits) if not fit):
            self.log.broken(numbers[bisect_right(ends, index)], too_long(), unit)
        return records.keeping(fits)

    def flat(self, columns: Mapping[str, list[Any]], node: PathNode) -> Records | None:
        """The usual case, without a Python call for each record: nothing is nested, and every text is a string."""
        names = [key for key in columns if node[key].field]
        labels = [key for key in columns if node[key].is_source][:1]
        kinds = {key: set(map(type, cells)) for key, cells in columns.items()}
        if any(kinds[key] != {str} for key in names + labels) or any(
            k & {dict, list} for k in kinds.values()
        ):
            return None
        texts = _in_turn([columns[key] for key in names])
        if not texts or _may_be_too_long(texts):
            return None
        self.walk.has_source |= bool(labels)
        return Records(texts, _in_turn([columns[labels[0]]] * len(names)) if labels else None)

    def finish(self) -> None:
        """Tell the log which of the fields were met so far."""
        if self.options.fields and self.is_settled:
            found = [field for field in self.options.fields if field in self.walk.found]
            note_fields(self.options.fields, found, self.columns, self.log)
        self.log.is_grouped |= self.walk.has_source

    def _warn_of_ids(self, texts: list[str]) -> None:
        """Warn if the field names whole objects, so that the ids beside their sentences were read as text too."""
        below, self.below = self.below, {}
        prose = prose_columns(below)
        wordy = text_columns(below)
        if prose and (ids := [p for p in below if p not in wordy and strings(below[p])[0] in texts]):
            best = shown(max(prose, key=lambda path: chars(prose[path])))
            self.log.warn(msg("corpus.ids_taken", file=self.log.file.name, paths=quoted(ids[:5]), path=best))

    def _without_text(self, record: dict[str, Any], node: PathNode, before: int) -> None:
        """Handle a record in which the chosen path gave no text.

        Without --field, a file may mix "text" records with chats, so the other usual keys are tried. A record
        that has none of them is broken.
        """
        walk = self.walk
        if self.keys and not self.options.fields and record.get(self.keys[0]) is None:
            filled = [key for key in record if record[key] is not None]
            if key := next(filter(None, (find(filled, name) for name in (TEXT, *CHAT_KEYS))), None):
                if (found := texts_of(record[key], 2)) is None:
                    raise BrokenRecord(msg("corpus.not_a_string", key=key))
                del walk.texts[before:], walk.sources[before:]
                walk.add(found, walk.source_of(record, node))
        if len(walk.texts) == before:
            if self.keys:
                raise BrokenRecord(msg("corpus.missing_key", key=self.keys[0]))
            walk.add([""])


def _items(value: Any, wrapper: str | None) -> list[Any]:
    """The records in a value: the items of {"data": [...]} or of a list of objects, or else the value itself."""
    if type(value) is dict and type(value.get(wrapper)) is list:
        return value[wrapper]
    if type(value) is list and value and type(value[0]) is dict and not is_turn(value[0]):
        return value
    return [value]


def _columns(values: Sequence[Any]) -> dict[str, list[Any]] | None:
    """The values as columns by key, or None unless they are all objects with the same keys."""
    if set(map(type, values)) == {dict} and set(map(len, values)) == {len(values[0])}:
        with suppress(KeyError):
            return {key: list(map(itemgetter(key), values)) for key in values[0]}
    return None


def _in_turn(columns: list[list[str]]) -> list[str]:
    return columns[0] if len(columns) == 1 else list(chain.from_iterable(zip(*columns, strict=True)))


def _may_be_too_long(texts: list[str]) -> bool:
    return max(map(len, texts), default=0) > limits.MAX_RECORD_BYTES // 4


def _bare_texts(value: Any) -> list[str]:
    """The texts of a record that is not an object."""
    if isinstance(value, Message):  # it says why the record could not be parsed
        raise BrokenRecord(value)
    if type(value) is list and len(value) > 1 and any(type(cell) is str for cell in value):
        raise BrokenRecord(msg("corpus.unnamed_cells"))  # any of them may be a label
    if type(value) not in (str, list) or (found := texts_of(value, 1)) is None:
        raise BrokenRecord(msg("corpus.not_a_record"))
    return found


def _usual_key(records: Sequence[dict[str, Any]], keys: Sequence[str]) -> str | None:
    """The key `text`, or else `conversations` or `messages` if it holds a chat."""
    if not records:
        return TEXT
    for name in (TEXT, *CHAT_KEYS):
        key = find(keys, name)
        cells = [record[key] for record in records if key in record]
        if any(is_readable(cell) and (name == TEXT or type(cell) is list) for cell in cells):
            return key
    return None


def _wrapper(document: dict[str, Any], fields: Sequence[str]) -> str | None:
    """The key whose list holds a document's records, as "data" does in {"version": 1, "data": [...]}.

    It is None where the document is itself a record, as {"body": "...", "tags": [...]} is.
    """
    lists = [
        key for key, value in document.items() if type(value) is list and value and type(value[0]) is dict
    ]
    if len(lists) != 1 or any(find(document, name) for name in fields or (TEXT, *CHAT_KEYS)):
        return None
    key = lists[0]
    if fields:
        return key if all(find(document[key][0], field) for field in fields) else None
    beside = prose_columns(survey([{k: v for k, v in document.items() if k not in (key, "description")}]))
    beside_chars = sum(chars(cells) for path, cells in beside.items() if not is_label(path))
    if not beside_chars:
        return None if is_label(key) and beside else key
    items = [item for item in document[key][:SAMPLE_RECORDS] if type(item) is dict]
    is_larger = sum(map(chars, text_columns(survey(items)).values())) > 3 * beside_chars
    return key if is_larger and _usual_key(items, list(items[0])) and not is_label(key) else None
