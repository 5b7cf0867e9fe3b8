"""The merges that built a BPE token, found by replaying them on the token itself."""

from dataclasses import dataclass
from itertools import pairwise
from weakref import WeakKeyDictionary

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces

_MAX_SYMBOLS = 512  # the replay is quadratic, and no one reads a longer history
_NUMBERS: WeakKeyDictionary[Tokenizer, dict[tuple[str, ...], int]] = WeakKeyDictionary()


@dataclass(frozen=True)
class MergeStep:
    number: int  # the merge's place in the file, from 1
    start_byte: int  # where in the token the two parts lie
    left: bytes
    right: bytes


def merge_history(tokenizer: Tokenizer, id_: int) -> list[MergeStep]:
    """The merges that build a token, in the order in which they are applied.

    The list is empty for a single byte, an added token, or a model that has no merges.
    """
    table, numbers = pieces(tokenizer), _merge_numbers(tokenizer)
    stored = table.stored(id_)
    body = stored.removeprefix(table.prefix).removesuffix(table.suffix)
    if id_ in table.added or not numbers or not 1 < len(body) <= _MAX_SYMBOLS:
        return []
    symbols = [stored[: stored.index(body) + 1], *(table.prefix + char for char in body[1:])]
    symbols[-1] += table.suffix * stored.endswith(table.suffix)
    steps = []
    while known := [(numbers[pair], at) for at, pair in enumerate(pairwise(symbols)) if pair in numbers]:
        number, at = min(known)
        *before, left, right = map(table.bytes_of, symbols[: at + 2])
        steps.append(MergeStep(number, sum(map(len, before)), left, right))
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1].removeprefix(table.prefix)]
    return steps if len(symbols) == 1 and steps[-1].left + steps[-1].right == table[id_] else []


def _merge_numbers(tokenizer: Tokenizer) -> dict[tuple[str, ...], int]:
    if tokenizer not in _NUMBERS:
        merges = tokenizer.spec["model"].get("merges", [])
        pairs = (tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in merges)
        _NUMBERS[tokenizer] = {pair: number for number, pair in enumerate(pairs, 1)}
    return _NUMBERS[tokenizer]
