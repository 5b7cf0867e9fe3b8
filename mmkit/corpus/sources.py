"""Records in batches by their source, and the one rule for a corpus that has more sources than can be shown."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from mmkit import limits
from mmkit.corpus.archives import nfc
from mmkit.corpus.log import Records

OTHER_SOURCES = "(other)"
_BATCH_CHARS = 2**20
_MAX_NAME_CHARS = 60
_MAX_COUNTED_SOURCES = 100_000  # bounds the memory for a column in which every record has its own value

Runs = Iterable[tuple[Records, str]]  # each with the source of those of its records that name none


class Batch(NamedTuple):
    texts: list[str]
    source: str  # the domain or file that these records came from


def pooled(sizes: Mapping[str, int], limit: int = limits.MAX_SOURCES) -> dict[str, str]:
    """The name under which each source is shown: its own for the `limit` largest, and "(other)" for the rest."""
    largest = set(sorted(sizes.keys() - {OTHER_SOURCES}, key=lambda name: (-sizes[name], name))[:limit])
    return {name: name if name in largest else OTHER_SOURCES for name in sizes}


def grouped(runs: Runs, read_again: Callable[[], Runs]) -> Iterator[Batch]:
    """The records of about a million characters at a time, one batch a source.

    When there turn out to be too many sources, `read_again` serves to find the largest, and the others become
    "(other)". Sources that were already handed on keep their names, so a caller still applies `pooled` at the end.
    """
    named: set[str] = set()
    is_closed = False
    for groups, is_last in _groups(runs):
        if not is_closed and len(named | groups.keys()) > limits.MAX_SOURCES:
            sizes = _sizes([groups] if is_last and not named else (each for each, _ in _groups(read_again())))
            named |= set(pooled(sizes).values())
            is_closed = True
        elif not is_closed:
            named |= groups.keys()
        own = named - {OTHER_SOURCES}
        yield from (Batch(texts, name) for name, texts in groups.items() if name in own)
        rest = (texts for name, texts in groups.items() if name not in own)
        if texts := [text for texts in rest for text in texts]:
            yield Batch(texts, OTHER_SOURCES)


def ungrouped(runs: Runs) -> Iterator[Batch]:
    """The records of about a million characters at a time, in the files' order and without a source."""
    unnamed = ((Records(records.texts), "") for records, _ in runs)
    return (Batch(groups[""], "") for groups, _ in _groups(unnamed) if groups)


def _groups(runs: Runs) -> Iterator[tuple[dict[str, list[str]], bool]]:
    """Texts by source for each stretch of the corpus, and whether it is the last stretch."""
    groups: dict[str, list[str]] = {}
    chars = 0
    for records, file_source in runs:
        for source, texts in _by_source(records).items():
            groups.setdefault(nfc(source).strip()[:_MAX_NAME_CHARS] or file_source, []).extend(texts)
        chars += sum(map(len, records.texts))
        if chars >= _BATCH_CHARS:
            yield groups, False
            groups, chars = {}, 0
    yield groups, True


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
