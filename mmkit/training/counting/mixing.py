"""The weights that give each source of a mix its share of the training characters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmkit import limits
from mmkit.errors import InputError
from mmkit.training.counting.word_counts import WordCounts

_WEIGHT_DECIMALS = 6  # rounding makes the shares 70:30 and 0.7:0.3 give exactly the same weights
_DRAW_BITS = 24


def source_weights(shares: Sequence[float], chars: Sequence[int]) -> list[float]:
    """How many times each source's text counts. The smallest weight is 1, so no text is left out."""
    # This is the size of the smallest mix that holds all of every source.
    total = max(size / share if share else np.inf for share, size in zip(shares, chars, strict=True))
    if total > limits.MAX_COUNTED_CHARS:
        raise InputError("engine.mix_too_uneven")
    return [round(total * share / size, _WEIGHT_DECIMALS) for share, size in zip(shares, chars, strict=True)]


def weighted(words: WordCounts, weight: float) -> WordCounts:
    """The counts times `weight`, as whole numbers.

    Most words occur once, so ordinary rounding would turn a weight of 1.4 into 1. Instead, a fraction is
    rounded up for that share of the words. A word's hash decides, which makes the result repeatable.
    """
    from mmkit.training.counting.table import hash_words  # loads Numba

    fractions, wholes = np.modf(words.counts * weight)
    draws = (hash_words(words).view(np.uint64) >> np.uint64(64 - _DRAW_BITS)) / 2**_DRAW_BITS
    return replace(words, counts=wholes.astype(np.int64) + (draws < fractions))
