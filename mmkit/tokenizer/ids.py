"""Ids as people paste them, back to text."""

import re
from collections.abc import Sequence

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, readable
from mmkit.tokenizer.spans import Split, from_pieces

_ITEM = re.compile(r"[^\s,;\[\](){}]+")
_ID = re.compile("[0-9]{1,9}")


def parse_ids(text: str) -> list[int]:
    """Whole numbers between commas, spaces or brackets: "1 87", "[1, 87]", "tensor([[1, 87]])"."""
    items = [item for item in _ITEM.findall(text) if item not in ("tensor", "array")]
    for item in items:
        if not _ID.fullmatch(item):
            raise InputError("split.not_an_id", item=item[:40])
    return list(map(int, items))


def decoded(tokenizer: Tokenizer, ids: Sequence[int]) -> str:
    """The text of `ids`, with bytes that make no character in hex rather than as U+FFFD."""
    table = pieces(tokenizer)
    for id_ in set(ids):
        if not table.stored(id_):
            raise InputError("split.no_such_id", name=tokenizer.name, id=id_, size=tokenizer.vocab_size)
    text = tokenizer.decode(ids)
    return readable(b"".join(table[id_] for id_ in ids)) if "\ufffd" in text else text


def split_of_ids(tokenizer: Tokenizer, ids: Sequence[int]) -> Split:
    """The split that `ids` spell, whether or not the tokenizer would ever cut a text that way."""
    return from_pieces(tokenizer.name, ids, pieces(tokenizer), tokenizer=tokenizer)
