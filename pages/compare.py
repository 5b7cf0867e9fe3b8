"""Compare: which tokenizer is cheapest on the user's own text, and whether it keeps that text whole."""

from functools import partial

import streamlit as st

from mmkit import limits
from mmkit.comparison.results import results
from mmkit.i18n import msg
from mmkit.tokenizer.saved import BYTES
from mmkit.ui import folds, session
from mmkit.ui.comparison import inputs, view
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import md, notice

usual = [session.borrowed().name, session.ours(), BYTES]
left, right = st.columns([5, 4], gap="medium")
with left:
    tokenizers = pick_tokenizers("compare", usual, limits.MAX_COMPARED_TOKENIZERS, url_param="tok")
with right:
    source = inputs.pick_text()
names, result_place = [tokenizer.name for tokenizer in tokenizers], st.container()
options = inputs.pick_costs(names)

with result_place:
    comparison = inputs.compared(tokenizers, source) if tokenizers else None
    if not tokenizers:
        notice(msg("comparison.pick_some"))
if comparison:
    rows = results(comparison, options)
    with result_place:
        view.summary(comparison, rows, options.context)
        view.report_button(comparison, None if source == "text" else session.corpus(), options)
    if len(rows[0].groups) > 1:
        folds.folded(
            md("comparison.by_group"),
            "by_group",
            lambda: view.groups(rows, options.context),
            holds=("chart", "groups"),
        )
    if len(rows) > 1:
        folds.folded(
            md("comparison.differences"),
            "differences",
            partial(view.differences, comparison),
            holds=("one", "other"),
        )
if source != "text":
    st.page_link("pages/corpus.py", label=md("comparison.own_files"), icon=":material/upload:")
