"""The sidebar's controls: language, large type, the borrowed tokenizer, the room, and one's uploads."""

from pathlib import Path

import streamlit as st

from mmkit.corpus.corpus import Corpus
from mmkit.store.uploads import delete_upload, uploaded_files
from mmkit.ui import controls, jobs, session
from mmkit.ui.room.panel import room_buttons
from mmkit.ui.text import md, t

_LANGUAGE_NAMES = {"ko": "한국어", "en": "English"}


def draw() -> None:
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
                    label, key=f"delete-{file}", icon=":material/delete:", on_click=_delete, args=(file,)
                )
    if session.workspace().rights.idle_seconds:
        st.caption(md("shell.guest"))


def _delete(file: Path) -> None:
    jobs.forget_those_using(file.parent.name)
    delete_upload(file, session.workspace())
    if str(file) in (*session.corpus().train, *session.corpus().val):
        session.use_corpus(Corpus())
    st.session_state["toast"] = t("shell.upload_deleted", name=file.name)
