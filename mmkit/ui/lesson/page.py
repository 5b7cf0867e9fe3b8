"""Shows the lesson's file in a frame, with a button that downloads it."""

import streamlit as st

from mmkit.teaching.building import LESSON_FILE, lesson_of
from mmkit.ui import assets, jobs, session, url
from mmkit.ui.text import md, t

# The names in the lesson's own URL, which the page's URL holds too. The app sets its language and theme.
_STATE = ("step", "text", "size", "ids", "char", "of", "model", "example", "merge", "answers")
_frame = assets.component("lesson_frame", __file__, "frame.js", "frame.css")


def lesson_page() -> None:
    corpus, borrowed = session.corpus(), session.borrowed()
    lesson = jobs.computed(
        lesson_of, quick=True, corpus=corpus, borrowed=borrowed, workspace=session.workspace()
    )
    if lesson is None:
        return
    session.add_findings(lesson.findings)
    data = {
        "html": lesson.html,
        "title": t("shell.page_lesson"),
        "language": session.language(),
        "state": {name: values[-1] if (values := url.get_all(name)) else None for name in _STATE},
        "arrivals": url.arrivals(),
        "lab": url.link("train"),
    }
    _frame(key="lesson-frame", data=data)
    with st.container(horizontal=True, horizontal_alignment="right"):
        st.download_button(
            md("lesson.download"),
            lambda: lesson.html.encode(),
            LESSON_FILE,
            "text/html",
            help=md("lesson.download_help"),
            icon=":material/download:",
            on_click="ignore",
        )
