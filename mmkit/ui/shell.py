"""What stands around every page: styles, the header, the sidebar, notices, findings, and errors as messages."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.store.workspace import delete_upload, uploaded_files
from mmkit.tokenizer.saved import BYTES
from mmkit.ui import assets, controls, jobs, live, minimind, session, url
from mmkit.ui.adding import add_form, finish_adding
from mmkit.ui.room import server
from mmkit.ui.room.panel import room_buttons
from mmkit.ui.text import escape, md, notice, safe, said, t

_document = assets.component("shell", __file__, "static/shell.js")
_LANGUAGE_NAMES = {"ko": "한국어", "en": "English"}


def prepare() -> None:
    """Load the visitor's workspace and preferences. The navigation's labels need them, so this comes first."""
    # Without an icon of our own, the browser would fetch the page's Material icon from Google for its tab.
    icon = assets.read(__file__, "static/icon.svg")
    st.set_page_config(page_icon=icon, layout="wide", initial_sidebar_state=250)
    server.close_loop_with_page()
    live.start_run()
    session.refresh()
    controls.finish_changes()


def run(page: StreamlitPage, follow_corpus_choice: Callable[[], None]) -> None:
    """Draw the page. `follow_corpus_choice` finishes what was started on the Corpus page, wherever the visitor is."""
    url.enter(page.url_path)
    st.set_page_config(f"{page.title} · Korean Tokenizer Lab")
    assets.style(__file__, "static/shell.css", "static/presenting.css", "static/korean.css")
    name = page.url_path or url.HOME_PAGE
    choices = {"language": session.language(), "presenting": session.presenting(), "page": name}
    data = {
        "choices": {**choices, "borrowed": session.borrowed().name},
        "saveLabel": t("shell.save_figure", format="{format}"),
        # It has 4.6 MB, which is too much to send to a whole room unasked.
        "chartLibrary": assets.chart_library() if session.workspace().rights.jobs_go_first else None,
        "offline": t("shell.offline"),
        "shared": live.shared_at_start() if server.has_guests() else None,
    }
    _document(key="unseen-shell", data=data, on_outdated_change=lambda: None)
    url.show_early()
    if toast := st.session_state.pop("toast", None):
        st.toast(escape(toast))
    notices = st.container(key="notices")  # always there, so that the page below keeps its place and state
    try:
        with explained():
            with st.sidebar:
                _sidebar()
            with notices:
                if cause := session.preferences_error():
                    notice(msg("shell.damaged_preferences", cause=cause), "warning")
                if session.borrowed().name == BYTES:
                    _stand_in_notice()
                if name != "corpus":
                    follow_corpus_choice()
            _header(name)
            page.run()
    except InputError as error:
        explain(error)
    with notices:
        if findings := session.unshown_findings():  # in one notice, so that they do not push the page down
            notice(" ".join(map(said, findings)), "warning")
        for refused, text in url.refusals():
            notice(msg("shell.bad_value", name=refused, value=text[:80]), "warning")
        url.show()


def explain(error: Exception) -> bool:
    """Draw an error that the user can mend. Streamlit also calls this for fragments and callbacks."""
    if isinstance(error, InputError):
        notice(error.message, "error")
    return isinstance(error, InputError)


def _header(name: str) -> None:
    """Every page opens with its title, the question that it answers, and the corpus in use."""
    title, question = safe(msg(f"shell.page_{name}")), safe(msg(f"shell.question_{name}"))
    corpus = safe(msg("shell.corpus_in_use", name=session.corpus().name))
    st.html(
        f'<header class="mm-header"><div><h1>{title}</h1><p>{question}</p></div>'
        f'<span class="mm-chip" data-corpus>{corpus}</span></header>'
    )


def _stand_in_notice() -> None:
    """Say why "bytes" is used in place of MiniMind's tokenizer, and offer ways to get the real one."""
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
            add_form("stand-in")
    finish_adding("stand-in", session.use_borrowed)


def _await_minimind() -> None:
    if minimind.attempt().ready or minimind.attempt().error:
        st.rerun()


def _sidebar() -> None:
    controls.tied(
        st.segmented_control,
        *("lang", session.language(), None, md("shell.language"), _LANGUAGE_NAMES),
        format_func=_LANGUAGE_NAMES.__getitem__,
        required=True,
        label_visibility="collapsed",
        width="stretch",
    )
    controls.toggle(md("shell.present"), "present")
    borrowed = session.showing("borrowed", session.borrowed().name)
    controls.starting_at(
        *(st.selectbox, session.borrowed().name, md("shell.borrowed")),
        dict.fromkeys([*session.tokenizer_names(), session.borrowed().name]),
        key=borrowed,
        help=md("shell.borrowed_help"),
        on_change=lambda: session.use_borrowed(st.session_state[borrowed]),
    )
    room_buttons()
    if files := uploaded_files(session.workspace()):
        with st.popover(md("shell.uploads"), icon=":material/folder:", width="stretch", key="uploads"):
            st.caption(md("shell.uploads_about"))
            for file in files:
                label = md("shell.delete_upload", name=file.name)
                st.button(
                    label,
                    key=f"delete-{file}",
                    icon=":material/delete:",
                    on_click=_delete_upload,
                    args=(file,),
                )
    if session.workspace().rights.idle_seconds:
        st.caption(md("shell.guest"))


def _delete_upload(file: Path) -> None:
    jobs.forget_those_using(file.parent.name)
    delete_upload(file, session.workspace())
    if str(file) in (*session.corpus().train, *session.corpus().val):
        session.use_corpus(Corpus())
    st.session_state["toast"] = t("shell.upload_deleted", name=file.name)
