"""How well a tokenizer compresses a corpus and what it loses, as figures and in words; see docs/measures.md."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.findings import Findings
from mmkit.i18n import Message, msg, percent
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
from mmkit.measure.verdict import Contender, judge
from mmkit.progress import Progress, silent
from mmkit.store.paths import without_path
from mmkit.tokenizer.core import Tokenizer

RENYI_ALPHA = 2.5  # above 1, so that a few very frequent tokens weigh more than many rare ones
SAMPLE = Corpus()
_EVERYTHING = Detail.USES | Detail.LOSSES | Detail.WORDS

# Tables list the measures in this order. Their sentences are measure.name_NAME and measure.about_NAME.
FORMATS = {
    "tokens": ",",
    "chars_per_token": ".4f",
    "bytes_per_token": ".4f",
    "unknown_rate": ".2%",
    "round_trip_rate": ".1%",
    "tokens_per_word": ".2f",
    "fragment_share": ".1%",
    "vocabulary_use": ".1%",
    "renyi_efficiency": ".3f",
}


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
    tallies = tally(tokenizer, batches, _EVERYTHING, texts)
    whole = _figures(
        checked_total(tokenizer, tallies), tokenizer.vocab_size, texts.overlap(tokenizer, tallies)
    )
    by_source = {
        name: _figures(total_of(tallies, sources), tokenizer.vocab_size, texts.overlap(tokenizer, sources))
        for name, sources in shown_sources(tallies).items()
    }
    return replace(whole, by_source=by_source, findings=_findings(tokenizer.name, whole))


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


def label(name: str) -> Message:
    return msg(f"measure.name_{name}")


def about(name: str) -> Message:
    return msg(f"measure.about_{name}")


def shareable_names(names: Iterable[str]) -> list[str]:
    """Tokenizers' names for a file that is handed on: without their paths, and numbered where two are then equal."""
    short = [without_path(name) for name in names]
    return [name if short.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(short, 1)]


def written(measurement: Measurement, name: str) -> str:
    value, format_ = getattr(measurement, name), FORMATS[name]
    return percent(value, int(format_[1])) if format_.endswith("%") else format(value, format_)


def _findings(name: str, measurement: Measurement) -> Findings:
    """The reasons why this compression figure must not be taken at face value."""
    found, records = [], measurement.records
    if measurement.training_share:
        found.append(msg("measure.training_text", name=name, share=percent(measurement.training_share)))
    if not measurement.lossless:
        changed = round((1 - measurement.round_trip_rate) * records)
        rate = written(measurement, "unknown_rate")
        key = "measure.lossy_unknown" if measurement.unknown_rate else "measure.lossy"
        found.append(msg(key, name=name, changed=changed, records=records, rate=rate))
    return tuple(found)


def verdict(measurements: Mapping[str, Measurement]) -> tuple[Message, str | None]:
    """One sentence on measurements of the same text, and the name of the tokenizer that wins if one does."""
    contenders = [Contender(name, m.tokens, m.lossless, m.training_share) for name, m in measurements.items()]
    judged = judge(contenders, next(iter(measurements.values())).chars)
    if (winner := judged.winner) is None:
        return cast(Message, judged.reason), None
    name = str(winner.name)
    facts = {"name": name, "figure": measurements[name].chars_per_token}
    if lossy := [each for each in contenders if each.score <= winner.score and not each.lossless]:
        return msg("measure.winner_lossy", **facts, other=lossy[0].name), name
    longest = max(contenders, key=lambda each: each.score)
    return msg("measure.winner", **facts, other=longest.name, times=longest.score / winner.score), name
