"""Encodes a text with several tokenizers in one pass, and keeps the counts that a comparison needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mmkit import limits
from mmkit.comparison.differences import Differences
from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.damage import Damage, find_damage
from mmkit.measure.tally import Detail, Tally, checked_total, join, read, tally_chunks
from mmkit.progress import Progress, silent
from mmkit.tokenizer.core import Tokenizer


@dataclass(frozen=True)
class GroupCounts:
    """One tokenizer on one group of records."""

    # How many records have each length in tokens, so that another context length needs no new pass.
    lengths: dict[int, int]
    chars: int
    unknown: int
    lossless: bool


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


def check_request(count: int, has_text_and_corpus: bool = False) -> None:
    """Call this before loading the tokenizers, which may mean downloading them."""
    if not 1 <= count <= limits.MAX_COMPARED_TOKENIZERS:
        raise InputError("comparison.how_many", given=count, limit=limits.MAX_COMPARED_TOKENIZERS)
    if has_text_and_corpus:
        raise InputError("comparison.text_and_corpus")


def compare_on_corpus(
    tokenizers: Sequence[Tokenizer], corpus: Corpus, part: Part = "val", progress: Progress = silent
) -> Comparison:
    return _compare(tokenizers, read(corpus, part, msg("comparison.comparing"), progress))


def compare_on_text(
    tokenizers: Sequence[Tokenizer], text: str, *, by_line: bool = False, progress: Progress = silent
) -> Comparison:
    """The text is one record, exactly as it is. With `by_line`, each line that is not blank is one."""
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    texts = [line for line in text.split("\n") if line.strip()] if by_line else [text]
    if not any(texts):
        raise InputError("comparison.no_text")
    return _compare(tokenizers, [Batch(texts, "text")])


def _compare(tokenizers: Sequence[Tokenizer], batches: Iterable[Batch]) -> Comparison:
    check_request(len(tokenizers))
    tallies, differences, records = [dict[str, Tally]() for _ in tokenizers], Differences(), 0
    details = Detail.LENGTHS | Detail.OVERLAP | Detail.FIRST_LOSS
    for chunk, counted in tally_chunks(tokenizers, batches, details):
        tallies = [join([so_far, each.by_source]) for so_far, each in zip(tallies, counted, strict=True)]
        differences.add(chunk, np.array([each.lengths for each in counted]), records)
        records += len(chunk.texts)
    chars = sum(each.chars for each in tallies[0].values())
    return Comparison(list(map(_counted, tokenizers, tallies)), differences, records, chars)


def _counted(tokenizer: Tokenizer, tallies: dict[str, Tally]) -> Counted:
    total = checked_total(tokenizer, tallies)
    groups = {
        source: GroupCounts(dict(each.lengths), each.chars, each.unknown, not each.changed)
        for source, each in tallies.items()
    }
    damage = find_damage(tokenizer, [total.first_changed]) if total.changed else None
    return Counted(
        tokenizer.name, tokenizer.vocab_size, list(tokenizer.notes), groups, damage, total.training_share
    )
