"""The compiled steps of the merge loop. `pairs.PairIndex` owns the arrays and explains them."""

from mmkit.training.compiled import Array, helper, kernel, prefetch

GAP = -1  # between words, and where a merged token's right part began
ID_BITS = 31  # a pair is left << ID_BITS | right, so pairs sort as BpeTrainer breaks ties
ID_MASK = 2**ID_BITS - 1
BLOCK_BITS = 6  # the weight of a position is searched from the start of its block of 64

COUNT, PAIR, START, STOP = range(4)  # a row of `heap`; pool[START:STOP] are the pair's positions
HEAP_SIZE, POOL_SIZE, FLOOR_COUNT, FLOOR_PAIR = range(4)  # `state`
WEIGHT, CURSOR, SEEN = range(3)  # a row of `scratch`, which has one for each token
RUN_END, RUN_WEIGHT = range(2)  # a row of `runs`

_AHEAD = 12  # positions lie far apart, so memory is asked for this many steps early
_INDEX = "i4[::1], i4[::1], i4[::1], i8[:, ::1], i4[::1], i8[:, ::1], i8[::1]"


@helper
def _weight(runs: Array, first_run: Array, position: int) -> int:
    run = first_run[position >> BLOCK_BITS]
    while position >= runs[run, RUN_END]:
        run += 1
    return runs[run, RUN_WEIGHT]


@helper
def _fetch_ahead(tokens: Array, pool: Array, first_run: Array, at: int, stop: int) -> None:
    position = pool[min(at + _AHEAD, stop - 1)]
    prefetch(tokens, position)
    prefetch(first_run, position >> BLOCK_BITS)


@helper
def _beats(count: int, pair: int, other_count: int, other_pair: int) -> bool:
    return count > other_count or (count == other_count and pair < other_pair)


@helper
def _push(heap: Array, state: Array, count: int, pair: int, start: int, stop: int) -> None:
    at = state[HEAP_SIZE]
    state[HEAP_SIZE] += 1
    while at and _beats(count, pair, heap[(at - 1) >> 1, COUNT], heap[(at - 1) >> 1, PAIR]):
        for column in range(4):
            heap[at, column] = heap[(at - 1) >> 1, column]
        at = (at - 1) >> 1
    heap[at, COUNT], heap[at, PAIR], heap[at, START], heap[at, STOP] = count, pair, start, stop


@helper
def _remove_top(heap: Array, state: Array) -> None:
    state[HEAP_SIZE] -= 1
    last, at = state[HEAP_SIZE], 0
    while at != last:
        best = last
        for child in range(2 * at + 1, min(2 * at + 3, last)):
            if _beats(heap[child, COUNT], heap[child, PAIR], heap[best, COUNT], heap[best, PAIR]):
                best = child
        for column in range(4):
            heap[at, column] = heap[best, column]
        at = best


@kernel("i8(i4[::1], i4[::1], i4[::1], i8[::1], i8, i8, b1)")
def sort_by_token(
    tokens: Array, spans: Array, pool: Array, cursors: Array, position: int, stop: int, write: bool
) -> int:
    """One pass of a counting sort of the pairs' positions by their left token. Returns where it stopped."""
    while position < stop:
        token = tokens[position]
        if token == GAP:
            position += 1
            continue
        following = position + spans[token]
        if tokens[following] != GAP:
            if write:
                pool[cursors[token]] = position
            cursors[token] += 1
        position = following
    return position


@kernel(f"void({_INDEX}, i8[:, ::1], i8, i8, i8, i8)")
def file_pairs(
    tokens: Array, spans: Array, pool: Array, runs: Array, first_run: Array, heap: Array, state: Array,
    scratch: Array, token: int, start: int, stop: int, sides: int,
) -> None:  # fmt: skip
    """Queue the pairs that `token`, at pool[start:stop], forms to its right and, with two sides, its left."""
    for leftward in range(sides):
        step = -1 if leftward else spans[token]
        ignored = token if leftward else GAP  # (token, token) is found from the right already
        seen = 0
        for at in range(start, stop):
            _fetch_ahead(tokens, pool, first_run, at, stop)
            other = tokens[pool[at] + step]
            if other != GAP and other != ignored:
                if not scratch[other, CURSOR]:
                    scratch[seen, SEEN] = other
                    seen += 1
                scratch[other, CURSOR] += 1
                scratch[other, WEIGHT] += _weight(runs, first_run, pool[at])
        for at in range(seen):
            other = scratch[at, SEEN]
            pair = other << ID_BITS | token if leftward else token << ID_BITS | other
            count, size = scratch[other, WEIGHT], scratch[other, CURSOR]
            scratch[other, WEIGHT] = scratch[other, CURSOR] = 0
            if _beats(count, pair, state[FLOOR_COUNT], state[FLOOR_PAIR]):
                _push(heap, state, count, pair, state[POOL_SIZE], state[POOL_SIZE] + size)
                state[POOL_SIZE] += size
                scratch[other, CURSOR] = state[POOL_SIZE]
        for at in range(stop - 1, start - 1, -1):  # backwards, so that a cursor of 0 means "not queued"
            prefetch(tokens, pool[max(at - _AHEAD, start)])
            other = tokens[pool[at] + step]
            if other != GAP and scratch[other, CURSOR]:
                scratch[other, CURSOR] -= 1
                pool[scratch[other, CURSOR]] = pool[at] - spans[other] * leftward
        for at in range(seen):
            scratch[scratch[at, SEEN], CURSOR] = 0


@kernel(f"UniTuple(i8, 4)({_INDEX})")
def pop_best(
    tokens: Array, spans: Array, pool: Array, runs: Array, first_run: Array, heap: Array, state: Array
) -> tuple[int, int, int, int]:
    """The heap's row of the most frequent pair, recounted; a count of 0 if none beats the floor."""
    while state[HEAP_SIZE]:
        pair, start, stop = heap[0, PAIR], heap[0, START], heap[0, STOP]
        _remove_top(heap, state)
        left, right = pair >> ID_BITS, pair & ID_MASK
        span, count, kept = spans[left], 0, start
        for at in range(start, stop):
            _fetch_ahead(tokens, pool, first_run, at, stop)
            position = pool[at]
            if tokens[position] == left and tokens[position + span] == right:
                count += _weight(runs, first_run, position)
                pool[kept] = position
                kept += 1
        if _beats(count, pair, state[FLOOR_COUNT], state[FLOOR_PAIR]):
            if not state[HEAP_SIZE] or _beats(count, pair, heap[0, COUNT], heap[0, PAIR]):
                return count, pair, start, kept
            _push(heap, state, count, pair, start, kept)
    return 0, 0, 0, 0


@kernel("i8(i4[::1], i4[::1], i4[::1], i8, i8, i8, i8)")
def replace_pair(tokens: Array, spans: Array, pool: Array, pair: int, new: int, start: int, stop: int) -> int:
    """Write `new` over the pair at pool[start:stop]. Returns the end of the positions that were merged."""
    left = pair >> ID_BITS
    spans[new] = spans[left] + spans[pair & ID_MASK]
    left_span, last, kept = spans[left], spans[new] - 1, start
    for at in range(start, stop):
        prefetch(tokens, pool[min(at + _AHEAD, stop - 1)])
        position = pool[at]
        if tokens[position] == left:  # in "aaa", the first pair has taken half of the second
            tokens[position + left_span] = GAP
            tokens[position] = tokens[position + last] = new
            pool[kept] = position
            kept += 1
    return kept
