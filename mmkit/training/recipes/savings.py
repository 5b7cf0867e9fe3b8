"""Choose the candidates that together save the most tokens, and save them in many topics.

Each candidate has odds of being in the vocabulary, scaled so that the chances add up to its size. A round
measures what each one saves and multiplies its odds by that, relative to the last one that would fit. Round by
round, the odds of useful candidates grow and the others' shrink, until the vocabulary no longer changes.
Only +, *, / and square roots are used, which every machine rounds alike.

Topics are found from the character pairs that lines share, since a corpus rarely names its sources.
"""

import numpy as np
from numpy.typing import NDArray

from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.training import compiled
from mmkit.training.compiled import Array, kernel
from mmkit.training.counting.word_counts import FULL_WEIGHT_CHARS
from mmkit.training.recipes.candidates import LOOSE, MAX_LINE_CHARS, MAX_TOKEN_CHARS, Candidates, Lines

Floats = NDArray[np.float64]

ROUNDS = 32
# Korean words end in few syllables and begin with many, so a space is cheaper to keep at a token's end.
# A vocabulary keeps whichever side it starts with, so tokens with a leading space start with low odds.
LEADING_SPACE_ODDS = 0.005
# A character that was rare here is likelier to come again than a phrase that was as rare.
CHARACTER_BONUS_TOKENS = 2.0
_IDLE_WORTH = 0.05  # candidates that save nothing keep the order of their counts, to fill a large vocabulary
_MAX_STEP = 10.0  # a round changes the odds by at most this factor, because its savings are partly luck
_MAX_ODDS = 1000.0  # so that a chosen candidate can still be displaced
_HOPELESS_ODDS = 0.002
_CERTAIN = 2**24  # the kernel holds chances as whole numbers, and this is a chance of 1
_FAR = 2**20  # more tokens than any line has
_PARENT, _CHARS, _TOKENS, _CHANCE = range(4)
_ROW, _FROM, _TO, _COST, _DRAWN = range(5)

TOPICS = 32
_TOPIC_ROUNDS = 6
_BUCKETS = 2**15  # pairs are hashed into these
_PRIOR_PAIRS = 20_000  # every topic is smoothed with this many pairs of the whole corpus, so none stays tiny
_JUDGED_CHARS = 56  # only the start of a line is judged, so that the product of its odds does not overflow


def choose(candidates: Candidates, lines: Lines, size: int, progress: Progress) -> list[bytes]:
    """`size` tokens, or all the candidates if they are fewer; the most frequent first."""
    rows = np.arange(LOOSE, len(candidates))
    if size < len(rows):
        candidates, merit = _settle(candidates, lines, size, progress)
        rows = LOOSE + np.argsort(-merit[LOOSE:], kind="stable")[:size]
    rows = rows[np.lexsort((rows, -candidates.count[rows]))]
    return [candidates.spelt(row, lines.text) for row in rows.tolist()]


def _settle(candidates: Candidates, lines: Lines, size: int, progress: Progress) -> tuple[Candidates, Floats]:
    compiled.load(add_savings, progress=progress)
    topics = topics_of(lines, progress)
    weights = np.sqrt(np.minimum(lines.lengths, FULL_WEIGHT_CHARS))
    weights = (weights * (len(lines.text) / (weights * lines.lengths).sum())).astype(np.float32)
    shares = np.bincount(topics, weights * lines.lengths, TOPICS) / len(lines.text)
    leads = lines.letters[candidates.first_at] == lines.alphabet.find(" ")
    odds = np.sqrt(candidates.count) * np.where(leads, LEADING_SPACE_ODDS, 1)
    for done in range(ROUNDS):
        progress(Step(msg("recipes.choosing"), done, ROUNDS))
        odds = _scaled(odds, size)
        if done and done % 4 == 0:
            keep = (odds >= min(_HOPELESS_ODDS, _nth_largest(odds, size))) | (candidates.chars == 1)
            candidates, odds = candidates.only(keep), odds[keep]
        saved = savings(candidates, odds / (1 + odds), lines, weights, topics, done)
        worth = _spread(saved, shares) * _trust(candidates)
        worth += np.where(candidates.chars == 1, CHARACTER_BONUS_TOKENS, _IDLE_WORTH)
        worth[:LOOSE] = 0
        odds = odds * np.clip(worth / _nth_largest(worth, size), 1 / _MAX_STEP, _MAX_STEP)
    return candidates, odds * worth


