"""Train: a new vocabulary or an extension of an old one, and the saved tokenizers."""

import streamlit as st

from mmkit.tokenizer.saved import saved_tokenizers
from mmkit.ui import jobs, session
from mmkit.ui.comparison.side_by_side import comparison_table
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import header, md
from mmkit.ui.train import forms
from mmkit.ui.train import results as train_saved

FORMS = {"new": forms.new_vocabulary, "extend": forms.extension}
MOST_COMPARED = 8

header("shell.page_train", "train.question")

with st.container(border=True):
    labels = {mode: md(f"train.mode_{mode}") for mode in FORMS}
    mode = st.segmented_control(
        md("train.mode"),
        FORMS,
        default="new",
        format_func=labels.__getitem__,
        key="train-mode",
        required=True,
        label_visibility="collapsed",
        persist_state="session",
    )
    FORMS[mode]()

with st.container():
    if done := jobs.panel(forms.SLOT):
        train_saved.outcome(done)

st.subheader(md("train.compared"), anchor=False)
results = st.container()
latest = list(saved_tokenizers(session.workspace()))[-4:]
usual = [session.borrowed().name, "sample-1024", *latest]
compared = pick_tokenizers("train-compared", usual, MOST_COMPARED, label=md("train.compare"))
with results:
    just_trained = [done.name] if done and done.name in latest else []
    comparison_table([*(tokenizer.name for tokenizer in compared), *just_trained])

st.subheader(md("train.saved_title"), anchor=False)
train_saved.saved_list()
