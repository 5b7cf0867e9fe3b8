"""What the token view draws: splits of one text, as the JSON that token_view/view.js reads."""

from collections.abc import Collection, Sequence
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import orjson

from mmkit.i18n import Language, Message, msg
from mmkit.measure.verdict import Contender, leaders
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import merge_history, pieces
from mmkit.tokenizer.spans import Split
from mmkit.views import script_words

_SERIALS = count()
_ENTRIES: WeakKeyDictionary[Tokenizer, dict[int, list[Any]]] = WeakKeyDictionary()


def view_json(
    splits: Sequence[Split],
    language: Language,
    colours: Sequence[str],
    *,
    headline: Message | None = None,
    notices: Sequence[Message] = (),
    scores: bool = True,
    compact: bool = False,
    fit: bool = False,
    stage: bool = False,
    show_ids: bool = False,
    whitespace: bool = True,
    merges: bool = True,
    highlight: Collection[int] = (),
    loss_masks: Sequence[Sequence[bool] | None] = (),
    box: str | None = None,
) -> bytes:
    """The drawing of `splits`, as compact JSON, since it is built on every keystroke.

    With `merges=False`, a token's card does not show the merges that built it.
    With `fit`, the rows end on the first screen: they shrink a little, and past that they scroll with the caret.
    `stage` is that layout for a projector, where they may also grow.
    `box` is the key of the text box that redraws this view by itself.
    """
    fewest = _fewest_tokens(splits)
    rows: list[dict[str, Any]] = [
        _tokens(split, merges=merges)
        | _score(split, language)
        | {"colour": colour, "fewest": split is fewest}
        for split, colour in zip(splits, colours, strict=True)
    ]
    for row, mask in zip(rows, loss_masks, strict=False):
        if mask is not None:
            row["counted"] = "".join("01"[counted] for counted in mask[: len(row["ids"])])
            row["loss"] = msg("split.loss_count", count=sum(mask)).render(language)
    switches = {
        "scores": scores,
        "compact": compact,
        "fit": fit or stage,
        "stage": stage,
        "ids": show_ids,
        "whitespace": whitespace,
    }
    data = {
        "text": splits[0].text[: max(split.spanned_chars for split in splits)] if splits else "",
        "rows": rows,
        "headline": headline.render(language) if headline else "",
        "notices": [notice.render(language) for notice in notices],
        "options": switches | {"chat": bool(loss_masks)},
        "highlight": sorted(highlight),
        "words": script_words("split", language),
        "box": box,
        # Streamlit skips data that it has sent before, but the box may have redrawn the view since then.
        "serial": box and next(_SERIALS),
    }
    return orjson.dumps(data, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY)


def _score(split: Split, language: Language) -> dict[str, Any]:
    return {
        "count": len(split.ids),
        "countLabel": split.count.render(language),
        "rate": msg("split.rate", rate=split.chars_per_token).render(language) if split.ids else "",
        "damage": [message.render(language) for message in split.damage],
    }


def _tokens(split: Split, *, merges: bool) -> dict[str, Any]:
    """One row's tokens. To keep it small, spans are given by their lengths, and each distinct token once."""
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
    """A token's bytes and stored form, then each merge's number and the byte at which it joined its halves."""
    table = pieces(tokenizer)
    steps = merge_history(tokenizer, id_)
    joins = [value for step in steps for value in (step.number, step.start_byte + len(step.left))]
    return [table[id_].hex(), table.stored(id_), *joins]


def _fewest_tokens(splits: Sequence[Split]) -> Split | None:
    """The lossless split with the fewest tokens, unless it ties or is the only lossless one."""
    rivals = {Contender(split.name, len(split.ids)): split for split in splits if split.lossless}
    ahead = leaders(list(rivals))
    return rivals[ahead[0]] if len(ahead) == 1 < len(rivals) else None