def _spread(saved: NDArray[np.float32], shares: Floats) -> Floats:
    """A candidate's total saving if it is spread evenly over the topics, and less if few topics have most of it."""
    saved *= shares.astype(np.float32)
    return np.square(np.sqrt(saved, out=saved).sum(axis=1, dtype=np.float64))


def _trust(candidates: Candidates) -> Floats:
    """A factor near 1, except for a string that is both long and rare, which is unlikely to occur in other text."""
    return candidates.count / np.maximum(candidates.count + np.square(candidates.chars - 1), 1)


def _scaled(odds: Floats, size: int) -> Floats:
    """The odds times the factor at which their chances add up to `size`."""
    low, high = 1e-12, 1e12
    for _ in range(20):
        middle = np.sqrt(low * high)
        scaled = np.minimum(odds * middle, _MAX_ODDS)
        too_many = (scaled / (1 + scaled)).sum() > size * _MAX_ODDS / (1 + _MAX_ODDS)
        low, high = (low, middle) if too_many else (middle, high)
    return np.minimum(odds * low, _MAX_ODDS)


def _nth_largest(values: Floats, n: int) -> float:
    return float(np.partition(values, -n)[-n])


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


def topics_of(lines: Lines, progress: Progress) -> NDArray[np.int32]:
    """Each line's topic, by a mixture of multinomials with hard assignments."""
    compiled.load(_reassign, progress=progress)
    mixed = (lines.letters.astype(np.int64) * 7919 + np.roll(lines.letters, -1)) * 2654435761
    pairs = ((mixed >> 8) % _BUCKETS).astype(np.int32)
    del mixed
    topics = np.arange(len(lines.lengths), dtype=np.int32) % TOPICS
    counts = np.bincount(pairs * TOPICS + np.repeat(topics, lines.lengths), minlength=_BUCKETS * TOPICS)
    counts = counts.reshape(_BUCKETS, TOPICS).astype(np.int32)
    prior = counts.sum(axis=1) / len(pairs) * _PRIOR_PAIRS + 0.01
    sizes = counts.sum(axis=0, dtype=np.int64)
    for _ in range(_TOPIC_ROUNDS):
        _reassign.run(pairs, lines.offsets, topics, counts, sizes, prior, np.empty((2, TOPICS)))
    return topics


@compiled.kernel("void(i4[::1], i8[::1], i4[::1], i4[:, ::1], i8[::1], f8[::1], f8[:, ::1])")
def _reassign(
    pairs: Array, offsets: Array, topics: Array, counts: Array, sizes: Array, prior: Array, scratch: Array
) -> None:
    """Take each line out of its topic, and put it into the one under which it is most likely."""
    odds, scale = scratch[0], scratch[1]
    for line in range(len(topics)):
        start, stop, best = offsets[line], offsets[line + 1], topics[line]
        for at in range(start, stop):
            counts[pairs[at], best] -= 1
        sizes[best] -= stop - start
        for topic in range(len(sizes)):
            odds[topic], scale[topic] = 1.0, 10_000 / (sizes[topic] + _PRIOR_PAIRS)
        for at in range(start, min(stop, start + _JUDGED_CHARS)):
            row, smoothing = counts[pairs[at]], prior[pairs[at]]
            for topic in range(len(sizes)):
                odds[topic] *= (row[topic] + smoothing) * scale[topic]
        for topic in range(len(sizes)):
            if odds[topic] > odds[best]:
                best = topic
        for at in range(start, stop):
            counts[pairs[at], best] += 1
        sizes[best] += stop - start
        topics[line] = best
