"""How many tokens each sentence takes. For the built-in tokenizers on NTREX, the counts are shipped.

`python -m mmkit.languages.counts` writes the shipped counts again. A test fails when they are stale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mmkit.languages.parallel_text import ParallelText, ntrex
from mmkit.measure.tally import Detail, Tally, tally_chunks
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import BYTES, MINIMIND, OURS

SHIPPED_FOR = (MINIMIND, OURS, BYTES)
_SHIPPED = Path(__file__).with_name("ntrex_counts.npz")
_BATCH = 2_000  # sentences


@dataclass(frozen=True)
class SentenceCounts:
    """One language under one tokenizer."""

    lengths: NDArray[np.int64]  # the tokens of each sentence
    unknown: int  # how many of all the tokens are the unknown token
    round_trips: int  # how many sentences decode to exactly their text


def count(
    tokenizer: Tokenizer, sentences: Sequence[str], advance: Callable[[int], None] = lambda _: None
) -> SentenceCounts:
    """Encode each sentence alone. `advance` is told how many more are done."""
    batches = ((list(sentences[at : at + _BATCH]), "") for at in range(0, len(sentences), _BATCH))
    lengths, total = [], Tally()
    for (counted,), each in tally_chunks([tokenizer], batches, Detail.LOSSES, lambda _, rows: rows[0]):
        lengths.append(each)
        total += counted[""]
        advance(len(each))
    return SentenceCounts(np.concatenate(lengths), total.unknown, total.records - total.changed)


def is_shipped(tokenizer: Tokenizer) -> bool:
    return tokenizer.sha256 in _shipped()


def shipped_counts(tokenizer: Tokenizer, text: ParallelText) -> dict[str, SentenceCounts] | None:
    """The counts by language, if they are shipped for this very tokenizer.json and this text."""
    table = _shipped().get(tokenizer.sha256) if text.kind == "ntrex" else None
    if table is None:
        return None
    rows = zip(text.sentences, table.astype(np.int64), strict=True)
    return {code: SentenceCounts(row[2:], int(row[0]), int(row[1])) for code, row in rows}


@cache
def _shipped() -> dict[str, NDArray[np.uint16]]:
    with np.load(_SHIPPED) as tables:
        return dict(tables)


def _table(tokenizer: Tokenizer, text: ParallelText) -> NDArray[np.uint16]:
    """A row for each language: its unknown tokens, its round trips, and then each sentence's tokens."""
    counted = (count(tokenizer, sentences) for sentences in text.sentences.values())
    return np.array([[counts.unknown, counts.round_trips, *counts.lengths] for counts in counted], np.uint16)


if __name__ == "__main__":
    tables = {tokenizer.sha256: _table(tokenizer, ntrex()) for tokenizer in map(load_tokenizer, SHIPPED_FOR)}
    np.savez_compressed(_SHIPPED, allow_pickle=False, **tables)
