"""Cuts a long record into stretches that a tokenizer treats exactly as it treats the whole.

`tokenizers` holds some 200 bytes for each byte of a text while it works on it, so one line of 15 MB would take
gigabytes. Whether a place can be cut depends on the normaliser, the word pattern, the model and the added
tokens. Instead of a rule for each, every place is tried: the text around it is encoded whole and in two halves.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

STRETCH_CHARS = 2**16
_REACH_CHARS = 256  # of a trial, to each side; longer than any token, and than WordPiece's longest word
_TRIALS = 16  # of each kind of place, before the stretch is made longer
# A lone space between two words is nearly always safe. Text without spaces is tried between any characters.
_PLACES = (re.compile(r"(?<=\S)(?= \S)"), re.compile(r"(?<=\S)(?=\S)"))

Units = Callable[[str], list[Any]]


def stretches(text: str, units: Units, chars: int = STRETCH_CHARS) -> Iterator[str]:
    """Cut `text` into parts of about `chars` characters that, encoded one by one, give the whole text's result.

    `units` encodes a text as ids or as words. If it puts a space before every text, as Llama 2 does, the
    space at each cut is left out. Where no cut is safe, the part goes on to the next safe one.
    """
    start = 0
    for target in range(chars, len(text) - _REACH_CHARS, chars):
        if target > start and (cut := _first_cut(text, target, units)):
            yield text[start : cut[0]]
            start = cut[1]
    yield text[start:]


def _first_cut(text: str, target: int, units: Units) -> tuple[int, int] | None:
    """Where one stretch can end, at `target` or soon after it, and where the next one then starts."""
    nearby = (islice(kind.finditer(text, target, target + 8 * _REACH_CHARS), _TRIALS) for kind in _PLACES)
    for end in (place.start() for place in chain(*nearby)):
        for start in (end, end + 1) if text[end] == " " else (end,):
            if all(_is_safe(text, end, start, reach, units) for reach in _reaches(text, end)):
                return end, start
    return None


def _is_safe(text: str, end: int, start: int, reach: int, units: Units) -> bool:
    first, last = max(end - reach, 0), end + reach
    return units(text[first:end]) + units(text[start:last]) == units(text[first:last])


def _reaches(text: str, place: int) -> set[int]:
    """How far the trials of a place look to each side.

    In a long number, or in text that repeats such as "ㅋㅋㅋ…", where the tokens fall can depend on where the
    run began, however far away that is. A trial that is one digit or one repeat longer shows it.
    """
    sides = text[max(place - _REACH_CHARS, 0) : place], text[place : place + _REACH_CHARS]
    periods = (side.find(side[: len(side) // 2], 1) for side in sides)
    return {_REACH_CHARS, _REACH_CHARS + 1, *(_REACH_CHARS + period for period in periods if period > 0)}
