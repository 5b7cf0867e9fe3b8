"""Adds up words on all cores. Each thread fills a hash table of its own, and full tables go to the disk."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.workers import usable_cores
from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.training import compiled
from mmkit.training.compiled import Array, eight_bytes, helper, kernel, prefetch
from mmkit.training.cores import on_all_cores
from mmkit.training.counting.cutting import Cutter
from mmkit.training.counting.word_counts import Weighted, WordCounts

_INDEX_BITS = 32  # A slot holds a word's tag in its high bits and its index + 1 in these. 0 is empty.
_INDEX_MASK = 2**_INDEX_BITS - 1
_MULTIPLIER = 0x2545F4914F6CDD1D  # any odd number with well-mixed bits
_OFFSET, _COUNT = range(2)  # the columns of a row of `entries`
_PADDING = np.zeros(16, np.uint8)  # so many bytes are read from the start of a word, however short it is
_WORDS_A_CHUNK = 2**14
_COMMON = 2**16 - 1
_BYTES_A_TASK = 2**19  # small enough that a task's arrays stay in the processor's cache
_TABLES_SHARE = 1 / 3  # of the memory; a growing table needs room for its old arrays and twice as much
_GROWTH = 32  # the most bytes that one byte of text can add to a table
_BYTES_A_THREAD = 32 * 2**20  # with less memory, a thread's table would be full too soon to be worth having


@kernel("void(u1[::1], i8[::1], i8[::1])")
def _hash_words(data: Array, offsets: Array, hashes: Array) -> None:
    for word in range(len(hashes)):
        value = offsets[word + 1] - offsets[word]
        for at in range(offsets[word], offsets[word + 1]):
            value = (value + data[at]) * _MULTIPLIER
            value += value >> 29
        hashes[word] = value * _MULTIPLIER


@helper
def _first(value: int, size: int) -> int:
    """The first `size` of eight bytes. The shift is made in two halves, since one by 64 is undefined."""
    bits = 4 * min(max(size, 0), 8)
    return value & ~(-1 << bits << bits)


@kernel("void(u1[::1], i8[::1], i8[::1])")
def _tag_words(text: Array, bounds: Array, tags: Array) -> None:
    """A quicker hash, used only to find a word in the table. Words of up to 16 bytes skip its inner loop."""
    for word in range(len(tags)):
        start, stop = bounds[word], bounds[word + 1]
        value = (_first(eight_bytes(text, start), stop - start) + stop - start) * _MULTIPLIER
        value = (value ^ value >> 32) + _first(eight_bytes(text, start + 8), stop - start - 8)
        for at in range(start + 16, stop, 8):
            value *= _MULTIPLIER
            value = (value ^ value >> 32) + _first(eight_bytes(text, at), stop - at)
        tags[word] = (value ^ value >> 32) * _MULTIPLIER >> _INDEX_BITS


@kernel("UniTuple(i8, 2)(u1[::1], i8[::1], i8[::1], i8[::1], i8, i8[::1], u1[::1], i8[:, ::1], i8)")
def _add_words(
    text: Array, bounds: Array, weights: Array, tags: Array, first: int,
    slots: Array, data: Array, entries: Array, size: int,
) -> tuple[int, int]:  # fmt: skip
    """Add the words from `first` on until one has no room. Returns that word and the table's new size."""
    mask = len(slots) - 1
    for word in range(first, len(weights)):
        # A lookup reads a slot, then an entry, then the stored word, and each read misses the processor's
        # cache. So each of the three is prefetched, a few words ahead of the read that depends on it.
        if word + 48 < len(weights):
            prefetch(slots, tags[word + 48] & mask)
            prefetch(entries, 2 * (slots[tags[word + 28] & mask] & _INDEX_MASK) - 2)
            entry = (slots[tags[word + 12] & mask] & _INDEX_MASK) - 1
            prefetch(data, entries[max(entry, 0), _OFFSET])
        start, length, tag = bounds[word], bounds[word + 1] - bounds[word], tags[word]
        slot = tag & mask
        while slots[slot]:
            if slots[slot] >> _INDEX_BITS == tag:
                entry = (slots[slot] & _INDEX_MASK) - 1
                stored = entries[entry, _OFFSET]
                if entries[entry + 1, _OFFSET] - stored == length:
                    unlike = _first(eight_bytes(data, stored) ^ eight_bytes(text, start), length)
                    unlike |= _first(eight_bytes(data, stored + 8) ^ eight_bytes(text, start + 8), length - 8)
                    for at in range(16, length, 8):
                        unlike |= _first(
                            eight_bytes(data, stored + at) ^ eight_bytes(text, start + at), length - at
                        )
                    if not unlike:
                        entries[entry, _COUNT] += weights[word]
                        break
            slot = (slot + 1) & mask
        else:
            stored = entries[size, _OFFSET]
            if size + 1 == len(entries) or stored + length + len(_PADDING) > len(data):
                return word, size
            for at in range(length):
                data[stored + at] = text[start + at]
            entries[size, _COUNT] = weights[word]
            size += 1
            entries[size, _OFFSET] = stored + length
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
        prefetch(source, starts[min(word + 16, len(starts) - 1)])
        shift = starts[word] - offsets[word]
        for at in range(offsets[word], offsets[word + 1]):
            data[at] = source[at + shift]


KERNELS = (_hash_words, _tag_words, _add_words, _move_slots, _copy_words)


