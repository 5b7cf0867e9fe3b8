"""Collecting the strings at chosen paths from nested records, in the order of the file."""

import re
from collections.abc import Mapping
from typing import Any

from mmkit import limits
from mmkit.corpus.columns import folded
from mmkit.corpus.formats.chats import texts_of
from mmkit.i18n import Message, msg

_MAX_KNOWN_KEYS = 256  # an object whose keys are ids would otherwise fill the memory with steps
CARRIED = "\udfff"  # the key under which the rest of an object that was cut keeps its source


class BrokenRecord(Exception):
    def __init__(self, reason: Message) -> None:
        self.reason = reason


def too_deep() -> Message:
    return msg("corpus.too_deep", limit=limits.MAX_JSON_DEPTH)


def path_pattern(path: str, *, is_whole: bool) -> re.Pattern[str]:
    """It matches that dotted path, or unless `is_whole` any path that ends so. `*` stands for any keys."""
    keys = (".+?" if key == "*" else re.escape(folded(key)) for key in path.split("."))
    return re.compile(("" if is_whole else r"(?:.*\.)?") + r"\.".join(keys), re.DOTALL)


def folded_path(path: str) -> str:
    return ".".join(map(folded, path.split(".")))


class Step(dict[str, "Step"]):
    """A place in the records. Indexing it by a key gives the next place, whose path is matched only once."""

    __slots__ = ("field", "is_source", "path", "walk")

    def __init__(self, walk: "Walk", path: str) -> None:
        self.walk, self.path = walk, path
        self.field = next(
            (name for name, p in walk.patterns.items() if path and p.fullmatch(path[:-1])), None
        )
        self.is_source = (walk.is_grouped or not self.field) and bool(walk.source.fullmatch(path[:-1]))

    def __missing__(self, key: str) -> "Step":
        step = Step(self.walk, f"{self.path}{folded_path(key)}.")
        if step.field:
            self.walk.found.add(step.field)
        if len(self) < _MAX_KNOWN_KEYS:
            self[key] = step
        return step


class Walk:
    """`texts` and `sources` grow with each record that `collect` is given."""

    def __init__(
        self, patterns: Mapping[str, re.Pattern[str]], source: re.Pattern[str], *, is_grouped: bool
    ) -> None:
        self.patterns, self.source, self.is_grouped = patterns, source, is_grouped
        self.found: set[str] = set()  # the fields that were met
        self.has_source = False
        self.texts: list[str] = []
        self.sources: list[str] = []
        self.faults: list[Message] = []  # values at a chosen path that are not text
        self.root = Step(self, "")

    def collect(self, value: Any, step: Step, source: str = "", depth: int = 1) -> None:
        """With a grouping, the innermost object that has its key gives a text's source."""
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
                    self.collect(found, step, outer, depth)
                continue
            if has_source:
                source = self.source_of(found, step) or outer
            for key, item in found.items():
                if type(item) is str:
                    if step[key].field:
                        texts.append(item)
                        sources.append(source)
                elif step[key].field:
                    if (inner := texts_of(item, depth + 1)) is None:
                        self.faults.append(msg("corpus.not_a_string", key=key))
                    self.add(inner or [], source)
                elif type(item) is dict or type(item) is list:
                    self.collect(item, step[key], source, depth + 1)

    def add(self, texts: list[str], source: str = "") -> None:
        self.texts += texts
        self.sources += [source] * len(texts)

    def source_of(self, value: dict[str, Any], step: Step) -> str:
        """An object's own source, or for a grouping also one in its inner objects, such as `metadata`."""
        for key, item in value.items():
            if step[key].is_source or key == CARRIED:
                self.has_source = True
                labels = item if self.is_grouped and type(item) is list else [item]
                if source := ", ".join(str(x) for x in labels if isinstance(x, str | int | float) and x == x):
                    return source
        if self.is_grouped and step.path.count(".") < limits.MAX_JSON_DEPTH:
            inner = (self.source_of(item, step[key]) for key, item in value.items() if type(item) is dict)
            return next(filter(None, inner), "")
        return ""
