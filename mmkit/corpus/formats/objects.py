"""From parsed records with named fields, as JSON and Parquet have them, to their texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from mmkit import limits
from mmkit.corpus.columns import CHAT_KEYS, SOURCE, TEXT, choose, find
from mmkit.corpus.decoding import too_long
from mmkit.corpus.log import Log, Records
from mmkit.i18n import Message, msg

SAMPLE_RECORDS = 200
_CONTENT_KEYS = ("content", "value", "text")  # of a chat's turn (ShareGPT says "value"), or a part of one


@dataclass
class Objects:
    """Takes the text out of one file's records. The first of them settle which key holds it."""

    field: str | None
    log: Log
    unit: Literal["line", "row"] = "line"
    key: str | None = None

    def settle(self, values: Sequence[Any]) -> None:
        if self.key is None:
            columns: dict[str, list[object]] = {}
            for value in values[:SAMPLE_RECORDS]:
                for name, cell in value.items() if isinstance(value, dict) else ():
                    columns.setdefault(name, []).append(cell)
            if columns:
                self.key = choose(columns, self.field, self.log)

    def records(self, values: Sequence[Any], numbers: Sequence[int]) -> Records:
        self.settle(values)
        texts: list[str] = []
        sources: list[str] = []
        for value, number in zip(values, numbers, strict=True):
            found, source = self._record(value)
            if isinstance(found, Message):
                self.log.broken(number, found, self.unit)
            else:
                texts += found
                sources += [source] * len(found)
        return Records(texts, sources if any(sources) else None)

    def _record(self, value: Any) -> tuple[list[str] | Message, str]:
        if isinstance(value, Message):  # why its reader could not parse it
            return value, ""
        if isinstance(value, list) and len(value) > 1 and any(isinstance(cell, str) for cell in value):
            return msg("corpus.unnamed_cells"), ""  # any of them may be a label
        if not isinstance(value, dict):
            found = _texts(value) if isinstance(value, str | list) else None
            return msg("corpus.not_a_record") if found is None else found, ""
        key, source_key = _keys(tuple(value), self.key or TEXT, self.field is None)
        if key is None:
            return msg("corpus.missing_key", key=self.key or TEXT), ""
        if value[key] is None and self.field is None:  # a table of records and chats has both columns
            key = _keys(tuple(name for name in value if value[name] is not None), key, True)[0] or key
        found = _texts(value[key])
        if found is None:
            return msg("corpus.not_a_string", key=key), ""
        if any(map(_is_too_long, found)):
            return too_long(), ""
        source = value.get(source_key)
        return found, str(source) if isinstance(source, str | int) else ""


@lru_cache(maxsize=256)
def _keys(names: tuple[str, ...], key: str, may_differ: bool) -> tuple[str | None, str | None]:
    """A record's text and source keys. One file may mix plain records with chats."""
    found = (find(names, name) for name in ((key, TEXT, *CHAT_KEYS) if may_differ else (key,)))
    text_key, source_key = next((name for name in found if name is not None), None), find(names, SOURCE)
    return text_key, source_key if source_key != text_key else None


def _is_too_long(text: str) -> bool:
    limit = limits.MAX_RECORD_BYTES
    return len(text) > limit // 4 and len(text.encode(errors="replace")) > limit


def _texts(value: Any) -> list[str] | None:
    """A string, or one for each turn of a chat. None if the value is something else."""
    if isinstance(value, str):
        return [value]
    if value is None or value != value:  # pandas writes an empty cell as null or NaN
        return [""]
    if not isinstance(value, list):
        return None
    texts: list[str] = []
    for item in value:
        if isinstance(item, dict):
            key = next(filter(None, (_keys(tuple(item), name, False)[0] for name in _CONTENT_KEYS)), None)
            if key is None and not {"type", "tool_calls"} & item.keys():  # a picture or a call has no text
                return None
            item = item.get(key)
        if (found := _texts(item)) is None:
            return None
        texts += found
    return texts or [""]
