"""A hash table from words to counts that threads can fill without the GIL, one table each."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mmkit.training.compiled import Array, kernel, prefetch
from mmkit.training.counting.word_counts import WordCounts

_INDEX_BITS = 32  # a slot is the upper half of a word's hash, over the word's number + 1; 0 is empty
_INDEX_MASK = 2**_INDEX_BITS - 1
_MULTIPLIER = 0x2545F4914F6CDD1D  # any odd number with well-mixed bits


@kernel("void(u1[::1], i8[::1], i8[::1])")
def _hash_words(data: Array, offsets: Array, hashes: Array) -> None:
    for word in range(len(hashes)):
        value = offsets[word + 1] - offsets[word]
        for at in range(offsets[word], offsets[word + 1]):
            value = (value + data[at]) * _MULTIPLIER
            value += value >> 29
        hashes[word] = value * _MULTIPLIER


@kernel("UniTuple(i8, 2)(u1[::1], i8[::1], i8[::1], i8[::1], i8, i8[::1], u1[::1], i8[::1], i8[::1], i8)")
def _add_words(
    text: Array, bounds: Array, weights: Array, hashes: Array, first: int,
    slots: Array, data: Array, offsets: Array, counts: Array, size: int,
) -> tuple[int, int]:  # fmt: skip
    """Add the words from `first` on until one has no room. Returns that word and the table's new size."""
    mask = len(slots) - 1
    for word in range(first, len(weights)):
        # A lookup reads a slot, then an offset, then the stored word, and each read misses the processor's
        # cache. So each of the three is prefetched, a few words ahead of the read that depends on it.
        if word + 24 < len(weights):
            prefetch(slots, hashes[word + 24] >> _INDEX_BITS & mask)
            entry = (slots[hashes[word + 12] >> _INDEX_BITS & mask] & _INDEX_MASK) - 1
            prefetch(offsets, entry)
            prefetch(counts, entry)
            entry = (slots[hashes[word + 4] >> _INDEX_BITS & mask] & _INDEX_MASK) - 1
            prefetch(data, offsets[max(entry, 0)])
        start, length, tag = bounds[word], bounds[word + 1] - bounds[word], hashes[word] >> _INDEX_BITS
        slot = tag & mask
        while slots[slot]:
            if slots[slot] >> _INDEX_BITS == tag:
                entry = (slots[slot] & _INDEX_MASK) - 1
                stored, same = offsets[entry], 0
                if offsets[entry + 1] - stored == length:
                    while same < length and data[stored + same] == text[start + same]:
                        same += 1
                    if same == length:
                        counts[entry] += weights[word]
                        break
            slot = (slot + 1) & mask
        else:
            stored = offsets[size]
            if size == len(counts) or stored + length > len(data):
                return word, size
            for at in range(length):
                data[stored + at] = text[start + at]
            counts[size] = weights[word]
            size += 1
            offsets[size] = stored + length
            slots[slot] = tag << _INDEX_BITS | size
    return len(weights), size


@kernel("void(i8[::1], i8[::1])")
def _move_slots(old: Array, new: Array) -> None:
    mask = len(new) - 1
    for at in range(len(old)):
        if old[at]:
            slot = old[at] >> _INDEX_BITS & mask
            while new[slot]:
                slot = (slot + 1) & mask
            new[slot] = old[at]


@kernel("void(u1[::1], i8[::1], i8[::1], u1[::1])")
def _copy_words(source: Array, starts: Array, offsets: Array, data: Array) -> None:
    for word in range(len(starts)):
        shift = starts[word] - offsets[word]
        for at in range(offsets[word], offsets[word + 1]):
            data[at] = source[at + shift]


KERNELS = (_hash_words, _add_words, _move_slots, _copy_words)


def hash_words(words: WordCounts) -> NDArray[np.int64]:
    hashes = np.empty(len(words), np.int64)
    _hash_words.run(words.data, words.offsets, hashes)
    return hashes


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    larger = np.empty(size, array.dtype)
    larger[: len(array)] = array
    return larger


class WordTable:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._size = 0
        self._slots = np.zeros(2**11, np.int64)  # a power of two, at most half full
        self._data = np.empty(2**14, np.uint8)
        self._offsets = np.zeros(2**10 + 1, np.int64)
        self._counts = np.empty(2**10, np.int64)

    @property
    def size_bytes(self) -> int:
        return self._slots.nbytes + self._data.nbytes + self._offsets.nbytes + self._counts.nbytes

    @property
    def words(self) -> WordCounts:
        """A view, in the order in which the words came."""
        offsets = self._offsets[: self._size + 1]
        return WordCounts(self._data[: offsets[-1]], offsets, self._counts[: self._size])

    def add(self, words: WordCounts) -> None:
        done, hashes = 0, hash_words(words)
        while True:
            done, self._size = _add_words.run(
                words.data, words.offsets, words.counts, hashes, done,
                self._slots, self._data, self._offsets, self._counts, self._size,
            )  # fmt: skip
            if done == len(words):
                return
            if self._size < len(self._counts):
                self._data = _grown(self._data, 2 * len(self._data))
                continue
            self._offsets = _grown(self._offsets, 2 * self._size + 1)
            self._counts = _grown(self._counts, 2 * self._size)
            old, self._slots = self._slots, np.zeros(4 * self._size, np.int64)
            _move_slots.run(old, self._slots)


def most_frequent_first(words: WordCounts, pulse: Callable[[], None]) -> Iterator[WordCounts]:
    """The words in chunks. Equal counts are ordered by hash, so dropping the last words is fair and repeatable."""
    order = np.argsort(hash_words(words))
    pulse()
    order = order[np.argsort(-words.counts[order], kind="stable")]
    for first in range(0, len(order), 2**14):
        pulse()
        yield taken(words, order[first : first + 2**14])


def taken(words: WordCounts, chosen: NDArray[np.intp]) -> WordCounts:
    offsets = np.zeros(len(chosen) + 1, np.int64)
    np.cumsum(words.offsets[chosen + 1] - words.offsets[chosen], out=offsets[1:])
    data = np.empty(offsets[-1], np.uint8)
    _copy_words.run(words.data, words.offsets[chosen], offsets, data)
    return WordCounts(data, offsets, words.counts[chosen])
