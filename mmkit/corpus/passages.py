"""A bounded, even sample of a corpus, for work that is too slow to read all of it, such as training a model."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, groupby

import numpy as np

from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.personal import LearningText, personal_findings
from mmkit.findings import Findings
from mmkit.progress import Progress, silent
from mmkit.store.textset import TextSet, TextSetBuilder, hash_texts

PASSAGE_CHARS = 1000  # longer records are cut, so that one book does not fill a sample
_MAX_PASSAGES = 1_000_000  # each takes some 200 bytes of memory, however short it is
# With fewer characters than this, the text without Hangul is stray lines and not a second language.
_MIN_OTHER_CHARS = {"train": 10_000, "val": 500}
_QUOTE_CHARS = 12  # a shorter match is an everyday phrase
_HANGUL, _LETTER = re.compile("[가-힣ㄱ-ㅣᄀ-ᇿ]"), re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Passages:
    texts: list[str]
    records: TextSet  # of the whole part, like `total_chars`
    total_chars: int
    findings: Findings = ()


def sample_passages(
    corpus: Corpus, part: Part, max_bytes: int, progress: Progress = silent, *, korean_only: bool = False
) -> Passages:
    """A sample to measure on. With `korean_only`, lines in other languages are left out."""
    records = TextSetBuilder()

    def batches() -> Iterator[list[str]]:
        for batch in corpus.batches(part, progress):
            wanted = [_split_languages(text)[0] for text in batch.texts] if korean_only else batch.texts
            records.add(list(compress(batch.texts, wanted)))
            yield list(filter(None, wanted))

    texts, total_chars = _even_sample(batches(), max_bytes)
    return Passages(texts, records.build(), total_chars)


def sample_for_learning(corpus: Corpus, max_bytes: int, progress: Progress = silent) -> Passages:
    """A sample of the training part, without personal identifiers and the words near them."""
    reading = LearningText(corpus, "train", progress)
    texts, total_chars = _even_sample(reading, max_bytes)
    return Passages(texts, reading.records.build(), total_chars, personal_findings(reading.passed_over))


def _even_sample(batches: Iterable[list[str]], max_bytes: int) -> tuple[list[str], int]:
    """The passages of largest hash that fit, in that order, and the characters of all of them.

    Each passage counts one byte more, for a line break after it. Its position is mixed into its hash, so the
    copies of a repeated passage are sampled independently.
    """
    kept: list[tuple[int, str]] = []
    total_chars, kept_bytes, floor, seen = 0, 0, 0, 0
    for passages in batches:
        total_chars += count_chars(passages)
        if max(map(len, passages), default=0) > PASSAGE_CHARS:
            passages = list(chain.from_iterable(map(_cut, passages)))
        places = np.arange(seen, seen + len(passages), dtype=np.uint64)
        keys = (hash_texts(passages) + places) * np.uint64(0x9E3779B97F4A7C15)  # an odd factor loses no bits
        seen += len(passages)
        for index in np.flatnonzero(keys >= np.uint64(floor)):
            if (key := int(keys[index])) < floor:
                continue
            heapq.heappush(kept, (key, passages[index]))
            kept_bytes += len(passages[index].encode()) + 1
            while len(kept) > (1 if kept_bytes > max_bytes else _MAX_PASSAGES):
                floor, dropped = heapq.heappop(kept)
                kept_bytes -= len(dropped.encode()) + 1
    return [passage for _, passage in sorted(kept, reverse=True)], total_chars


def _cut(record: str) -> Iterator[str]:
    start = 0
    while len(record) - start > PASSAGE_CHARS:
        space = record.rfind(" ", start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS)
        end = space if space > 0 else start + PASSAGE_CHARS
        yield record[start:end]
        start = end
    yield record[start:]


def _split_languages(text: str) -> tuple[str, list[str]]:
    """The Korean of a text, and its runs of lines that have letters but no Hangul."""
    if not _HANGUL.search(text):
        return "", [text]
    if "\n" not in text:
        return text, []
    lines = groupby(
        text.splitlines(True), lambda line: not _HANGUL.search(line) and bool(_LETTER.search(line))
    )
    runs = [(is_other, "".join(run)) for is_other, run in lines]
    return "".join(run for is_other, run in runs if not is_other), [run for is_other, run in runs if is_other]


@dataclass(frozen=True)
class ByLanguage:
    """An even sample of one part of a corpus. A line is Korean if it has any Hangul."""

    korean: list[str]
    other: list[str]  # empty unless there is enough of it to measure
    other_share: float  # of the characters, weighted as the corpus's mix says


def by_language(corpus: Corpus, part: Part, max_bytes: int, progress: Progress = silent) -> ByLanguage:
    """Each source of a mix is sampled by itself, so that a small one is not crowded out."""
    separate = corpus.mixed_sources() if part == "train" else {}
    korean: list[str] = []
    other, other_share = [], 0.0
    for name, source in (separate or {"": corpus}).items():
        passages = sample_passages(source, part, max_bytes, progress).texts
        split = list(map(_split_languages, passages))
        foreign = [run for _, runs in split for run in runs]
        korean += [text for text, _ in split if text]
        other += foreign
        other_share += corpus.shares.get(name, 1.0) * count_chars(foreign) / max(count_chars(passages), 1)
    return ByLanguage(korean, other if count_chars(other) >= _MIN_OTHER_CHARS[part] else [], other_share)


def count_chars(texts: Sequence[str]) -> int:
    return sum(map(len, texts))


def without_quotes(written: str, passages: Sequence[str]) -> str:
    """What a model wrote, with "…" wherever it repeats the passages that it was trained on word for word."""
    source, quoted = "\n".join(passages), set[int]()
    for start in range(len(written) - _QUOTE_CHARS + 1):
        if written[start : start + _QUOTE_CHARS] in source:
            quoted.update(range(start, start + _QUOTE_CHARS))
    runs = groupby(range(len(written)), quoted.__contains__)
    return "".join("…" if is_quote else "".join(written[at] for at in run) for is_quote, run in runs)
