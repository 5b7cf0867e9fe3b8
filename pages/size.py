"""What does a larger vocabulary buy, and what does it cost?"""

import streamlit as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.model.config import CONTEXT_TOKENS, MINIMIND3
from mmkit.size.study import LARGEST_SIZE
from mmkit.tokenizer.bytelevel import MIN_VOCAB_SIZE
from mmkit.ui.pickers import pick_model
from mmkit.ui.size.panels import cost_panels, load_study, recipes_panel, text_panels
from mmkit.ui.size.stage import Model, stage
from mmkit.ui.text import header, md, notice

header("shell.page_size", "size.question")
top = st.container()

st.subheader(md("size.cost_heading"), anchor=False)
choice, more = st.columns([3, 1], vertical_alignment="bottom")
with choice:
    try:
        name, config = pick_model("size-model")
    except InputError as error:  # dimensions are often impossible halfway through an edit
        notice(error.message, "error")
        name, config = "MiniMind-3", MINIMIND3
with more.popover(md("size.options"), icon=":material/tune:", width="stretch"):
    context_tokens = st.number_input(
        md("size.context_tokens"),
        *(1, limits.MAX_CONTEXT_TOKENS, CONTEXT_TOKENS, 256),
        key="size-context",
        persist_state="session",
    )
    largest = st.number_input(
        md("size.largest"),
        *(MIN_VOCAB_SIZE, limits.MAX_VOCAB_SIZE, LARGEST_SIZE, 1024),
        key="size-largest",
        help=md("size.largest_help"),
        persist_state="session",
    )
model = Model(name, config, context_tokens)

with top:
    if loaded := load_study(largest):
        stage(*loaded, model)
if loaded:
    study, reference = loaded
    cost_panels(study.curve, model)
    st.subheader(md("size.text_heading"), anchor=False)
    text_panels(study.curve)
    st.subheader(md("size.recipes_heading"), anchor=False)
    recipes_panel(reference)
