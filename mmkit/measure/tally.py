"""Counts what a tokenizer makes of a corpus. Each chunk is counted by itself, and the counts are added up."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import partial
from itertools import islice
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from tokenizers import decoders

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.mapping import CorpusPass, PieceWork
from mmkit.corpus.sources import OTHER_SOURCES, pooled
from mmkit.errors import InputError
from mmkit.i18n import Message
from mmkit.measure.chunks import Chunk, Rows
from mmkit.measure.encoding import SLICE_CHARS, Encoders, slices
from mmkit.measure.hangul import count_fragments
from mmkit.progress import Progress
from mmkit.store.textset import TextSet, TextSetBuilder
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, token_bytes
from mmkit.tokenizer.stretches import stretches

Picked = TypeVar("Picked")
Tallies = dict[str, "Tally"]  # by source

_EXAMPLE_CHARS = 20_000  # so much of a changed record is kept, to look for an example of the change

_TOKEN_BYTES: WeakKeyDictionary[Tokenizer, Rows] = WeakKeyDictionary()


class Detail(Flag):
    """What to count besides records, characters, bytes and tokens. Each takes time or memory."""

    NONE = 0
    USES = auto()
    LENGTHS = auto()
    WORDS = auto()
    LOSSES = auto()
    FIRST_LOSS = auto()  # as LOSSES, but decoding stops at a changed record, so `changed` is too low


@dataclass(frozen=True, eq=False)
class Tally:
    """One tokenizer on some records. The counts of a `Detail` that was not asked for stay zero."""

    records: int = 0
    chars: int = 0
    bytes: int = 0
    tokens: int = 0
    sum_of_ratios: float = 0.0  # of each record's own chars/token
    # USES: how often each id occurs.
    uses: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))
    # LENGTHS: how many records have each length in tokens.
    lengths: Counter[int] = field(default_factory=Counter)
    # WORDS: runs without whitespace, Hangul syllables, and the syllables that a token boundary cuts.
    words: int = 0
    syllables: int = 0
    fragments: int = 0
    # LOSSES: unknown tokens, the records that do not decode to themselves, and the start of the first of them.
    unknown: int = 0
    changed: int = 0
    first_changed: str = ""

    def __add__(self, other: "Tally") -> "Tally":
        sums = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return replace(Tally(**sums), first_changed=self.first_changed or other.first_changed)


class MeasuredTexts:
    """Keeps hashes of the records that are read, to tell each tokenizer's overlap with its training text."""

    def __init__(self, *tokenizers: Tokenizer) -> None:
        self.is_needed = any(tokenizer.trained_on for tokenizer in tokenizers)
        self._by_source = defaultdict[str, TextSetBuilder](TextSetBuilder)

    def passing(self, batches: Iterable[tuple[list[str], str]]) -> Iterator[tuple[list[str], str]]:
        for texts, source in batches:
            if self.is_needed:
                self._by_source[source].add(texts)
            yield texts, source

    def built(self) -> dict[str, TextSet]:
        return {source: texts.build() for source, texts in self._by_source.items()}

    def add_built(self, built: Mapping[str, TextSet]) -> None:
        for source, texts in built.items():
            self._by_source[source].add_set(texts)

    def overlap(self, tokenizer: Tokenizer, sources: Iterable[str]) -> float:
        """The share of these sources' records that it was trained on. It is 0 if its training text is unknown."""
        if tokenizer.trained_on is None:
            return 0.0
        return tokenizer.trained_on.share_of(TextSet().union(*(self._by_source[s].build() for s in sources)))


def tally(
    tokenizer: Tokenizer,
    batches: Iterable[tuple[list[str], str]],
    details: Detail = Detail.NONE,
    texts: MeasuredTexts | None = None,
) -> Tallies:
    """The counts of all records, by source."""
    return join(counted for (counted,), _ in tally_chunks([tokenizer], batches, details, _nothing, texts))


