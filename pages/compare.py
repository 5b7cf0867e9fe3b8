"""Compare: which tokenizer is cheapest on the user's own text, and whether it keeps that text whole."""

import streamlit as st

from mmkit import limits
from mmkit.comparison.counting import CompareOptions
from mmkit.comparison.results import results
from mmkit.i18n import msg
from mmkit.tokenizer.saved import BYTES
from mmkit.ui import session
from mmkit.ui.comparison import inputs, view
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import md, notice

usual = [session.borrowed().name, session.ours(), BYTES]
with st.container():
    tokenizers = pick_tokenizers("compare", usual, limits.MAX_COMPARED_TOKENIZERS, url_param="tok")
with st.container(horizontal=True, vertical_alignment="bottom"):
    source = inputs.pick_text()
    context = inputs.pick_context()
    prices = inputs.pick_prices([tokenizer.name for tokenizer in tokenizers])
    volume = inputs.pick_volume(prices)

with st.container():
    comparison = inputs.compared(tokenizers, source) if tokenizers else None
    if not tokenizers:
        notice(msg("comparison.pick_some"))

if comparison:
    options = CompareOptions(context=context, prices=prices, volume=volume)
    rows = results(comparison, options)
    with st.container():
        view.summary(comparison, rows, context)
        view.report_button(comparison, None if source == "text" else session.corpus(), options)
    if len(rows[0].groups) > 1:
        with st.container():
            view.groups(rows, context)
    if len(rows) > 1:
        view.differences(comparison)
if source != "text":
    st.page_link("pages/corpus.py", label=md("comparison.own_files"), icon=":material/upload:")
