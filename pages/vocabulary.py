"""What is in a vocabulary, which Hangul it knows, and whether it damages text."""

import streamlit as st

from mmkit.ui import folds, jobs, session
from mmkit.ui.measures.side_by_side import comparison_table
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import md
from mmkit.ui.vocabulary.doctor_view import doctor_view
from mmkit.ui.vocabulary.hangul_map import hangul_map
from mmkit.ui.vocabulary.search import FOLD, PARAMETERS, search_for, vocabulary_search
from mmkit.ui.vocabulary.use import validation_syllables

left, right = st.columns(2, gap="medium")
with left:
    tokenizer = pick_tokenizer("vocabulary", session.borrowed().name, url_param="tok")
with right:
    usual = session.borrowed().name if tokenizer.name == session.ours() else session.ours()
    other = pick_tokenizer("vocabulary-beside", usual, url_param="with", label=md("vocabulary.beside"))
both = list({tokenizer.name: tokenizer, other.name: other}.values())

map_place = st.container()
with st.container():  # the progress bar stands below the map, so that the map stays still when the bar goes
    uses = jobs.computed(validation_syllables, quick=True, corpus=session.corpus())
with map_place:
    hangul_map(both, uses, search_for)

folds.folded(md("vocabulary.tokens"), FOLD, lambda: vocabulary_search(tokenizer), holds=PARAMETERS)
folds.folded(
    md("vocabulary.measures"),
    "measures",
    lambda: comparison_table([each.name for each in both]),
    holds=("sources",),
)
folds.folded(md("vocabulary.doctor"), "doctor", lambda: doctor_view(tokenizer))