def hash_words(words: WordCounts) -> NDArray[np.int64]:
    """The hashes that order equally frequent words, and so decide which are dropped."""
    hashes = np.empty(len(words), np.int64)
    _hash_words.run(words.data, np.ascontiguousarray(words.offsets), hashes)
    return hashes


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    larger = np.empty((size, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class WordTable:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._size = 0
        self._slots = np.zeros(2**11, np.int64)  # a power of two, at most half full
        self._data = np.empty(2**14, np.uint8)
        self._entries = np.zeros((2**10 + 1, 2), np.int64)  # the entry after a word's tells where it ends

    @property
    def size_bytes(self) -> int:
        return self._slots.nbytes + self._data.nbytes + self._entries.nbytes

    @property
    def words(self) -> WordCounts:
        """A view, in the order in which the words came."""
        offsets = self._entries[: self._size + 1, _OFFSET]
        return WordCounts(self._data[: offsets[-1]], offsets, self._entries[: self._size, _COUNT])

    def add(self, words: WordCounts) -> None:
        text, weights = np.concatenate([words.data, _PADDING]), np.ascontiguousarray(words.counts)
        done, tags = 0, np.empty(len(words), np.int64)
        _tag_words.run(text, words.offsets, tags)
        while True:
            done, self._size = _add_words.run(
                text, words.offsets, weights, tags, done, self._slots, self._data, self._entries, self._size
            )
            if done == len(words):
                return
            if self._size + 1 < len(self._entries):
                self._data = _grown(self._data, 2 * len(self._data))
                continue
            self._entries = _grown(self._entries, 2 * self._size + 1)
            old, self._slots = self._slots, np.zeros(4 * self._size, np.int64)
            _move_slots.run(old, self._slots)


def most_frequent_first(words: WordCounts, pulse: Callable[[], None]) -> Iterator[WordCounts]:
    """The words in chunks. Equal counts are ordered by hash, so dropping the last words is fair and repeatable."""
    order = np.argsort(hash_words(words))
    pulse()
    # NumPy sorts 16-bit numbers several times as fast, which leaves only the few commonest words to sort again.
    ranks = (_COMMON - np.minimum(words.counts, _COMMON)).astype(np.uint16)
    order = order[np.argsort(ranks[order], kind="stable")]
    common = order[: len(ranks) - np.count_nonzero(ranks)]
    common[:] = common[np.argsort(-words.counts[common], kind="stable")]
    parts = [order[first : first + _WORDS_A_CHUNK] for first in range(0, len(order), _WORDS_A_CHUNK)]
    for chunk in on_all_cores(partial(taken, words), parts):
        pulse()
        yield chunk


def taken(words: WordCounts, chosen: NDArray[np.intp]) -> WordCounts:
    offsets = np.zeros(len(chosen) + 1, np.int64)
    starts = words.offsets[chosen]
    np.cumsum(words.offsets[chosen + 1] - starts, out=offsets[1:])
    data = np.empty(offsets[-1], np.uint8)
    _copy_words.run(words.data, starts, offsets, data)
    return WordCounts(data, offsets, words.counts[chosen])


class Task(NamedTuple):
    """A few milliseconds of work for one thread."""

    words: Iterable[WordCounts]  # a generator here is run by that thread
    size_bytes: int


def tally(
    tasks: Iterable[Task], word_bytes: int, spill_parent: Path, progress: Progress
) -> Generator[WordCounts, None, None]:
    """Every distinct word once, in chunks, the most frequent first."""
    compiled.load(*KERNELS, progress=progress)
    threads = max(1, min(usable_cores(), word_bytes // _BYTES_A_THREAD))
    tables = [WordTable() for _ in range(threads)]
    idle = list(tables)
    running: set[Future[WordTable]] = set()

    def count(into: WordTable, task: Task) -> WordTable:
        for words in task.words:
            into.add(words)
        return into

    def collect(finished: Iterable[Future[WordTable]]) -> None:
        for future in list(finished):
            running.remove(future)
            idle.append(future.result())

    with ExitStack() as stack:
        pool, spill = stack.enter_context(ThreadPoolExecutor(threads)), None
        for task in tasks:
            if not idle:
                collect(wait(running, return_when=FIRST_COMPLETED).done)
            running.add(pool.submit(count, idle.pop(), task))
            if task.size_bytes * _GROWTH * threads > word_bytes:  # huge records go one at a time
                collect(running)
            if sum(each.size_bytes for each in tables) > _TABLES_SHARE * word_bytes:
                from mmkit.training.counting.spill import spill_in

                collect(running)
                spill = spill or stack.enter_context(spill_in(spill_parent))
                spill.take(tables)
        collect(running)
        progress(Step(msg("engine.sorting")))
        if spill:
            spill.take(tables)
            yield from spill.most_frequent_first(word_bytes, progress)
            return
        for other in tables[1:]:
            for chunk in other.words.chunks():
                progress(Step(msg("engine.sorting")))
                tables[0].add(chunk)
            other.clear()
        yield from most_frequent_first(tables[0].words, lambda: progress(Step(msg("engine.sorting"))))


def cutting_tasks(batches: Iterable[Weighted], cutter: Cutter) -> Iterator[Task]:
    for texts, weights in batches:
        ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
        start = 0
        while start < len(texts):
            stop = int(np.searchsorted(ends, (ends[start - 1] if start else 0) + _BYTES_A_TASK)) + 1
            yield Task(cutter.cut(texts[start:stop], weights[start:stop]), sum(map(len, texts[start:stop])))
            start = stop
