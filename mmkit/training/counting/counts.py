"""Counts the words of a corpus within a limit on memory: for training, from the cache, or into a file."""

import json
import math
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np
import tokenizers

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.personal import personal_findings
from mmkit.errors import InputError, explained
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.store.cache import CacheEntry, cache_entry
from mmkit.store.outputs import guard_file
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.training import memory
from mmkit.training.counting import count_files
from mmkit.training.counting.reading import WORKER_BYTES, WordCutting, WordReading, adding_tasks
from mmkit.training.counting.word_counts import FULL_WEIGHT, WordCounts, joined

Chunks = Generator[WordCounts, None, None]

_CACHE_VERSION = 3  # Raise it when the same text gives other counts.
_WEIGHT_DECIMALS = 6  # Rounding makes the shares 70:30 and 0.7:0.3 give exactly the same weights.
_DRAW_BITS = 24


def count_words(
    corpus: Corpus,
    part: Part,
    *,
    splitter: tokenizers.Tokenizer | None = None,
    skip: Sequence[str] = (),
    phrases: bool = False,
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
    With `phrases`, they are the `korean` recipe's phrases, and an occurrence counts up to FULL_WEIGHT times.
    """
    plan = memory.budget(memory_bytes, vocab_size)
    counter = _WordCounter(plan, workspace or Workspace(), progress, splitter, skip, may_drop, phrases)
    return counter.count_mix(corpus, part) if corpus.mix and part != "val" else counter.count(corpus, part)


@dataclass(frozen=True)
class SavedCounts:
    path: Path
    distinct_words: int
    words: int
    text_bytes: int
    findings: Findings


def save_counts(
    corpus: Corpus,
    out: str | PathLike[str],
    *,
    memory_bytes: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> SavedCounts:
    """Write the counts of the training part as Parquet, weighted if the corpus is a mix. No word is dropped."""
    if Path(out).suffix.lower() != ".parquet":
        raise InputError("engine.counts_suffix", path=out)
    output = guard_file(out, inputs=[corpus], force=force)
    counter = _WordCounter(memory.budget(memory_bytes), Workspace(), progress)
    sources = list(corpus.mixed_sources().values()) or [corpus]
    readings = [counter.reading(source, "train") for source in sources]
    distinct_words = words = text_bytes = 0

    def totalled(chunks: Chunks) -> Iterator[WordCounts]:
        nonlocal distinct_words, words, text_bytes
        for chunk in chunks:
            distinct_words += len(chunk)
            words += int(chunk.counts.sum())
            text_bytes += chunk.text_bytes
            yield chunk
        progress(Step(msg("engine.saving_counts")))

    def passed_over() -> int | None:
        return None if corpus.keep_personal else sum(reading.passed_over for reading in readings)

    chunks = (
        counter.added_up(counter.mixed(corpus, readings)) if corpus.mix else counter.words_of(readings[0])
    )
    with output.staged() as staged, closing(chunks):
        count_files.write_counts(staged, totalled(chunks), passed_over)
    count_files.remember_records(output.path, TextSet().union(*(each.records() for each in readings)))
    findings = (*personal_findings(passed_over() or 0), *output.findings)
    return SavedCounts(output.path, distinct_words, words, text_bytes, findings)


@dataclass(frozen=True)
class _WordCounter:
    """Counts corpora with one way of cutting words and one limit on memory. See `count_words`."""

    plan: memory.MemoryPlan
    workspace: Workspace
    progress: Progress
    splitter: tokenizers.Tokenizer | None = None
    skip: Sequence[str] = ()
    may_drop: bool = False
    phrases: bool = False

    def count(self, corpus: Corpus, part: Part) -> WordCounts:
        """The counts of a corpus without a mix, from the cache if they are there."""
        versions, entry = _file_versions(corpus, part), self._entry(corpus, part)
        if (cached := entry.load(self._load, max_bytes=self.plan.word_bytes // 2)) is not None:
            words = self._fitted(cached.chunks(), cached.dropped_bytes)
            return replace(
                words,
                trained_on=cached.trained_on,
                passed_over=cached.passed_over,
                source_chars=cached.source_chars,
            )
        reading = self.reading(corpus, part)
        with closing(self.words_of(reading)) as chunks:
            words = self._fitted(chunks)
        words = replace(
            words,
            trained_on=reading.records(),
            passed_over=reading.passed_over,
            source_chars=(reading.chars,),
        )
        # A file may have changed during the reading, or even changed and changed back.
        if (_file_versions(corpus, part), self._entry(corpus, part)) == (versions, entry):
            entry.save(lambda stream: self._save(words, stream))
        return words

    def count_mix(self, corpus: Corpus, part: Part) -> WordCounts:
        """Each source is counted and cached by itself, so other shares need no more reading."""
        sources = corpus.mixed_sources().values()
        # Only one source's words are in memory at a time, so they are fetched again once the weights are known.
        chars, counted = zip(*(self._sizes(self.count(source, part)) for source in sources), strict=True)
        weights = source_weights(list(corpus.shares.values()), counted)
        records, dropped_bytes, passed_over = TextSet(), 0, 0

        def chunks() -> Iterator[WordCounts]:
            nonlocal records, dropped_bytes, passed_over
            for source, weight in zip(sources, weights, strict=True):
                words = self.count(source, part)
                records = records.union(words.trained_on)
                dropped_bytes += round(words.dropped_bytes * weight)
                passed_over += words.passed_over
                yield from (_weighted(chunk, weight) for chunk in words.chunks())

        with closing(self.added_up(chunks())) as total:
            words = self._fitted(total)
        dropped_bytes += words.dropped_bytes
        return replace(
            words,
            trained_on=records,
            dropped_bytes=dropped_bytes,
            passed_over=passed_over,
            source_chars=chars,
        )

    def _sizes(self, words: WordCounts) -> tuple[int, int]:
        """A source's characters, and as how many they were counted: phrases in short records count for less."""
        chars = words.source_chars[0]
        if not (self.phrases and len(words)):
            return chars, chars
        return chars, math.ceil(words.text_chars / (1 - words.dropped_share) / FULL_WEIGHT)

    def mixed(self, corpus: Corpus, readings: Sequence[WordReading]) -> Iterator[WordCounts]:
        """The weighted words of each source in turn. Unlike `count_mix`, it keeps none of them in memory."""
        chars = []
        for source in corpus.mixed_sources().values():  # The weights depend on the size of every source.
            (sizing := self.reading(source, "train")).read_through()
            chars.append(sizing.chars)
        counter = replace(self, plan=replace(self.plan, word_bytes=self.plan.word_bytes * 3 // 4))
        for reading, weight in zip(
            readings, source_weights(list(corpus.shares.values()), chars), strict=True
        ):
            with closing(counter.words_of(reading)) as chunks:
                yield from (_weighted(chunk, weight) for chunk in chunks)

    def reading(self, corpus: Corpus, part: Part) -> WordReading:
        """Worker processes may have half of the memory for words."""
        return WordReading(corpus, part, self.progress, self.plan.word_bytes // 2)

    def words_of(self, reading: WordReading) -> Chunks:
        """Every distinct word of the texts, in chunks, the most frequent first."""
        from mmkit.training import compiled  # These load Numba.
        from mmkit.training.counting.table import tally

        cutting = WordCutting(self.splitter, self.skip, self.phrases)
        if cutting.cutter.finder:
            compiled.load(cutting.cutter.finder, progress=self.progress)
        word_bytes = self.plan.word_bytes - reading.workers * WORKER_BYTES
        return tally(reading.tasks(cutting), word_bytes, self.workspace.cache / "counts", self.progress)

    def added_up(self, chunks: Iterable[WordCounts]) -> Chunks:
        """Add up words that are already counted, in half of the memory. The other half is for making `chunks`."""
        from mmkit.training.counting.table import tally

        tasks = adding_tasks(chunks)
        return tally(tasks, self.plan.word_bytes // 2, self.workspace.cache / "counts", self.progress)

    def _entry(self, corpus: Corpus, part: Part) -> CacheEntry:
        text, paths = count_files.separate(corpus, part)
        content = text and text.fingerprint(part), list(map(count_files.checksum, paths))
        spec = json.loads(self.splitter.to_str()) if self.splitter else None
        cutting = (
            tokenizers.__version__,
            spec and [spec["normalizer"], spec["pre_tokenizer"]],
            sorted(self.skip),
            self.phrases,
        )
        return cache_entry(self.workspace, "counts", _CACHE_VERSION, content, corpus.keep_personal, cutting)

    def _save(self, words: WordCounts, stream: BinaryIO) -> None:
        figures = [words.dropped_bytes, self.plan.word_bytes, words.passed_over, *words.source_chars]
        records = np.frombuffer(words.trained_on.to_bytes(), np.uint8)
        for array in (np.array(figures), words.data, words.offsets, words.counts, records):
            np.save(stream, array)

    def _load(self, stream: BinaryIO) -> WordCounts | None:
        """None if words were dropped from the stored counts that this limit on memory has room for."""
        dropped_bytes, word_bytes, passed_over, chars = np.load(stream).tolist()
        if dropped_bytes and word_bytes < self.plan.word_bytes:
            return None
        data, offsets, counts, records = (np.load(stream) for _ in range(4))
        trained_on = TextSet.from_bytes(records.tobytes())
        return WordCounts(data, offsets, counts, trained_on, dropped_bytes, passed_over, (chars,))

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
    """How many of the first words the engine can hold in `room_bytes`."""

    def cost(n: int) -> int:
        return memory.engine_bytes(int(words.offsets[n]) + n, n)

    return bisect_right(range(1, len(words) + 1), room_bytes, key=cost)


def _file_versions(corpus: Corpus, part: Part) -> list[tuple[int, int, int]]:
    if corpus.is_built_in:
        return []
    with explained():
        return [
            (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in map(Path.stat, corpus.files(part))
        ]


def source_weights(shares: Sequence[float], chars: Sequence[int]) -> list[float]:
    """How many times each source's text counts. The smallest weight is 1, so no text is left out."""
    # This is the size of the smallest mix that holds all of every source.
    total = max(size / share if share else np.inf for share, size in zip(shares, chars, strict=True))
    if total > limits.MAX_COUNTED_CHARS:
        raise InputError("engine.mix_too_uneven")
    return [round(total * share / size, _WEIGHT_DECIMALS) for share, size in zip(shares, chars, strict=True)]


def _weighted(words: WordCounts, weight: float) -> WordCounts:
    """The counts times `weight`, as whole numbers.

    Most words occur once, so ordinary rounding would turn a weight of 1.4 into 1. Instead, a fraction is
    rounded up for that share of the words. A word's hash decides, which makes the result repeatable.
    """
    from mmkit.training.counting.table import hash_words  # loads Numba

    fractions, wholes = np.modf(words.counts * weight)
    draws = (hash_words(words).view(np.uint64) >> np.uint64(64 - _DRAW_BITS)) / 2**_DRAW_BITS
    return replace(words, counts=wholes.astype(np.int64) + (draws < fractions))
