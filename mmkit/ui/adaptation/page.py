"""The Adapt page: what to adapt, its progress, and its result."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit import limits
from mmkit.adaptation import figures
from mmkit.adaptation.outcome import RECORD, USUAL_ADD, Adaptation, AdaptOptions, read_adaptation
from mmkit.adaptation.running import adapt
from mmkit.errors import InputError, explained
from mmkit.figure_style import BLUE, ORANGE
from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.store.workspace import check_name, safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import saved_tokenizers
from mmkit.ui import assets, charts, controls, jobs, session, url
from mmkit.ui.text import lead, md, notice, safe, said, show_findings, t, table

USUAL_MODEL = "HuggingFaceTB/SmolLM2-135M"

_ADAPTATION = TypeAdapter(Adaptation)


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
        is_running, returned = run.running, run.result(live=_show_live)
    if is_running:
        return
    if adaptation := read_adaptation(folder):  # the job may have ended since the buttons were drawn
        if not adaptation.looks_like(model, corpus.name, options.add):
            _show_name_taken(adaptation, folder)
        _show_result(adaptation, folder, returned.findings if returned and returned == adaptation else ())
    else:
        lead(msg("adaptation.what_happens"))
        if corpus.is_built_in and corpus.name == "sample":
            notice(msg("adaptation.small_sample"))
    if others := sorted({record.parent for record in models.glob(f"[!.]*/{RECORD}")} - {folder}):
        _show_others(others)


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


def _show_live(detail: Any) -> None:
    if isinstance(detail, dict) and "checkpoints" in detail:  # earlier stages have details of their own
        _curve_and_table(_ADAPTATION.validate_python(detail))


def _show_result(adaptation: Adaptation, folder: Path, findings: Findings) -> None:
    if not adaptation.finished:
        notice(msg("adaptation.unfinished"))
    lead(figures.verdict(adaptation))
    show_findings(joined(findings, figures.warnings(adaptation)))
    _curve_and_table(adaptation)
    if adaptation.finished:
        _samples(adaptation)
    st.html(f'<p class="mm-terms">{safe(figures.terms(adaptation))}</p>')
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(msg("adaptation.saved", path=folder), "success")
        with st.popover(md("adaptation.delete"), icon=":material/delete:"):
            st.button(md("adaptation.really_delete", name=folder.name), on_click=_delete, args=(folder,))


def _show_name_taken(adaptation: Adaptation, folder: Path) -> None:
    inputs = {"model": adaptation.model, "added": adaptation.new_tokens, "corpus": adaptation.corpus}
    notice(msg("adaptation.name_taken", name=folder.name, **inputs), "warning")


def _show_others(folders: list[Path]) -> None:
    links = (f'<a href="{safe(_url_of(folder))}">{safe(folder.name)}</a>' for folder in folders)
    st.html(f'<p class="mm-terms">{safe(msg("adaptation.others"))} {", ".join(links)}</p>')


def _url_of(folder: Path) -> str:
    """The page with the choices of the run in this folder, so that it can go on."""
    with suppress(InputError):  # a damaged record is reported on its own page
        if run := read_adaptation(folder):
            choices = {
                "model": run.model,
                "add": run.new_tokens,
                "minutes": run.minutes,
                "prompt": run.prompt,
            }
            return url.link("adapt", name=folder.name, **choices)
    return url.link("adapt", name=folder.name)


def _curve_and_table(adaptation: Adaptation) -> None:
    left, right = st.columns(2, gap="medium", vertical_alignment="center")
    with left:
        charts.show(figures.curve(adaptation, session.language()), key="adapt-curve")
    with right:
        table(figures.table(adaptation, said))


def _samples(adaptation: Adaptation) -> None:
    st.markdown(f"#### {md('adaptation.samples')}")
    both = (("before", adaptation.before, ORANGE), ("after", adaptation.after, BLUE))
    cards = "".join(
        f'<div class="mm-card" style="--colour:{colour}"><span>{safe(msg(f"adaptation.column_{column}"))}</span>'
        f'<p lang="ko"><b>{safe(adaptation.prompt)}</b>{safe(scores.continuation)}</p></div>'
        for column, scores, colour in both
    )
    st.html(f'<div class="mm-continuations">{cards}</div>')


def _delete(folder: Path) -> None:
    with explained(folder):
        if folder.is_dir():
            shutil.rmtree(folder)
