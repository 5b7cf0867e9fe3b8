"""Collecting the strings at chosen paths from nested records, in the order of the file."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from mmkit import limits
from mmkit.corpus.columns import find, folded
from mmkit.corpus.formats.json_parser import too_deep
from mmkit.i18n import Message, msg

_MAX_KNOWN_KEYS = 256  # an object whose keys are ids would otherwise fill the memory with nodes
CARRIED = "\udfff"  # the key under which each later part of a large object repeats its source
_CONTENT_KEYS = ("content", "value", "text")  # ShareGPT calls a turn's content "value"
_REASONING = "reasoning_content"
_SPEAKER_KEYS = {"role", "from"}
_WORDLESS_KEYS = {"type", "tool_calls", _REASONING}  # a turn with a picture or a call may have no content


class BrokenRecord(Exception):
    """One record cannot be read, though the records after it can."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


def path_pattern(path: str, *, is_whole: bool) -> re.Pattern[str]:
    """A pattern for a dotted path, in which `*` stands for any keys. Unless `is_whole`, "b.c" also matches "a.b.c"."""
    keys = (".+?" if key == "*" else re.escape(folded(key)) for key in path.split("."))
    return re.compile(("" if is_whole else r"(?:.*\.)?") + r"\.".join(keys), re.DOTALL)


def folded_path(path: str) -> str:
    return ".".join(map(folded, path.split(".")))


class PathNode(dict[str, "PathNode"]):
    """One path, and whether it holds text or a source. `node[key]` gives the path below, and is cached for speed."""

    __slots__ = ("field", "is_source", "path", "walk")

    def __init__(self, walk: "Walk", path: str) -> None:
        self.walk, self.path = walk, path
        self.field = next(
            (name for name, p in walk.patterns.items() if path and p.fullmatch(path[:-1])), None
        )
        self.is_source = (walk.is_grouped or not self.field) and bool(walk.source.fullmatch(path[:-1]))

    def __missing__(self, key: str) -> "PathNode":
        node = PathNode(self.walk, f"{self.path}{folded_path(key)}.")
        if node.field:
            self.walk.found.add(node.field)
        if len(self) < _MAX_KNOWN_KEYS:
            self[key] = node
        return node


class Walk:
    """Walks through records and gathers the strings at the wanted paths in `texts`, with their `sources`."""

    def __init__(
        self, patterns: Mapping[str, re.Pattern[str]], source: re.Pattern[str], *, is_grouped: bool
    ) -> None:
        self.patterns, self.source, self.is_grouped = patterns, source, is_grouped
        self.found: set[str] = set()  # the fields that were met
        self.has_source = False
        self.texts: list[str] = []
        self.sources: list[str] = []
        self.errors: list[Message] = []  # values at a chosen path that are not text
        self.root = PathNode(self, "")

    def collect(self, value: Any, node: PathNode, source: str = "", depth: int = 1) -> None:
        """Add the texts in `value`. With --group-by, the innermost object that has that key names their source."""
        objects, depth = (value, depth + 1) if type(value) is list else ((value,), depth)
        if depth > limits.MAX_JSON_DEPTH and (
            depth > limits.MAX_JSON_DEPTH + 1 or dict in map(type, objects)
        ):
            raise BrokenRecord(too_deep())
        texts, sources, outer = self.texts, self.sources, source
        has_source = self.is_grouped or depth == 1
        for found in objects:
            if type(found) is not dict:
                if type(found) is list:
                    self.collect(found, node, outer, depth)
                continue
            if has_source:
                source = self.source_of(found, node) or outer
            for key, item in found.items():
                if type(item) is str:
                    if node[key].field:
                        texts.append(item)
                        sources.append(source)
                elif node[key].field:
                    if (inner := texts_of(item, depth + 1)) is None:
                        self.errors.append(msg("corpus.not_a_string", key=key))
                    self.add(inner or [], source)
                elif type(item) is dict or type(item) is list:
                    self.collect(item, node[key], source, depth + 1)

    def add(self, texts: list[str], source: str = "") -> None:
        self.texts += texts
        self.sources += [source] * len(texts)

    def source_of(self, value: dict[str, Any], node: PathNode) -> str:
        """The source that an object names, or "". With --group-by it may lie in an inner object, such as `metadata`."""
        for key, item in value.items():
            if node[key].is_source or key == CARRIED:
                self.has_source = True
                labels = item if self.is_grouped and type(item) is list else [item]
                if source := ", ".join(str(x) for x in labels if isinstance(x, str | int | float) and x == x):
                    return source
        if self.is_grouped and node.path.count(".") < limits.MAX_JSON_DEPTH:
            inner = (self.source_of(item, node[key]) for key, item in value.items() if type(item) is dict)
            return next(filter(None, inner), "")
        return ""


def is_turn(value: Any) -> bool:
    """Whether this is a message of a chat. An annotation may have a role too, but it has no content."""
    return type(value) is dict and not _SPEAKER_KEYS.isdisjoint(value) and content_key(value) is not None


def content_key(turn: dict[str, Any]) -> str | None:
    return _content_key(tuple(turn))


@lru_cache(maxsize=256)
def _content_key(keys: tuple[str, ...]) -> str | None:
    return next(filter(None, (find(keys, name) for name in _CONTENT_KEYS)), None)


def texts_of(value: Any, depth: int, *, is_item: bool = False) -> list[str] | None:
    """The texts in a string, a list or object of strings, or a chat. None for anything else, such as a number."""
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
