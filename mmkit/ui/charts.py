"""Draws a Plotly figure in the page's theme."""

from typing import TYPE_CHECKING

import streamlit as st

from mmkit.figure_style import plain
from mmkit.ui import session

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def show(figure: "Figure", *, key: str | None = None, title: str | None = None) -> None:
    """`title` heads the saved picture. Give it where the page says beside the figure what its axes do not."""
    figure.update_layout(meta=title and plain(title))
    font = {"size": 19 if session.presenting() else 14}
    figure.update_layout(font=font, legend_font=font, hoverlabel_font=font)
    figure.update_xaxes(tickfont=font, title_font=font).update_yaxes(tickfont=font, title_font=font)
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})
