"""The mode of the Adapt page that removes tokens: what to trim, its progress, and the share before and after."""

from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.model.checkpoints import choices_checksum
from mmkit.training.sizes import parse_tokens
from mmkit.trimming import outcome
from mmkit.trimming.outcome import RECORD, Trimming, read_trimming
from mmkit.trimming.planning import SCRIPT
from mmkit.trimming.running import trim
from mmkit.ui import charts, controls, folds, jobs, session
from mmkit.ui.adaptation import folders
from mmkit.ui.text import Card, cards, lead, md, said, show_findings, t, table

USUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_FINDINGS = TypeAdapter(Findings)


def trim_mode() -> None:
    corpus = session.corpus()
    first, second, third = st.columns([4, 2, 3])
    with first:
        model = folders.ask_model(USUAL_MODEL, "trimming.model_help")
    with second:
        label, hint = md("trimming.size"), t("trimming.size_automatic")
        typed = controls.text(label, "size", placeholder=hint, help=md("trimming.size_help")).strip()
    size = parse_tokens(typed) if typed else None
    with third:
        folder = folders.ask_folder(model, str(size or "trimmed"))
    run = jobs.Action("trim", trim, model=model, out=str(folder), corpus=corpus, size=size)
    folders.start_button(run, "trimming.start", is_done=False)
    with st.container():
        is_unmeasured = (folder / "config.json").exists() and not (folder / RECORD).exists()
        cancelled = msg("trimming.cancelled", path=folder) if is_unmeasured else None
        is_running, returned = run.running, run.result(live=_show_live, cancelled=cancelled)
    if is_running:
        return
    trimming = read_trimming(folder)
    if trimming and trimming.choices == choices_checksum(model, corpus, size):
        _show_result(trimming, folder, returned.findings if returned and returned == trimming else ())
        folds.folded(md("trimming.details"), "details", lambda: _details(trimming))
        folders.show_saved(msg("trimming.saved", path=folder), folder)
    else:
        lead(msg("trimming.what_happens"))
        if trimming:
            _show_other(trimming, folder)
    folders.show_others(folder, RECORD, _choices_of)


def _choices_of(folder: Path) -> dict[str, Any]:
    run = read_trimming(folder)
    choices = {"model": run.model, "size": run.requested_size or "", "other": "true"} if run else {}
    return {"mode": "trim", **choices}


def _show_live(detail: Any) -> None:
    if isinstance(detail, dict) and "findings" in detail:
        show_findings(_FINDINGS.validate_python(detail["findings"]))


def _show_other(trimming: Trimming, folder: Path) -> None:
    """The trim that other choices made in this folder."""

    def draw() -> None:
        _show_result(trimming, folder, ())
        _details(trimming)
        folders.show_saved(msg("trimming.saved", path=folder), folder)

    show_findings([msg("trimming.replaces", name=folder.name)])
    label = md("adaptation.other_run", name=folder.name, model=trimming.model, corpus=trimming.corpus)
    folds.folded(label, "other", draw)


def _show_result(trimming: Trimming, folder: Path, findings: Findings) -> None:
    before, after, kind = trimming.before, trimming.after, trimming.agreement_kind
    lowest = min(trimming.agreement.values())
    lead(outcome.summary(trimming))
    charts.show(outcome.share_figure(trimming, session.language()), key="trim-share", title=folder.name)
    cards(
        [
            Card(msg("trimming.row_vocab_size"), f"{after.vocab_size:,}", _was(f"{before.vocab_size:,}")),
            Card(msg("trimming.row_megabytes"), f"{after.megabytes:,.1f}", _was(f"{before.megabytes:,.1f}")),
            Card(msg("trimming.card_growth"), f"{max(map(trimming.growth, before.tokens)):+.1%}"),
            Card(
                msg(f"trimming.card_{kind}"),
                format(lowest, outcome.AGREEMENT_FORMATS[kind]),
                help=msg(f"trimming.about_{kind}"),
            ),
        ]
    )
    script = [msg("trimming.converter_needs_script", script=SCRIPT)] if (folder / SCRIPT).exists() else []
    show_findings(joined(outcome.warnings(trimming), findings, script))


def _was(value: str) -> str:
    return t("trimming.card_before", value=value)


def _details(trimming: Trimming) -> None:
    table(outcome.table(trimming, said))
    folders.small_print(outcome.terms(trimming))
