"""Weighted words as one row of tokens, with an index that finds the most frequent pair."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mmkit.training.engine import pair_kernels as k

KERNELS = (k.sort_by_token, k.file_pairs, k.pop_best, k.replace_pair)
KEPT_PAIRS = (
    2**17
)  # a full heap is cut down to this many pairs, which is nearly always enough for 32,000 merges
_POSITIONS_A_CALL = 2**24  # about 50 ms of work, after which the user can cancel


class PairIndex:
    """Pairs are counted lazily: no merge updates its neighbours' counts, so there is no table of pairs.

    - `tokens` has a place for each starting symbol. A token stands at the first and the last of its
      `spans[token]` places, so both neighbours are one step away, however long the word is.
    - All occurrences of a pair come into being at once, with its newer token. Their positions are one slice
      of `pool`, and their weighted count goes on `heap`. From then on it can only fall, so a pair that still
      leads when it is recounted is the true maximum.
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
        self._tokens, self._runs, self._pulse = tokens, runs, pulse
        blocks = np.arange(0, len(tokens), 2**k.BLOCK_BITS)
        self._first_run = np.searchsorted(runs[:, k.RUN_END], blocks, side="right").astype(np.int32)
        self._spans = np.ones(max_tokens, np.int32)
        self._scratch = np.zeros((max_tokens, 3), np.int64)
        self._pool = np.empty(2 * len(tokens), np.int32)
        self._lowest_floor = (min_count - 1, -1)  # (count, pair): beaten by any pair of `min_count`
        self._passed_over = 0  # pairs popped but not merged; a new index holds them again
        self._build()

    def pop(self) -> tuple[int, int, int] | None:
        """Take out the most frequent pair, with ties to the smallest ids: its left, right and count."""
        count, pair, start, stop = k.pop_best.run(*self._arrays)
        if not count:
            if tuple(self._state[k.FLOOR_COUNT :]) == self._lowest_floor:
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
        stop = k.replace_pair.run(self._tokens, self._spans, self._pool, pair, new, start, stop)
        if self._state[k.POOL_SIZE] + 2 * (stop - start) > len(self._pool):
            self._build()
        else:
            self._file(new, start, stop, sides=2)

    def _build(self) -> None:
        self._kept = KEPT_PAIRS + self._passed_over
        # Filing one token adds at most a pair for each other token on each side.
        self._heap = np.empty((2 * self._kept + 2 * len(self._spans), 4), np.int64)
        self._state = np.array([0, 0, *self._lowest_floor], np.int64)
        self._arrays = (
            self._tokens, self._spans, self._pool, self._runs, self._first_run, self._heap, self._state,
        )  # fmt: skip
        sizes = np.zeros(len(self._spans), np.int64)
        self._sort_by_token(sizes, write=False)
        # The sorted positions begin this far into the pool, so that `_file`, which writes from the pool's
        # start, never overwrites a position that it has yet to read.
        starts = np.cumsum(sizes) - sizes + sizes.max()
        self._sort_by_token(starts.copy(), write=True)
        for token in np.flatnonzero(sizes).tolist():
            self._file(token, starts[token], starts[token] + sizes[token], sides=1)
            if sizes[token] > _POSITIONS_A_CALL // 64:
                self._pulse()

    def _sort_by_token(self, cursors: NDArray[np.int64], *, write: bool) -> None:
        at = 0
        while at < len(self._tokens):
            self._pulse()
            stop = min(at + _POSITIONS_A_CALL, len(self._tokens))
            at = k.sort_by_token.run(self._tokens, self._spans, self._pool, cursors, at, stop, write)

    def _file(self, token: int, start: int, stop: int, sides: int) -> None:
        if self._state[k.HEAP_SIZE] > 2 * self._kept:
            self._raise_floor()
        k.file_pairs.run(*self._arrays, self._scratch, token, start, stop, sides)

    def _raise_floor(self) -> None:
        rows = self._heap[: self._state[k.HEAP_SIZE]]
        best = rows[np.lexsort((rows[:, k.PAIR], -rows[:, k.COUNT]))[: self._kept + 1]]
        rows[: self._kept] = best[:-1]  # sorted rows are a heap
        self._state[k.HEAP_SIZE] = self._kept
        self._state[k.FLOOR_COUNT :] = best[-1, k.COUNT], best[-1, k.PAIR]
