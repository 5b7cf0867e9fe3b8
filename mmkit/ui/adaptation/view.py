"""An adaptation on the page, while it runs and afterwards."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit.adaptation import figures, wording
from mmkit.adaptation.outcome import Adaptation, read_adaptation
from mmkit.errors import InputError, explained
from mmkit.figure_style import BLUE, ORANGE
from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.ui import charts, session, url
from mmkit.ui.text import lead, md, notice, safe, said, show_findings, table

_ADAPTATION = TypeAdapter(Adaptation)


def live(detail: Any) -> None:
    if isinstance(detail, dict) and "checkpoints" in detail:  # earlier stages have details of their own
        _curve_and_table(_ADAPTATION.validate_python(detail))


def result(adaptation: Adaptation, folder: Path, findings: Findings) -> None:
    if not adaptation.finished:
        notice(msg("adaptation.unfinished"))
    lead(wording.verdict(adaptation))
    show_findings(joined(findings, wording.warnings(adaptation)))
    _curve_and_table(adaptation)
    if adaptation.finished:
        _samples(adaptation)
    st.html(f'<p class="mm-terms">{safe(wording.terms(adaptation))}</p>')
    with st.container(horizontal=True, vertical_alignment="center"):
        notice(msg("adaptation.saved", path=folder), "success")
        with st.popover(md("adaptation.delete"), icon=":material/delete:"):
            st.button(md("adaptation.really_delete", name=folder.name), on_click=_delete, args=(folder,))


def name_taken(adaptation: Adaptation, folder: Path) -> None:
    inputs = {"model": adaptation.model, "added": adaptation.new_tokens, "corpus": adaptation.corpus}
    notice(msg("adaptation.name_taken", name=folder.name, **inputs), "warning")


def others(folders: list[Path]) -> None:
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
        table(wording.table(adaptation, said))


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
