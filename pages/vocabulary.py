"""What is in a vocabulary, which Hangul it knows, and whether it damages text."""

import streamlit as st

from mmkit.ui import jobs, session
from mmkit.ui.measures.side_by_side import comparison_table
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import md
from mmkit.ui.vocabulary.doctor_view import doctor_view
from mmkit.ui.vocabulary.hangul_map import hangul_map
from mmkit.ui.vocabulary.search import search_for, vocabulary_search
from mmkit.ui.vocabulary.use import vocabulary_use

left, right = st.columns(2, gap="medium")
with left:
    tokenizer = pick_tokenizer("vocabulary", session.borrowed().name, url_param="tok")
with right:
    usual = session.borrowed().name if tokenizer.name == session.ours() else session.ours()
    other = pick_tokenizer("vocabulary-beside", usual, url_param="with", label=md("vocabulary.beside"))
both = list({tokenizer.name: tokenizer, other.name: other}.values())

map_place = st.container()
with st.container():  # the progress bar stands below the map, so that the map stays still when the bar goes
    use = jobs.computed(vocabulary_use, quick=True, tokenizer=tokenizer, corpus=session.corpus())
with map_place:
    hangul_map(both, use.syllable_uses if use else None, search_for)

st.header(md("vocabulary.tokens"), anchor=False)
vocabulary_search(tokenizer, use.token_use if use else None)

with st.container():
    if use:  # so that a visitor has one job at a time
        st.header(md("vocabulary.measures"), anchor=False)
        comparison_table([each.name for each in both])

st.header(md("vocabulary.doctor"), anchor=False)
doctor_view(tokenizer)
