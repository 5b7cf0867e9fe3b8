"""Hangul syllables in a stream of tokens, and what each of the 11,172 costs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FIRST_SYLLABLE, SYLLABLES = 0xAC00, 11_172
ALL_SYLLABLES = "".join(map(chr, range(FIRST_SYLLABLE, FIRST_SYLLABLE + SYLLABLES)))
# Decomposed, a syllable is an initial, a vowel and perhaps a final, each from its own range.
_INITIALS, _VOWELS, _FINALS = (0x1100, 19), (0x1161, 21), (0x11A8, 27)
_CHAR_BYTES = 3  # of a syllable or a jamo in UTF-8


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
