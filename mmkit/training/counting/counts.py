"""A corpus as word counts, within a limit on memory."""

from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import tokenizers

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.store.atomic import staged_file
from mmkit.store.paths import user_path
from mmkit.store.textset import TextSet, TextSetBuilder
from mmkit.store.workspace import Workspace
from mmkit.training import memory
from mmkit.training.counting import count_cache, count_files
from mmkit.training.counting.word_counts import Weighted, WordCounts, joined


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
    """The distinct words of a part of the corpus, the most frequent first.

    `splitter`'s normaliser and pre-tokenizer cut the words (None is the lab's ByteLevel), after the strings in
    `skip` are taken out. Counting them and then learning `vocab_size` tokens stays within `memory_bytes`. If
    they do not all fit, the rarest are dropped where that is allowed, and the corpus is refused where not.
    """
    budget, workspace = memory.budget(memory_bytes, vocab_size), workspace or Workspace()
    source = _Source(corpus, part, progress)
    entry = count_cache.entry(corpus, part, splitter, skip, workspace)
    if (cached := count_cache.load(entry, budget.word_bytes)) is not None:
        words = _fitted(cached.chunks(), budget, may_drop, cached.dropped_bytes)
        return replace(words, trained_on=cached.trained_on)
    with closing(source.tally(splitter, skip, budget, workspace)) as chunks:
        words = replace(_fitted(chunks, budget, may_drop), trained_on=source.records())
    if (
        count_cache.entry(corpus, part, splitter, skip, workspace) == entry
    ):  # or a file changed as it was read
        count_cache.store(entry, words, budget.word_bytes, workspace)
    return words


@dataclass
class Totals:
    distinct_words: int = 0
    words: int = 0
    text_bytes: int = 0


def save_counts(
    corpus: Corpus,
    out: str | PathLike[str],
    *,
    memory_bytes: int | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Totals:
    """Write the counts of all training text as Parquet. No word is dropped, however little the memory."""
    path, budget, totals = user_path(out), memory.budget(memory_bytes), Totals()
    if path.suffix.lower() != ".parquet":
        raise InputError("engine.counts_suffix", path=path)
    if path.exists() and not count_files.is_count_file(path):
        raise InputError("engine.counts_would_replace", path=path)
    # Naming it adds to its counts on purpose. Met in a folder, it would double them at each rerun.
    is_read = path.exists() and any(map(path.samefile, corpus.files("all")))
    if is_read and path.resolve() not in (user_path(given).resolve() for given in corpus.train):
        raise InputError("engine.counts_among_input", path=path)
    source = _Source(corpus, "all", progress)

    def totalled(chunks: Iterable[WordCounts]) -> Iterator[WordCounts]:
        for chunk in chunks:
            totals.distinct_words += len(chunk)
            totals.words += int(chunk.counts.sum())
            totals.text_bytes += chunk.text_bytes
            yield chunk
        progress(Step(msg("engine.saving_counts")))

    with (
        staged_file(path) as staged,
        closing(source.tally(None, (), budget, workspace or Workspace())) as chunks,
    ):
        count_files.write_counts(staged, totalled(chunks), source.records)
    return totals


class _Source:
    """The text files and count files of a part, and which records they stand for."""

    def __init__(self, corpus: Corpus, part: Part, progress: Progress) -> None:
        self._text, self._count_files = count_files.separate(corpus, part)
        self._part, self._progress = part, progress
        self._read, self._counted = TextSetBuilder(), TextSet()

    def tally(
        self,
        splitter: tokenizers.Tokenizer | None,
        skip: Sequence[str],
        budget: memory.MemoryPlan,
        workspace: Workspace,
    ) -> Generator[WordCounts, None, None]:
        from mmkit.training.counting.cutting import Cutter  # these load Numba
        from mmkit.training.counting.tally import tally

        cutter = Cutter(splitter, skip)
        return tally(
            self._batches(), cutter, budget.word_bytes, count_cache.folder(workspace), self._progress
        )

    def records(self) -> TextSet:
        return self._read.build().union(self._counted.hashes)

    def _batches(self) -> Iterator[Weighted]:
        for path in self._count_files:
            self._counted = self._counted.union(count_files.counted_texts(path).hashes)
        yield from count_files.read_counts(self._count_files, self._progress)
        for batch in self._text.batches(self._part, self._progress) if self._text else ():
            self._read.add(batch.texts)
            yield batch.texts, np.ones(len(batch.texts), np.int64)


def _fitted(
    chunks: Iterable[WordCounts], budget: memory.MemoryPlan, may_drop: bool, dropped_bytes: int = 0
) -> WordCounts:
    """The first words, as many as the engine has memory for."""

    def heads() -> Iterator[WordCounts]:
        nonlocal dropped_bytes
        room = budget.word_bytes
        for chunk in chunks:
            head = chunk.between(0, _fitting(chunk, room))
            room -= memory.engine_bytes(chunk.symbols, len(chunk))
            dropped_bytes += chunk.text_bytes - head.text_bytes
            if dropped_bytes and not may_drop:
                raise InputError("engine.does_not_fit", memory_mib=budget.process_bytes // memory.MIB)
            yield head

    words = joined(heads())
    return replace(words, dropped_bytes=dropped_bytes)


def _fitting(words: WordCounts, room_bytes: int) -> int:
    def cost(n: int) -> int:
        return memory.engine_bytes(int(words.offsets[n]) + n, n)

    return bisect_right(range(1, len(words) + 1), room_bytes, key=cost)
