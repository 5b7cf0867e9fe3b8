"""A conversation as ChatML, and the tokens of it that a fine-tuning loss counts."""

import re
from collections.abc import Iterable, Sequence

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces

START, END = "<|im_start|>", "<|im_end|>"
ROLES = ("system", "user", "assistant")
_REPLY_HEADER = re.compile(rb" ?assistant ?\n")


def chatml(turns: Iterable[tuple[str, str]]) -> str:
    """The text of (role, content) turns, as a model is trained on it."""
    return "".join(f"{START}{role}\n{content}{END}\n" for role, content in turns)


def loss_mask(tokenizer: Tokenizer, ids: Sequence[int]) -> list[bool] | None:
    """Whether each id counts: an assistant turn's content, and the token that ends it.

    Turns are found by id alone, 1 and 2 in MiniMind and here. None for a tokenizer without the two markers.
    """
    table = pieces(tokenizer)
    start, end = map(tokenizer.backend.token_to_id, (START, END))
    if start not in table.added or end not in table.added:
        return None
    mask: list[bool] = []
    header: bytes | None = None  # what has been read of a turn's first line
    replying = False
    for id_ in ids:
        if id_ == start:
            header, replying = b"", False
        elif header is not None:
            header += table[id_]
            if found := _REPLY_HEADER.match(header):
                mask.append(found.end() < len(header))  # one token may hold the line break and more
                header, replying = None, True
                continue
            if id_ == end or len(header) > len(b" assistant "):
                header = None
        mask.append(replying)
        replying = replying and id_ != end
    return mask
