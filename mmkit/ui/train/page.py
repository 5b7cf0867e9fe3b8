"""The layout of the Train page."""

import streamlit as st

from mmkit.tokenizer.saved import OURS, saved_tokenizers
from mmkit.ui import controls, jobs, session, url
from mmkit.ui.measures.side_by_side import comparison_table
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import md
from mmkit.ui.train import forms
from mmkit.ui.train.results import outcome
from mmkit.ui.train.saved_list import saved_list

_FORMS = {"new": forms.new_vocabulary, "extend": forms.extension}
_MOST_COMPARED, _LATEST_COMPARED = 8, 4


def train_page() -> None:
    with st.container(border=True):
        labels = {mode: md(f"train.mode_{mode}") for mode in _FORMS}
        mode = controls.segmented(
            md("train.mode"), "mode", labels, format_func=labels.__getitem__, label_visibility="collapsed"
        )
        _FORMS[mode]()
    saved = list(saved_tokenizers(session.workspace()))
    with st.container():
        done = jobs.panel(forms.SLOT)
        if just_trained := done.name if done and done.name in saved else None:
            outcome(done)
    st.subheader(md("train.compared"), anchor=False)
    with st.container():
        _comparison([session.borrowed().name, OURS, *saved[-_LATEST_COMPARED:]], just_trained)
    st.subheader(md("train.saved_title"), anchor=False)
    saved_list()


def _comparison(usual: list[str], just_trained: str | None) -> None:
    """The table shows what the picker holds, and nothing else."""
    picked = pick_tokenizers(
        "train-compared", usual, _MOST_COMPARED, url_param="tok", label=md("train.compare")
    )
    names = [tokenizer.name for tokenizer in picked]
    if just_trained and just_trained not in names:
        st.button(
            md("train.compare_too", name=just_trained),
            on_click=url.put,
            args=("tok", [*names[: _MOST_COMPARED - 1], just_trained]),
        )
    comparison_table(names)
