"""What stands around every page: styles, the sidebar, notices, and errors as messages."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.tokenizer.saved import BYTES
from mmkit.ui import assets, minimind, session, sidebar, url
from mmkit.ui.adding import add_tokenizer
from mmkit.ui.room import open_files
from mmkit.ui.text import escape, md, notice

_document = assets.component("shell", __file__, "static/shell.js")


def prepare() -> None:
    """Learn who is looking, before any word is drawn."""
    # The icon is set before the navigation, or the browser asks Google for the page's icon to use as the tab's.
    icon = assets.read(__file__, "static/icon.svg")
    st.set_page_config(page_icon=icon, layout="wide", initial_sidebar_state=250)
    open_files.close_loop_with_page()
    session.refresh()


def run(page: StreamlitPage) -> None:
    url.enter(page.url_path)
    st.set_page_config(f"{page.title} · Korean Tokenizer Lab")
    assets.style(__file__, "static/shell.css", "static/presenting.css", "static/korean.css")
    choices = {"language": session.language(), "presenting": session.presenting(), "page": page.url_path}
    _document(key="unseen-shell", data={**choices, "borrowed": session.borrowed().name})
    url.show_early()
    if toast := st.session_state.pop("toast", None):
        st.toast(escape(toast))
    notices = st.container(key="notices")  # always there, so that the page below keeps its place and state
    try:
        with explained():
            with st.sidebar:
                sidebar.draw()
            with notices:
                if cause := session.preferences_fault():
                    notice(msg("shell.damaged_preferences", cause=cause), "warning")
                if session.borrowed().name == BYTES:
                    _stand_in_notice()
            page.run()
    except InputError as error:
        explain(error)
    with notices:
        for name, text in url.refusals():
            notice(msg("shell.bad_value", name=name, value=text[:80]), "warning")
        url.show()


def explain(error: Exception) -> bool:
    """Draw a fault that the user can mend. Streamlit also calls this for fragments and callbacks."""
    if isinstance(error, InputError):
        notice(error.message, "error")
    return isinstance(error, InputError)


def _stand_in_notice() -> None:
    attempt = minimind.attempt()
    if attempt.ready and session.tokenizer("minimind").name != BYTES:
        return  # the user chose "bytes" as the reference
    if attempt.error is None:
        notice(msg("shell.stand_in_meanwhile"))
        st.fragment(_await_minimind, run_every=1)()
        return
    may_retry = session.workspace().rights.downloads
    cause = attempt.error if may_retry else msg("shell.ask_presenter")
    with st.container(horizontal=True, vertical_alignment="center", key="stand-in"):
        notice(msg("shell.stand_in", cause=cause), "warning")
        if may_retry:
            st.button(md("shell.retry"), icon=":material/refresh:", on_click=minimind.retry)
        with st.popover(md("shell.upload_minimind"), icon=":material/upload:"):
            add_tokenizer("stand-in", session.use_borrowed)


def _await_minimind() -> None:
    if minimind.attempt().ready or minimind.attempt().error:
        st.rerun()
