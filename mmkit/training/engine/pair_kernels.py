"""The compiled steps of the merge loop. `pairs.PairIndex` owns the arrays and explains them."""

from mmkit.training.compiled import Array, helper, kernel, prefetch

GAP = -1  # between words, and where a merged token's right part began
ID_BITS = 31  # a pair is left << ID_BITS | right, so pairs sort as BpeTrainer breaks ties
ID_MASK = 2**ID_BITS - 1
BLOCK_BITS = 6  # the weight of a position is searched from the start of its block of 64
NO_PAIR = -1  # in an empty row of `table`

COUNT, PAIR, START, STOP = range(4)  # a row of `heap`; `table` has the first two
HEAP_SIZE, TABLE_SIZE, POOL_SIZE, FLOOR_COUNT, FLOOR_PAIR = range(5)  # `state`
WEIGHT, CURSOR = range(2)  # a row of `sides`, which has one for each token and GAP on each side
LEFT, RIGHT = range(2)
RUN_END, RUN_WEIGHT = range(2)  # a row of `runs`

_AHEAD = 24  # positions lie far apart, so memory is asked for this many steps early
_MULTIPLIER = 0x2545F4914F6CDD1D  # any odd number with well-mixed bits
_QUEUE = "i8[:, ::1], i8[:, ::1], i8[::1]"
_WORDS = "i4[::1], i4[::1], i4[::1], i8[:, ::1], i4[::1], i8[:, ::1], i8[::1]"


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
def _queue_neighbours(heap: Array, table: Array, state: Array, sides: Array, seen: Array, token: int) -> None:
    """Queue the pairs of `token` with the neighbours in `seen`. Each one's cursor becomes its place in the pool.

    The cursor of a pair that is not queued becomes 0, where the pool has a place that nothing reads.
    """
    for at in range(len(seen)):
        side = seen[at]
        other, count, size = (side >> 1) + GAP, sides[side, WEIGHT], sides[side, CURSOR]
        pair = token << ID_BITS | other if side & RIGHT else other << ID_BITS | token
        sides[side, WEIGHT] = sides[side, CURSOR] = 0
        if other != GAP and _beats(count, pair, state[FLOOR_COUNT], state[FLOOR_PAIR]):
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
    token: int, start: int, stop: int,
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
    _queue_neighbours(heap, table, state, sides, seen[:found], token)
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
    new: int, pair: int, start: int, stop: int,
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
            table[_row(table, _old_pair(seen[at], left, right, new)), COUNT] -= sides[seen[at], WEIGHT]
    _queue_neighbours(heap, table, state, sides, seen[:found], new)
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
