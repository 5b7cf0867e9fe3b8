"""A text box that follows a Korean IME, and splits drawn one under another, aligned by character.

Call both inside a `url.fragment`, so that a keystroke reruns nothing else.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits, views
from mmkit.i18n import msg
from mmkit.tokenizer.spans import Split, well_formed
from mmkit.ui import assets, session, url
from mmkit.ui.live import MAX_LIVE_CHARS, offer
from mmkit.views.tokens import view_json

_box = assets.component("token_view_box", __file__, "box.js", "box.css")
# Streamlit sends a component's code with every update. Once a box has reported that the browser holds the
# view's code, one line that calls it is enough.
_VIEW_LOADED = "token-view-loaded"
_STYLE = orjson.dumps(assets.read(views.__file__, *views.VIEW_STYLES)).decode()
_view_with_code = st.components.v2.component(
    "token_view",
    js=f"const STYLE = {_STYLE};\n" + assets.read(views.__file__, *views.VIEW_SCRIPTS),
    isolate_styles=False,
)
_view_by_call = st.components.v2.component(
    "token_view_call",
    js="export default (component) =>\n  window.mmkitTokenView(component);",
    isolate_styles=False,
)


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
