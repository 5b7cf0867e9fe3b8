"""Ids as people paste them, back to text."""

import re
from collections.abc import Sequence

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, readable
from mmkit.tokenizer.spans import Split, from_pieces

# The ids in a printed BatchEncoding or in JSON. They run up to the next key, or to the end of the dictionary.
_IDS_IN_A_DICT = re.compile(r"""["'](?:input_|token_)?ids["']\s*:((?:(?!["']\w+["']\s*:)[^}])*)""")
# What Python and its array libraries print around the numbers.
_WRAPPING = re.compile(
    r"""
      \b(?:device|dtype|shape|size)=(?:\([^()]{0,80}\)|[^\s,()>]+)  # device='cuda:0', shape=(1, 2)
    | (?<![\w.])[A-Za-z_][\w.]*(?:\(|\s?=)                          # tensor(, np.int64(, input_ids =
    | <tf\.Tensor: | Out\s?\[\d*\]: | >>>
    """,
    re.VERBOSE,
)
_ITEM = re.compile(r"""[^\s,，;\[\](){}>"']+""")
_ID = re.compile(r"([0-9]{1,9})(?:\.0*)?")  # an array of floats prints 87 as "87."


def parse_ids(text: str) -> list[int]:
    """The ids in a typed list, or in a printed list, tensor, array or BatchEncoding.

    The rows of a batch follow one another.
    """
    text = " ".join(_IDS_IN_A_DICT.findall(text)) or text
    ids = []
    for item in _ITEM.findall(_WRAPPING.sub(" ", text)):
        if item in ("...", "…"):
            raise InputError("split.ids_shortened")
        if not (found := _ID.fullmatch(item)):
            raise InputError("split.not_an_id", item=item[:40])
        ids.append(int(found[1]))
    return ids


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
