"""The race on the Decide page: its settings, its live plot and its results."""

import math
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit import limits
from mmkit.decide.options import race_options
from mmkit.decide.rule import Decision, is_race_of
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.race import figures
from mmkit.race.outcome import USUAL_AMOUNTS, Budget, Race
from mmkit.race.running import race_and_save
from mmkit.store.results import load_result
from mmkit.ui import charts, jobs, session
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import lead, md, notice, safe, table

SLOT = "race"
_RACE = TypeAdapter(Race)


def last_race() -> Race | None:
    try:
        return load_result(session.workspace(), "race", Race)
    except InputError as error:  # the next race replaces the file
        notice(error.message, "warning")
        return None


def race_section(decision: Decision, race: Race | None) -> None:
    st.subheader(md("race.heading"), anchor="race")
    st.caption(md("race.about"))
    _controls(decision)
    jobs.panel(SLOT, live=_live)
    if jobs.running(SLOT):
        return
    if race is None:
        _blind_guess(decision)
        return
    lead(figures.verdict(race))
    if not is_race_of(decision, race):
        notice(msg("race.other_race"))
    for warning in figures.warnings(race):
        notice(warning, "warning")
    charts.show(figures.figure(race, session.language(), session.palette()), key="race-curves")
    st.caption(f"{md('race.lower_is_better')} {md(figures.terms(race).key, **figures.terms(race).params)}")
    headings, *lines = figures.table(race, session.language())
    table([dict(zip(headings, line, strict=True)) for line in lines])
    _loss_lesson(race)
    _samples(race)


def _controls(decision: Decision) -> None:
    who = {"options": md("race.who_options"), "picked": md("race.who_picked")}
    choice = st.radio(
        md("race.who"),
        who,
        format_func=who.__getitem__,
        horizontal=True,
        key="race-who",
        persist_state="session",
    )
    refs = None
    if choice == "picked":
        usual = [session.borrowed().name, session.ours()]
        refs = [each.name for each in pick_tokenizers("race-field", usual)]
    budget, seeds = _terms()
    entrants = len(decision.racers if refs is None else refs)
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button(
            md("race.start"), icon=":material/flag:", disabled=jobs.running(SLOT) or not entrants
        )
        st.caption(md("race.plan", runs=entrants * seeds, budget=budget.in_words()))
    if asked:
        terms = {
            "corpus": session.corpus(),
            "budget": budget,
            "seeds": seeds,
            "workspace": session.workspace(),
        }
        if refs is None:
            jobs.start(SLOT, race_options, decision=decision, **terms)
        else:
            jobs.start(SLOT, race_and_save, refs=refs, **terms)
        st.rerun()  # so that the button is drawn disabled


def _terms() -> tuple[Budget, int]:
    kinds = {kind: md(f"race.kind_{kind}") for kind in USUAL_AMOUNTS}
    with st.expander(md("race.settings")):
        first, second, third = st.columns([3, 2, 2])
        kind = first.radio(
            md("race.budget"),
            list(kinds),
            format_func=kinds.__getitem__,
            horizontal=True,
            key="race-kind",
            help=md("race.budget_help"),
            persist_state="session",
        )
        usual = USUAL_AMOUNTS[kind]
        amount = second.number_input(
            md(f"race.amount_{kind}"),
            usual / 1000,
            usual * limits.MAX_RACE_BUDGETS,
            usual,
            usual / 5,
            format="%g",
            key=f"race-amount-{kind}",
            persist_state="session",
        )
        seeds = third.number_input(
            md("race.seeds"),
            1,
            limits.MAX_RACE_SEEDS,
            key="race-seeds",
            help=md("race.seeds_help"),
            persist_state="session",
        )
    return Budget(kind, amount), seeds


def _live(detail: Any) -> None:
    if (
        isinstance(detail, dict) and "entrants" in detail
    ):  # earlier stages of the job have details of their own
        figure = figures.figure(_RACE.validate_python(detail), session.language(), session.palette())
        charts.show(figure, key="race-live")


def _loss_lesson(race: Race) -> None:
    st.markdown(f"#### {md('race.loss_heading')}")
    st.html(f"<p data-loss-lesson>{safe(figures.loss_lesson(race))}</p>")
    for column, per_token in zip(st.columns(2, gap="medium"), (True, False), strict=True):
        with column:
            figure = figures.loss_figure(race, session.language(), session.palette(), per_token=per_token)
            charts.show(figure, key=f"race-bars-{per_token}")
    st.caption(md("race.loss_formula"))


def _blind_guess(decision: Decision) -> None:
    one, *_, other = sorted(
        (offer.candidate for offer in decision.offers.values()), key=lambda c: c.vocab_size
    )
    if one.vocab_size < other.vocab_size:
        losses = {"one_loss": math.log(one.vocab_size), "other_loss": math.log(other.vocab_size)}
        st.markdown(f"#### {md('race.loss_heading')}")
        st.html(f"<p>{safe(msg('race.loss_example', one=one.name, other=other.name, **losses))}</p>")
        st.caption(md("race.loss_formula"))


def _samples(race: Race) -> None:
    st.markdown(f"#### {md('race.samples_heading')}")
    cards = "".join(
        f'<div class="mm-card" style="--colour:{session.palette()(each.tokenizer)}">'
        f'<b>{safe(each.tokenizer)}</b><p lang="ko">{safe(each.sample)}</p></div>'
        for each in race.ranking
    )
    st.html(f'<div class="mm-samples">{cards}</div>')
    st.caption(md("race.samples_about"))
