"""The texts in a value at which a path ends: a string, a list or object of strings, or a chat."""

from functools import lru_cache
from typing import Any

from mmkit import limits
from mmkit.corpus.columns import find

_CONTENT_KEYS = ("content", "value", "text")  # ShareGPT calls a turn's content "value"
_REASONING = "reasoning_content"
_SPEAKER_KEYS = {"role", "from"}
_WORDLESS_KEYS = {"type", "tool_calls", _REASONING}  # a turn with a picture or a call may have no content


def is_turn(value: Any) -> bool:
    """Whether this is a message of a chat. An annotation may have a role too, but it has no content."""
    return type(value) is dict and not _SPEAKER_KEYS.isdisjoint(value) and content_key(value) is not None


def content_key(turn: dict[str, Any]) -> str | None:
    return _content_key(tuple(turn))


@lru_cache(maxsize=256)
def _content_key(keys: tuple[str, ...]) -> str | None:
    return next(filter(None, (find(keys, name) for name in _CONTENT_KEYS)), None)


def texts_of(value: Any, depth: int, *, is_item: bool = False) -> list[str] | None:
    """None if the value is something else, such as a number."""
    if type(value) is str:
        return [value]
    if value is None or value != value:  # pandas writes an empty cell as null or NaN
        return [""]
    if depth > limits.MAX_JSON_DEPTH or type(value) not in (list, dict):
        return None
    items = value if type(value) is list else _spoken(value, is_item=is_item)
    if items is None:
        return None
    texts: list[str] = []
    for item in items:
        if (found := texts_of(item, depth + 1, is_item=True)) is None:
            return None
        texts += found
    return texts or [""]


def _spoken(value: dict[str, Any], *, is_item: bool) -> list[Any] | None:
    """A turn's reasoning and content in the file's order, or else the strings of an object."""
    has_speaker = not _SPEAKER_KEYS.isdisjoint(value)
    if is_item or has_speaker:
        key = content_key(value)
        if value.get(_REASONING):
            return [item for name, item in value.items() if name in (key, _REASONING) and item]
        if key is not None or not _WORDLESS_KEYS.isdisjoint(value):
            return [value.get(key)]  # type: ignore[arg-type]
    if has_speaker or any(type(item) in (dict, list) for item in value.values()):
        return None
    return [item for item in value.values() if type(item) is str]