def tally_chunks(
    tokenizers: Sequence[Tokenizer],
    batches: Iterable[tuple[list[str], str]],
    details: Detail,
    pick: Callable[[Chunk, NDArray[np.int64]], Picked],
    texts: MeasuredTexts | None = None,
) -> Iterator[tuple[list[Tallies], Picked]]:
    """For each chunk in order, each tokenizer's counts, and what `pick` takes from its single records.

    `pick` is given their lengths in tokens, in a row for each tokenizer. It must be a module's function, since a
    `CorpusPass` may be counted by workers. The records are noted in `texts`.
    """
    encoders, noted = Encoders(tokenizers), texts or MeasuredTexts()
    count = partial(_tally_batches, encoders, details, pick)
    if not isinstance(batches, CorpusPass):
        return count(noted.passing(batches))

    def back(sent: tuple[list[Any], dict[str, TextSet]]) -> list[Any]:
        noted.add_built(sent[1])
        return sent[0]

    there = partial(_tally_piece, count, noted.is_needed)
    return batches.map(PieceWork(lambda some: count(noted.passing(some)), there, back, encoders.max_workers))


def _nothing(chunk: Chunk, lengths: NDArray[np.int64]) -> None:
    """The `pick` of a caller that needs no single records."""


def _tally_batches(
    encoders: Encoders,
    details: Detail,
    pick: Callable[[Chunk, NDArray[np.int64]], Picked],
    batches: Iterable[tuple[list[str], str]],
) -> Iterator[tuple[list[Tallies], Picked]]:
    for chunk, counted in encoders.map(partial(_tally_chunk, details), batches):
        yield [tallies for tallies, _ in counted], pick(chunk, np.array([lengths for _, lengths in counted]))


def _tally_piece(
    count: Callable[..., Iterable[Any]], notes_texts: bool, batches: Iterable[tuple[list[str], str]]
) -> tuple[list[Any], dict[str, TextSet]]:
    texts = MeasuredTexts()
    texts.is_needed = notes_texts
    return list(count(texts.passing(batches))), texts.built()


def join(parts: Iterable[Mapping[str, Tally]]) -> dict[str, Tally]:
    """Adds up the tallies that have the same source."""
    joined: dict[str, Tally] = {}
    for part in parts:
        for source, each in part.items():
            joined[source] = joined[source] + each if source in joined else each
    return joined


def shown_sources(tallies: Mapping[str, Tally], limit: int = limits.MAX_SOURCES) -> dict[str, list[str]]:
    """The sources under each name that is shown: the `limit` largest alone, and then the rest together."""
    shown: dict[str, list[str]] = {}
    for source, name in pooled({source: each.chars for source, each in tallies.items()}, limit).items():
        shown.setdefault(name, []).append(source)
    return dict(sorted(shown.items(), key=lambda item: item[0] == OTHER_SOURCES))


def total_of(tallies: Mapping[str, Tally], sources: Iterable[str]) -> Tally:
    return sum((tallies[source] for source in sources), Tally())


def checked_total(tokenizer: Tokenizer, tallies: Mapping[str, Tally]) -> Tally:
    """The sum over all sources. Without text or without tokens there is no ratio to give, which is an error."""
    total = total_of(tallies, tallies)
    if not total.chars:
        raise InputError("measure.no_text")
    if not total.tokens:
        raise InputError("measure.no_tokens", name=tokenizer.name)
    return total


def read(corpus: Corpus, part: Part, stage: Message, progress: Progress) -> CorpusPass:
    """The part's batches, with the reader's progress reported under the name `stage`."""
    return CorpusPass(corpus, part, lambda step: progress(replace(step, stage=stage)))


def ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def _tally_chunk(
    details: Detail, tokenizer: Tokenizer, chunk: Chunk, ids: Rows
) -> tuple[Tallies, NDArray[np.int64]]:
    by_source = join(
        {source: _tally_run(details, tokenizer, chunk, ids.part(start, end), start, end)}
        for source, start, end in chunk.runs
    )
    return by_source, ids.lengths


