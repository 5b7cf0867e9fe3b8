"""Sort lines into topics by the character pairs that they share, since a corpus rarely names its sources."""

import numpy as np
from numpy.typing import NDArray

from mmkit.progress import Progress
from mmkit.training import compiled
from mmkit.training.compiled import Array
from mmkit.training.recipes.compact.lines import Lines

TOPICS = 32
_ROUNDS = 6
_BUCKETS = 2**15  # pairs are hashed into these
_PRIOR_PAIRS = 20_000  # every topic is smoothed with this many pairs of the whole corpus, so none stays tiny
_JUDGED_CHARS = 56  # only the start of a line is judged, so that the product of its odds does not overflow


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
    for _ in range(_ROUNDS):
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
