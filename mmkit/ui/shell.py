"""What stands around every page: styles, the sidebar, the stand-in's notice, and faults as messages."""

import shutil
from functools import cache
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError, explained
from mmkit.i18n import LANGUAGES, msg
from mmkit.tokenizer.saved import BYTES
from mmkit.ui import minimind, session
from mmkit.ui.adding import add_tokenizer
from mmkit.ui.text import escape, md, notice

_LANGUAGE_NAMES = {"ko": "한국어", "en": "English"}


@cache
def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def prepare() -> None:
    """Learn who is looking and in which language, before any word is drawn."""
    # Before the navigation, or the browser asks Google for the page's icon to use as the tab's.
    st.set_page_config(page_icon=_asset("icon.svg"), layout="wide", initial_sidebar_state=250)
    session.refresh()
    if "language" not in st.session_state and st.query_params.get("lang") in LANGUAGES:
        st.session_state["language"] = st.query_params["lang"]
    if "language" in st.session_state and st.query_params.get("lang") != session.language():
        st.query_params["lang"] = session.language()  # a page switch clears the address


def run(page: StreamlitPage) -> None:
    st.set_page_config(f"{page.title} · Korean Tokenizer Lab")
    styles = {"shell.css": True, "presenting.css": _sidebar(), "korean.css": session.language() == "ko"}
    st.html(f"<style>{''.join(_asset(name) for name, wanted in styles.items() if wanted)}</style>")
    if toast := st.session_state.pop("toast", None):
        st.toast(escape(toast))
    try:
        with explained():
            with st.container():  # always there, so that the page below keeps its place and its state
                if session.borrowed().name == BYTES:
                    _stand_in_notice()
            page.run()
    except InputError as error:
        explain(error)


def explain(error: Exception) -> bool:
    """Draw a fault that the user can mend. Streamlit also calls this for fragments and callbacks."""
    if isinstance(error, InputError):
        notice(error.message, "error")
    return isinstance(error, InputError)


def _sidebar() -> bool:
    """Returns whether the presentation switch is on."""
    with st.sidebar:
        st.session_state["language-switch"] = session.language()
        st.segmented_control(
            md("shell.language"),
            _LANGUAGE_NAMES,
            format_func=_LANGUAGE_NAMES.__getitem__,
            key="language-switch",
            required=True,
            label_visibility="collapsed",
            width="stretch",
            on_change=lambda: st.session_state.update(language=st.session_state["language-switch"]),
        )
        presenting = st.toggle(md("shell.present"), key="present", bind="query-params")
        borrowed = session.showing("borrowed", session.borrowed().name)
        st.selectbox(
            md("shell.borrowed"),
            session.tokenizer_names(),
            key=borrowed,
            help=md("shell.borrowed_help"),
            on_change=lambda: session.use_borrowed(st.session_state[borrowed]),
        )
        if session.workspace().guest:
            st.caption(md("shell.guest"))
            if session.workspace().uploads.is_dir():
                st.button(md("shell.delete_uploads"), on_click=_delete_uploads)
    return presenting


def _delete_uploads() -> None:
    shutil.rmtree(session.workspace().uploads, ignore_errors=True)
    if session.corpus().train:
        session.use_corpus(Corpus())


def _stand_in_notice() -> None:
    attempt = minimind.attempt()
    if attempt.ready and session.tokenizer("minimind").name != BYTES:
        return  # the user chose "bytes" as the reference
    if attempt.error is None:
        notice(msg("shell.stand_in_meanwhile"))
        st.fragment(_await_minimind, run_every=1)()
        return
    guest = session.workspace().guest
    with st.container(horizontal=True, vertical_alignment="center", key="stand-in"):
        notice(msg("shell.stand_in", cause=msg("shell.ask_presenter") if guest else attempt.error), "warning")
        if not guest:
            st.button(md("shell.retry"), icon=":material/refresh:", on_click=minimind.retry)
        with st.popover(md("shell.upload_minimind"), icon=":material/upload:"):
            add_tokenizer("stand-in", session.use_borrowed)


def _await_minimind() -> None:
    if minimind.attempt().ready or minimind.attempt().error:
        st.rerun()
