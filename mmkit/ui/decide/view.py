"""The Decide page's questions, its three options side by side, and its reasons."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import streamlit as st

from mmkit import limits
from mmkit.decide import figures, rule
from mmkit.decide.options import save_choice
from mmkit.decide.rule import Decision, Needs
from mmkit.decide.survey import MIN_RECURRENCES, OPTIONS, Option
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.store.guests import check_room
from mmkit.store.results import load_result, save_result
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import charts, jobs, session
from mmkit.ui.pickers import pick_model, pick_tokenizer
from mmkit.ui.text import md, notice, safe

STYLE = Path(__file__).with_suffix(".css")


def ask() -> tuple[Tokenizer, Needs]:
    with st.container(border=True):
        left, right = st.columns(2)
        with left:
            base = pick_tokenizer("decide-base", session.borrowed().name, label=md("decide.base"))
        with right:
            _, model = pick_model("decide-model")
        left, right = st.columns(2, vertical_alignment="center")
        keep_weights = left.toggle(
            md("decide.keep_weights"),
            key="decide-weights",
            help=md("decide.keep_weights_help"),
            persist_state="session",
        )
        mix, window = right.columns([3, 2])
        percent = mix.slider(
            md("decide.other_share"),
            0,
            100,
            round(100 * Needs.other_share),
            5,
            format="%d%%",
            key="decide-others",
            help=md("decide.other_share_help"),
            persist_state="session",
        )
        context = window.number_input(
            md("decide.context"),
            1,
            limits.MAX_CONTEXT_TOKENS,
            Needs.context_tokens,
            256,
            key="decide-context",
            persist_state="session",
        )
    return base, Needs(model, keep_weights, percent / 100, context)


def listed(sentences: Iterable[Message], *, numbered: bool = False) -> None:
    tag, items = "ol" if numbered else "ul", "".join(f"<li>{safe(each)}</li>" for each in sentences)
    st.html(f'<{tag} class="mm-reasons">{items}</{tag}>')


def options_table(decision: Decision) -> None:
    def look(option: Option) -> str:
        if (offer := decision.offers.get(option)) is None:
            return 'class="mm-out"'
        kind = "mm-chosen" if option == decision.choice else "mm-out" if offer.barred else ""
        return f'class="{kind}" style="--colour:{session.palette()(offer.candidate.name)}"'

    def heading(option: Option) -> str:
        offer = decision.offers.get(option)
        status = "✓ " * (option == decision.choice) + safe(figures.status(decision, option) or "")
        return (
            f'<th scope="col" data-option="{option}" {look(option)}>{safe(msg(f"decide.option_{option}"))}'
            f"<small>{safe(offer.candidate.name if offer else '')}</small><small><b>{status}</b></small></th>"
        )

    body = ""
    for key, cells in figures.side_by_side(decision, session.language()).items():
        label, tip = msg(f"decide.row_{key}", context=decision.needs.context_tokens), msg(f"decide.tip_{key}")
        columns = "".join(f"<td {look(option)}>{safe(cells[option])}</td>" for option in OPTIONS)
        title = f'<th scope="row"><span tabindex="0" data-tip="{safe(tip)}">{safe(label)}</span></th>'
        body += f'<tr data-row="{key}">{title}{columns}</tr>'
    head = "".join(map(heading, OPTIONS))
    st.html(
        f'<div class="mm-options"><table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def save_button(decision: Decision) -> None:
    slot = f"decide-save-{decision.survey.key}-{decision.choice}-{decision.chosen.candidate.vocab_size}"
    if st.button(md("decide.save"), icon=":material/save:", type="primary", disabled=jobs.running(slot)):
        jobs.start(
            slot, save_choice, decision=decision, corpus=session.corpus(), workspace=session.workspace()
        )
    if (name := jobs.panel(slot)) and name in session.tokenizer_names():
        notice(msg("decide.saved", name=name), "success")


def rule_panel(decision: Decision) -> None:
    with st.expander(md("decide.how")):
        steps = [
            msg("decide.rule_size", flat=rule.FLAT, uses=MIN_RECURRENCES),
            msg("decide.rule_allowed"),
            msg("decide.rule_cheapest", change=rule.WORTH_A_CHANGE, rows=rule.WORTH_NEW_ROWS),
            msg("decide.rule_race", most=rule.RACE_MAY_COST),
        ]
        listed(steps, numbered=True)
        charts.show(figures.figure(decision, session.language(), session.palette()), key="decide-sizes")


def keep_for_export(decision: Decision) -> None:
    """The export carries the decision that was last on the page."""
    workspace = session.workspace()
    with suppress(InputError):  # a damaged file is simply replaced
        if load_result(workspace, "decision", Decision) == decision:
            return
    try:
        check_room(workspace)
        save_result(workspace, "decision", decision)
    except InputError as error:
        notice(error.message, "warning")
