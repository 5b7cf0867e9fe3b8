"""Weighted words as one row of tokens, with an index that finds the most frequent pair.

The compiled steps come first. `PairIndex`, at the end, owns their arrays and explains them.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mmkit.training.compiled import Array, helper, kernel, prefetch
from mmkit.training.cores import on_all_cores

GAP = -1  # stands between words, and where a merged token's right part began
ID_BITS = 31  # a pair is left << ID_BITS | right, so pairs sort as BpeTrainer breaks ties
ID_MASK = 2**ID_BITS - 1
BLOCK_BITS = 6  # the weight of a position is searched from the start of its block of 64
NO_PAIR = -1  # marks an empty row of `table`

COUNT, PAIR, START, STOP = range(4)  # the columns of `heap`; `table` has the first two
HEAP_SIZE, TABLE_SIZE, POOL_SIZE, MIN_COUNT, FLOOR_COUNT, FLOOR_PAIR = range(6)  # the entries of `state`
WEIGHT, CURSOR = range(2)  # the columns of `sides`, which has two rows for each token: left and right
LEFT, RIGHT = range(2)  # also the columns of `worths`
RUN_END, RUN_WEIGHT = range(2)  # the columns of `runs`

_AHEAD = 24  # positions lie far apart, so memory is asked for this many steps early
_MULTIPLIER = 0x2545F4914F6CDD1D  # any odd number with well-mixed bits
_QUEUE = "i8[:, ::1], i8[:, ::1], i8[::1]"
_WORDS = "i4[::1], i4[::1], i4[::1], i8[:, ::1], i4[::1], i8[:, ::1], i8[::1], i4[:, ::1]"

# A full heap is cut down to this many pairs, which is nearly always enough for 32,000 merges.
KEPT_PAIRS = 2**17
_STRETCHES = 16  # the words are sorted in at most so many stretches, which the cores share
_POSITIONS_A_STRETCH = 2**18  # fewer are not worth a thread


@helper
def _beats(count: int, pair: int, other_count: int, other_pair: int) -> bool:
    return (count > other_count) | ((count == other_count) & (pair < other_pair))


@helper
def _side(neighbour: int, side: int) -> int:
    """A neighbour's row in `sides`."""
    return 2 * (neighbour - GAP) + side


@helper
def _old_pair(side: int, left: int, right: int, new: int) -> int:
    """The pair that stood on this side of `new` before it was made of `left` and `right`."""
    other = (side >> 1) + GAP
    other = left if other == new else other
    return right << ID_BITS | other if side & RIGHT else other << ID_BITS | left


@helper
def _worth(worths: Array, pair: int) -> int:
    return worths[pair >> ID_BITS, LEFT] * worths[pair & ID_MASK, RIGHT]


@helper
def _home(pair: int, rows: int) -> int:
    return pair * _MULTIPLIER >> 32 & rows - 1


@helper
def _row(table: Array, pair: int) -> int:
    """The pair's row in the hash table, or the empty row that it would take."""
    row = _home(pair, len(table))
    while (table[row, PAIR] != pair) & (table[row, PAIR] != NO_PAIR):
        row = (row + 1) & len(table) - 1
    return row


@helper
def _run_at(runs: Array, first_run: Array, position: int) -> tuple[int, int]:
    """The end and the weight of the run that holds the position."""
    run = first_run[position >> BLOCK_BITS]
    while position >= runs[run, RUN_END]:
        run += 1
    return runs[run, RUN_END], runs[run, RUN_WEIGHT]


@helper
def _queue(heap: Array, table: Array, state: Array, count: int, pair: int, start: int, stop: int) -> None:
    row, at = _row(table, pair), state[HEAP_SIZE]
    table[row, COUNT], table[row, PAIR] = count, pair
    state[TABLE_SIZE] += 1
    state[HEAP_SIZE] += 1
    while at and _beats(count, pair, heap[(at - 1) >> 1, COUNT], heap[(at - 1) >> 1, PAIR]):
        for column in range(4):
            heap[at, column] = heap[(at - 1) >> 1, column]
        at = (at - 1) >> 1
    heap[at, COUNT], heap[at, PAIR], heap[at, START], heap[at, STOP] = count, pair, start, stop


