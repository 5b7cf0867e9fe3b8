"""Byte-level BPE over counted words, merge for merge as `tokenizers`' BpeTrainer learns it."""

import time
from collections.abc import Callable, Iterator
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
_GAP = -1  # as in pair_kernels, which is not imported before it is needed

# Some words' ids with a gap after each word, and where each word's gap ends.
_Spelt = tuple[NDArray[np.int32], NDArray[np.int64]]


class Merge(NamedTuple):
    left: bytes
    right: bytes
    count: int  # type: ignore[assignment]  # occurrences of the pair when it was chosen


def learn_merges(
    words: WordCounts,
    max_merges: int,
    *,
    min_frequency: int = 0,
    start: Tokenizer | None = None,
    allow: Callable[[bytes, bytes], bool] | None = None,
    progress: Progress = silent,
) -> list[Merge]:
    """Merge the most frequent pair until there are `max_merges`, or no pair occurs `min_frequency` times.

    Training begins from the 256 bytes, or from the words as the byte-level BPE `start` cuts them. Every merge
    makes a new token: a pair that would spell one of `start`'s is passed over, as is one that `allow` refuses.
    """
    max_merges = min(max_merges, len(words.data) - len(words))
    if max_merges <= 0:
        return []
    from mmkit.training import compiled
    from mmkit.training.engine import pairs

    compiled.load(*pairs.KERNELS, progress=progress)
    merges: list[Merge] = []

    def report() -> None:
        progress(
            Step(msg("engine.merging"), len(merges), max_merges) if merges else Step(msg("engine.preparing"))
        )

    pieces, spell = _from_vocabulary(start) if start else ([bytes([b]) for b in BYTES_IN_ID_ORDER], _by_byte)
    taken = {*pieces, *_added(start)} if start else set()
    tokens, runs = _lay_out(words, spell, report)
    min_count = min(max(min_frequency, 1), 2**63 - 1)
    index = pairs.PairIndex(tokens, runs, len(pieces) + max_merges, min_count, report)
    report_at = 0.0
    while len(merges) < max_merges and (best := index.pop()):
        left, right = pieces[best[0]], pieces[best[1]]
        if (piece := left + right) not in taken and (allow is None or allow(left, right)):
            index.merge(len(pieces))
            pieces.append(piece)
            merges.append(Merge(left, right, best[2]))
        if time.monotonic() > report_at:
            report()
            report_at = time.monotonic() + _REPORT_EVERY_SECONDS
    progress(Step(msg("engine.merging"), len(merges), max_merges))
    return merges


def _lay_out(
    words: WordCounts, spell: Callable[[WordCounts], _Spelt], pulse: Callable[[], None]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """All words in one row, and a row of (end, count) for each run of equally frequent words."""
    tokens = np.empty(1 + words.symbols, np.int32)
    tokens[0], size, runs = _GAP, 1, []
    for chunk in words.chunks():
        pulse()
        ids, ends = spell(chunk)
        tokens[size : size + len(ids)] = ids
        last_of_run = np.append(chunk.counts[1:] != chunk.counts[:-1], True)
        runs.append(np.column_stack([size + ends[last_of_run], chunk.counts[last_of_run]]))
        size += len(ids)
    return tokens[:size], np.concatenate(runs)


def _by_byte(words: WordCounts) -> _Spelt:
    ids = np.insert(_ID_OF_BYTE[words.data], words.offsets[1:], _GAP)
    return ids, words.offsets[1:] + np.arange(1, len(words) + 1)


def _from_vocabulary(start: Tokenizer) -> tuple[list[bytes], Callable[[WordCounts], _Spelt]]:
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
    renumbered = np.full(max(ids_by_name.values()) + 1, _GAP, np.int32)
    renumbered[[vocabulary[token] for token in stored]] = np.arange(len(stored))

    def spell(words: WordCounts) -> _Spelt:
        spelt = []
        for batch in words.chunks(2**16):  # an Encoding takes about 100 bytes a token
            lines = [stored_form(word).translate(lacking) + "\n" for word, _ in batch.items()]
            texts = ["".join(lines[at : at + 256]) for at in range(0, len(lines), 256)]
            spelt += [np.array(encoding.ids) for encoding in encoder.encode_batch_fast(texts)]
        ids = np.concatenate(spelt)
        return renumbered[ids], np.flatnonzero(ids == end_id) + 1

    return [stored_bytes(token) for token in stored], spell


def _added(start: Tokenizer) -> Iterator[bytes]:
    """The pieces whose stored form is the name of an added token."""
    alphabet = frozenset(stored_form(BYTES_IN_ID_ORDER))
    names = (token.content for token in start.backend.get_added_tokens_decoder().values())
    return map(stored_bytes, filter(alphabet.issuperset, names))
