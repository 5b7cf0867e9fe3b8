"""Splits as the compact JSON that the token view draws. It is built on every keystroke."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.history import merge_history
from mmkit.tokenizer.pieces import pieces
from mmkit.tokenizer.spans import Split

_ENTRIES: WeakKeyDictionary[Tokenizer, dict[int, list[Any]]] = WeakKeyDictionary()


def row_data(split: Split, *, merges: bool) -> dict[str, Any]:
    """The spans as lengths, and each distinct token once."""
    ids = split.ids[: split.token_ends[-1]] if split.token_ends else []
    if split.tokenizer and merges:
        known = _ENTRIES.setdefault(split.tokenizer, {})
        for id_ in set(ids) - known.keys():
            known[id_] = _entry(split.tokenizer, id_)
        entries = {id_: known[id_] for id_ in sorted(set(ids))}
    else:
        entries = {id_: [split.pieces[id_].hex()] for id_ in sorted(set(ids))}
    return {
        "name": split.name,
        "ids": ids,
        "spanChars": np.diff(np.array([0, *split.char_ends])),
        "spanTokens": np.diff(np.array([0, *split.token_ends])),
        "marks": split.marks,
        "entries": entries,
    }


def _entry(tokenizer: Tokenizer, id_: int) -> list[Any]:
    """Bytes, stored form, then each merge's number and the byte it joined at: enough to rebuild the tree."""
    table = pieces(tokenizer)
    steps = merge_history(tokenizer, id_)
    joins = [value for step in steps for value in (step.number, step.start_byte + len(step.left))]
    return [table[id_].hex(), table.stored(id_), *joins]


def winner(splits: Sequence[Split]) -> Split | None:
    """The one lossless split with the fewest tokens, if it has a lossless rival and no equal."""
    ranked = sorted((split for split in splits if split.lossless), key=lambda split: len(split.ids))
    return ranked[0] if len(ranked) > 1 and len(ranked[0].ids) < len(ranked[1].ids) else None
