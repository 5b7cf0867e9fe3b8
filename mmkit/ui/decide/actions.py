"""What a user takes away from the Decide page. Nothing is stored until one of these buttons is pressed."""

from contextlib import suppress

import streamlit as st

from mmkit.decide.report import report_html
from mmkit.decide.rule import Decision
from mmkit.decide.running import model_to_adapt, save_choice, save_decision
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.race.outcome import Race
from mmkit.store.results import load_result
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import jobs, session, url
from mmkit.ui.downloads import tokenizer_download
from mmkit.ui.text import md, notice, safe


def take_away(decision: Decision, base: Tokenizer, race: Race | None, *, ready: bool) -> None:
    """Until the decision is `ready`, it may still change, and the buttons are disabled."""
    corpus, workspace, language = session.corpus(), session.workspace(), session.language()
    saving = jobs.Action(
        "decide-save", save_choice, decision=decision, base=base, corpus=corpus, workspace=workspace
    )
    with st.container(horizontal=True, gap="xsmall"):
        blocked = not ready or not decision.trusted or saving.running
        st.button(
            md("decide.save"), icon=":material/save:", type="primary", on_click=saving.start, disabled=blocked
        )
        st.download_button(
            md("decide.report"),
            lambda: report_html(decision, corpus, race, language),
            "decision.html",
            "text/html",
            help=md("decide.report_help"),
            on_click="ignore",
            icon=":material/description:",
            disabled=not ready,
        )
        stored = _is_stored(decision)
        st.button(
            md("decide.stored" if stored else "decide.store"),
            help=md("decide.store_help"),
            on_click=save_decision,
            args=(decision, base, corpus, workspace),
            icon=":material/check:" if stored else ":material/inventory_2:",
            disabled=stored or not ready,
        )
    if (name := saving.result()) and name in session.tokenizer_names():
        notice(msg("decide.saved", name=name), "success")
        tokenizer_download(session.tokenizer(name), "decide-saved")
    if decision.choice == "extend" and decision.trusted and workspace.rights.adapts_models:
        _lead_to_adapt(decision)


def _is_stored(decision: Decision) -> bool:
    with suppress(InputError):  # storing replaces a damaged file
        return load_result(session.workspace(), "decision", Decision) == decision.without_paths()
    return False


def _lead_to_adapt(decision: Decision) -> None:
    model = model_to_adapt(decision)
    link = url.link("adapt", **({"model": model} if model else {}), add=decision.added_tokens)
    st.html(
        f'<p class="mm-adapt">{safe(msg("decide.adapt_why"))} '
        f'<a href="{safe(link)}">{safe(msg("decide.adapt_link"))} →</a></p>'
    )
