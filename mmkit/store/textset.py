"""A set of texts kept as hashes, to tell later whether a text was trained on."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

# Past this many texts the smallest hashes are kept: an even sample, in 8 MB for a corpus of any size.
MAX_HASHES = 1_000_000

Hashes = NDArray[np.uint64]


def hash_texts(texts: Sequence[str]) -> Hashes:
    """A 64-bit hash a text, the same on every machine and in every release."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


@dataclass(frozen=True, eq=False)
class TextSet:
    hashes: Hashes = field(default_factory=lambda: np.empty(0, np.uint64))  # sorted and distinct

    def union(self, *more: Hashes) -> "TextSet":
        merged = np.sort(np.concatenate([self.hashes, *more]))
        distinct = np.ones(len(merged), bool)
        distinct[1:] = merged[1:] != merged[:-1]
        return TextSet(merged[distinct][:MAX_HASHES].copy())

    def share_of(self, other: "TextSet") -> float:
        """The share of `other`'s texts that are in this set; an estimate where either is a sample."""
        asked = other.hashes
        if len(self.hashes) == MAX_HASHES:
            asked = asked[asked <= self.hashes[-1]]
        return float(np.isin(asked, self.hashes, assume_unique=True).mean()) if len(asked) else 0.0

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.save(buffer, self.hashes.astype("<u8"), allow_pickle=False)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "TextSet":
        return cls(np.load(io.BytesIO(content), allow_pickle=False).astype(np.uint64))


class TextSetBuilder:
    """Gathers a TextSet from batches in bounded memory and linear time."""

    def __init__(self) -> None:
        self._set = TextSet()
        self._pending: list[Hashes] = []
        self._pending_count = 0

    def add(self, texts: Sequence[str]) -> None:
        self.add_encoded(map(str.encode, texts))

    def add_encoded(self, texts: Iterable[bytes]) -> None:
        """As `add`, for a caller that has the texts in UTF-8 already."""
        self._pending.append(np.fromiter(map(xxh3_64_intdigest, texts), np.uint64))
        self._pending_count += len(self._pending[-1])
        if self._pending_count > MAX_HASHES:
            self.build()

    def build(self) -> TextSet:
        self._set = self._set.union(*self._pending)
        self._pending, self._pending_count = [], 0
        return self._set
