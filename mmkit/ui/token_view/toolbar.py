"""While presenting, a page's controls share the title's line, which leaves the screen to the tokens."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit.ui import assets


def presenting_toolbar() -> DeltaGenerator:
    """The container for those controls. Call it straight after the page's header."""
    assets.style(__file__, "toolbar.css")
    return st.container(
        horizontal=True,
        horizontal_alignment="right",
        vertical_alignment="center",
        key="title-toolbar",
        gap="xsmall",
    )
