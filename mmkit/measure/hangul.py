"""Counts the Hangul syllables that tokens cut apart, and the tokens that each of the 11,172 takes."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mmkit.errors import InputError
from mmkit.measure.chunks import Rows
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces

FIRST_SYLLABLE, SYLLABLES = 0xAC00, 11_172
ALL_SYLLABLES = "".join(map(chr, range(FIRST_SYLLABLE, FIRST_SYLLABLE + SYLLABLES)))
_COMPOSED = (FIRST_SYLLABLE, SYLLABLES)
# Decomposed, a syllable is an initial, a vowel and perhaps a final, each from its own range.
_INITIALS, _VOWELS, _FINALS = (0x1100, 19), (0x1161, 21), (0x11A8, 27)
_CHAR_BYTES, _JAMO_LEAD_BYTE = 3, 0xE1  # in UTF-8, a syllable and a jamo each take three bytes
LOST, WHOLE, MANY = 0, 1, 3  # a syllable's cost in tokens; MANY stands for three or more

_Bytes = NDArray[np.uint8]
_COSTS: WeakKeyDictionary[Tokenizer, NDArray[np.int64]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Coverage:
    """For each cost from `LOST` to `MANY`: how many syllables have it, and their share of a text's syllables."""

    syllables: list[int]
    shares_of_text: list[float]


def count_fragments(tokens: Rows) -> tuple[int, int]:
    """How many syllables these tokens' bytes spell, and how many of them have a token boundary inside."""
    size = len(tokens.values)
    stream = np.concatenate([tokens.values, np.zeros(3 * _CHAR_BYTES, np.uint8)])
    starts_token = np.zeros(len(stream), bool)
    starts_token[tokens.offsets] = True
    composed = _is_one_of(stream[:size], stream[1 : size + 1], stream[2 : size + 2], _COMPOSED)
    cut = np.count_nonzero(composed & (starts_token[1 : size + 1] | starts_token[2 : size + 2]))

    def stands_at(places: NDArray[np.int64], chars: tuple[int, int]) -> NDArray[np.bool_]:
        return _is_one_of(stream[places], stream[places + 1], stream[places + 2], chars)

    loose = np.flatnonzero(stream == _JAMO_LEAD_BYTE)
    loose = loose[stands_at(loose, _INITIALS) & stands_at(loose + _CHAR_BYTES, _VOWELS)]
    ends = loose + _CHAR_BYTES * (2 + stands_at(loose + 2 * _CHAR_BYTES, _FINALS))
    cut += np.count_nonzero(tokens.offsets[tokens.offsets.searchsorted(loose, "right")] < ends)
    return int(np.count_nonzero(composed)) + len(loose), int(cut)


def _is_one_of(first: _Bytes, second: _Bytes, third: _Bytes, chars: tuple[int, int]) -> NDArray[np.bool_]:
    """Whether each run of three bytes is the UTF-8 of a character in the range `chars`: (first code, count)."""
    low, high = (int.from_bytes(chr(code).encode()) for code in (chars[0], sum(chars) - 1))
    spelt = (first.astype(np.uint32) << 8 | second) << 8 | third
    return (spelt >= low) & (spelt <= high) & (second & 0xC0 == 0x80) & (third & 0xC0 == 0x80)


def syllable_costs(tokenizer: Tokenizer) -> NDArray[np.int64]:
    """The tokens that each syllable takes by itself, in Unicode's order; `LOST` if it does not come back."""
    if tokenizer not in _COSTS:
        table, encoded = pieces(tokenizer), _encode_each(tokenizer, ALL_SYLLABLES)
        costs = np.zeros(SYLLABLES, np.int64)
        for index, ids in enumerate(encoded):
            parts = [table[id_] for id_ in ids if table[id_] != b" "]  # a lone word mark is not counted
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
        counts = np.bincount(np.frombuffer(text.encode("utf-32-le"), "<u4"), minlength=0xFFFF)
        uses += counts[FIRST_SYLLABLE : FIRST_SYLLABLE + SYLLABLES]
    return uses


def coverage(costs: NDArray[np.int64], uses: Sequence[int] | None = None) -> Coverage:
    classes = np.minimum(costs, MANY)
    in_text = np.bincount(classes, np.zeros(SYLLABLES) if uses is None else uses, MANY + 1)
    return Coverage(
        np.bincount(classes, minlength=MANY + 1).tolist(), (in_text / max(in_text.sum(), 1)).tolist()
    )
