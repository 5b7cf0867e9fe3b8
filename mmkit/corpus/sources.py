"""A corpus's sources: batching records by source, pooling the smallest, and naming the paths of a mix."""

import glob
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

from mmkit import limits
from mmkit.corpus.formats.table import SUFFIXES
from mmkit.corpus.log import Records
from mmkit.corpus.names import inner_name, is_corpus_file, nfc
from mmkit.errors import InputError
from mmkit.store.texts import Texts

OTHER_SOURCES = "(other)"
_BATCH_CHARS = 2**20
_MAX_NAME_CHARS = 60
_MAX_COUNTED_SOURCES = 100_000  # bounds the memory for a column in which every record has its own value

Mix = tuple[tuple[str, float], ...]  # paths, each with its relative share of the training characters
Runs = Iterable[tuple[Records, str]]  # each with the source of those of its records that name none


class Batch(NamedTuple):
    texts: list[str]
    source: str  # the domain or file that these records came from


def pooled(sizes: Mapping[str, int], limit: int = limits.MAX_SOURCES) -> dict[str, str]:
    """The name under which each source is shown: its own for the `limit` largest, and "(other)" for the rest."""
    largest = set(sorted(sizes.keys() - {OTHER_SOURCES}, key=lambda name: (-sizes[name], name))[:limit])
    return {name: name if name in largest else OTHER_SOURCES for name in sizes}


@dataclass
class NamedSources:
    """The sources that keep their own name in one pass. Once `is_closed`, every other one becomes "(other)"."""

    names: frozenset[str] = frozenset()
    is_closed: bool = False

    def grouped(
        self, runs: Runs, read_again: Callable[[], Runs], *, is_whole: bool = True
    ) -> Iterator[Batch]:
        """The records of about a million characters at a time, one batch a source.

        When there turn out to be too many sources, `read_again` serves to find the largest in the whole corpus.
        Sources that were already handed on keep their names, so a caller still applies `pooled` at the end.
        """
        for groups, is_last in _groups(runs):
            if not self.admit(groups) and not self.is_closed:
                is_all = is_whole and is_last and not self.names
                sizes = _sizes([groups] if is_all else (each for each, _ in _groups(read_again())))
                self.names, self.is_closed = self.names.union(pooled(sizes).values()), True
            own = self.names - {OTHER_SOURCES}
            yield from (Batch(texts, name) for name, texts in groups.items() if name in own)
            if rest := Texts.joined(texts for name, texts in groups.items() if name not in own):
                yield Batch(rest, OTHER_SOURCES)

    def admit(self, names: Iterable[str]) -> bool:
        """Let these sources keep their names, if there is room for all of them."""
        together = self.names.union(names)
        if not self.is_closed and len(together) <= limits.MAX_SOURCES:
            self.names = together
        return together == self.names


def ungrouped(runs: Runs) -> Iterator[Batch]:
    """The records of about a million characters at a time, in the files' order and without a source."""
    unnamed = ((Records(records.texts), "") for records, _ in runs)
    return (Batch(groups[""], "") for groups, _ in _groups(unnamed) if groups)


def _groups(runs: Runs) -> Iterator[tuple[dict[str, list[str]], bool]]:
    """Texts by source for each stretch of the corpus, and whether it is the last stretch."""
    parts: dict[str, list[list[str]]] = {}
    chars = 0

    def groups() -> dict[str, list[str]]:
        return {name: Texts.joined(parts.pop(name)) for name in list(parts)}

    for records, file_source in runs:
        for source, texts in _by_source(records).items():
            parts.setdefault(nfc(source).strip()[:_MAX_NAME_CHARS] or file_source, []).append(texts)
        chars += sum(map(len, records.texts))
        if chars >= _BATCH_CHARS:
            yield groups(), False
            chars = 0
    yield groups(), True


def _by_source(records: Records) -> dict[str, list[str]]:
    if not records.sources:
        return {"": records.texts} if records.texts else {}
    groups: dict[str, list[str]] = {source: [] for source in dict.fromkeys(records.sources)}
    if len(groups) == 1:
        return dict.fromkeys(groups, records.texts)
    for text, source in zip(records.texts, records.sources, strict=True):
        groups[source].append(text)
    return groups


def _sizes(stretches: Iterable[dict[str, list[str]]]) -> Counter[str]:
    """Characters by source."""
    sizes = Counter[str]()
    for groups in stretches:
        sizes.update({name: sum(map(len, texts)) for name, texts in groups.items()})
        if len(sizes) > _MAX_COUNTED_SOURCES:
            sizes = Counter(dict(sizes.most_common(_MAX_COUNTED_SOURCES // 10)))
    return sizes


def parse_mix(arguments: Iterable[str]) -> Mix:
    """From arguments such as `korean/=70`. A path may itself hold an equals sign."""
    pairs = []
    for argument in arguments:
        path, _, share = argument.rpartition("=")
        if not path:
            raise InputError("corpus.mix_syntax", given=argument)
        pairs.append((path, share.strip().removesuffix("%")))
    return checked_mix(pairs)


def checked_mix(given: Mapping[Any, Any] | Iterable[tuple[Any, Any]]) -> Mix:
    pairs = given.items() if isinstance(given, Mapping) else given
    mix = tuple((str(path), _share(path, share)) for path, share in pairs)
    if len(mix) > limits.MAX_SOURCES:
        raise InputError("corpus.mix_too_many", limit=limits.MAX_SOURCES)
    for path, count in Counter(PurePath(path) for path, _ in mix).items():
        if count > 1:
            raise InputError("corpus.mix_repeated", path=path)
    return mix


def _share(path: object, given: Any) -> float:
    try:
        share = float(given)
    except (TypeError, ValueError):
        share = math.nan
    if not 0 < share < 1e300:  # a sum of larger shares could overflow
        raise InputError("corpus.mix_share", path=path, share=str(given))
    return share


def source_names(paths: Sequence[str]) -> list[str]:
    """Each path's last part, with as many of its folders as it takes to tell it from the others."""
    spellings = [_spellings(path) for path in paths]
    uses = Counter(name for names in spellings for name in set(names))
    return [next((name for name in names if uses[name] == 1), names[-1]) for names in spellings]


def _spellings(path: str) -> list[str]:
    """Possible names for a path, the shortest first: for data/ko/a.txt they are a, ko/a, data/ko/a, a.txt, …."""
    parts = [part for part in re.split(r"[/\\]", nfc(path)) if part not in ("", ".")] or ["."]
    *folders, last = [part for part in parts if glob.escape(part) == part] or parts
    stem = inner_name(last).stem if is_corpus_file(last, SUFFIXES) else last
    return [*("/".join([*folders[start:], stem]) for start in range(len(folders), -1, -1)), parts[-1], path]
