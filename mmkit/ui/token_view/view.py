"""A text box that follows a Korean IME, and splits drawn one under another, aligned by character.

Call both inside a `url.fragment`, so that a keystroke reruns nothing else.
"""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import orjson
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.i18n import Language, Message, catalogue, msg
from mmkit.measure.verdict import Contender, leaders
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import merge_history, pieces
from mmkit.tokenizer.spans import Split, well_formed
from mmkit.ui import assets, session, url
from mmkit.ui.live import MAX_LIVE_CHARS, offer

_box = assets.component("token_view_box", __file__, "box.js", "box.css")
# Streamlit sends a component's code with every update. Once a box has reported that the browser holds the
# view's code, one line that calls it is enough.
_VIEW_LOADED = "token-view-loaded"
_STYLE = orjson.dumps(assets.read(__file__, "view.css", "stage.css")).decode()
_view_with_code = st.components.v2.component(
    "token_view",
    js=f"const STYLE = {_STYLE};\n" + assets.read(__file__, "layout.js", "card.js", "scores.js", "view.js"),
    isolate_styles=False,
)
_view_by_call = st.components.v2.component(
    "token_view_call",
    js="export default (component) =>\n  window.mmkitTokenView(component);",
    isolate_styles=False,
)
_SERIALS = count()
_ENTRIES: WeakKeyDictionary[Tokenizer, dict[int, list[Any]]] = WeakKeyDictionary()


@dataclass
class _BoxText:
    """Python's copy of a box's text. Streamlit forgets a component's value while it is not on the page."""

    seed: str  # the text that the box was given
    text: str  # the text that the box has reported since
    revision: int  # the browser replaces its text with `seed` only when this goes up
    arrivals: int  # `url.arrivals()` when the seed was given


def set_text(key: str, text: str) -> None:
    """Replace what is in a box. Call it for a click only: a write while someone types would break the IME."""
    text = _as_textarea_value(text)
    # The time serves as the revision, because a counter would start again when the server restarts.
    st.session_state[f"{key}:kept"] = _BoxText(text, text, time.time_ns() // 1000, url.arrivals())


def url_text(url_param: str, default: str) -> str:
    """The text of a box that is tied to the URL, whether or not the box is drawn."""
    return _as_textarea_value(url.get(url_param, default))


def text_box(
    key: str,
    default: str,
    *,
    label: str,
    rows: int = 2,
    max_chars: int = limits.MAX_TYPED_CHARS,
    url_param: str | None = None,
    paint: Callable[[str], bytes] | None = None,
) -> str:
    """The text as it stands, with the syllable being composed. The URL holds it under `url_param`.

    Past `max_chars`, or the visitor's own limit, the box keeps the text but refuses to send it.

    `paint` turns a text into `view_json(..., box=key)`. With it, keystrokes redraw that view without a rerun.
    The returned text may then be older than the one on screen; the browser notices and redraws the view.
    """
    max_chars = min(max_chars, session.workspace().rights.typed_chars)
    kept = _kept_text(key, default, url_param)
    data = {
        "key": key,
        "seed": kept.seed,
        "revision": kept.revision,
        "label": label,
        "rows": rows,
        "maxChars": max_chars,
        "tooLong": msg("split.too_long", limit=max_chars).render(session.language()),
        "live": paint and {"url": offer(key, paint), "maxChars": min(MAX_LIVE_CHARS, max_chars)},
        # With `paint`, the script does not see each keystroke, so the browser updates the URL.
        "url": paint and url_param and {"name": url_param, "usual": default},
    }
    match _box(key=key, data=data, on_typed_change=lambda: None).get("typed"):
        case {"text": str(text), "revision": int(revision), "viewLoaded": loaded}:
            st.session_state[_VIEW_LOADED] = loaded is True
            if revision >= kept.revision:
                kept.text = well_formed(text[:max_chars])
    if url_param and not paint:
        url.put(url_param, kept.text[:max_chars], default)
    return kept.text[:max_chars]


def _kept_text(key: str, default: str, url_param: str | None) -> _BoxText:
    """The box's text so far. A box that is tied to the URL starts again whenever a new URL arrives."""
    name = f"{key}:kept"
    if name not in st.session_state:
        seed = url_text(url_param, default) if url_param else _as_textarea_value(default)
        st.session_state[name] = _BoxText(seed, seed, 0, url.arrivals())
    elif url_param and st.session_state[name].arrivals != url.arrivals():
        set_text(key, url_text(url_param, default))
    kept = st.session_state[name]
    if key not in st.session_state:  # the box was off the page, and is drawn anew
        kept.seed = kept.text
    return kept


def _as_textarea_value(text: str) -> str:
    return well_formed(text).replace("\r\n", "\n").replace("\r", "\n")


def token_view(splits: Sequence[Split], *, key: str, colours: Sequence[str] = (), **options: Any) -> None:
    """Draw splits of one text. Each token is one element with `data-token-id`, under its `data-tokenizer`.

    `colours` is for rows that are not tokenizers, and so take no colour from the palette. The options are
    those of `view_json`.
    """
    colours = colours or [session.palette()(split.name) for split in splits]
    draw(view_json(splits, session.language(), colours, **options), key=key)


def draw(drawing: bytes, *, key: str) -> None:
    """Show what `view_json` made. Bytes pass through Streamlit as they are; a dict is serialised twice."""
    view = _view_by_call if st.session_state.get(_VIEW_LOADED) else _view_with_code
    view(key=key, data=drawing)


def presenting_toolbar() -> DeltaGenerator:
    """A container on the title's line, which leaves a projector's screen to the tokens. Call it after the header."""
    assets.style(__file__, "toolbar.css")
    return st.container(
        horizontal=True,
        horizontal_alignment="right",
        vertical_alignment="center",
        key="title-toolbar",
        gap="xsmall",
    )


def view_json(
    splits: Sequence[Split],
    language: Language,
    colours: Sequence[str],
    *,
    headline: Message | None = None,
    notices: Sequence[Message] = (),
    scores: bool = True,
    compact: bool = False,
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
    `stage` is the layout for a projector, in which the rows grow or shrink to fill the rest of the screen.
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


@cache
def script_words(area: str, language: Language) -> dict[str, str]:
    """An area's `view_` sentences for JavaScript. They are unformatted, since the browser fills them in."""
    entries = catalogue(area).items()
    return {key.removeprefix("view_"): texts[language] for key, texts in entries if key.startswith("view_")}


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
