"""A corpus as word counts, within a limit on memory."""

from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tokenizers

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.progress import Progress, silent
from mmkit.store.textset import TextSet, TextSetBuilder
from mmkit.store.workspace import Workspace
from mmkit.training import memory
from mmkit.training.counting import count_cache, count_files
from mmkit.training.counting.mixing import source_weights, weighted
from mmkit.training.counting.word_counts import Weighted, WordCounts, joined

Chunks = Generator[WordCounts, None, None]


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
    """The distinct words of a part of the corpus, the most frequent first, weighted by its mix if it has one.

    `splitter`'s normaliser and pre-tokenizer cut the words (None is the lab's ByteLevel), after the strings in
    `skip` are taken out. Counting them and then learning `vocab_size` tokens stays within `memory_bytes`. If
    they do not all fit, the rarest are dropped where that is allowed, and the corpus is refused where not.
    """
    plan = memory.budget(memory_bytes, vocab_size)
    counter = WordCounter(plan, workspace or Workspace(), progress, splitter, skip, may_drop)
    return counter.count_mix(corpus, part) if corpus.mix and part != "val" else counter.count(corpus, part)


class Reading:
    """One pass over the text files and count files of a part. It notes which records they stand for."""

    def __init__(self, corpus: Corpus, part: Part, progress: Progress) -> None:
        self._text, self._count_files = count_files.separate(corpus, part)
        self._part, self._progress = part, progress
        self._read, self._counted = TextSetBuilder(), TextSet()
        self.chars = 0

    def records(self) -> TextSet:
        return self._read.build().union(self._counted.hashes)

    def __iter__(self) -> Iterator[Weighted]:
        for path in self._count_files:
            self._counted = self._counted.union(count_files.counted_texts(path).hashes)
        for words, counts in count_files.read_counts(self._count_files, self._progress):
            self.chars += int(np.fromiter(map(len, words), np.int64, len(words)) @ counts)
            yield list(map(str.encode, words)), counts
        for batch in self._text.batches(self._part, self._progress) if self._text else ():
            encoded = list(map(str.encode, batch.texts))
            self._read.add_encoded(encoded)
            self.chars += sum(map(len, batch.texts))
            yield encoded, np.ones(len(encoded), np.int64)


@dataclass(frozen=True)
class WordCounter:
    """Counts corpora with one way of cutting words and one limit on memory. See `count_words`."""

    plan: memory.MemoryPlan
    workspace: Workspace
    progress: Progress
    splitter: tokenizers.Tokenizer | None = None
    skip: Sequence[str] = ()
    may_drop: bool = False

    def count(self, corpus: Corpus, part: Part) -> WordCounts:
        """The counts of a corpus without a mix, from the cache if they are there."""
        reading, entry = Reading(corpus, part, self.progress), self._entry(corpus, part)
        if (cached := count_cache.load(entry, self.plan.word_bytes)) is not None:
            words = self._fitted(cached.chunks(), cached.dropped_bytes)
            return replace(words, trained_on=cached.trained_on, source_chars=cached.source_chars)
        with closing(self.words_of(reading)) as chunks:
            words = self._fitted(chunks)
        words = replace(words, trained_on=reading.records(), source_chars=(reading.chars,))
        if self._entry(corpus, part) == entry:  # otherwise a file changed while it was being read
            count_cache.store(entry, words, self.plan.word_bytes, self.workspace)
        return words

    def count_mix(self, corpus: Corpus, part: Part) -> WordCounts:
        """Each source is counted and cached by itself, so other shares need no more reading."""
        sources = corpus.mixed_sources().values()
        # Only one source's words are in memory at a time, so they are fetched again once the weights are known.
        chars = tuple(self.count(source, part).source_chars[0] for source in sources)
        weights = source_weights(list(corpus.shares.values()), chars)
        records, dropped_bytes = TextSet(), 0

        def chunks() -> Iterator[WordCounts]:
            nonlocal records, dropped_bytes
            for source, weight in zip(sources, weights, strict=True):
                words = self.count(source, part)
                records = records.union(words.trained_on.hashes)
                dropped_bytes += round(words.dropped_bytes * weight)
                yield from (weighted(chunk, weight) for chunk in words.chunks())

        with closing(self.added_up(chunks())) as total:
            words = self._fitted(total)
        dropped_bytes += words.dropped_bytes
        return replace(words, trained_on=records, dropped_bytes=dropped_bytes, source_chars=chars)

    def words_of(self, batches: Iterable[Weighted]) -> Chunks:
        """Every distinct word of the texts, in chunks, the most frequent first."""
        from mmkit.training.counting.cutting import Cutter  # these load Numba
        from mmkit.training.counting.tally import cutting_tasks, tally

        tasks = cutting_tasks(batches, Cutter(self.splitter, self.skip))
        return tally(tasks, self.plan.word_bytes, count_cache.folder(self.workspace), self.progress)

    def added_up(self, chunks: Iterable[WordCounts]) -> Chunks:
        """The same for words that are already counted. It leaves half of the memory to whatever makes them."""
        from mmkit.training.counting.tally import Task, tally

        tasks = (Task([chunk], len(chunk.data)) for chunk in chunks)
        return tally(tasks, self.plan.word_bytes // 2, count_cache.folder(self.workspace), self.progress)

    def _entry(self, corpus: Corpus, part: Part) -> Path:
        return count_cache.entry(corpus, part, self.splitter, self.skip, self.workspace)

    def _fitted(self, chunks: Iterable[WordCounts], dropped_bytes: int = 0) -> WordCounts:
        """The first words, as many as the engine has memory for."""

        def heads() -> Iterator[WordCounts]:
            nonlocal dropped_bytes
            room = self.plan.word_bytes
            for chunk in chunks:
                head = chunk.between(0, _fitting(chunk, room))
                room -= memory.engine_bytes(chunk.symbols, len(chunk))
                dropped_bytes += chunk.text_bytes - head.text_bytes
                if dropped_bytes and not self.may_drop:
                    raise InputError("engine.does_not_fit", memory_mib=self.plan.process_bytes // memory.MIB)
                yield head

        words = joined(heads())
        return replace(words, dropped_bytes=dropped_bytes)


def _fitting(words: WordCounts, room_bytes: int) -> int:
    def cost(n: int) -> int:
        return memory.engine_bytes(int(words.offsets[n]) + n, n)

    return bisect_right(range(1, len(words) + 1), room_bytes, key=cost)
