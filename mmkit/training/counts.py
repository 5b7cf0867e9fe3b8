"""A corpus as word counts, within a limit on memory."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import tokenizers

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.progress import Progress, silent
from mmkit.store.textset import TextSetBuilder
from mmkit.store.workspace import Workspace
from mmkit.training import memory
from mmkit.training.word_counts import WordCounts, joined

__all__ = ["WordCounts", "count_words"]


def count_words(
    corpus: Corpus,
    part: Part,
    *,
    splitter: tokenizers.Tokenizer | None = None,
    skip: Sequence[str] = (),
    memory_bytes: int | None = None,
    vocab_size: int = 0,
    may_drop: bool = False,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> WordCounts:
    """The distinct words of a part of the corpus, the most frequent first."""
    from mmkit.training.cutting import Cutter
    from mmkit.training.tally import tally

    budget = memory.budget(memory_bytes, vocab_size)
    seen = TextSetBuilder()

    def batches():
        for batch in corpus.batches(part, progress):
            seen.add(batch.texts)
            yield batch.texts, np.ones(len(batch.texts), np.int64)

    chunks = tally(
        batches(), Cutter(splitter, skip), budget.word_bytes, (workspace or Workspace()).cache, progress
    )
    return replace(_fitted(chunks, budget, may_drop), trained_on=seen.build())


def _fitted(chunks: Iterable[WordCounts], budget: memory.Budget, may_drop: bool) -> WordCounts:
    """The first words, as many as the engine has memory for."""
    kept, room, dropped_bytes = [], budget.word_bytes, 0
    for chunk in chunks:
        head = chunk.between(0, 0 if dropped_bytes else _fitting(chunk, room))
        if len(head) < len(chunk) and not may_drop:
            raise InputError("engine.does_not_fit", memory_mib=budget.process_bytes // memory.MIB)
        if len(head):
            kept.append(head)
        room -= memory.engine_bytes(head.symbols, len(head))
        dropped_bytes += chunk.text_bytes - head.text_bytes
    return replace(joined(kept), dropped_bytes=dropped_bytes)


def _fitting(words: WordCounts, room_bytes: int) -> int:
    def cost(n: int) -> int:
        return memory.engine_bytes(int(words.offsets[n]) + n, n)

    return bisect_right(range(1, len(words) + 1), room_bytes, key=cost)
