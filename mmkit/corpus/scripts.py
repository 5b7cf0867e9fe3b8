"""Which writing systems a text's characters belong to."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

# Ranges of UTF-16 code units. A character beyond U+FFFF is known by its first unit.
_RANGES = {
    "hangul": [(0xAC00, 0xD7A3)],
    "jamo": [(0x1100, 0x11FF), (0x3131, 0x318E), (0xA960, 0xA97F), (0xD7B0, 0xD7FF), (0xFFA0, 0xFFDC)],
    "hanja": [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0xD840, 0xD8BF)],
    "kana": [(0x3041, 0x30FF), (0xFF66, 0xFF9F)],
    "emoji": [(0x2600, 0x27BF), (0xD83C, 0xD83E), (0xFE0F, 0xFE0F)],
}
_SECOND_UNITS = slice(0xDC00, 0xE000)


def _script(unit: int) -> str:
    for script, ranges in _RANGES.items():
        if any(first <= unit <= last for first, last in ranges):
            return script
    char = chr(unit)
    if char.isspace():
        return "space"
    if char.isdecimal():
        return "digit"
    if char.isalpha() and "LATIN" in unicodedata.name(char, ""):
        return "latin"
    return "symbol" if unicodedata.category(char)[0] in "PS" else "other"


class ScriptCounter:
    def __init__(self) -> None:
        self._units = np.zeros(2**16, np.int64)

    def add(self, texts: Sequence[str]) -> None:
        self._units += np.bincount(np.frombuffer("".join(texts).encode("utf-16-le"), "<u2"), minlength=2**16)
        self._units[_SECOND_UNITS] = 0

    def chars(self) -> dict[str, int]:
        """By script, the commonest first."""
        chars = Counter[str]()
        for unit in np.flatnonzero(self._units).tolist():
            chars[_script(unit)] += int(self._units[unit])
        return dict(chars.most_common())
