"""The Adapt page: what to adapt, for how long, and under what name."""

import re

import streamlit as st

from mmkit import limits
from mmkit.adaptation.outcome import RECORD, USUAL_ADD, Adaptation, AdaptOptions, read_adaptation
from mmkit.adaptation.running import adapt
from mmkit.i18n import msg
from mmkit.store.workspace import check_name, safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import saved_tokenizers
from mmkit.ui import assets, controls, jobs, session
from mmkit.ui.adaptation import view
from mmkit.ui.text import lead, md, notice, t

USUAL_MODEL = "HuggingFaceTB/SmolLM2-135M"


def adapt_page() -> None:
    assets.style(__file__, "adaptation.css")
    corpus, models = session.corpus(), session.workspace().root / "models"
    model, name, options, extended = _ask()
    folder = models / check_name(name)
    # The folder is given as text, since a Path would make each checkpoint look like a change of the inputs.
    run = jobs.Action(
        "adapt", adapt, model=model, out=str(folder), corpus=corpus, options=options, tokenizer=extended
    )
    _buttons(run, read_adaptation(folder), options)
    with st.container():
        is_running, returned = run.running, run.result(live=view.live)
    if is_running:
        return
    if adaptation := read_adaptation(folder):  # the job may have ended since the buttons were drawn
        if not adaptation.looks_like(model, corpus.name, options.add):
            view.name_taken(adaptation, folder)
        view.result(adaptation, folder, returned.findings if returned and returned == adaptation else ())
    else:
        lead(msg("adaptation.what_happens"))
        if corpus.is_built_in and corpus.name == "sample":
            notice(msg("adaptation.small_sample"))
    if others := sorted({record.parent for record in models.glob(f"[!.]*/{RECORD}")} - {folder}):
        view.others(others)


def _buttons(run: jobs.Action[Adaptation], earlier: Adaptation | None, options: AdaptOptions) -> None:
    is_done = earlier is not None and earlier.is_done(options)
    with st.container(horizontal=True, vertical_alignment="center"):
        label, blocked = md("adaptation.go_on" if earlier else "adaptation.start"), is_done or run.running
        if st.button(label, type="primary", icon=":material/play_arrow:", key="adapt", disabled=blocked):
            run.start()
            st.rerun()  # so that the button is drawn disabled
        st.page_link("pages/corpus.py", label=md("adaptation.choose_corpus"), icon=":material/library_books:")
        if is_done:
            st.caption(md("adaptation.time_spent"))


def _ask() -> tuple[str, str, AdaptOptions, Tokenizer | None]:
    """The model, the name of the result, the options, and the extension to use if one was chosen."""
    first, second, third, fourth = st.columns([4, 2, 2, 3])
    with first:
        model = controls.text(md("adaptation.model"), "model", USUAL_MODEL, help=md("adaptation.model_help"))
        model = model.strip().strip('"')
    with third:
        minutes = controls.number(
            md("adaptation.minutes"),
            *("minutes", AdaptOptions.minutes, 0.01, float(limits.MAX_ADAPT_MINUTES)),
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
        prompt = controls.text(md("adaptation.prompt"), "prompt", AdaptOptions.prompt)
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
    options = AdaptOptions(None if tokenizer else add, minutes, prompt)
    return model, name, options, session.tokenizer(tokenizer) if tokenizer else None
