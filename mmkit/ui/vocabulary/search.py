"""A vocabulary's tokens, searched as the user types."""

import math

import numpy as np
import streamlit as st

from mmkit.i18n import msg
from mmkit.measure.damage import visible
from mmkit.measure.vocabulary import ORDERS, SCRIPTS, Found, Ids, Query, index_of, search
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, readable
from mmkit.ui import assets, controls, jobs, session, url
from mmkit.ui.text import lead, md, notice, safe, t
from mmkit.ui.token_view.view import set_text, text_box
from mmkit.ui.vocabulary.use import TokenUse, token_use

_BOX, _SHOWN = "vocabulary-search", "vocabulary-shown"
_PAGE_TOKENS = 54
_MAX_QUERY_CHARS = 500
_SHOWN_BYTES = 120
_LONG_CHARS = 12  # the slider's last step stands for this length and more
_LENGTHS, _ANY_LENGTH = range(1, _LONG_CHARS + 1), (1, _LONG_CHARS)
_FILTERS = ("script", "characters", "length", "page")
FOLD, PARAMETERS = "tokens", ("q", "order", *_FILTERS)  # the search's names in the URL
_PARTIAL = {"all": None, "whole": False, "partial": True}


def search_for(text: str) -> None:
    """Shows the tokens for a syllable that was clicked. The filters are cleared, since they could hide them."""
    set_text(_BOX, text)
    url.put("q", text)
    url.put(FOLD, True)
    for name in _FILTERS:
        url.put(name, None)


def vocabulary_search(tokenizer: Tokenizer) -> None:
    with st.container():
        use = jobs.computed(token_use, quick=True, tokenizer=tokenizer, corpus=session.corpus())
    index = index_of(tokenizer)
    counts = {script: int(index.has(script).sum()) for script in (*SCRIPTS, "partial")}
    lead(msg("vocabulary.contents", name=tokenizer.name, size=tokenizer.vocab_size, **counts))
    assets.style(__file__, "search.css")
    _results(tokenizer, use, np.array(use.uses) if use else None)


@url.fragment
def _results(tokenizer: Tokenizer, use: TokenUse | None, uses: Ids | None) -> None:
    query = _query()
    found = search(tokenizer, query, uses)
    if not len(found.ids):
        hidden = len(search(tokenizer, Query(query.text)).ids)
        notice(msg("vocabulary.all_hidden", count=hidden) if hidden else msg("vocabulary.none_found"))
        return
    grid = st.empty()
    with st.container(horizontal=True, vertical_alignment="center"):
        summary = st.container(width="stretch")
        page = _page(tokenizer.name, query, math.ceil(len(found.ids) / _PAGE_TOKENS))
    first = (page - 1) * _PAGE_TOKENS
    shown = found.ids[first : first + _PAGE_TOKENS].tolist()
    cells = "".join(_cell(tokenizer, id_, found, uses) for id_ in shown)
    grid.html(f'<ul class="mm-vocabulary" style="--colour:{session.palette()(tokenizer.name)}">{cells}</ul>')
    notes = [md("vocabulary.found", first=first + 1, last=first + len(shown), count=len(found.ids))]
    if use:
        notes.append(
            md("vocabulary.counted_sample" if use.sampled else "vocabulary.counted", chars=use.chars)
        )
    summary.caption(" · ".join(notes))


def _page(name: str, query: Query, pages: int) -> int:
    """A new search starts on page 1, unless it came with a new URL."""
    arrivals, shown = st.session_state.get(_SHOWN, (None, None))
    if arrivals == url.arrivals() and shown != (name, query):
        url.put("page", None)
    st.session_state[_SHOWN] = url.arrivals(), (name, query)
    page = min(max(url.get("page", 1, int), 1), pages)
    return controls.tied(st.pagination, "page", page, 1, pages, max_visible_pages=5)


def _lengths() -> tuple[int, int]:
    """The slider's two ends, which the URL holds as two values."""
    given = [int(text) for text in url.get_all("length") or () if text in map(str, _LENGTHS)]
    return (min(given), max(given)) if given else _ANY_LENGTH


def _query() -> Query:
    text = text_box(_BOX, "", label=t("vocabulary.search"), rows=1, max_chars=_MAX_QUERY_CHARS, url_param="q")
    columns = st.columns(4, vertical_alignment="top")
    with columns[0]:
        script = _select("script", ["all", *SCRIPTS])
    with columns[1]:
        partial = _select("characters", list(_PARTIAL), md("vocabulary.characters_help"))
    with columns[2]:
        order = _select("order", list(ORDERS))
    with columns[3]:
        shortest, longest = controls.tied(
            st.select_slider,
            *("length", _lengths(), _ANY_LENGTH, md("vocabulary.length"), _LENGTHS, _ANY_LENGTH),
            format_func=lambda chars: f"{chars}+" if chars == _LONG_CHARS else str(chars),
            help=md("vocabulary.length_help"),
        )
    return Query(
        text.strip("\n"),  # pressing Enter adds a line break, which is not meant as part of the search
        None if script == "all" else script,
        _PARTIAL[partial],
        shortest,
        None if longest == _LONG_CHARS else longest,
        order,
    )


def _select(name: str, options: list[str], help_: str | None = None) -> str:
    labels = {option: t(f"vocabulary.{name}_{option}") for option in options}
    return controls.selectbox(
        md(f"vocabulary.{name}"), name, options, format_func=labels.__getitem__, help=help_
    )


def _cell(tokenizer: Tokenizer, id_: int, found: Found, uses: Ids | None) -> str:
    table = pieces(tokenizer)
    token, stored = table[id_], table.stored(id_)
    text = visible(readable(token).replace(" ⟨", "␣⟨").replace("⟩ ", "⟩␣")[:_SHOWN_BYTES])
    # Without its mark, a piece that continues a word would look like the one that starts it.
    text = table.prefix * (stored != table.prefix and stored.startswith(table.prefix)) + text
    tip = msg(
        "vocabulary.token_tip", stored=stored[:_SHOWN_BYTES], bytes=token[:_SHOWN_BYTES].hex(" ").upper()
    )
    why = f"<em>{safe(msg(f'vocabulary.why_{found.reasons[id_]}'))}</em>" if id_ in found.reasons else ""
    count = "" if uses is None else f"×{uses[id_]:,}"
    body = (
        safe(text).replace("⟨", "<code>⟨").replace("⟩", "⟩</code>")
        if "⟨".encode() not in token
        else safe(text)
    )
    return (
        f'<li data-token-id="{id_}" tabindex="0" data-tip="{safe(tip)}">{why}<b>{body}</b>'
        f"<small><span>#{id_}</span><span>{count}</span></small></li>"
    )
