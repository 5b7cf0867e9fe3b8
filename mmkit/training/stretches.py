"""A long record in stretches that give the same result as the whole, since `tokenizers` needs about 200
bytes of memory for each byte of a text that it is given.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

STRETCH_CHARS = 2**16
# Two lengths, so that a cut cannot pass by chance inside a run that is taken in groups, such as digits in threes.
_CONTEXT_CHARS = (256, 257)
_TRIES = 8
_END_OF_WORD = re.compile(r"(?<=\w)\W")

Process = Callable[[str], Sequence[object]]


def stretches(text: str, process: Process, chars: int = STRETCH_CHARS) -> Iterator[str]:
    """`text` in stretches of about `chars`, whose results under `process`, end to end, are the result of the whole.

    `process` gives the ids, the words or the normalised form of a text. A cut is made only where it changes
    nothing in the result for the text around it. Where there is no such place, the stretch is longer.
    """
    start, at = 0, chars
    while at < len(text):
        word_ends = (found.start() for found in islice(_END_OF_WORD.finditer(text, at, at + chars), _TRIES))
        places = chain(word_ends, range(at, min(at + _TRIES, len(text))))
        cut = next((place for place in places if _is_safe(text, start, place, process)), None)
        if cut is not None:
            yield text[start:cut]
            start = at = cut
        at += chars
    yield text[start:]


def _is_safe(text: str, start: int, place: int, process: Process) -> bool:
    for context in _CONTEXT_CHARS:
        before, after = text[max(place - context, start) : place], text[place : place + context]
        if [*process(before), *process(after)] != list(process(before + after)):
            return False
    return True
