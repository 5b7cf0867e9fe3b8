"""Encodes a text with several tokenizers in one pass, and keeps the counts that a comparison needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from mmkit import limits
from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.chunks import Chunk
from mmkit.measure.damage import Damage, find_damage
from mmkit.measure.tally import (
    Detail,
    MeasuredTexts,
    Tally,
    checked_total,
    join,
    read,
    shown_sources,
    tally_chunks,
    total_of,
)
from mmkit.options import option
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.sizes import parse_tokens

KEPT_A_PAIR = 5  # records for each pair of tokenizers, in each direction
EXCERPT_CHARS = 5_000  # only so much of such a record is kept, and handed on to the Split page


def parse_volume(typed: str) -> int:
    try:
        return parse_tokens(typed)
    except InputError:
        raise InputError("comparison.bad_volume", given=typed[:40]) from None


@dataclass(frozen=True)
class CompareOptions:
    text: str | None = option(None, "Compare on this text instead of a corpus.", metavar="TEXT")
    by_line: bool = option(False, "Each line of --text is a record. Otherwise the whole text is one.")
    part: Part | None = option(
        None,
        "The part of the corpus: val (the default), train, or all of the training files.",
        metavar="val|train|all",
        parse=str.lower,
    )
    context: int | None = option(
        None, "Count the records that are longer than this.", metavar="TOKENS", parse=parse_tokens
    )
    prices: tuple[float | None, ...] = option(
        (),
        "The price of a million tokens. Give it once, or once for each tokenizer.",
        flag="--price",
        metavar="PRICE",
        parse=lambda typed: tuple(map(_price, typed)),
    )
    volume: int | None = option(
        None, "Records a month. With --price, it gives the cost of a month.", metavar="N", parse=parse_volume
    )

    def __post_init__(self) -> None:
        if self.part not in (None, *get_args(Part)):
            raise InputError("comparison.bad_part", given=self.part)
        if self.by_line and self.text is None:
            raise InputError("comparison.lines_without_text")
        if self.context is not None and not 1 <= self.context <= limits.MAX_CONTEXT_TOKENS:
            raise InputError(
                "comparison.bad_context", given=str(self.context), limit=limits.MAX_CONTEXT_TOKENS
            )
        if self.volume is not None and not (isinstance(self.volume, int) and 1 <= self.volume < 1e15):
            raise InputError("comparison.bad_volume", given=str(self.volume))
        for price in self.prices:
            if price is not None and not (isinstance(price, int | float) and 0 <= price < 1e15):
                raise InputError("comparison.bad_price", price=str(price))

    def check(self, tokenizers: int, corpus: Corpus | None) -> None:
        """Refuse options that do not fit together. Call it before loading the tokenizers, which may download."""
        if not 1 <= tokenizers <= limits.MAX_COMPARED_TOKENIZERS:
            raise InputError("comparison.how_many", given=tokenizers, limit=limits.MAX_COMPARED_TOKENIZERS)
        if len(self.prices) not in (0, 1, tokenizers):
            raise InputError("comparison.price_count", given=len(self.prices), count=tokenizers)
        if self.volume and all(price is None for price in self.prices):
            raise InputError("comparison.volume_without_price")
        if self.text is not None and (corpus or self.part):
            raise InputError("comparison.text_and_corpus")

    def counted_on(self, corpus: Corpus | None) -> Corpus | None:
        """The corpus that is counted, which is the sample by default. It is None if `text` is counted."""
        return None if self.text is not None else corpus or Corpus()

    def price_of(self, number: int) -> float | None:
        """The price of a million tokens with the tokenizer at this place in the order."""
        return self.prices[number % len(self.prices)] if self.prices else None


def _price(typed: str) -> float:
    try:
        return float(typed)
    except ValueError:
        raise InputError("comparison.bad_price", price=typed) from None


@dataclass(frozen=True)
class DifferingRecord:
    number: int  # in the order of reading
    group: str
    excerpt: str
    chars: int
    tokens: list[int]  # with each tokenizer


@dataclass
class Differences:
    """For every pair of tokenizers, the few records on which their token counts differ most."""

    records: list[DifferingRecord] = field(default_factory=list)

    def add(self, found: Sequence[DifferingRecord], first_number: int) -> None:
        """Add the records that were picked from the next chunk."""
        self.records += [replace(record, number=first_number + record.number) for record in found]
        pairs = permutations(range(len(self.records[0].tokens)), 2) if self.records else ()
        kept = {record.number for pair in pairs for record in self.longer_with(*pair)}
        self.records = [record for record in self.records if record.number in kept]

    def longer_with(self, one: int, other: int) -> list[DifferingRecord]:
        """The records on which tokenizer number `one` needs the most tokens more than `other`."""
        longer = [record for record in self.records if record.tokens[one] > record.tokens[other]]
        return sorted(longer, key=lambda record: record.tokens[other] - record.tokens[one])[:KEPT_A_PAIR]


@dataclass(frozen=True)
class GroupCounts:
    """One tokenizer on one group of records."""

    # How many records have each length in tokens, so that another context length needs no new pass.
    lengths: dict[int, int]
    chars: int
    unknown: int
    lossless: bool

    @property
    def records(self) -> int:
        return sum(self.lengths.values())


@dataclass(frozen=True)
class Counted:
    """One tokenizer on the whole text."""

    name: str
    vocab_size: int
    notes: list[Message]  # what had to be assumed when it was loaded
    groups: dict[str, GroupCounts]
    damage: Damage | None  # a passage that it changes
    training_share: float


@dataclass(frozen=True)
class Comparison:
    tokenizers: list[Counted]  # in the order given
    differences: Differences
    records: int
    chars: int


def compare(
    tokenizers: Sequence[Tokenizer],
    corpus: Corpus | None,
    options: CompareOptions,
    progress: Progress = silent,
) -> Comparison:
    """Counts on `options.text` if there is one, and otherwise on the corpus, which is the sample by default."""
    options.check(len(tokenizers), corpus)
    texts = MeasuredTexts(*tokenizers)
    batches, details = _batches(corpus or Corpus(), options, progress), Detail.LENGTHS | Detail.FIRST_LOSS
    tallies, differences, records = [dict[str, Tally]() for _ in tokenizers], Differences(), 0
    for counted, found in tally_chunks(tokenizers, batches, details, _most_differing, texts):
        tallies = [join(both) for both in zip(tallies, counted, strict=True)]
        differences.add(found, records)
        records += sum(each.records for each in counted[0].values())
    chars = sum(each.chars for each in tallies[0].values())
    return Comparison(list(map(partial(_counted, texts), tokenizers, tallies)), differences, records, chars)


def _counted(texts: MeasuredTexts, tokenizer: Tokenizer, tallies: dict[str, Tally]) -> Counted:
    total = checked_total(tokenizer, tallies)
    shown = {name: total_of(tallies, sources) for name, sources in shown_sources(tallies).items()}
    groups = {
        source: GroupCounts(dict(each.lengths), each.chars, each.unknown, not each.changed)
        for source, each in shown.items()
    }
    damage = find_damage(tokenizer, [total.first_changed]) if total.changed else None
    return Counted(
        tokenizer.name,
        tokenizer.vocab_size,
        list(tokenizer.notes),
        groups,
        damage,
        texts.overlap(tokenizer, tallies),
    )


def _batches(corpus: Corpus, options: CompareOptions, progress: Progress) -> Iterable[Batch]:
    if options.text is None:
        return read(corpus, options.part or "val", msg("comparison.comparing"), progress)
    # A browser can send half of a surrogate pair, which UTF-8 cannot hold.
    text = options.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    texts = [line for line in text.split("\n") if line.strip()] if options.by_line else [text]
    if not any(texts):
        raise InputError("comparison.no_text")
    return [Batch(texts, "text")]


def _most_differing(chunk: Chunk, lengths: NDArray[np.int64]) -> list[DifferingRecord]:
    """`lengths` has a row for each tokenizer, and a column for each record. They are numbered within the chunk."""
    pairs, ends, found = permutations(range(len(lengths)), 2), np.array([run.end for run in chunk.runs]), []
    for at in sorted({at for one, other in pairs for at in _largest(lengths[one] - lengths[other])}):
        text, group = chunk.texts[at], chunk.runs[ends.searchsorted(at, "right")].source
        found.append(DifferingRecord(at, group, text[:EXCERPT_CHARS], len(text), lengths[:, at].tolist()))
    return found


def _largest(gaps: NDArray[np.int64]) -> list[int]:
    """Where the largest positive gaps are. Of equal gaps, the earlier ones are taken."""
    least = np.partition(gaps, -KEPT_A_PAIR)[-KEPT_A_PAIR] if len(gaps) > KEPT_A_PAIR else 0
    places = np.flatnonzero(gaps >= max(least, 1))
    return places[np.argsort(-gaps[places], kind="stable")[:KEPT_A_PAIR]].tolist()
