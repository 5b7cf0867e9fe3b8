"""What is in a vocabulary, which Hangul it knows, and whether it damages text."""

import streamlit as st

from mmkit.ui import session
from mmkit.ui.comparison.side_by_side import draw_comparison
from mmkit.ui.jobs import computed
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import header, md
from mmkit.ui.vocabulary.doctor_view import doctor_view
from mmkit.ui.vocabulary.hangul_map import hangul_map
from mmkit.ui.vocabulary.search import search_for, vocabulary_search
from mmkit.ui.vocabulary.tasks import vocabulary_use

header("vocabulary.title", "vocabulary.question")
left, right = st.columns(2, gap="medium")
with left:
    tokenizer = pick_tokenizer("vocabulary", session.borrowed().name, url_param="tok")
with right:
    usual = session.borrowed().name if tokenizer.name == session.ours() else session.ours()
    other = pick_tokenizer("vocabulary-beside", usual, label=md("vocabulary.beside"))
both = list({tokenizer.name: tokenizer, other.name: other}.values())

map_place = st.container()
with st.container():  # below the map, which then stays still when the progress bar goes
    refs = [each.name for each in both]
    survey = computed(vocabulary_use, refs=refs, corpus=session.corpus(), workspace=session.workspace())
with map_place:
    hangul_map(both, survey.syllable_uses if survey else None, search_for)

st.header(md("vocabulary.tokens"), anchor=False)
vocabulary_search(tokenizer, survey.token_use if survey else None)

with st.container():
    if survey:
        st.header(md("vocabulary.measures"), anchor=False)
        draw_comparison(survey.measurements)

st.header(md("vocabulary.doctor"), anchor=False)
doctor_view(tokenizer.name)
