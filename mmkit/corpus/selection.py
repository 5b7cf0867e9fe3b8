"""Which records are held out and which are sampled. Only a record's text decides, so equal texts stay together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mmkit.store.textset import hash_texts

HOLD_OUT_ONE_IN = 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it permutes the hashes


def is_held_out(texts: Sequence[str]) -> NDArray[np.bool_]:
    return hash_texts(texts) % HOLD_OUT_ONE_IN == 0


def is_sampled(texts: Sequence[str], fraction: float, seed: int) -> NDArray[np.bool_]:
    """With one seed, a smaller sample is part of every larger one."""
    return (hash_texts(texts) ^ hash_texts([str(seed)])[0]) * _MIXER < fraction * 2.0**64