@helper
def _replace_top(heap: Array, size: int, count: int, pair: int, start: int, stop: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child, other = 2 * at + 1, min(2 * at + 2, size - 1)
        child += _beats(heap[other, COUNT], heap[other, PAIR], heap[child, COUNT], heap[child, PAIR])
        if _beats(count, pair, heap[child, COUNT], heap[child, PAIR]):
            break
        for column in range(4):
            heap[at, column] = heap[child, column]
        at = child
    heap[at, COUNT], heap[at, PAIR], heap[at, START], heap[at, STOP] = count, pair, start, stop


@helper
def _queue_neighbours(
    heap: Array, table: Array, state: Array, sides: Array, seen: Array, worths: Array, token: int
) -> None:
    """Queue the pairs of `token` with the neighbours in `seen`. Each one's cursor becomes its place in the pool.

    The cursor of a pair that is not queued becomes 0, where the pool has a place that nothing reads.
    """
    for at in range(len(seen)):
        side = seen[at]
        other, count, size = (side >> 1) + GAP, sides[side, WEIGHT], sides[side, CURSOR]
        pair = token << ID_BITS | other if side & RIGHT else other << ID_BITS | token
        sides[side, WEIGHT] = sides[side, CURSOR] = 0
        if other == GAP or count < state[MIN_COUNT]:
            continue
        count *= _worth(worths, pair)
        if _beats(count, pair, state[FLOOR_COUNT], state[FLOOR_PAIR]):
            sides[side, CURSOR] = start = state[POOL_SIZE]
            state[POOL_SIZE] += size
            _queue(heap, table, state, count, pair, start, start + size)


@kernel("void(i4[::1], i4[::1], i4[::1], i8[::1], i8, i8, b1)")
def sort_by_token(
    tokens: Array, spans: Array, pool: Array, cursors: Array, position: int, stop: int, write: bool
) -> None:
    """One pass of a counting sort of the tokens' positions, over some whole words."""
    skip_to = position
    for at in range(position, stop):
        token = tokens[at]
        if (token != GAP) & (at >= skip_to):
            skip_to = at + spans[token]
            if write:
                pool[cursors[token]] = at
            cursors[token] += 1


@kernel(f"void({_QUEUE}, {_WORDS}, i8, i8, i8)")
def file_pairs(
    heap: Array, table: Array, state: Array,
    tokens: Array, spans: Array, pool: Array, runs: Array, first_run: Array, sides: Array, seen: Array,
    worths: Array, token: int, start: int, stop: int,
) -> None:  # fmt: skip
    """Queue the pairs that `token`, at pool[start:stop], forms with its right neighbours."""
    span, found, run_end, weight = spans[token], 0, 0, 0
    for at in range(start, stop):
        prefetch(tokens, pool[min(at + _AHEAD, stop - 1)])
        position = pool[at]
        if position >= run_end:
            run_end, weight = _run_at(runs, first_run, position)
        side = _side(tokens[position + span], RIGHT)
        seen[found] = side
        found += sides[side, CURSOR] == 0
        sides[side, CURSOR] += 1
        sides[side, WEIGHT] += weight
    _queue_neighbours(heap, table, state, sides, seen[:found], worths, token)
    for at in range(start, stop):
        prefetch(tokens, pool[min(at + _AHEAD, stop - 1)])
        position = pool[at]
        side = _side(tokens[position + span], RIGHT)
        cursor = sides[side, CURSOR]
        pool[cursor], sides[side, CURSOR] = position, cursor + (cursor > 0)
    for at in range(found):
        sides[seen[at], CURSOR] = 0


@kernel(f"void({_QUEUE}, {_WORDS}, i8, i8, i8, i8)")
def merge_pair(
    heap: Array, table: Array, state: Array,
    tokens: Array, spans: Array, pool: Array, runs: Array, first_run: Array, sides: Array, seen: Array,
    worths: Array, new: int, pair: int, start: int, stop: int,
) -> None:  # fmt: skip
    """Write `new` over the pair wherever it still stands at pool[start:stop], and queue the pairs of `new`."""
    left, right = pair >> ID_BITS, pair & ID_MASK
    left_span = spans[left]
    span = spans[new] = left_span + spans[right]
    kept, found, run_end, weight = start, 0, 0, 0
    for at in range(start, min(start + _AHEAD, stop)):
        prefetch(tokens, pool[at])
    for at in range(start, stop):
        prefetch(tokens, pool[min(at + _AHEAD, stop - 1)])
        position = pool[at]
        if (tokens[position] != left) | (tokens[position + left_span] != right):
            continue
        if position >= run_end:
            run_end, weight = _run_at(runs, first_run, position)
        tokens[position + left_span] = GAP
        tokens[position] = tokens[position + span - 1] = new
        pool[kept] = position
        kept += 1
        # Two new tokens side by side are one pair, which the first of them counts.
        before, after = tokens[position - 1], tokens[position + span]
        if after == left and tokens[position + span + left_span] == right:
            after = new
        for side in (_side(GAP if before == new else before, LEFT), _side(after, RIGHT)):
            seen[found] = side
            found += sides[side, CURSOR] == 0
            sides[side, CURSOR] += 1
            sides[side, WEIGHT] += weight
    # Each pair of the new token takes the place of an old pair, which loses as much as the new one gains.
    # If that pair is under the floor, the loss goes to an empty row, whose count nothing reads.
    for at in range(found):
        prefetch(table, 2 * _home(_old_pair(seen[at], left, right, new), len(table)))
    for at in range(found):
        if (seen[at] >> 1) + GAP != GAP:
            old = _old_pair(seen[at], left, right, new)
            table[_row(table, old), COUNT] -= sides[seen[at], WEIGHT] * _worth(worths, old)
    _queue_neighbours(heap, table, state, sides, seen[:found], worths, new)
    for at in range(start, kept):
        prefetch(tokens, pool[min(at + _AHEAD, kept - 1)])
        position = pool[at]
        before = tokens[position - 1]
        side = _side(before, LEFT)
        cursor = sides[side, CURSOR]
        pool[cursor], sides[side, CURSOR] = position - spans[max(before, 0)], cursor + (cursor > 0)
        side = _side(tokens[position + span], RIGHT)
        cursor = sides[side, CURSOR]
        pool[cursor], sides[side, CURSOR] = position, cursor + (cursor > 0)
    for at in range(found):
        sides[seen[at], CURSOR] = 0


@kernel(f"UniTuple(i8, 4)({_QUEUE})")
def pop_best(heap: Array, table: Array, state: Array) -> tuple[int, int, int, int]:
    """The heap's row of the most frequent pair; a count of 0 if none beats the floor."""
    while state[HEAP_SIZE]:
        queued, pair, start, stop = heap[0, COUNT], heap[0, PAIR], heap[0, START], heap[0, STOP]
        count = table[_row(table, pair), COUNT]
        if count < queued and _beats(count, pair, state[FLOOR_COUNT], state[FLOOR_PAIR]):
            _replace_top(heap, state[HEAP_SIZE], count, pair, start, stop)
            continue
        last = state[HEAP_SIZE] = state[HEAP_SIZE] - 1
        _replace_top(heap, last, heap[last, COUNT], heap[last, PAIR], heap[last, START], heap[last, STOP])
        if count == queued:
            return count, pair, start, stop
    return 0, 0, 0, 0


@kernel(f"void({_QUEUE})")
def update_counts(heap: Array, table: Array, state: Array) -> None:
    """Give every row of the heap its present count. The rows are then no heap until `requeue`."""
    for at in range(state[HEAP_SIZE]):
        heap[at, COUNT] = table[_row(table, heap[at, PAIR]), COUNT]


@kernel(f"void({_QUEUE})")
def requeue(heap: Array, table: Array, state: Array) -> None:
    """Make the heap and an emptied table anew from the rows that beat the floor."""
    size = state[HEAP_SIZE]
    state[HEAP_SIZE] = state[TABLE_SIZE] = 0
    for at in range(size):
        count, pair, start, stop = heap[at, COUNT], heap[at, PAIR], heap[at, START], heap[at, STOP]
        if _beats(count, pair, state[FLOOR_COUNT], state[FLOOR_PAIR]):
            _queue(heap, table, state, count, pair, start, stop)


KERNELS = (sort_by_token, file_pairs, merge_pair, pop_best, update_counts, requeue)


class PairIndex:
    """A merge visits only the places where its pair has stood.

    - `tokens` has a place for each starting symbol. A token stands at the first and the last of its
      `spans[token]` places, so both neighbours are one step away, however long the word is.
    - All occurrences of a pair come into being at once, with its newer token. Their positions are one slice
      of `pool`, in rising order, and their weighted count goes into `table` and on `heap`. From then on it
      can only fall. Merges lower it in `table`, and the heap learns of that when the pair reaches its top.
    - In `table` and `heap`, a count is multiplied by the `worths` of the pair's two tokens. In plain BPE all are 1.
    - Memory is fixed. A full heap forgets its rarer pairs and takes none under that floor. The index is built
      anew from `tokens` if the heap then runs empty, or if the pool fills.
    """

    def __init__(
        self,
        tokens: NDArray[np.int32],
        runs: NDArray[np.int64],
        worths: NDArray[np.int32],
        min_count: int,
        pulse: Callable[[], None],
    ) -> None:
        """`tokens` has a GAP around each word. A row of `runs` is the end of some words and their weight.

        `worths` has a row for every token there will be. The caller fills a new token's row before its `merge`.
        """
        self._tokens, self._worths, self._min_count, self._pulse = tokens, worths, min_count, pulse
        max_tokens = len(worths)
        ends = runs[:, RUN_END]
        first_run = ends.searchsorted(np.arange(0, len(tokens), 2**BLOCK_BITS), "right").astype(np.int32)
        stretches = min(len(tokens) // _POSITIONS_A_STRETCH + 1, _STRETCHES)
        cuts = ends[ends.searchsorted(np.arange(1, stretches + 1) * len(tokens) // stretches)]
        self._stretches = list(pairwise([0, *cuts.tolist()]))
        self._spans = np.ones(max_tokens, np.int32)
        self._pool = np.empty(2 * len(tokens), np.int32)
        sides = np.zeros((2 * max_tokens + 2, 2), np.int64)
        seen = np.empty(len(sides) + 1, np.int64)
        self._words = tokens, self._spans, self._pool, runs, first_run, sides, seen, worths
        self._lowest_floor = (min_count - 1, -1)  # (count, pair): beaten by any pair of `min_count`
        self._passed_over = 0  # pairs popped but not merged; a new index holds them again
        self._build()

    def pop(self) -> tuple[int, int, int] | None:
        """Take out the most frequent pair, with ties to the smallest ids: its left, right and count."""
        count, pair, start, stop = pop_best.run(*self._queue)
        if not count:
            if self._floor == self._lowest_floor:
                return None
            self._build()
            return self.pop()
        self._popped = pair, start, stop
        self._passed_over += 1
        left, right = pair >> ID_BITS, pair & ID_MASK
        return left, right, count // (self._worths.item(left, LEFT) * self._worths.item(right, RIGHT))

    def merge(self, new: int) -> None:
        """Replace the pair that was popped last with the token `new`."""
        pair, start, stop = self._popped
        self._passed_over -= 1
        if self._state.item(POOL_SIZE) + 2 * (stop - start) > len(self._pool):
            self._state[FLOOR_COUNT] = np.iinfo(np.int64).max  # the pool has no room for the new pairs
            merge_pair.run(*self._queue, *self._words, new, pair, start, stop)
            self._build()
        else:
            self._make_room()
            merge_pair.run(*self._queue, *self._words, new, pair, start, stop)

    @property
    def _floor(self) -> tuple[int, int]:
        return self._state.item(FLOOR_COUNT), self._state.item(FLOOR_PAIR)

    def _build(self) -> None:
        self._kept = min(KEPT_PAIRS, len(self._tokens)) + self._passed_over
        # One token adds at most a pair for each other token on each side.
        rows = 2 * self._kept + 2 * len(self._spans)
        self._heap = np.empty((rows, 4), np.int64)
        self._table = np.full((2 ** (rows * 3 // 2).bit_length(), 2), NO_PAIR, np.int64)
        self._state = np.array([0, 0, 1, self._min_count, *self._lowest_floor], np.int64)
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
            file_pairs.run(*self._queue, *self._words, token, starts[token], starts[token] + sizes[token])
            if sizes[token] > _POSITIONS_A_STRETCH:
                self._pulse()

    def _sort_by_token(self, cursors: NDArray[np.int64], *, write: bool) -> None:
        def sort(n: int) -> None:
            sort_by_token.run(self._tokens, self._spans, self._pool, cursors[n], *self._stretches[n], write)

        for _ in on_all_cores(sort, range(len(self._stretches))):
            self._pulse()

    def _make_room(self) -> None:
        """If the table is full, raise the floor until no more than `_kept` pairs beat it."""
        if self._state.item(TABLE_SIZE) <= 2 * self._kept:
            return
        update_counts.run(*self._queue)
        rows = self._heap[: self._state[HEAP_SIZE]]
        if len(rows) > self._kept:
            counts = rows[:, COUNT]
            count = -np.partition(-counts, self._kept)[self._kept]
            pair = np.sort(rows[counts == count, PAIR])[self._kept - np.count_nonzero(counts > count)]
            floor_count, floor_pair = self._floor
            if (count, -pair) > (floor_count, -floor_pair):
                self._state[FLOOR_COUNT:] = count, pair
        self._table.fill(NO_PAIR)
        requeue.run(*self._queue)
