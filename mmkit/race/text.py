"""The text of a race as each tokenizer's ids, in an order that is the same for all of them."""

from collections.abc import Iterator, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from mmkit.tokenizer.core import Tokenizer

Ids = NDArray[np.int64]

# Passages end in a line break, because not every tokenizer has an end token. It is scored as one byte.
SEPARATOR = "\n"
_PASSAGES_AT_ONCE = 512


def size_bytes(passages: Sequence[str]) -> int:
    return sum(len(passage.encode()) + len(SEPARATOR) for passage in passages)


def first_id(tokenizer: Tokenizer) -> int:
    """The id that the first passage follows. It is a separator, as for every other passage, and is not scored."""
    return tokenizer.encode(SEPARATOR)[-1]


def encode(tokenizer: Tokenizer, passages: Sequence[str]) -> Ids:
    ids = tokenizer.encode_batch([passage + SEPARATOR for passage in passages])
    return np.fromiter(chain.from_iterable(ids), np.int64)


def training_batches(tokenizer: Tokenizer, passages: Sequence[str], tokens: int, seed: int) -> Iterator[Ids]:
    """Endless batches of `tokens` ids, each with the previous id in front. The order depends only on the seed."""
    waiting = np.array([first_id(tokenizer)])
    for epoch in count():
        order = np.random.default_rng([seed % 2**63, epoch]).permutation(len(passages))
        for start in range(0, len(order), _PASSAGES_AT_ONCE):
            chosen = [passages[index] for index in order[start : start + _PASSAGES_AT_ONCE]]
            waiting = np.concatenate([waiting, encode(tokenizer, chosen)])
            while len(waiting) > tokens:
                yield waiting[: tokens + 1]
                waiting = waiting[tokens:]
