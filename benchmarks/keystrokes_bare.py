"""The peer of `benchmarks.keystrokes`: the least that a Streamlit fragment can do with a live text area."""

import streamlit as st

_BOX = st.components.v2.component(
    "bare_box",
    html="<textarea></textarea>",
    js="""
    export default ({ parentElement, setStateValue }) => {
      parentElement.querySelector("textarea").oninput = (event) => setStateValue("text", event.target.value);
    };
    """,
    isolate_styles=False,
)


@st.fragment
def _count() -> None:
    text = _BOX(key="box", on_text_change=lambda: None).get("text") or ""
    st.text(len(text))


_count()
