"""The mode of the Adapt page that adds Korean tokens: what to adapt, its progress, and its result."""

from itertools import chain, count
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit import limits
from mmkit.adaptation import figures
from mmkit.adaptation.outcome import RECORD, USUAL_ADD, Adaptation, AdaptOptions, read_adaptation
from mmkit.adaptation.running import adapt, was_chosen
from mmkit.corpus.corpus import Corpus
from mmkit.figure_style import BLUE, GREY, ORANGE
from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import saved_tokenizers
from mmkit.ui import charts, controls, folds, jobs, pickers, session
from mmkit.ui.adaptation import folders
from mmkit.ui.text import lead, md, notice, safe, said, show_findings, t, table

USUAL_MODEL = "HuggingFaceTB/SmolLM2-135M"

_ADAPTATION = TypeAdapter(Adaptation)


def adapt_mode() -> None:
    corpus = session.corpus()
    model, named, options, extended = _ask()
    folder = _folder_for(named, model, corpus, options, extended)
    # The folder is given as text, since a Path would make each checkpoint look like a change of the inputs.
    run = jobs.Action(
        "adapt", adapt, model=model, out=str(folder), corpus=corpus, options=options, tokenizer=extended
    )
    earlier = read_adaptation(folder)
    is_done = earlier is not None and earlier.is_done(options)
    label = "adaptation.go_on" if earlier else "adaptation.start"
    folders.start_button(run, label, is_done, md("adaptation.time_spent") if is_done else "")
    with st.container():
        cancelled = msg("adaptation.cancelled") if earlier else None
        is_running, returned = run.running, run.result(live=_show_live, cancelled=cancelled)
    if is_running:
        return
    if adaptation := read_adaptation(folder):  # the job may have ended since the buttons were drawn
        _show_result(adaptation, folder, returned.findings if returned and returned == adaptation else ())
    else:
        lead(msg("adaptation.what_happens"))
        if corpus.is_built_in and corpus.name == "sample":
            notice(msg("adaptation.small_sample"))
    if folder != named and (other := read_adaptation(named)):
        folders.small_print(msg("adaptation.name_taken", name=named.name, new=folder.name))
        label = md("adaptation.other_run", name=named.name, model=other.model, corpus=other.corpus)
        folds.folded(label, "other", lambda: _show_result(other, named, (), is_folded=True))
    folders.show_others(folder, RECORD, _choices_of)


def _folder_for(
    named: Path, model: str, corpus: Corpus, options: AdaptOptions, extended: Tokenizer | None
) -> Path:
    """The first of NAME, NAME-2 and so on that is free, or that holds a run with these choices."""
    candidates = chain([named], (named.with_name(f"{named.name}-{number}") for number in count(2)))
    return next(
        folder
        for folder in candidates
        if not (run := read_adaptation(folder)) or was_chosen(run, folder, model, corpus, options, extended)
    )


def _ask() -> tuple[str, Path, AdaptOptions, Tokenizer | None]:
    """The model, the folder that was named, the options, and the extension to use if one was chosen."""
    first, second, third = st.columns([3, 1, 1])
    with first:
        model = folders.ask_model(USUAL_MODEL, "adaptation.model_help")
    with third:
        minutes = controls.number(
            md("adaptation.minutes"),
            *("minutes", AdaptOptions.minutes, 0.01, float(limits.MAX_ADAPT_MINUTES)),
            step=1.0,
            format="%g",
            help=md("adaptation.minutes_help"),
        )
    with st.expander(md("adaptation.more")):
        learn_tokens = t("adaptation.learn_tokens")
        ref = controls.selectbox(
            md("adaptation.tokenizer"),
            "tok",
            ["", *saved_tokenizers(session.workspace())],
            format_func=lambda ref: ref or learn_tokens,
            help=md("adaptation.tokenizer_help"),
        )
        control = controls.toggle(md("adaptation.control"), "control", help=md("adaptation.control_help"))
        swap = controls.toggle(
            md("adaptation.swap"), "swap", help=md("adaptation.swap_help"), disabled=bool(ref)
        )
        prompt = controls.text(md("adaptation.prompt"), "prompt", AdaptOptions.prompt)
        folder = folders.ask_folder(model, "ko")
    with second:
        add = controls.number(
            md("adaptation.add"), "add", USUAL_ADD, 1, limits.MAX_VOCAB_SIZE, step=256, disabled=bool(ref)
        )
    extended = session.tokenizer(ref) if ref else None
    if extended:
        pickers.name_in_url("tok", [extended])
    options = AdaptOptions(None if ref else add, minutes, prompt, control=control, swap=swap and not ref)
    return model, folder, options, extended


def _choices_of(folder: Path) -> dict[str, Any]:
    """The page's URL for the run in this folder. If the corpus in use is another, the run shows in its fold."""
    if not (run := read_adaptation(folder)):
        return {}
    choices = {"model": run.model, "add": run.new_tokens, "minutes": run.minutes, "prompt": run.prompt}
    return choices | {"other": "true"} | ({"swap": "true"} if run.swapped else {})


def _show_live(detail: Any) -> None:
    if isinstance(detail, dict) and "checkpoints" in detail:  # earlier stages have details of their own
        _curve_and_table(_ADAPTATION.validate_python(detail), "live")


def _show_result(
    adaptation: Adaptation, folder: Path, findings: Findings, *, is_folded: bool = False
) -> None:
    if not adaptation.finished:
        notice(msg("adaptation.unfinished"))
    lead(figures.verdict(adaptation))
    show_findings(joined(findings, figures.warnings(adaptation)))
    _curve_and_table(adaptation, folder.name)
    if is_folded:
        _details(adaptation)
    else:
        folds.folded(md("adaptation.details"), "details", lambda: _details(adaptation))
    folders.show_saved(msg("adaptation.saved", path=folder), folder)


def _curve_and_table(adaptation: Adaptation, name: str) -> None:
    left, right = st.columns(2, gap="medium", vertical_alignment="center")
    with left:
        charts.show(figures.curve(adaptation, session.language()), key=f"adapt-curve-{name}")
    with right:
        table(figures.table(adaptation, said))


def _details(adaptation: Adaptation) -> None:
    models = (
        ("before", adaptation.before, ORANGE),
        ("control", adaptation.control, GREY),
        ("after", adaptation.after, BLUE),
    )
    if adaptation.finished:
        cards = "".join(
            f'<div class="mm-card" style="--colour:{colour}">'
            f"<span>{safe(msg(f'adaptation.column_{column}'))}</span>"
            f'<p lang="ko"><b>{safe(adaptation.prompt)}</b>{safe(scores.continuation)}</p></div>'
            for column, scores, colour in models
            if scores
        )
        st.html(f'<div class="mm-continuations">{cards}</div>')
    folders.small_print(figures.terms(adaptation))
