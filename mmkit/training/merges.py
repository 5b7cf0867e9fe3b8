"""Byte-level BPE over counted words, merge for merge as `tokenizers`' BpeTrainer learns it."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tokenizers
from numpy.typing import NDArray

from mmkit.i18n import msg
from mmkit.progress import Progress, Step, silent
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_bytes, stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.counting.word_counts import WordCounts

_REPORT_EVERY_SECONDS = 0.05
_ID_OF_BYTE = np.argsort(np.frombuffer(BYTES_IN_ID_ORDER, np.uint8)).astype(np.int32)
GAP = -1  # the same as in pairs.py, which is not imported here because it loads Numba

# The ids of some words with a GAP after each word, and the position after each of those gaps.
Spelt = tuple[NDArray[np.int32], NDArray[np.int64]]


class Start(NamedTuple):
    """The vocabulary that training begins from."""

    pieces: list[bytes]  # `spell` gives positions in this list
    spell: Callable[[WordCounts], Spelt]
    taken: set[bytes]  # what no new token may spell
    counts: Sequence[int] = ()  # how often each piece occurs; only `worth` needs that


class Merge(NamedTuple):
    left: bytes
    right: bytes
    count: int  # type: ignore[assignment]  # occurrences of the pair when it was chosen


def learn_merges(
    words: WordCounts,
    max_merges: int,
    *,
    min_frequency: int = 0,
    start: Start | None = None,
    allow: Callable[[bytes, bytes], bool] | None = None,
    worth: Callable[[bytes, int], tuple[int, int]] | None = None,
    progress: Progress = silent,
) -> list[Merge]:
    """Merge the most frequent pair until there are `max_merges`, or no pair occurs `min_frequency` times.

    Training begins from the 256 bytes, or from the words as `start` spells them. Every merge makes a new
    token: a pair that would spell one of `start.taken` is passed over, as is one that `allow` refuses.
    `worth` gives, for a token and its count, the factors on the counts of pairs that begin and that end with it.
    """
    max_merges = min(max_merges, len(words.data) - len(words))
    if max_merges <= 0:
        return []
    from mmkit.training import compiled, pairs

    compiled.load(*pairs.KERNELS, progress=progress)
    merges: list[Merge] = []

    def report() -> None:
        progress(
            Step(msg("engine.merging"), len(merges), max_merges) if merges else Step(msg("engine.preparing"))
        )

    start = start or _BYTES
    pieces = list(start.pieces)
    tokens, runs = _lay_out(words, start.spell, report)
    min_count = min(max(min_frequency, 1), 2**63 - 1)
    worths = np.ones((len(pieces) + max_merges, 2), np.int32)
    if worth:
        worths[: len(pieces)] = list(map(worth, pieces, start.counts))
    index = pairs.PairIndex(tokens, runs, worths, min_count, report)
    report_at = 0.0
    while len(merges) < max_merges and (best := index.pop()):
        left, right, count = pieces[best[0]], pieces[best[1]], best[2]
        piece = left + right
        if count >= min_count and piece not in start.taken and (allow is None or allow(left, right)):
            if worth:
                worths[len(pieces)] = worth(piece, count)
            index.merge(len(pieces))
            pieces.append(piece)
            merges.append(Merge(left, right, count))
        if time.monotonic() > report_at:
            report()
            report_at = time.monotonic() + _REPORT_EVERY_SECONDS
    progress(Step(msg("engine.merging"), len(merges), max_merges))
    return merges


def _lay_out(
    words: WordCounts, spell: Callable[[WordCounts], Spelt], pulse: Callable[[], None]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """All words in one row, and a row of (end, count) for each run of equally frequent words."""
    tokens = np.empty(1 + words.symbols, np.int32)
    tokens[0], size, runs = GAP, 1, []
    for chunk in words.chunks():
        pulse()
        ids, ends = spell(chunk)
        tokens[size : size + len(ids)] = ids
        last_of_run = np.append(chunk.counts[1:] != chunk.counts[:-1], True)
        runs.append(np.column_stack([size + ends[last_of_run], chunk.counts[last_of_run]]))
        size += len(ids)
    return tokens[:size], np.concatenate(runs)


def _by_byte(words: WordCounts) -> Spelt:
    ids = np.insert(_ID_OF_BYTE[words.data], words.offsets[1:], GAP)
    return ids, words.offsets[1:] + np.arange(1, len(words) + 1)


_BYTES = Start([bytes([byte]) for byte in BYTES_IN_ID_ORDER], _by_byte, set())


def byte_level_start(start: Tokenizer) -> Start:
    """`start`'s tokens in the order of their ids, and a function that spells words with them."""
    vocabulary = start.backend.get_vocab(with_added_tokens=False)
    alphabet = frozenset(stored_form(BYTES_IN_ID_ORDER))
    stored = sorted(filter(alphabet.issuperset, vocabulary), key=vocabulary.__getitem__)
    # The model itself does the cutting. No stored form holds white space, so that can mark a word's end,
    # and also a byte that the vocabulary lacks (SmolLM2 lacks 21), which no new token may reach across.
    encoder = tokenizers.Tokenizer(start.backend.model)
    encoder.add_tokens([tokenizers.AddedToken(mark, normalized=False) for mark in "\n\t"])
    ids_by_name = encoder.get_vocab()
    end_id, lacking = ids_by_name["\n"], dict.fromkeys(map(ord, alphabet - vocabulary.keys()), "\t")
    renumbered = np.full(max(ids_by_name.values()) + 1, GAP, np.int32)
    renumbered[[vocabulary[token] for token in stored]] = np.arange(len(stored))

    def spell(words: WordCounts) -> Spelt:
        spelt = []
        for batch in words.chunks(2**16):  # an Encoding takes about 100 bytes a token
            lines = [stored_form(word).translate(lacking) + "\n" for word, _ in batch.items()]
            texts = ["".join(lines[at : at + 256]) for at in range(0, len(lines), 256)]
            spelt += [np.array(encoding.ids) for encoding in encoder.encode_batch_fast(texts)]
        ids = np.concatenate(spelt)
        return renumbered[ids], np.flatnonzero(ids == end_id) + 1

    pieces = [stored_bytes(token) for token in stored]
    return Start(pieces, spell, {*pieces, *_added(start)})


def _added(start: Tokenizer) -> Iterator[bytes]:
    """The pieces whose stored form is the name of an added token."""
    alphabet = frozenset(stored_form(BYTES_IN_ID_ORDER))
    names = (token.content for token in start.backend.get_added_tokens_decoder().values())
    return map(stored_bytes, filter(alphabet.issuperset, names))
