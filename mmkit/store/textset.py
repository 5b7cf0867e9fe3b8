"""A set of texts kept as hashes, and the one measure of overlap between two such sets.

A text overlaps a set if the set holds it, or if it is a near-duplicate, such as a template filled in anew.
With each number and id read as "0", a near-duplicate equals a text of the set, or more than half of it consists
of phrases that are frequent in the set.
"""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from mmkit.store.texts import Texts

# Past this many texts the smallest hashes are kept: an even sample, in 8 MB for a corpus of any size.
MAX_HASHES = 1_000_000
# Near-duplicates are sought among the texts with the smallest hashes. They are an even sample, whatever the order.
_MAX_EXCERPTS = 8192
_EXCERPT_BYTES = 600  # taken from the middle of a long text, since documents often share only a header
_PHRASE_BYTES = 16  # about five Hangul syllables and a space, or three English words
# A phrase is frequent if it occurs once in this many texts, and at least _MIN_REPEATS times.
_FREQUENT_ONE_IN, _MIN_REPEATS = 512, 5
# Short everyday sentences resemble each other: 0.3% of open-korean's do. A share below this is taken for chance.
_CHANCE_SHARE = 0.01
MAX_OVERLAP = 0.05  # a little overlap is usual in any corpus; above this, a measurement is not to be trusted
_NUMBER_OR_ID = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[-_]?[0-9][0-9A-Za-z]*+(?:[-_,.:/][0-9A-Za-z]++)*+")
_DIGIT = re.compile(rb"[0-9]")  # most texts have none, and this search is much quicker
_MIXERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)  # odd, so multiplying loses no bit

Hashes = NDArray[np.uint64]


def hash_texts(texts: Sequence[str]) -> Hashes:
    """A 64-bit hash a text, the same on every machine and in every release."""
    return _hashed(Texts.of(texts).utf8)


def _hashed(texts: Iterable[bytes]) -> Hashes:
    return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64)


def _no_hashes() -> Hashes:
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class TextSet:
    hashes: Hashes = field(default_factory=_no_hashes)  # sorted and distinct
    # Some of the texts, by their hash. They are never stored: `to_bytes` keeps only the hashes of their phrases.
    excerpts: Mapping[int, bytes] = field(default_factory=dict, repr=False)
    loaded_phrases: Hashes = field(default_factory=_no_hashes, repr=False)

    @classmethod
    def of(cls, texts: Sequence[str]) -> "TextSet":
        builder = TextSetBuilder()
        builder.add(texts)
        return builder.build()

    def union(self, *more: "TextSet | Hashes") -> "TextSet":
        sets = [self, *(other if isinstance(other, TextSet) else TextSet(other) for other in more)]
        return TextSet(
            _distinct(*(each.hashes for each in sets))[:MAX_HASHES].copy(),
            _smallest({key: text for each in sets for key, text in each.excerpts.items()}),
            _distinct(*(each.loaded_phrases for each in sets))[:MAX_HASHES],
        )

    def share_of(self, other: "TextSet") -> float:
        """The overlap: the share of `other`'s distinct texts that this set holds, or holds near-duplicates of.

        It is an estimate where a set is large. `other` must have been built from texts, not loaded, for its
        near-duplicates to count.
        """
        asked = other.hashes
        if len(self.hashes) == MAX_HASHES:
            asked = asked[asked <= self.hashes[-1]]
        equal = float(_among(asked, self.hashes).mean()) if len(asked) else 0.0
        is_held = _among(np.fromiter(other.excerpts, np.uint64), self.hashes).tolist()
        rest = [text for text, held in zip(other.excerpts.values(), is_held, strict=True) if not held]
        near = float(_Phrases(rest).is_mostly_in(self._phrases).mean()) if rest else 0.0
        return equal + (1 - equal) * (near if near >= _CHANCE_SHARE else 0.0)

    @cached_property
    def _phrases(self) -> Hashes:
        own = _Phrases(list(self.excerpts.values()))
        hashes, counts = np.unique(own.hashes, return_counts=True)
        frequent = hashes[counts >= max(len(self.excerpts) / _FREQUENT_ONE_IN, _MIN_REPEATS)]
        return _distinct(self.loaded_phrases, frequent, own.whole_hashes)

    def to_bytes(self) -> bytes:
        """Two arrays in NumPy's format, one after the other: the hashes of the texts, and of their frequent phrases."""
        buffer = io.BytesIO()
        for array in (self.hashes, self._phrases):
            np.save(buffer, array.astype("<u8"), allow_pickle=False)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "TextSet":
        """The array of phrases may be absent, as in `trained_on.npy`. Only equal texts then overlap."""
        stream = io.BytesIO(content)
        hashes = np.load(stream, allow_pickle=False).astype(np.uint64)
        phrases = np.load(stream, allow_pickle=False) if stream.tell() < len(content) else _no_hashes()
        return cls(hashes, {}, phrases.astype(np.uint64))


