"""Decide: keep, extend or retrain?"""

import streamlit as st

from mmkit.figures import decision as told
from mmkit.lab.decide import survey
from mmkit.model.decision import recommend
from mmkit.ui import decide_view, jobs, race_view, session
from mmkit.ui.text import header, lead, md, notice

st.html(decide_view.STYLE)
header("shell.page_decide", "decide.question")
base, needs = decide_view.ask()

if surveyed := jobs.computed(survey, base=base.name, corpus=session.corpus(), workspace=session.workspace()):
    race = race_view.last_race()
    decision = recommend(surveyed, needs, race)
    lead(told.headline(decision))
    for warning in surveyed.warnings:
        notice(warning, "warning")
    figures, words = st.columns([3, 2], gap="medium")
    with figures:
        decide_view.options_table(decision)
        if surveyed.not_extendable:
            notice(surveyed.not_extendable)
    with words:
        decide_view.listed(told.reasons(decision), numbered=True)
        decide_view.save_button(decision)
    st.markdown(f"#### {md('decide.unknown')}")
    decide_view.listed(told.caveats(decision))
    decide_view.rule_panel(decision)
    decide_view.keep_for_export(decision)
    race_view.race_section(decision, race)
