"""Measures how well a tokenizer compresses a corpus, and what it loses; see docs/measures.md."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.measure import wording
from mmkit.measure.tally import (
    Detail,
    MeasuredTexts,
    Tally,
    checked_total,
    ratio,
    read,
    shown_sources,
    tally,
    total_of,
)
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer

RENYI_ALPHA = 2.5  # above 1, so that a few very frequent tokens weigh more than many rare ones
SAMPLE = Corpus()
_EVERYTHING = Detail.USES | Detail.LOSSES | Detail.WORDS


@dataclass(frozen=True)
class Compression:
    tokens: int
    chars: int
    bytes: int
    chars_per_token: float
    bytes_per_token: float


@dataclass(frozen=True)
class Measurement(Compression):
    records: int
    tokens_per_word: float
    fragment_share: float
    unknown_rate: float
    round_trip_rate: float
    vocabulary_use: float
    renyi_efficiency: float
    training_share: float  # 0 also where the tokenizer has no record of its training text
    lossless: bool
    by_source: "dict[str, Measurement]" = field(default_factory=dict)
    findings: Findings = ()


def compression(
    tokenizer: Tokenizer, corpus: Corpus = SAMPLE, *, part: Part = "val", progress: Progress = silent
) -> Compression:
    """Only the counts of tokens, characters and bytes. It is quicker than `measure`, which also decodes."""
    total = checked_total(tokenizer, tally(tokenizer, _batches(tokenizer, corpus, part, progress)))
    tokens = total.tokens
    return Compression(tokens, total.chars, total.bytes, total.chars / tokens, total.bytes / tokens)


def mean_of_ratios(tokenizer: Tokenizer, corpus: Corpus) -> float:
    """The mean of the validation records' own chars/token: a common mistake, which the lab's checker names."""
    total = checked_total(tokenizer, tally(tokenizer, corpus.batches("val")))
    return total.sum_of_ratios / total.records


def measure(
    tokenizer: Tokenizer, corpus: Corpus = SAMPLE, *, part: Part = "val", progress: Progress = silent
) -> Measurement:
    """Every measure of `tokenizer` on a part of `corpus`, overall and by source, in one pass."""
    return measure_batches(tokenizer, _batches(tokenizer, corpus, part, progress))


def measure_batches(tokenizer: Tokenizer, batches: Iterable[Batch]) -> Measurement:
    """As `measure`, for texts that are in no file: `measure_batches(tokenizer, [Batch(texts, "notes")])`."""
    texts = MeasuredTexts(tokenizer)
    tallies = tally(tokenizer, texts.passing(batches), _EVERYTHING)
    whole = _figures(
        checked_total(tokenizer, tallies), tokenizer.vocab_size, texts.overlap(tokenizer, tallies)
    )
    by_source = {
        name: _figures(total_of(tallies, sources), tokenizer.vocab_size, texts.overlap(tokenizer, sources))
        for name, sources in shown_sources(tallies).items()
    }
    return replace(whole, by_source=by_source, findings=wording.findings(tokenizer.name, whole))


def renyi_efficiency(uses: NDArray[np.int64], vocab_size: int) -> float:
    """The Rényi entropy of the tokens' frequencies, divided by that of a vocabulary that is used evenly."""
    if vocab_size < 2 or np.count_nonzero(uses) < 2:
        return 0.0
    shares = uses[uses > 0] / uses.sum()
    return math.log(float((shares**RENYI_ALPHA).sum())) / (1 - RENYI_ALPHA) / math.log(vocab_size)


def _batches(tokenizer: Tokenizer, corpus: Corpus, part: Part, progress: Progress) -> Iterable[Batch]:
    return read(corpus, part, msg("measure.measuring", name=tokenizer.name), progress)


def _figures(counted: Tally, vocab_size: int, training_share: float) -> Measurement:
    return Measurement(
        tokens=counted.tokens,
        chars=counted.chars,
        bytes=counted.bytes,
        chars_per_token=ratio(counted.chars, counted.tokens),
        bytes_per_token=ratio(counted.bytes, counted.tokens),
        records=counted.records,
        tokens_per_word=ratio(counted.tokens, counted.words),
        fragment_share=ratio(counted.fragments, counted.syllables),
        unknown_rate=ratio(counted.unknown, counted.tokens),
        round_trip_rate=ratio(counted.records - counted.changed, counted.records),
        vocabulary_use=int(np.count_nonzero(counted.uses)) / vocab_size,
        renyi_efficiency=renyi_efficiency(counted.uses, vocab_size),
        training_share=training_share,
        lossless=not counted.changed,
    )
