"""Hangul syllables in a stream of tokens, and what each of the 11,172 costs."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces

FIRST_SYLLABLE, SYLLABLES = 0xAC00, 11_172
ALL_SYLLABLES = "".join(map(chr, range(FIRST_SYLLABLE, FIRST_SYLLABLE + SYLLABLES)))
# Decomposed, a syllable is an initial, a vowel and perhaps a final, each from its own range.
_INITIALS, _VOWELS, _FINALS = (0x1100, 19), (0x1161, 21), (0x11A8, 27)
_CHAR_BYTES = 3  # of a syllable or a jamo in UTF-8
LOST, WHOLE, MANY = 0, 1, 3  # costs with a name; the map draws three tokens and more alike

_COSTS: WeakKeyDictionary[Tokenizer, NDArray[np.int64]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Coverage:
    """By cost, from `LOST` to `MANY`: how many of the syllables, and what share of those in a text."""

    syllables: list[int]
    shares_of_text: list[float]


def _within(codes: NDArray[np.int32], first: int, count: int) -> NDArray[np.bool_]:
    return (codes >= first) & (codes < first + count)


def count_fragments(tokens: Sequence[bytes]) -> tuple[int, int]:
    """How many syllables these tokens spell, and how many of them have a token boundary inside."""
    stream = np.frombuffer(b"".join(tokens) + bytes(3 * _CHAR_BYTES), np.uint8)
    starts = np.flatnonzero(stream >> 4 == 0xE)

    def code_at(at: NDArray[np.intp]) -> NDArray[np.int32]:
        lead, middle, last = (stream[at + n].astype(np.int32) for n in range(_CHAR_BYTES))
        whole = (lead >> 4 == 0xE) & (middle >> 6 == 2) & (last >> 6 == 2)
        return whole * ((lead & 0xF) << 12 | (middle & 0x3F) << 6 | last & 0x3F)

    codes = code_at(starts)
    composed = starts[_within(codes, FIRST_SYLLABLE, SYLLABLES)]
    loose = starts[_within(codes, *_INITIALS)]
    loose = loose[_within(code_at(loose + _CHAR_BYTES), *_VOWELS)]
    jamo = 2 + _within(code_at(loose + 2 * _CHAR_BYTES), *_FINALS)
    first = np.concatenate([composed, loose])
    last = np.concatenate([composed + _CHAR_BYTES, loose + jamo * _CHAR_BYTES]) - 1
    ends = np.cumsum(np.fromiter(map(len, tokens), np.int64, len(tokens)))
    cut = np.searchsorted(ends, first, "right") != np.searchsorted(ends, last, "right")
    return len(first), int(cut.sum())


def syllable_costs(tokenizer: Tokenizer) -> NDArray[np.int64]:
    """The tokens that each syllable takes by itself, in Unicode's order; `LOST` if it does not come back."""
    if tokenizer not in _COSTS:
        table, encoded = pieces(tokenizer), _encode_each(tokenizer, ALL_SYLLABLES)
        costs = np.zeros(SYLLABLES, np.int64)
        for index, ids in enumerate(encoded):
            parts = [table[id_] for id_ in ids if table[id_] != b" "]  # a lone word mark is the word's cost
            spelt = unicodedata.normalize("NFC", b"".join(parts).decode(errors="replace")).strip()
            costs[index] = len(parts) if spelt == ALL_SYLLABLES[index] else LOST
        _COSTS[tokenizer] = costs
    return _COSTS[tokenizer]


def _encode_each(tokenizer: Tokenizer, chars: str) -> list[list[int]]:
    try:
        return tokenizer.encode_batch(chars)
    except InputError:  # with no unknown token, one missing syllable fails the whole batch
        return [_encode_each(tokenizer, char)[0] for char in chars] if len(chars) > 1 else [[]]


def syllable_uses(texts: Iterable[str]) -> NDArray[np.int64]:
    """How often each syllable occurs, in Unicode's order."""
    uses = np.zeros(SYLLABLES, np.int64)
    for text in texts:
        codes = np.frombuffer(text.encode("utf-32-le"), "<i4")
        uses += np.bincount(
            codes[_within(codes, FIRST_SYLLABLE, SYLLABLES)] - FIRST_SYLLABLE, minlength=SYLLABLES
        )
    return uses


def coverage(costs: NDArray[np.int64], uses: Sequence[int] | None = None) -> Coverage:
    classes = np.minimum(costs, MANY)
    in_text = np.bincount(classes, np.zeros(SYLLABLES) if uses is None else uses, MANY + 1)
    return Coverage(
        np.bincount(classes, minlength=MANY + 1).tolist(), (in_text / max(in_text.sum(), 1)).tolist()
    )
