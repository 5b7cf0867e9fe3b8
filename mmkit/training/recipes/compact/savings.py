"""How many tokens each candidate saves, when the text takes the shortest path through a drawn vocabulary."""

import numpy as np
from numpy.typing import NDArray

from mmkit.training.compiled import Array, kernel
from mmkit.training.recipes.compact.candidates import LOOSE, MAX_TOKEN_CHARS, Candidates
from mmkit.training.recipes.compact.lines import MAX_LINE_CHARS, Lines
from mmkit.training.recipes.compact.topics import TOPICS

_CERTAIN = 2**24  # the kernel holds chances as whole numbers, and this is a chance of 1
_FAR = 2**20  # more tokens than any line has
_PARENT, _CHARS, _TOKENS, _CHANCE = range(4)
_ROW, _FROM, _TO, _COST, _DRAWN = range(5)


def savings(
    candidates: Candidates,
    chances: NDArray[np.float64],
    lines: Lines,
    weights: NDArray[np.float32],
    topics: NDArray[np.int32],
    seed: int,
) -> NDArray[np.float32]:
    """How many more tokens the text needs without each candidate than with it, weighted, for each topic.

    At each place, every other candidate is there or not by its chance. Two that could stand in for each other
    therefore share the credit, where a fixed vocabulary would give it to both or to neither.
    """
    table = np.column_stack(
        [candidates.parent, candidates.chars, candidates.tokens, (chances * _CERTAIN).astype(np.int32)]
    )
    table[:LOOSE, _CHANCE] = _CERTAIN
    saved = np.zeros((len(candidates), TOPICS), np.float32)
    edges = np.empty((MAX_LINE_CHARS * (MAX_TOKEN_CHARS + LOOSE), 5), np.int32)
    paths = np.empty((4, MAX_LINE_CHARS + 1), np.int32)
    add_savings.run(table, candidates.heads, lines.offsets, weights, topics, seed, saved, edges, paths)
    return saved


@kernel("void(i4[:, ::1], i4[::1], i8[::1], f4[::1], i4[::1], u8, f4[:, ::1], i4[:, ::1], i4[:, ::1])")
def add_savings(
    table: Array,
    heads: Array,
    offsets: Array,
    weights: Array,
    topics: Array,
    seed: Array,
    saved: Array,
    edges: Array,
    paths: Array,
) -> None:
    # For each position in a line, `before` and `after` are the fewest tokens up to it and from it on.
    # `shortest` counts the edges over it that lie on a shortest path, and `runner_up` is the length of the
    # best path through any other edge over it.
    before, after, shortest, runner_up = paths[0], paths[1], paths[2], paths[3]
    for line in range(len(topics)):
        start, size, found = offsets[line], offsets[line + 1] - offsets[line], 0
        for at in range(size + 1):
            before[at], after[at], shortest[at], runner_up[at] = _FAR, _FAR, 0, _FAR
        before[0] = after[size] = 0
        for at in range(size):
            row = heads[start + at]
            while row >= 0:
                seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's MMIX
                drawn = np.int32(seed >> np.uint64(40)) < table[row, _CHANCE]
                to, cost = at + table[row, _CHARS], table[row, _TOKENS]
                edges[found, _ROW], edges[found, _FROM], edges[found, _TO] = row, at, to
                edges[found, _COST], edges[found, _DRAWN] = cost, drawn
                before[to] = min(before[to], before[at] + (cost if drawn else _FAR))
                row = table[row, _PARENT]
                found += 1
        best = before[size]
        for edge in range(found - 1, -1, -1):
            if edges[edge, _DRAWN]:
                at, to = edges[edge, _FROM], edges[edge, _TO]
                onward = edges[edge, _COST] + after[to]
                after[at] = min(after[at], onward)
                if before[at] + onward == best:
                    for covered in range(at, to):
                        shortest[covered] += 1
                else:
                    for covered in range(at, to):
                        runner_up[covered] = min(runner_up[covered], before[at] + onward)
        for edge in range(found):
            row, at = edges[edge, _ROW], edges[edge, _FROM]
            gain = best - (before[at] + edges[edge, _COST] + after[edges[edge, _TO]])
            if gain == 0 and edges[edge, _DRAWN] and shortest[at] == 1:
                # Without this edge, the path must cover its first character with another one.
                gain = runner_up[at] - best
            if gain > 0 and row >= LOOSE:
                saved[row, topics[line]] += gain * weights[line]
