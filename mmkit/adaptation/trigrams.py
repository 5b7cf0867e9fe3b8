"""Counts of token triples, which say how likely every next token is at each place of the training text.

A network that learns from the one token that came next needs millions of examples. These distributions sum up
the whole corpus, so each example that the network has time to read teaches it far more.
"""

import math

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]

# Each count gives up this much, but at most this share of itself, to the estimate from a shorter context.
_DISCOUNT, _LARGEST_DISCOUNT_SHARE = 1.5, 0.85


class Trigrams:
    """An interpolated Kneser-Ney model of a text whose ids run from 0 to `size` - 1."""

    def __init__(self, ids: Ids, size: int) -> None:
        self._size = size
        self._triples = np.unique((ids[:-2] * size + ids[1:-1]) * size + ids[2:], return_counts=True)
        # For the shorter contexts, Kneser and Ney count after how many different tokens something was seen.
        self._pairs = np.unique(self._triples[0] % size**2, return_counts=True)
        singles = np.bincount(self._pairs[0] % size, minlength=size) + 0.1
        self._singles = (singles / singles.sum()).astype(np.float32)

    def after(self, first: int, second: int) -> NDArray[np.float32]:
        """The probability of each token after these two."""
        chances, size = self._singles.copy(), self._size
        for (keys, counts), context in ((self._pairs, second), (self._triples, first * size + second)):
            start, end = np.searchsorted(keys, [context * size, (context + 1) * size])
            if len(seen := counts[start:end]):
                given_up = np.minimum(seen * _LARGEST_DISCOUNT_SHARE, _DISCOUNT)
                chances *= given_up.sum() / seen.sum()
                chances[keys[start:end] % size] += (seen - given_up) / seen.sum()
        return chances

    def bits(self, ids: Ids) -> float:
        """What it takes to predict each id from the two before it."""
        triples = zip(ids[:-2].tolist(), ids[1:-1].tolist(), ids[2:].tolist(), strict=True)
        return -sum(math.log2(self.after(first, second)[third]) for first, second, third in triples)
