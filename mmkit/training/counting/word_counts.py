"""Distinct words and how often each occurs, in flat arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mmkit.store.textset import TextSet

Weighted = tuple[Sequence[bytes], NDArray[np.int64]]  # texts in UTF-8, and how often each counts

# A shorter record weighs less, because commands and chat repeat phrases that are rare in other text.
FULL_WEIGHT_CHARS = 80
FULL_WEIGHT = 32  # counts are whole numbers, so this stands for one occurrence in a long record


@dataclass(frozen=True, eq=False)
class WordCounts:
    """Word i is the bytes data[offsets[i]:offsets[i + 1]]. `count_words` puts the most frequent first."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    counts: NDArray[np.int64]
    trained_on: TextSet = field(default_factory=TextSet)
    dropped_bytes: int = 0  # how much of the text was in words that were left out to fit the memory
    passed_over: int = 0  # personal identifiers that were left out
    source_chars: tuple[int, ...] = ()  # the size of each source before weighting; one source without a mix

    @classmethod
    def from_mapping(cls, counts: Mapping[bytes, int]) -> "WordCounts":
        words = sorted((word for word in counts if word and counts[word] > 0), key=lambda w: -counts[w])
        return cls(*packed(words), np.array([counts[word] for word in words], np.int64))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def text_bytes(self) -> int:
        """The size of the text that these words make up."""
        return int(np.diff(self.offsets) @ self.counts)

    @property
    def text_chars(self) -> int:
        return sum(int(char_lengths(chunk.data, chunk.offsets) @ chunk.counts) for chunk in self.chunks())

    @property
    def dropped_share(self) -> float:
        return self.dropped_bytes / (self.dropped_bytes + self.text_bytes) if self.dropped_bytes else 0.0

    @property
    def symbols(self) -> int:
        """How many positions the engine needs: one for each byte, and one after each word."""
        return len(self.data) + len(self)

    def items(self) -> Iterator[tuple[bytes, int]]:
        for chunk in self.chunks():
            data = chunk.data.tobytes()
            words = (data[start:stop] for start, stop in pairwise(chunk.offsets.tolist()))
            yield from zip(words, chunk.counts.tolist(), strict=True)

    def between(self, start: int, stop: int) -> "WordCounts":
        """A view of the words from `start` to before `stop`."""
        offsets = self.offsets[start : stop + 1]
        return WordCounts(self.data[offsets[0] : offsets[-1]], offsets - offsets[0], self.counts[start:stop])

    def chunks(self, size_bytes: int = 2**20) -> Iterator["WordCounts"]:
        """Views of about `size_bytes` each, for work in bounded memory."""
        start = 0
        while start < len(self):
            stop = min(int(np.searchsorted(self.offsets, self.offsets[start] + size_bytes)), len(self))
            yield self.between(start, stop)
            start = stop


def packed(pieces: Sequence[bytes]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The pieces end to end, and their offsets."""
    offsets = np.zeros(len(pieces) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, pieces), np.int64, len(pieces)), out=offsets[1:])
    return np.frombuffer(bytearray().join(pieces), np.uint8), offsets


def char_lengths(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many characters each of these UTF-8 pieces has. The value for an empty piece means nothing."""
    begins_char = np.append(data[: offsets[-1]].view(np.int8) >= -64, False)
    return np.add.reduceat(begins_char, offsets[:-1], dtype=np.int32).astype(np.int64)


def record_weights(chars: NDArray[np.int64]) -> NDArray[np.int64]:
    """How much a phrase counts in a record of so many characters."""
    return np.ceil(FULL_WEIGHT * np.sqrt(np.minimum(chars / FULL_WEIGHT_CHARS, 1))).astype(np.int64)


def joined(chunks: Iterable[WordCounts]) -> WordCounts:
    """The chunks' words, one after another."""
    data, offsets, counts = bytearray(), bytearray(8), bytearray()  # these grow in place, unlike arrays
    for chunk in chunks:
        offsets += (chunk.offsets[1:] + len(data)).tobytes()
        data += chunk.data.tobytes()
        counts += chunk.counts.tobytes()
    return WordCounts(
        np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64), np.frombuffer(counts, np.int64)
    )
