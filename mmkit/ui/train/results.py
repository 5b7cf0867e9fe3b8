"""The Train page's results: what was just trained, and the list of saved tokenizers."""

from datetime import datetime
from functools import partial

import streamlit as st

from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.store.archive import zip_bytes
from mmkit.tokenizer.saved import Saved, delete_named, saved_tokenizers
from mmkit.ui import charts, jobs, session
from mmkit.ui.text import escape, lead, md, notice, t
from mmkit.ui.train.figure import extension_figure
from mmkit.ui.train.forms import SLOT
from mmkit.ui.train.tasks import Outcome

_A_PAGE = 8


def outcome(done: Outcome) -> None:
    if done.name not in saved_tokenizers(session.workspace()):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(msg("train.saved", name=done.name, size=done.vocab_size), "success")
        shown = {"tok": [session.borrowed().name, done.name]}
        st.page_link(
            "pages/split.py", label=md("train.try_it"), icon=":material/content_cut:", query_params=shown
        )
    for warning in done.warnings:
        notice(warning, "warning")
    if points := done.chars_per_token_by_added:
        added = max(points)
        lead(msg("train.extension_gain", added=added, before=points[0], after=points[added]))
        charts.show(extension_figure(points, session.language(), session.palette()(done.name)))


def saved_list() -> None:
    saved = list(saved_tokenizers(session.workspace()).values())[::-1]
    if not saved:
        st.caption(md("train.none_saved"))
    rows, pages = st.container(), -(-len(saved) // _A_PAGE)
    first = (st.pagination(pages) - 1) * _A_PAGE if pages > 1 else 0
    for one in saved[first : first + _A_PAGE]:
        with rows.container(
            horizontal=True, vertical_alignment="center", border=True, key=f"saved-{one.name}"
        ):
            _row(one)


def _row(saved: Saved) -> None:
    with st.container(gap=None):
        st.markdown(f"**{escape(saved.name)}**")
        st.caption(escape(_about(saved)))
    st.download_button(
        md("train.download"),
        partial(zip_bytes, saved.folder),
        f"{saved.name}.zip",
        "application/zip",
        key=f"download-{saved.name}",
        on_click="ignore",
        icon=":material/download:",
    )
    if saved.own:
        with st.popover(md("train.delete"), icon=":material/delete:", key=f"ask-{saved.name}"):
            st.button(
                md("train.delete_for_good", name=saved.name),
                key=f"delete-{saved.name}",
                on_click=_delete,
                args=(saved.name,),
            )


def _about(saved: Saved) -> str:
    try:
        tokenizer = session.tokenizer(saved.name)
    except InputError as error:
        return error.message.render(session.language())
    info = tokenizer.info
    origin = (
        t("train.origin", recipe=info.get("recipe"), corpus=info.get("corpus"))
        if tokenizer.trained_here
        else t("train.brought_in")
    )
    when = f"{datetime.fromtimestamp(saved.saved_at):%Y-%m-%d %H:%M}" if saved.own else t("train.presenters")
    return " · ".join((t("train.tokens", size=tokenizer.vocab_size), origin, when))


def _delete(name: str) -> None:
    delete_named(name, session.workspace())
    if not jobs.running(SLOT):
        jobs.dismiss(SLOT)
