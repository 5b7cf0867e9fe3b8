"""The work of `mm count`: all word counts of a corpus into one file, however little the memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.store.atomic import staged_file
from mmkit.store.paths import user_path
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.training import memory
from mmkit.training.counting import count_files
from mmkit.training.counting.counts import Reading, WordCounter
from mmkit.training.counting.mixing import source_weights, weighted
from mmkit.training.counting.word_counts import WordCounts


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
    """Write the counts of all training text as Parquet, weighted if the corpus is a mix. No word is dropped."""
    path, totals = user_path(out), Totals()
    counter = WordCounter(memory.budget(memory_bytes), workspace or Workspace(), progress)
    _check_place(path, corpus)
    readings = [Reading(source, "all", progress) for source in corpus.mixed_sources().values() or [corpus]]

    def totalled(chunks: Iterable[WordCounts]) -> Iterator[WordCounts]:
        for chunk in chunks:
            totals.distinct_words += len(chunk)
            totals.words += int(chunk.counts.sum())
            totals.text_bytes += chunk.text_bytes
            yield chunk
        progress(Step(msg("engine.saving_counts")))

    def records() -> TextSet:
        return TextSet().union(*(reading.records().hashes for reading in readings))

    words = (
        counter.added_up(_mixed(corpus, readings, counter)) if corpus.mix else counter.words_of(readings[0])
    )
    with staged_file(path) as staged, closing(words):
        count_files.write_counts(staged, totalled(words), records)
    return totals


def _mixed(corpus: Corpus, readings: list[Reading], counter: WordCounter) -> Iterator[WordCounts]:
    for reading in readings:  # the weights depend on the size of every source, so all are read once first
        deque(reading, maxlen=0)
    weights = source_weights(list(corpus.shares.values()), [reading.chars for reading in readings])
    counter = replace(counter, plan=replace(counter.plan, word_bytes=counter.plan.word_bytes * 3 // 4))
    for reading, weight in zip(readings, weights, strict=True):
        with closing(counter.words_of(reading)) as chunks:
            yield from (weighted(chunk, weight) for chunk in chunks)


def _check_place(path: Path, corpus: Corpus) -> None:
    if path.suffix.lower() != ".parquet":
        raise InputError("engine.counts_suffix", path=path)
    if path.exists() and not count_files.is_count_file(path):
        raise InputError("engine.counts_would_replace", path=path)
    # A user who names the output among the training files means to add to it. If only a folder or a glob
    # takes it in, its counts would be doubled by accident at every rerun.
    is_read = path.exists() and any(map(path.samefile, corpus.files("all")))
    if is_read and path.resolve() not in (user_path(given).resolve() for given in corpus.train):
        raise InputError("engine.counts_among_input", path=path)
