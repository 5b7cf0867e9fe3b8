"""The saved tokenizers, each of which can be downloaded, renamed and deleted."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import streamlit as st

from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import Saved, delete_named, rename_named, saved_tokenizers
from mmkit.ui import controls, session, url
from mmkit.ui.downloads import tokenizer_download
from mmkit.ui.text import escape, md, notice, said, t

_A_PAGE = 8
_ERROR = "train/saved-error"


def saved_list() -> None:
    saved = list(saved_tokenizers(session.workspace()).values())[::-1]
    with st.container():
        if failure := st.session_state.pop(_ERROR, None):
            notice(failure, "error")
        if not saved:
            st.caption(md("train.none_saved"))
    rows, pages = st.container(), -(-len(saved) // _A_PAGE)
    page = min(max(url.get("page", 1, int), 1), pages)
    if pages > 1:
        controls.tied(st.pagination, "page", page, 1, pages)
    for one in saved[(page - 1) * _A_PAGE : page * _A_PAGE]:
        with rows.container(
            horizontal=True, vertical_alignment="center", border=True, key=f"saved-{one.name}"
        ):
            _row(one)


def _row(saved: Saved) -> None:
    about = st.container(gap=None)
    about.markdown(f"**{escape(saved.name)}**")
    try:
        tokenizer = session.tokenizer(saved.name)
    except InputError as error:
        about.caption(escape(said(error.message)))
    else:
        about.caption(escape(_about(tokenizer, saved)))
        tokenizer_download(tokenizer, f"download/{saved.name}")
    if not saved.own:
        return
    field = f"new-name-{saved.name}"
    with (
        st.popover(md("train.rename"), icon=":material/edit:", key=f"rename-{saved.name}"),
        st.form(f"rename/{saved.name}", border=False),
    ):
        st.text_input(md("train.new_name"), saved.name, key=field)
        st.form_submit_button(md("train.rename_it"), on_click=_rename, args=(saved.name, field))
    with st.popover(md("train.delete"), icon=":material/delete:", key=f"ask-{saved.name}"):
        label = md("train.delete_for_good", name=saved.name)
        st.button(label, key=f"delete-{saved.name}", on_click=_delete, args=(saved.name,))


def _about(tokenizer: Tokenizer, saved: Saved) -> str:
    info = tokenizer.info
    origin = (
        t("train.origin", recipe=info.get("recipe"), corpus=info.get("corpus"))
        if tokenizer.trained_here
        else t("train.brought_in")
    )
    when = f"{datetime.fromtimestamp(saved.saved_at):%Y-%m-%d %H:%M}" if saved.own else t("train.presenters")
    return " · ".join((t("train.tokens", size=tokenizer.vocab_size), origin, when))


def _rename(name: str, field: str) -> None:
    """Where this page or the sidebar had picked the tokenizer, it stays picked."""
    with _reported(name):
        was_borrowed = session.borrowed().name == name
        new_name = rename_named(name, st.session_state[field].strip(), session.workspace())
        if was_borrowed:
            session.use_borrowed(new_name)
        _replace_in_url(name, [new_name])


def _delete(name: str) -> None:
    with _reported(name):
        delete_named(name, session.workspace())
        _replace_in_url(name, [])


def _replace_in_url(name: str, instead: list[str]) -> None:
    for key in ("tok", "base", "like"):
        if name in (picked := url.get_all(key) or []):
            url.put(key, [new for old in picked for new in (instead if old == name else [old])] or None)


@contextmanager
def _reported(name: str) -> Iterator[None]:
    """A callback runs before the page does, so its error is kept for the list to show."""
    try:
        yield
    except InputError as error:
        is_there = name in saved_tokenizers(session.workspace())
        st.session_state[_ERROR] = error.message if is_there else msg("train.gone", name=name)
