"""Compute-optimal vocabulary sizes, by the three fits of Tao et al. 2024, "Scaling Laws with Vocabulary".

N is the number of parameters outside the vocabulary, Nv is vocabulary size times hidden size, and C is the
training compute, 6 (N + Nv) FLOP for each token.
"""

import math
from dataclasses import dataclass

import numpy as np

from mmkit.model.config import Countable

SMALLEST_FITTED = 33_000_000  # the paper's smallest N


@dataclass(frozen=True)
class Band:
    sizes: tuple[int, int, int]  # by the paper's approaches 1, 2 and 3

    @property
    def low(self) -> int:
        return _rounded(min(self.sizes))

    @property
    def high(self) -> int:
        return _rounded(max(self.sizes))


def optimal_band(model: Countable) -> Band | None:
    """None for a model smaller than any that the fits were made on."""
    body = model.body.parameters
    if body < SMALLEST_FITTED:
        return None
    compute = (body / math.exp(-2.484651)) ** 2  # the budget for which approach 1 gives this N
    first = math.exp(-1.589031) * compute**0.416362
    second = 3_145_728 * (body / SMALLEST_FITTED) ** 0.835397
    # Approach 3 minimises a fitted loss at that budget. The terms without Nv do not move the minimum.
    tried = np.geomspace(first / 100, first * 100, 50_000)
    tokens = compute / (6 * (body + tried))
    loss = 0.195842 / (tried / 1e6) ** 0.670737 + 2.124112 / (tokens / 1e9) ** 0.446606
    third, hidden = float(tried[loss.argmin()]), model.hidden_size
    return Band((round(first / hidden), round(second / hidden), round(third / hidden)))


def _rounded(size: int) -> int:
    """To two significant digits, since the fits are no more exact than that."""
    return round(size, 2 - len(str(size)))
