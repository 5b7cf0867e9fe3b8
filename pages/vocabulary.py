"""What is in a vocabulary, which Hangul it knows, and whether it damages text."""

import streamlit as st

from mmkit.ui import session
from mmkit.ui.comparison import comparison_table
from mmkit.ui.doctor_view import doctor_view
from mmkit.ui.hangul_map import hangul_map
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import header, md
from mmkit.ui.vocabulary_search import search_for, vocabulary_search

header("vocabulary.title", "vocabulary.question")
left, right = st.columns(2, gap="medium")
with left:
    tokenizer = pick_tokenizer("vocabulary", session.borrowed().name, url_param="tok")
with right:
    usual = session.borrowed().name if tokenizer.name == session.ours() else session.ours()
    other = pick_tokenizer("vocabulary-beside", usual, label=md("vocabulary.beside"))
both = list({tokenizer.name: tokenizer, other.name: other}.values())

with st.container():
    hangul_map(both, search_for)

with st.container():
    st.header(md("vocabulary.tokens"), anchor=False)
    vocabulary_search(tokenizer)

with st.container():
    st.header(md("vocabulary.measures"), anchor=False)
    comparison_table([each.name for each in both])

with st.container():
    st.header(md("vocabulary.doctor"), anchor=False)
    doctor_view(tokenizer.name)
