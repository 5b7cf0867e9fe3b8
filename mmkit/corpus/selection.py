"""Which records are held out and which are sampled. Only a record's text decides, so equal texts stay together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mmkit.store.textset import hash_texts

USUAL_HOLDOUT = 0.05
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it permutes the hashes


def is_held_out(texts: Sequence[str], share: float = USUAL_HOLDOUT) -> NDArray[np.bool_]:
    """The usual 5% are the texts whose hash is a multiple of 20. A smaller share is part of every larger one."""
    hashes = hash_texts(texts)
    return hashes % 20 * 10**6 + hashes // 20 % 10**6 < round(share * 20 * 10**6)


def is_sampled(texts: Sequence[str], fraction: float, seed: int) -> NDArray[np.bool_]:
    """With one seed, a smaller sample is part of every larger one."""
    return (hash_texts(texts) ^ hash_texts([str(seed)])[0]) * _MIXER < fraction * 2.0**64
