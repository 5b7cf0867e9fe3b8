"""Counts the Hangul syllables that tokens cut apart, and the tokens that each of the 11,172 takes."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mmkit.errors import InputError
from mmkit.measure.encoding.rows import Rows
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces

FIRST_SYLLABLE, SYLLABLES = 0xAC00, 11_172
ALL_SYLLABLES = "".join(map(chr, range(FIRST_SYLLABLE, FIRST_SYLLABLE + SYLLABLES)))
# Decomposed, a syllable is an initial, a vowel and perhaps a final, each from its own range.
_INITIALS, _VOWELS, _FINALS = (0x1100, 19), (0x1161, 21), (0x11A8, 27)
_CHAR_BYTES, _JAMO_LEAD_BYTE = 3, 0xE1  # in UTF-8, a syllable and a jamo each take three bytes
LOST, WHOLE, MANY = 0, 1, 3  # a syllable's cost in tokens; MANY stands for three or more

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
    composed = _starts_one_of(stream, FIRST_SYLLABLE, SYLLABLES)[:size]
    syllables = np.count_nonzero(composed)
    cut = np.count_nonzero(composed & (starts_token[1 : size + 1] | starts_token[2 : size + 2]))
    if (stream == _JAMO_LEAD_BYTE).any():
        loose = np.flatnonzero(_starts_one_of(stream, *_INITIALS))
        loose = loose[_starts_one_of(stream, *_VOWELS)[loose + _CHAR_BYTES]]
        ends = loose + _CHAR_BYTES * (2 + _starts_one_of(stream, *_FINALS)[loose + 2 * _CHAR_BYTES])
        syllables += len(loose)
        cut += np.count_nonzero(tokens.offsets[tokens.offsets.searchsorted(loose, "right")] < ends)
    return int(syllables), int(cut)


def _starts_one_of(stream: NDArray[np.unsignedinteger], first: int, count: int) -> NDArray[np.bool_]:
    """For each byte but the last two, whether one of `count` characters from `first` on starts there."""
    low, high = (int.from_bytes(chr(code).encode()) for code in (first, first + count - 1))
    three_bytes = (stream[:-2].astype(np.uint32) << 8 | stream[1:-1]) << 8 | stream[2:]
    continues = stream & 0xC0 == 0x80
    return (three_bytes >= low) & (three_bytes <= high) & continues[1:-1] & continues[2:]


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