def _tally_run(details: Detail, tokenizer: Tokenizer, chunk: Chunk, ids: Rows, start: int, end: int) -> Tally:
    texts, utf8 = chunk.texts[start:end], chunk.utf8.part(start, end)
    offsets = chunk.char_offsets[start : end + 1]
    ratios = float((np.diff(offsets) / ids.lengths.clip(1)).sum())
    found = Tally(len(texts), int(offsets[-1] - offsets[0]), len(utf8.values), len(ids.values), ratios)
    if Detail.USES in details:
        found = replace(found, uses=np.bincount(ids.values, minlength=len(token_bytes(tokenizer))))
    if Detail.LENGTHS in details:
        found = replace(found, lengths=Counter(ids.lengths.tolist()))
    spelt = None
    if Detail.WORDS in details:
        spelt = _spelling(tokenizer, ids)
        syllables, fragments = count_fragments(spelt)
        words = int(np.count_nonzero(chunk.starts_word[offsets[0] : offsets[-1]]))
        found = replace(found, words=words, syllables=syllables, fragments=fragments)
    if details & (Detail.LOSSES | Detail.FIRST_LOSS):
        numbers = _changed_records(tokenizer, texts, utf8, ids, spelt)
        changed = list(numbers if Detail.LOSSES in details else islice(numbers, 1))
        found = replace(
            found,
            unknown=_unknown_tokens(tokenizer, texts, ids),
            changed=len(changed),
            first_changed=texts[changed[0]][:_EXAMPLE_CHARS] if changed else "",
        )
    return found


def _spelling(tokenizer: Tokenizer, encoded: Rows) -> Rows:
    """The bytes of every token of the records, one row a token."""
    if tokenizer not in _TOKEN_BYTES:
        _TOKEN_BYTES[tokenizer] = Rows.of_bytes(token_bytes(tokenizer))
    return _TOKEN_BYTES[tokenizer].take(encoded.values)


def _decodes_by_joining(tokenizer: Tokenizer) -> bool:
    """Whether decoding only joins the tokens' bytes, so that a round trip is a comparison of bytes."""
    table, backend = pieces(tokenizer), tokenizer.backend
    return (
        isinstance(backend.decoder, decoders.ByteLevel)
        and not (table.prefix or table.suffix or table.byte_fallback or table.space_mark != " ")
        and _decoded(tokenizer, [[id_] for id_ in table.added]) == list(table.added.values())
    )


def _changed_records(
    tokenizer: Tokenizer, texts: Sequence[str], utf8: Rows, encoded: Rows, spelt: Rows | None = None
) -> Iterator[int]:
    """The numbers of the records that do not decode to themselves. Decoding stops when the caller does.

    `spelt` is the `_spelling` of `encoded`, if the caller has it already.
    """
    if _decodes_by_joining(tokenizer):
        import pyarrow.compute as pc  # It is slow to import, and few commands get here.

        joined = (spelt or _spelling(tokenizer, encoded)).grouped(encoded.offsets)
        yield from pc.indices_nonzero(pc.not_equal(utf8.as_arrow(), joined.as_arrow())).to_pylist()
        return
    for run in slices(texts):
        if len(texts[run.start]) > SLICE_CHARS:
            yield from [] if _long_text_comes_back(tokenizer, texts[run.start]) else [run.start]
        else:
            decoded = _decoded(tokenizer, encoded.part(run.start, run.stop).tolist())
            yield from (number for number, text in enumerate(decoded, run.start) if text != texts[number])


def _long_text_comes_back(tokenizer: Tokenizer, text: str) -> bool:
    """Decodes in stretches. Each follows the previous one's ids, since a decoder may drop a leading space."""
    done, before = 0, list[int]()
    for stretch in stretches(text, tokenizer.encode):
        ids = tokenizer.encode(stretch)
        alone, together = _decoded(tokenizer, [before, before + ids])
        if not text.startswith(together, done - len(alone)):
            return False
        done, before = done + len(together) - len(alone), ids
    return done == len(text)


def _decoded(tokenizer: Tokenizer, ids: list[list[int]]) -> list[str]:
    return tokenizer.backend.decode_batch(ids, skip_special_tokens=False)


def _unknown_tokens(tokenizer: Tokenizer, texts: Sequence[str], encoded: Rows) -> int:
    """A text that itself says "<unk>" has lost nothing, so that token is not counted."""
    table = pieces(tokenizer)
    if table.unknown_id is None:
        return 0
    found, written = (
        int(np.count_nonzero(encoded.values == table.unknown_id)),
        table.added.get(table.unknown_id),
    )
    return max(found - "\n".join(texts).count(written), 0) if found and written else found
