"""Decide: keep, extend or retrain?"""

import streamlit as st

from mmkit.decide import figures
from mmkit.decide.options import survey
from mmkit.decide.rule import recommend
from mmkit.ui import jobs, session
from mmkit.ui.decide import race_view, view
from mmkit.ui.text import header, lead, md, notice

st.html(view.STYLE)
header("shell.page_decide", "decide.question")
base, needs = view.ask()

if surveyed := jobs.computed(survey, base=base.name, corpus=session.corpus(), workspace=session.workspace()):
    race = race_view.last_race()
    decision = recommend(surveyed, needs, race)
    lead(figures.headline(decision))
    for warning in surveyed.warnings:
        notice(warning, "warning")
    table, words = st.columns([3, 2], gap="medium")
    with table:
        view.options_table(decision)
        if surveyed.not_extendable:
            notice(surveyed.not_extendable)
    with words:
        view.listed(figures.reasons(decision), numbered=True)
        view.save_button(decision)
    st.markdown(f"#### {md('decide.unknown')}")
    view.listed(figures.caveats(decision))
    view.rule_panel(decision)
    view.keep_for_export(decision)
    race_view.race_section(decision, race)
