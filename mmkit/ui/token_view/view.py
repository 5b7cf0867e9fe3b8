"""A text box that follows a Korean IME, and splits drawn one under another, aligned by character.

Call both inside a fragment, so that a keystroke reruns nothing else.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import streamlit as st

from mmkit import limits
from mmkit.i18n import msg
from mmkit.tokenizer.spans import Split, well_formed
from mmkit.ui import session
from mmkit.ui.token_view.data import view_json
from mmkit.ui.token_view.live import MAX_LIVE_CHARS, offer


def _read(*files: str) -> str:
    return "".join(Path(__file__).with_name(file).read_text(encoding="utf-8") for file in files)


# Outside a shadow root, tokens can be found in the page and IMEs meet an ordinary text area.
_component = partial(st.components.v2.component, isolate_styles=False)
_box = _component("token_view_box", js=_read("box.js"), css=_read("box.css"))
# Streamlit sends a component's code with every update. Once a box has reported that the browser holds the
# view's, a line that calls it is enough.
_VIEW_LOADED = "token-view-loaded"
_view_with_code = _component(
    "token_view",
    js=f"const STYLE = {orjson.dumps(_read('view.css')).decode()};\n"
    + _read("layout.js", "card.js", "view.js"),
)
_view_by_call = _component(
    "token_view_call", js="export default (component) =>\n  window.mmkitTokenView(component);"
)


@dataclass
class _BoxText:
    """A box's text, mirrored because Streamlit forgets a component on another page."""

    seed: str  # what the box is given
    text: str  # what it has become
    revision: int = 0  # the browser takes the seed only when this goes up


def set_text(key: str, text: str) -> None:
    """Replace what is in a box. For a button's callback: a write while someone types would break the IME."""
    old = st.session_state.get(f"{key}:kept")
    text = _as_in_a_box(text)
    st.session_state[f"{key}:kept"] = _BoxText(text, text, old.revision + 1 if old else 1)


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
    """The text as it stands, with the syllable being composed. Past `max_chars` the box refuses to send it.

    `paint` turns a text into `view_json(..., box=key)`. With it, keystrokes redraw that view without a rerun,
    so the text returned may be an older one, which the view then paints over.
    """
    kept: _BoxText | None = st.session_state.get(f"{key}:kept")
    if kept is None:
        given = st.query_params.get(url_param, default) if url_param else default
        seed = _as_in_a_box(given)[:max_chars]
        kept = st.session_state[f"{key}:kept"] = _BoxText(seed, seed)
    if key not in st.session_state:  # back from another page
        kept.seed = kept.text
    data = {
        "key": key,
        "seed": kept.seed,
        "revision": kept.revision,
        "label": label,
        "rows": rows,
        "maxChars": max_chars,
        "tooLong": msg("split.too_long", limit=max_chars).render(session.language()),
        "live": paint and {"url": offer(key, paint), "maxChars": MAX_LIVE_CHARS},
        "address": url_param and {"name": url_param, "usual": default},
    }
    typed = _box(key=key, data=data, on_typed_change=lambda: None).get("typed")
    if isinstance(typed, dict):
        st.session_state[_VIEW_LOADED] = typed.get("viewLoaded") is True
    match typed:
        case {"text": str(text), "revision": int(revision)} if revision >= kept.revision:
            kept.text = well_formed(text[:max_chars])
            if revision > kept.revision:  # the browser outlived its session
                kept.seed, kept.revision = kept.text, revision
    return kept.text


def _as_in_a_box(text: str) -> str:
    return well_formed(text).replace("\r\n", "\n").replace("\r", "\n")


def token_view(splits: Sequence[Split], *, key: str, colours: Sequence[str] = (), **options: Any) -> None:
    """Draw splits of one text. Each token is one element with `data-token-id`, under its `data-tokenizer`.

    `colours` is for rows that are no tokenizers, and should use up none of the palette. The options are those of
    `view_json`.
    """
    colours = colours or [session.palette()(split.name) for split in splits]
    draw(view_json(splits, session.language(), colours, **options), key=key)


def draw(drawing: bytes, *, key: str) -> None:
    """Show what `view_json` made. Bytes pass through Streamlit as they are; a dict is serialised twice."""
    view = _view_by_call if st.session_state.get(_VIEW_LOADED) else _view_with_code
    view(key=key, data=drawing)
