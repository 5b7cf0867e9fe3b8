"""The text of a race: a bounded sample of the corpus, and each tokenizer's ids for it."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Corpus, Part
from mmkit.progress import Progress, silent
from mmkit.store.textset import TextSet, TextSetBuilder, hash_texts
from mmkit.tokenizer.core import Tokenizer

Ids = NDArray[np.int64]

# Passages end in a line break, because not every tokenizer has an end token. It is scored as one byte.
SEPARATOR = "\n"
PASSAGE_CHARS = 1000  # longer records are cut, so that one book does not fill a sample
_MOST_PASSAGES = 1_000_000  # each takes some 200 bytes of memory, however short it is
_PASSAGES_AT_ONCE = 512


def _cut(record: str) -> Iterator[str]:
    start = 0
    while len(record) - start > PASSAGE_CHARS:
        space = record.rfind(" ", start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS)
        end = space if space > 0 else start + PASSAGE_CHARS
        yield record[start:end]
        start = end
    yield record[start:]


@dataclass(frozen=True)
class Sample:
    passages: list[str]
    records: TextSet  # of the whole part, like `total_chars`
    total_chars: int

    def share_seen_by(self, tokenizer: Tokenizer) -> float:
        """The share of the records that the tokenizer is known to have been trained on."""
        return tokenizer.trained_on.share_of(self.records) if tokenizer.trained_on else 0.0


def take_sample(corpus: Corpus, part: Part, max_bytes: int, progress: Progress = silent) -> Sample:
    """An even sample in one pass and bounded memory: the passages of largest hash that fit, in that order.

    A passage's position is mixed into its hash, so the copies of a repeated passage are sampled independently.
    """
    kept: list[tuple[int, str]] = []
    records, total_chars = TextSetBuilder(), 0
    kept_bytes, floor, seen = 0, 0, 0
    for batch in corpus.batches(part, progress):
        passages = batch.texts
        records.add(passages)
        total_chars += sum(map(len, passages))
        if max(map(len, passages), default=0) > PASSAGE_CHARS:
            passages = list(chain.from_iterable(map(_cut, passages)))
        places = np.arange(seen, seen + len(passages), dtype=np.uint64)
        keys = (hash_texts(passages) + places) * np.uint64(0x9E3779B97F4A7C15)  # an odd factor loses no bits
        seen += len(passages)
        for index in np.flatnonzero(keys >= np.uint64(floor)):
            if (key := int(keys[index])) < floor:
                continue
            heapq.heappush(kept, (key, passages[index]))
            kept_bytes += len(passages[index].encode()) + len(SEPARATOR)
            while len(kept) > (1 if kept_bytes > max_bytes else _MOST_PASSAGES):
                floor, dropped = heapq.heappop(kept)
                kept_bytes -= len(dropped.encode()) + len(SEPARATOR)
    return Sample([passage for _, passage in sorted(kept, reverse=True)], records.build(), total_chars)


def size_bytes(passages: Sequence[str]) -> int:
    return sum(len(passage.encode()) + len(SEPARATOR) for passage in passages)


def first_id(tokenizer: Tokenizer) -> int:
    """The id that the first passage follows. It is a separator, as for every other passage, and is not scored."""
    return tokenizer.encode(SEPARATOR)[-1]


def encode(tokenizer: Tokenizer, passages: Sequence[str]) -> Ids:
    ids = tokenizer.encode_batch([passage + SEPARATOR for passage in passages])
    return np.fromiter(chain.from_iterable(ids), np.int64)


def training_batches(tokenizer: Tokenizer, passages: Sequence[str], tokens: int, seed: int) -> Iterator[Ids]:
    """Endless batches of `tokens` ids, each led by the id before it. The order depends only on the seed."""
    waiting = np.array([first_id(tokenizer)])
    for epoch in count():
        order = np.random.default_rng([seed % 2**63, epoch]).permutation(len(passages))
        for start in range(0, len(order), _PASSAGES_AT_ONCE):
            chosen = [passages[index] for index in order[start : start + _PASSAGES_AT_ONCE]]
            waiting = np.concatenate([waiting, encode(tokenizer, chosen)])
            while len(waiting) > tokens:
                yield waiting[: tokens + 1]
                waiting = waiting[tokens:]
