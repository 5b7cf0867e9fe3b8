"""What the Decide page asks: the tokenizer, the model, and what the model needs."""

from contextlib import suppress
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.decide.rule import Needs
from mmkit.decide.running import has_weights
from mmkit.decide.survey import Survey
from mmkit.errors import InputError
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import controls, session, url
from mmkit.ui.model_picker import pick_model
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import md


def ask() -> tuple[Tokenizer, Needs, DeltaGenerator]:
    """The tokenizer, the needs, and an empty place for `ask_other_share`, whose default the survey gives."""
    with st.container(border=True):
        left, right = st.columns(2, gap="medium")
        with left:
            base = pick_tokenizer(
                "decide-base", session.borrowed().name, url_param="base", label=md("decide.base")
            )
        with right:
            model = pick_model(_take_its_tokenizer)
        left, right = st.columns(2, gap="medium", vertical_alignment="center")
        with left, st.container(horizontal=True):
            keep_weights = controls.toggle(
                md("decide.keep_weights"), "weights", has_weights(model), help=md("decide.keep_weights_help")
            )
            bpe_only = controls.toggle(md("decide.bpe_only"), "bpe", help=md("decide.bpe_only_help"))
        share_place, window = right.columns([3, 2])
        with window:
            context = controls.number(
                md("decide.context"), "context", Needs.context_tokens, 1, limits.MAX_CONTEXT_TOKENS, step=256
            )
    return base, Needs(model, keep_weights, context_tokens=context, bpe_only=bpe_only), share_place


def ask_other_share(survey: Survey) -> float:
    label, tip, usual = (
        md("decide.other_share"),
        md("decide.other_share_help"),
        round(100 * survey.usual_share),
    )
    return controls.number(label, "others", usual, 0, 100, widget=st.slider, format="%d%%", help=tip) / 100


def _take_its_tokenizer(location: str) -> None:
    """A model that comes with a tokenizer makes that the one to keep, and brings its own default for the weights."""
    url.put("weights", None)
    with suppress(InputError):  # without one, a caveat says that the tokenizer is not the model's
        tokenizer = session.tokenizer(location)
        if location not in session.tokenizer_names():
            brought = tokenizer.changed(info={**tokenizer.info, "brought_in": True})
            location = session.keep(brought, safe_name(Path(location).name))
        url.put("base", location)
