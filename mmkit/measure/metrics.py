"""A tokenizer's compression of a corpus, and the figures that keep it honest; see docs/measures.md."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import eq

import numpy as np
from numpy.typing import NDArray

from mmkit.corpus.corpus import Batch, Corpus, Part
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.measure.hangul import count_fragments
from mmkit.progress import Progress, silent
from mmkit.store.textset import MAX_HASHES, TextSet, hash_texts
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, token_bytes

RENYI_ALPHA = 2.5  # above 1, so that a few very frequent tokens weigh more than many rare ones
MAX_SOURCES = 40  # a folder of ten thousand files would need a row, and a count a token, for each
OTHER_SOURCES = "…"
_SLICE_CHARS = 2**18  # the encoder holds about 100 bytes a token, so a batch goes through it in slices
SAMPLE = Corpus()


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
    """What adds up over texts."""

    uses: NDArray[np.int64]  # by id
    records: int
    chars: int
    bytes: int
    words: int
    syllables: int
    fragments: int
    unknown: int
    round_trips: int
    looked_up: int
    trained_on: int

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})


def compression(
    tokenizer: Tokenizer, corpus: Corpus = SAMPLE, *, part: Part = "val", progress: Progress = silent
) -> Compression:
    """Tokens, characters and bytes alone, which spares the decoding."""
    tokens = chars = size = 0
    for texts, _ in slices(corpus.batches(part, _as_measuring(tokenizer, progress))):
        tokens += tokenizer.count_tokens(texts)
        chars += sum(map(len, texts))
        size += len("".join(texts).encode())
    _check_counted(tokenizer, chars, tokens)
    return Compression(tokens, chars, size, chars / tokens, size / tokens)


def measure(
    tokenizer: Tokenizer, corpus: Corpus = SAMPLE, *, part: Part = "val", progress: Progress = silent
) -> Measurement:
    """Every measure of `tokenizer` on a part of `corpus`, overall and by source, in one pass."""
    return measure_batches(tokenizer, corpus.batches(part, _as_measuring(tokenizer, progress)))


def measure_batches(tokenizer: Tokenizer, batches: Iterable[Batch]) -> Measurement:
    """As `measure`, for texts that are in no file: `measure_batches(tokenizer, [Batch(texts, "notes")])`."""
    tallies: dict[str, _Tally] = {}
    for texts, source in slices(batches):
        if source not in tallies and len(tallies) >= MAX_SOURCES:
            source = OTHER_SOURCES
        tally = _tally(tokenizer, texts)
        tallies[source] = tallies[source] + tally if source in tallies else tally
    total = sum(tallies.values(), _tally(tokenizer, []))
    _check_counted(tokenizer, total.chars, int(total.uses.sum()))
    by_source = {source: _figures(tally, tokenizer.vocab_size) for source, tally in tallies.items()}
    return replace(_figures(total, tokenizer.vocab_size), by_source=by_source)


def renyi_efficiency(uses: NDArray[np.int64], vocab_size: int) -> float:
    """The Rényi entropy of the tokens' frequencies, over that of a vocabulary used evenly."""
    if vocab_size < 2 or np.count_nonzero(uses) < 2:
        return 0.0
    shares = uses[uses > 0] / uses.sum()
    return math.log(float((shares**RENYI_ALPHA).sum())) / (1 - RENYI_ALPHA) / math.log(vocab_size)


def slices(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same records in batches small enough to encode at once. None is empty."""
    for texts, source in batches:
        start = chars = 0
        for end, text in enumerate(texts, 1):
            chars += len(text)
            if chars >= _SLICE_CHARS or end == len(texts):
                yield Batch(texts[start:end], source)
                start, chars = end, 0


def _as_measuring(tokenizer: Tokenizer, progress: Progress) -> Progress:
    stage = msg("measure.measuring", name=tokenizer.name)
    return lambda step: progress(replace(step, stage=stage))


def _check_counted(tokenizer: Tokenizer, chars: int, tokens: int) -> None:
    if not chars:
        raise InputError("measure.no_text")
    if not tokens:
        raise InputError("measure.no_tokens", name=tokenizer.name)


def _tally(tokenizer: Tokenizer, texts: Sequence[str]) -> _Tally:
    bytes_by_id, encoded = token_bytes(tokenizer), tokenizer.encode_batch(texts)
    ids, joined = list(chain.from_iterable(encoded)), "\n".join(texts)
    uses = np.bincount(np.array(ids, np.int64), minlength=len(bytes_by_id))
    chars = sum(map(len, texts))
    return _Tally(
        uses,
        len(texts),
        chars,
        len(joined.encode()) - (len(joined) - chars),
        len(joined.split()),
        *count_fragments([bytes_by_id[id_] for id_ in ids]),
        _unknown_tokens(tokenizer, uses, joined),
        sum(map(eq, texts, tokenizer.backend.decode_batch(encoded, skip_special_tokens=False))),
        *_trained_on(tokenizer.trained_on, texts),
    )


def _unknown_tokens(tokenizer: Tokenizer, uses: NDArray[np.int64], text: str) -> int:
    id_ = pieces(tokenizer).unknown_id
    if id_ is None:
        return 0
    added = pieces(tokenizer).added.get(id_)
    spelt_out = text.count(added) if added else 0  # a text that says "<unk>" has lost nothing
    return max(int(uses[id_]) - spelt_out, 0)


def _trained_on(known: TextSet | None, texts: Sequence[str]) -> tuple[int, int]:
    """How many of the texts the record can speak for, and how many of those it holds."""
    if known is None or not len(known.hashes):
        return 0, 0
    hashes = hash_texts(texts)
    if len(known.hashes) == MAX_HASHES:
        hashes = hashes[hashes <= known.hashes[-1]]
    return len(hashes), int(
        (known.hashes.take(known.hashes.searchsorted(hashes), mode="clip") == hashes).sum()
    )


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
