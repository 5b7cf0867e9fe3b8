"""The race on the Decide page: its settings, its live plot and its results."""

import math
from typing import Any

import streamlit as st
from pydantic import TypeAdapter

from mmkit import limits
from mmkit.decide.rule import Decision, is_race_of
from mmkit.decide.running import race_decision
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.race import figures
from mmkit.race.outcome import BUDGET_FLAGS, USUAL_AMOUNTS, Budget, Race, RaceOptions
from mmkit.race.running import race_and_save
from mmkit.store.results import Stored, load_stored, origin_of
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import charts, controls, jobs, session, url
from mmkit.ui.pickers import pick_tokenizers
from mmkit.ui.text import lead, md, notice, safe, show_findings, table

_RACE = TypeAdapter(Race)
PARAMETERS = ("who", "budget", "seeds", *BUDGET_FLAGS.values())  # the race's names in the URL


def last_race() -> Stored[Race] | None:
    try:
        return load_stored(session.workspace(), "race", Race)
    except InputError as error:  # the next race replaces the file
        notice(error.message, "warning")
        return None


def has_settings_of(race: Race) -> bool:
    """Whether the options' race is set up as this one ran. It reads the URL, since the fold may be closed."""
    kind, amount = race.budget.kind, float(race.budget.amount)
    ran = {"who": "options", "budget": kind, BUDGET_FLAGS[kind]: amount, "seeds": race.seeds}
    return all(url.get(name, value, type(value)) == value for name, value in ran.items())


def race_section(decision: Decision, base: Tokenizer, last: Stored[Race] | None, *, ready: bool) -> None:
    """The options can race once the decision is `ready`."""
    st.caption(md("race.about"))
    picked, options = _ask_who(), _ask_options(last.result if last else None)
    racing = _start_button(decision, base, picked, options, ready)
    racing.result(live=_live)  # the job stores its race, and the page reads it from there
    if racing.running:
        return
    if last is None:
        _blind_guess(decision)
        return
    race = last.result
    if not _is_current(last, decision, picked, options):
        notice(msg("jobs.outdated"), "warning")
    else:
        lead(figures.verdict(race))
    if not is_race_of(decision, race):
        notice(msg("race.other_race"))
    show_findings(figures.findings(race))
    charts.show(figures.figure(race, session.language(), session.palette()), key="race-curves")
    st.caption(f"{md('race.lower_is_better')} {md(figures.terms(race).key, **figures.terms(race).params)}")
    headings, *lines = figures.table(race, session.language())
    table([dict(zip(headings, line, strict=True)) for line in lines])
    _loss_lesson(race)
    _samples(race)


def _is_current(
    last: Stored[Race], decision: Decision, picked: list[Tokenizer] | None, options: RaceOptions
) -> bool:
    """Whether the stored race is the one that the button would start now. Only then is its verdict shown."""
    if (last.result.budget, last.result.seeds) != (options.budget, options.seeds):
        return False
    if picked is None:
        return is_race_of(decision, last.result)
    return last.origin == origin_of(session.corpus(), picked)


def _ask_who() -> list[Tokenizer] | None:
    """The tokenizers that are to race, or None for the decision's options."""
    who = {"options": md("race.who_options"), "picked": md("race.who_picked")}
    if controls.radio(md("race.who"), "who", who, format_func=who.__getitem__, horizontal=True) == "options":
        return None
    return pick_tokenizers("race-field", [session.borrowed().name, session.ours()], url_param="tok")


def _start_button(
    decision: Decision, base: Tokenizer, picked: list[Tokenizer] | None, options: RaceOptions, ready: bool
) -> jobs.Action[Race]:
    shared = {"corpus": session.corpus(), "options": options, "workspace": session.workspace()}
    if picked is None:
        racing = jobs.Action("race", race_decision, decision=decision, base=base, **shared)
    else:
        racing = jobs.Action("race", race_and_save, tokenizers=picked, **shared)
    entrants = len(decision.racers if picked is None else picked)
    with st.container(horizontal=True, vertical_alignment="center"):
        blocked = racing.running or not entrants or (picked is None and not ready)
        racing.button(md("race.start"), icon=":material/flag:", disabled=blocked)
        st.caption(md("race.plan", runs=entrants * options.seeds, budget=options.budget.in_words()))
    return racing


def _ask_options(last: Race | None) -> RaceOptions:
    """The settings start as the last race ran, so it is out of date only once one of them is changed."""
    budget, usual_seeds = (last.budget, last.seeds) if last else (Budget(), 1)
    kinds = {kind: md(f"race.kind_{kind}") for kind in USUAL_AMOUNTS}
    with st.expander(md("race.settings")):
        first, second, third = st.columns([3, 2, 2])
        with first:
            label, tip = md("race.budget"), md("race.budget_help")
            kind = controls.radio(
                label, "budget", kinds, budget.kind, format_func=kinds.__getitem__, horizontal=True, help=tip
            )
        with second:
            usual = USUAL_AMOUNTS[kind]
            default = float(budget.amount) if kind == budget.kind else usual
            bounds = min(usual / 1000, default), usual * limits.MAX_RACE_BUDGETS
            label, name = md(f"race.amount_{kind}"), BUDGET_FLAGS[kind]
            amount = controls.number(label, name, default, *bounds, step=usual / 5, format="%g")
        with third:
            seeds = controls.number(
                md("race.seeds"), "seeds", usual_seeds, 1, limits.MAX_RACE_SEEDS, help=md("race.seeds_help")
            )
    return RaceOptions(**{name: amount}, seeds=seeds)


def _live(detail: Any) -> None:
    # The earlier stages of the job report details of their own.
    if isinstance(detail, dict) and "entrants" in detail:
        figure = figures.figure(_RACE.validate_python(detail), session.language(), session.palette())
        charts.show(figure, key="race-live")


def _loss_lesson(race: Race) -> None:
    st.markdown(f"#### {md('race.loss_heading')}", anchors=False)
    st.html(f"<p data-loss-lesson>{safe(figures.loss_lesson(race))}</p>")
    for column, per_token in zip(st.columns(2, gap="medium"), (True, False), strict=True):
        with column:
            figure = figures.loss_figure(race, session.language(), session.palette(), per_token=per_token)
            charts.show(figure, key=f"race-bars-{per_token}")
    st.caption(md("race.loss_formula"))


def _blind_guess(decision: Decision) -> None:
    """Before any race, the lesson about loss per token is told with models that guess at random."""
    one, *_, other = sorted(
        (offer.candidate for offer in decision.offers.values()), key=lambda c: c.vocab_size
    )
    if one.vocab_size < other.vocab_size:
        losses = {"one_loss": math.log(one.vocab_size), "other_loss": math.log(other.vocab_size)}
        st.markdown(f"#### {md('race.loss_heading')}", anchors=False)
        st.html(f"<p>{safe(msg('race.loss_example', one=one.name, other=other.name, **losses))}</p>")
        st.caption(md("race.loss_formula"))


def _samples(race: Race) -> None:
    st.markdown(f"#### {md('race.samples_heading')}", anchors=False)
    cards = "".join(
        f'<div class="mm-card" style="--colour:{session.palette()(each.tokenizer)}">'
        f'<b>{safe(each.tokenizer)}</b><p lang="ko">{safe(each.sample)}</p></div>'
        for each in race.ranking
    )
    st.html(f'<div class="mm-samples">{cards}</div>')
    st.caption(md("race.samples_about"))
