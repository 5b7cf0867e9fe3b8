"""Weighted words as one row of tokens, with an index that finds the most frequent pair."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mmkit.training.cores import on_all_cores
from mmkit.training.engine import pair_kernels as k

KERNELS = (k.sort_by_token, k.file_pairs, k.merge_pair, k.pop_best, k.update_counts, k.requeue)
# A full heap is cut down to this many pairs, which is nearly always enough for 32,000 merges.
KEPT_PAIRS = 2**17
_STRETCHES = 16  # the words are sorted in at most so many stretches, which the cores share
_POSITIONS_A_STRETCH = 2**18  # fewer are not worth a thread


class PairIndex:
    """A merge visits only the places where its pair has stood.

    - `tokens` has a place for each starting symbol. A token stands at the first and the last of its
      `spans[token]` places, so both neighbours are one step away, however long the word is.
    - All occurrences of a pair come into being at once, with its newer token. Their positions are one slice
      of `pool`, in rising order, and their weighted count goes into `table` and on `heap`. From then on it
      can only fall. Merges lower it in `table`, and the heap learns of that when the pair reaches its top.
    - Memory is fixed. A full heap forgets its rarer pairs and takes none under that floor. The index is built
      anew from `tokens` if the heap then runs empty, or if the pool fills.
    """

    def __init__(
        self,
        tokens: NDArray[np.int32],
        runs: NDArray[np.int64],
        max_tokens: int,
        min_count: int,
        pulse: Callable[[], None],
    ) -> None:
        """`tokens` has a GAP around each word. A row of `runs` is the end of some words and their weight."""
        self._tokens, self._pulse = tokens, pulse
        ends = runs[:, k.RUN_END]
        first_run = ends.searchsorted(np.arange(0, len(tokens), 2**k.BLOCK_BITS), "right").astype(np.int32)
        stretches = min(len(tokens) // _POSITIONS_A_STRETCH + 1, _STRETCHES)
        cuts = ends[ends.searchsorted(np.arange(1, stretches + 1) * len(tokens) // stretches)]
        self._stretches = list(pairwise([0, *cuts.tolist()]))
        self._spans = np.ones(max_tokens, np.int32)
        self._pool = np.empty(2 * len(tokens), np.int32)
        sides = np.zeros((2 * max_tokens + 2, 2), np.int64)
        seen = np.empty(len(sides) + 1, np.int64)
        self._words = tokens, self._spans, self._pool, runs, first_run, sides, seen
        self._lowest_floor = (min_count - 1, -1)  # (count, pair): beaten by any pair of `min_count`
        self._passed_over = 0  # pairs popped but not merged; a new index holds them again
        self._build()

    def pop(self) -> tuple[int, int, int] | None:
        """Take out the most frequent pair, with ties to the smallest ids: its left, right and count."""
        count, pair, start, stop = k.pop_best.run(*self._queue)
        if not count:
            if self._floor == self._lowest_floor:
                return None
            self._build()
            return self.pop()
        self._popped = pair, start, stop
        self._passed_over += 1
        return pair >> k.ID_BITS, pair & k.ID_MASK, count

    def merge(self, new: int) -> None:
        """Replace the pair that was popped last with the token `new`."""
        pair, start, stop = self._popped
        self._passed_over -= 1
        if self._state.item(k.POOL_SIZE) + 2 * (stop - start) > len(self._pool):
            self._state[k.FLOOR_COUNT] = np.iinfo(np.int64).max  # the pool has no room for the new pairs
            k.merge_pair.run(*self._queue, *self._words, new, pair, start, stop)
            self._build()
        else:
            self._make_room()
            k.merge_pair.run(*self._queue, *self._words, new, pair, start, stop)

    @property
    def _floor(self) -> tuple[int, int]:
        return self._state.item(k.FLOOR_COUNT), self._state.item(k.FLOOR_PAIR)

    def _build(self) -> None:
        self._kept = min(KEPT_PAIRS, len(self._tokens)) + self._passed_over
        # One token adds at most a pair for each other token on each side.
        rows = 2 * self._kept + 2 * len(self._spans)
        self._heap = np.empty((rows, 4), np.int64)
        self._table = np.full((2 ** (rows * 3 // 2).bit_length(), 2), k.NO_PAIR, np.int64)
        self._state = np.array([0, 0, 1, *self._lowest_floor], np.int64)
        self._queue = self._heap, self._table, self._state
        by_stretch = np.zeros((len(self._stretches), len(self._spans)), np.int64)
        self._sort_by_token(by_stretch, write=False)
        sizes = by_stretch.sum(axis=0)
        # The sorted positions begin this far into the pool, so that filing, which writes from the pool's
        # start, never overwrites a position that it has yet to read.
        starts = np.cumsum(sizes) - sizes + sizes.max() + 1
        self._sort_by_token(starts + by_stretch.cumsum(axis=0) - by_stretch, write=True)
        for token in np.flatnonzero(sizes).tolist():
            self._make_room()
            k.file_pairs.run(*self._queue, *self._words, token, starts[token], starts[token] + sizes[token])
            if sizes[token] > _POSITIONS_A_STRETCH:
                self._pulse()

    def _sort_by_token(self, cursors: NDArray[np.int64], *, write: bool) -> None:
        def sort(n: int) -> None:
            k.sort_by_token.run(self._tokens, self._spans, self._pool, cursors[n], *self._stretches[n], write)

        for _ in on_all_cores(sort, range(len(self._stretches))):
            self._pulse()

    def _make_room(self) -> None:
        """If the table is full, raise the floor until no more than `_kept` pairs beat it."""
        if self._state.item(k.TABLE_SIZE) <= 2 * self._kept:
            return
        k.update_counts.run(*self._queue)
        rows = self._heap[: self._state[k.HEAP_SIZE]]
        if len(rows) > self._kept:
            counts = rows[:, k.COUNT]
            count = -np.partition(-counts, self._kept)[self._kept]
            pair = np.sort(rows[counts == count, k.PAIR])[self._kept - np.count_nonzero(counts > count)]
            floor_count, floor_pair = self._floor
            if (count, -pair) > (floor_count, -floor_pair):
                self._state[k.FLOOR_COUNT :] = count, pair
        self._table.fill(k.NO_PAIR)
        k.requeue.run(*self._queue)