class TextSetBuilder:
    """Gathers a TextSet from batches in bounded memory and linear time."""

    def __init__(self) -> None:
        self._hashes = _no_hashes()
        self._pending: list[Hashes] = []
        self._pending_count = 0
        self._excerpts: dict[int, bytes] = {}
        self._largest_kept = np.uint64(2**64 - 1)  # a text with a larger hash gives no excerpt

    def add(self, texts: Sequence[str]) -> None:
        utf8 = Texts.of(texts).utf8
        self._pending.append(hashes := _hashed(utf8))
        self._pending_count += len(hashes)
        chosen = np.flatnonzero(hashes <= self._largest_kept)
        keys, firsts = (array[:_MAX_EXCERPTS] for array in np.unique(hashes[chosen], return_index=True))
        for key, index in zip(keys.tolist(), chosen[firsts].tolist(), strict=True):
            start = max(len(utf8[index]) - _EXCERPT_BYTES, 0) // 2
            self._excerpts[key] = utf8[index][start : start + _EXCERPT_BYTES]
        if len(keys) == _MAX_EXCERPTS:
            self._largest_kept = keys[-1]
        self._bound()

    def add_set(self, texts: TextSet) -> None:
        """The same as adding the texts from which another builder built this set."""
        self._pending.append(texts.hashes)
        self._pending_count += len(texts.hashes)
        largest = int(self._largest_kept)
        self._excerpts |= {key: text for key, text in texts.excerpts.items() if key <= largest}
        self._bound()

    def _bound(self) -> None:
        if len(self._excerpts) > 1.5 * _MAX_EXCERPTS:
            self._excerpts = _smallest(self._excerpts)
            self._largest_kept = np.uint64(max(self._excerpts))
        if self._pending_count > MAX_HASHES:
            self.build()

    def build(self) -> TextSet:
        self._hashes = _distinct(self._hashes, *self._pending)[:MAX_HASHES].copy()
        self._pending, self._pending_count = [], 0
        return TextSet(self._hashes, _smallest(self._excerpts))


class _Phrases:
    """The phrases of some texts. A phrase is the 16 bytes that begin where a word begins, or end where one ends."""

    def __init__(self, texts: list[bytes]) -> None:
        texts = [
            b" ".join((_NUMBER_OR_ID.sub(b"0", text) if _DIGIT.search(text) else text).split())
            for text in texts
        ]
        self.whole_hashes = _hashed(texts)  # for a text that is shorter than a phrase
        self._lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        content = b"\n".join([b"", *texts, bytes(_PHRASE_BYTES)])
        gaps = np.flatnonzero(np.isin(np.frombuffer(content, np.uint8), (ord(" "), ord("\n"))))
        starts = _distinct(gaps + 1, gaps[gaps > _PHRASE_BYTES] - _PHRASE_BYTES)
        ends = np.cumsum(self._lengths + 1)  # where each text ends in `content`
        owners = np.searchsorted(ends, starts)
        is_inside = starts + _PHRASE_BYTES <= np.append(ends, 0)[owners]
        self._starts, self._owners = starts[is_inside], owners[is_inside]
        eight_bytes = np.ndarray((len(content) - 7,), "<u8", content, strides=(1,))  # from every offset
        first = eight_bytes[self._starts] * _MIXERS[0]
        self.hashes = ((first ^ (first >> np.uint64(32))) + eight_bytes[self._starts + 8]) * _MIXERS[1]

    def is_mostly_in(self, known: Hashes) -> NDArray[np.bool_]:
        """For each text, whether known phrases cover most of its bytes."""
        is_known = _among(self.hashes, known)
        starts = self._starts[is_known]
        # Phrases overlap, so each counts only up to the start of the next.
        covered = np.minimum(np.diff(starts, append=2**62), _PHRASE_BYTES)
        covered_bytes = np.bincount(self._owners[is_known], covered, len(self._lengths))
        return _among(self.whole_hashes, known) | (covered_bytes > self._lengths / 2)


def _distinct(*arrays: np.ndarray) -> np.ndarray:
    """The arrays' values, sorted, each once. For integers this is several times faster than `np.unique`."""
    merged = np.sort(np.concatenate(arrays))
    return merged[np.append(True, merged[1:] != merged[:-1])] if len(merged) else merged


def _among(asked: Hashes, known: Hashes) -> NDArray[np.bool_]:
    """Which of `asked` are in the sorted array `known`."""
    if not len(known):
        return np.zeros(len(asked), bool)
    return known[np.minimum(np.searchsorted(known, asked), len(known) - 1)] == asked


def _smallest(excerpts: Mapping[int, bytes]) -> dict[int, bytes]:
    return {key: excerpts[key] for key in sorted(excerpts)[:_MAX_EXCERPTS]}
