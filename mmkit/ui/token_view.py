"""A text box that follows a Korean IME, and splits drawn one under another, aligned by character.

Call both inside a fragment, so that a keystroke reruns nothing else.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import orjson
import streamlit as st

from mmkit import limits
from mmkit.i18n import Language, Message, catalogue, msg
from mmkit.tokenizer.spans import Split, well_formed
from mmkit.ui import session
from mmkit.ui.token_view_data import row_data, winner


def _read(*files: str) -> str:
    return "".join(Path(__file__).with_name(file).read_text(encoding="utf-8") for file in files)


# Outside a shadow root, tokens can be found in the page and IMEs meet an ordinary text area.
_component = partial(st.components.v2.component, isolate_styles=False)
_box = _component("token_view_box", js=_read("token_view_box.js"), css=_read("token_view_box.css"))
# Streamlit sends a component's code with every update. Once a box has reported that the browser holds the
# view's, a line that calls it is enough.
_VIEW_LOADED = "token-view-loaded"
_view_with_code = _component(
    "token_view",
    js=f"const STYLE = {orjson.dumps(_read('token_view.css')).decode()};\n"
    + _read("token_view_layout.js", "token_view_card.js", "token_view.js"),
)
_view_by_call = _component(
    "token_view_call", js="export default (component) =>\n  window.mmkitTokenView(component);"
)


@dataclass
class _Kept:
    """A box's text, mirrored because Streamlit forgets a component on another page."""

    seed: str  # what the box is given
    text: str  # what it has become
    revision: int = 0  # the browser takes the seed only when this goes up


def set_text(key: str, text: str) -> None:
    """Replace what is in a box. For a button's callback: a write while someone types would break the IME."""
    old = st.session_state.get(f"{key}:kept")
    text = _as_in_a_box(text)
    st.session_state[f"{key}:kept"] = _Kept(text, text, old.revision + 1 if old else 1)


def text_box(
    key: str,
    default: str,
    *,
    label: str,
    rows: int = 2,
    max_chars: int = limits.MAX_TYPED_CHARS,
    url_param: str | None = None,
) -> str:
    """The text as it stands, with the syllable being composed. Past `max_chars` the box refuses to send it."""
    kept: _Kept | None = st.session_state.get(f"{key}:kept")
    if kept is None:
        given = st.query_params.get(url_param, default) if url_param else default
        seed = _as_in_a_box(given)[:max_chars]
        kept = st.session_state[f"{key}:kept"] = _Kept(seed, seed)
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
        "address": url_param and {"name": url_param, "usual": default},
    }
    typed = _box(key=key, data=data, on_typed_change=lambda: None).get("typed")
    match typed:
        case {"text": str(text), "revision": int(revision)} if revision >= kept.revision:
            kept.text = well_formed(text[:max_chars])
            st.session_state[_VIEW_LOADED] = typed.get("viewLoaded") is True
            if revision > kept.revision:  # the browser outlived its session
                kept.seed, kept.revision = kept.text, revision
    return kept.text


def _as_in_a_box(text: str) -> str:
    return well_formed(text).replace("\r\n", "\n").replace("\r", "\n")


def token_view(
    splits: Sequence[Split],
    *,
    key: str,
    headline: Message | None = None,
    notices: Sequence[Message] = (),
    scores: bool = True,
    compact: bool = False,
    show_ids: bool = False,
    whitespace: bool = True,
    merges: bool = True,
    highlight: Collection[int] = (),
    colours: Sequence[str] = (),
    loss_masks: Sequence[Sequence[bool] | None] = (),
) -> None:
    """Draw splits of one text. Each token is one element with `data-token-id`, under its `data-tokenizer`.

    `merges=False` spares a tokenizer that is made anew on each rerun from reading its merges.
    `colours` is for rows that are no tokenizers, and should use up none of the palette.
    """
    language, best = session.language(), winner(splits)
    colours = colours or [session.palette()(split.name) for split in splits]
    rows = [
        row_data(s, merges=merges) | {"colour": colour} for s, colour in zip(splits, colours, strict=True)
    ]
    for row, split in zip(rows, splits, strict=True):
        row["count"] = len(split.ids)
        row["countLabel"] = split.count.render(language)
        row["rate"] = msg("split.rate", rate=split.chars_per_token).render(language) if split.ids else ""
        row["damage"] = [message.render(language) for message in split.damage]
        row["best"] = split is best
    for row, mask in zip(rows, loss_masks, strict=False):
        if mask is not None:
            row["counted"] = "".join("01"[counted] for counted in mask[: len(row["ids"])])
            row["loss"] = msg("split.loss_count", count=sum(mask)).render(language)
    drawn_chars = max((split.spanned_chars for split in splits), default=0)
    data = {
        "text": splits[0].text[:drawn_chars] if splits else "",
        "rows": rows,
        "headline": headline.render(language) if headline else "",
        "notices": [notice.render(language) for notice in notices],
        "options": {
            "scores": scores,
            "compact": compact,
            "ids": show_ids,
            "whitespace": whitespace,
            "chat": bool(loss_masks),
        },
        "highlight": sorted(highlight),
        "words": _words(language),
    }
    view = _view_by_call if st.session_state.get(_VIEW_LOADED) else _view_with_code
    # Bytes pass through Streamlit as they are; a dict would be walked and serialised twice.
    view(key=key, data=orjson.dumps(data, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY))


@cache
def _words(language: Language) -> dict[str, str]:
    names = [key.removeprefix("view_") for key in catalogue("split") if key.startswith("view_")]
    return {name: msg(f"split.view_{name}").render(language) for name in names}
