"""What to adapt, for how long, and under what name."""

import re
from typing import Any

import streamlit as st

from mmkit import limits
from mmkit.adaptation.outcome import USUAL_ADD, USUAL_MINUTES, USUAL_PROMPT
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.saved import saved_tokenizers
from mmkit.ui import controls, session
from mmkit.ui.text import md, t

USUAL_MODEL = "HuggingFaceTB/SmolLM2-135M"


def draw() -> dict[str, Any]:
    """Returns the arguments of `adapt_in_workspace` that the user chooses."""
    first, second, third, fourth = st.columns([4, 2, 2, 3])
    with first:
        model = controls.text(md("adaptation.model"), "model", USUAL_MODEL, help=md("adaptation.model_help"))
        model = model.strip().strip('"')
    with third:
        minutes = controls.number(
            md("adaptation.minutes"),
            *("minutes", USUAL_MINUTES, 0.01, float(limits.MAX_ADAPT_MINUTES)),
            step=1.0,
            format="%g",
            help=md("adaptation.minutes_help"),
        )
    with fourth:
        usual_name = safe_name(re.split(r"[/\\]", model.rstrip("/\\"))[-1] + "-ko")
        name = controls.text(md("adaptation.name"), "name", placeholder=usual_name).strip() or usual_name
    with st.expander(md("adaptation.more")):
        learn_tokens = t("adaptation.learn_tokens")
        tokenizer = controls.selectbox(
            md("adaptation.tokenizer"),
            "tok",
            ["", *saved_tokenizers(session.workspace())],
            format_func=lambda ref: ref or learn_tokens,
            help=md("adaptation.tokenizer_help"),
        )
        prompt = controls.text(md("adaptation.prompt"), "prompt", USUAL_PROMPT)
    with second:
        add = controls.number(
            md("adaptation.add"),
            "add",
            USUAL_ADD,
            1,
            limits.MAX_VOCAB_SIZE,
            step=256,
            disabled=bool(tokenizer),
        )
    return {
        "model": model,
        "name": name,
        "add": None if tokenizer else add,
        "tokenizer": tokenizer or None,
        "minutes": minutes,
        "prompt": prompt,
    }
