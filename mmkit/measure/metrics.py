"""Measures how well a tokenizer compresses a corpus, and what it loses; see docs/measures.md."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.measure import losses
from mmkit.measure.encoding.chunks import Chunk, ahead, chunks
from mmkit.measure.encoding.encoder import Encoder
from mmkit.measure.encoding.rows import Rows
from mmkit.measure.hangul import count_fragments
from mmkit.progress import Progress, silent
from mmkit.store.textset import MAX_HASHES, hash_texts
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import token_bytes

RENYI_ALPHA = 2.5  # above 1, so that a few very frequent tokens weigh more than many rare ones
SAMPLE = Corpus()
_SPACES = [char for char in map(chr, range(0x3001)) if char.isspace()]  # U+3000 is the last one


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


@dataclass(frozen=True)
class _Tally:
    """The counts behind a measurement. The tallies of several texts can be added up."""

    uses: NDArray[np.int64]  # by id
    records: int
    chars: int
    bytes: int
    words: int
    syllables: int
    fragments: int
    unknown: int
    round_trips: int
    looked_up: int  # the records that could be looked up in the list of training records
    trained_on: int  # those of them that are in it

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})


def compression(
    tokenizer: Tokenizer, corpus: Corpus = SAMPLE, *, part: Part = "val", progress: Progress = silent
) -> Compression:
    """Only the counts of tokens, characters and bytes. It is quicker than `measure`, which also decodes."""
    encoder, tokens, chars, size = Encoder(tokenizer), 0, 0, 0
    for chunk, encoded in ahead(encoder, chunks(corpus.batches(part, _as_measuring(tokenizer, progress)))):
        tokens += len(encoded.values)
        chars += len(chunk.joined)
        size += len(chunk.utf8.values)
    check_counted(tokenizer, chars, tokens)
    return Compression(tokens, chars, size, chars / tokens, size / tokens)


def measure(
    tokenizer: Tokenizer, corpus: Corpus = SAMPLE, *, part: Part = "val", progress: Progress = silent
) -> Measurement:
    """Every measure of `tokenizer` on a part of `corpus`, overall and by source, in one pass."""
    return measure_batches(tokenizer, corpus.batches(part, _as_measuring(tokenizer, progress)))


def measure_batches(tokenizer: Tokenizer, batches: Iterable[Batch]) -> Measurement:
    """As `measure`, for texts that are in no file: `measure_batches(tokenizer, [Batch(texts, "notes")])`."""
    encoder, tallies = Encoder(tokenizer), dict[str, _Tally]()
    for chunk, encoded in ahead(encoder, chunks(batches)):
        for source, tally in _tallies(tokenizer, chunk, encoded):
            tallies[source] = tallies[source] + tally if source in tallies else tally
    if not tallies:
        raise InputError("measure.no_text")
    first, *others = tallies.values()
    total = sum(others, first)
    check_counted(tokenizer, total.chars, int(total.uses.sum()))
    by_source = {source: _figures(tally, tokenizer.vocab_size) for source, tally in tallies.items()}
    return replace(_figures(total, tokenizer.vocab_size), by_source=by_source)


def renyi_efficiency(uses: NDArray[np.int64], vocab_size: int) -> float:
    """The Rényi entropy of the tokens' frequencies, divided by that of a vocabulary that is used evenly."""
    if vocab_size < 2 or np.count_nonzero(uses) < 2:
        return 0.0
    shares = uses[uses > 0] / uses.sum()
    return math.log(float((shares**RENYI_ALPHA).sum())) / (1 - RENYI_ALPHA) / math.log(vocab_size)


def _as_measuring(tokenizer: Tokenizer, progress: Progress) -> Progress:
    stage = msg("measure.measuring", name=tokenizer.name)
    return lambda step: progress(replace(step, stage=stage))


def check_counted(tokenizer: Tokenizer, chars: int, tokens: int) -> None:
    if not chars:
        raise InputError("measure.no_text")
    if not tokens:
        raise InputError("measure.no_tokens", name=tokenizer.name)


def _tallies(tokenizer: Tokenizer, chunk: Chunk, all_encoded: Rows) -> Iterator[tuple[str, _Tally]]:
    is_space = chunk.is_any_of(_SPACES)
    after_space = np.concatenate([[True], is_space])
    after_space[chunk.char_offsets] = True
    starts_word = after_space[:-1] & ~is_space
    by_joining = losses.decodes_by_joining(tokenizer)
    for source, start, end in chunk.spans:
        texts, utf8, encoded = (
            chunk.texts[start:end],
            chunk.utf8.part(start, end),
            all_encoded.part(start, end),
        )
        first_char, last_char = chunk.char_offsets[[start, end]].tolist()
        spelt = losses.spelling(tokenizer, encoded)
        if by_joining:
            changed = losses.changed_bytes(utf8, spelt.grouped(encoded.offsets))
        else:
            changed = list(losses.changed_records(tokenizer, texts, encoded))
        tally = _Tally(
            np.bincount(encoded.values, minlength=len(token_bytes(tokenizer))),
            len(texts),
            last_char - first_char,
            len(utf8.values),
            int(np.count_nonzero(starts_word[first_char:last_char])),
            *count_fragments(spelt),
            losses.unknown_tokens(tokenizer, texts, encoded),
            len(texts) - len(changed),
            *trained_on(tokenizer, texts),
        )
        yield source, tally


def trained_on(tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[int, int]:
    """How many of the texts can be looked up among the training records, and how many are found there.

    After a large corpus the tokenizer keeps only the smallest hashes, so a larger one cannot be looked up.
    """
    if tokenizer.trained_on is None or not len(known := tokenizer.trained_on.hashes):
        return 0, 0
    hashes = hash_texts(texts)
    if len(known) == MAX_HASHES:
        hashes = hashes[hashes <= known[-1]]
    return len(hashes), int((known.take(known.searchsorted(hashes), mode="clip") == hashes).sum())


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def _figures(tally: _Tally, vocab_size: int) -> Measurement:
    tokens = int(tally.uses.sum())
    return Measurement(
        tokens=tokens,
        chars=tally.chars,
        bytes=tally.bytes,
        chars_per_token=_ratio(tally.chars, tokens),
        bytes_per_token=_ratio(tally.bytes, tokens),
        records=tally.records,
        tokens_per_word=_ratio(tokens, tally.words),
        fragment_share=_ratio(tally.fragments, tally.syllables),
        unknown_rate=_ratio(tally.unknown, tokens),
        round_trip_rate=_ratio(tally.round_trips, tally.records),
        vocabulary_use=int(np.count_nonzero(tally.uses)) / vocab_size,
        renyi_efficiency=renyi_efficiency(tally.uses, vocab_size),
        training_share=_ratio(tally.trained_on, tally.looked_up),
        lossless=tally.round_trips == tally.records,
    )
