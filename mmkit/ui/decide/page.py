"""The layout of the Decide page, and the jobs that give it a decision."""

from dataclasses import replace

import streamlit as st

from mmkit.decide import figures, wording
from mmkit.decide.measuring import run_trials, survey
from mmkit.decide.rule import Decision, Needs, recommend
from mmkit.decide.survey import Survey, Trials
from mmkit.i18n import msg
from mmkit.size import share_figures
from mmkit.ui import assets, charts, jobs, session
from mmkit.ui.decide import actions, questions, race_view, view
from mmkit.ui.text import escape, lead, md, notice, said


def decide_page() -> None:
    assets.style(__file__, "view.css")
    base, needs, share_place = questions.ask()
    with st.container():
        surveyed = jobs.computed(
            survey, base=base.name, corpus=session.corpus(), workspace=session.workspace()
        )
        if surveyed is None:
            return
        with share_place:
            needs = replace(needs, other_share=questions.ask_other_share(surveyed))
        trials, race = _trials(surveyed, needs), race_view.last_race()
    decision = recommend(replace(surveyed, trials=trials or Trials()), needs, race)
    lead(wording.headline(decision))
    with st.container():
        for warning in (*base.notes, *surveyed.warnings):
            notice(warning, "warning")
    table, words = st.columns([3, 2], gap="medium")
    with table:
        view.options_table(decision)
    with words:
        view.listed(wording.reasons(decision), numbered=True)
        actions.take_away(decision, base, race, ready=trials is not None)
        for note in wording.notes(decision):
            notice(note)
    _figures(decision)
    st.markdown(f"#### {md('decide.unknown')}", anchors=False)
    view.listed(wording.caveats(decision))
    with st.expander(md("decide.how")):
        view.listed(wording.rule_steps(), numbered=True)
    race_view.race_section(decision, race, ready=trials is not None)


def _trials(surveyed: Survey, needs: Needs) -> Trials | None:
    """They take longer than the survey, so the page shows its figures meanwhile."""
    size = recommend(surveyed, needs).offers["retrain"].candidate.vocab_size
    trials = jobs.computed(
        run_trials,
        size=size,
        with_compact=needs.allows_compact,
        corpus=session.corpus(),
        workspace=session.workspace(),
    )
    if trials is None and needs.allows_compact:
        notice(msg("decide.provisional"))
    return trials


def _figures(decision: Decision) -> None:
    language, (left, right) = session.language(), st.columns([3, 2], gap="medium")
    with left:
        st.markdown(f"#### {md('decide.sizes_heading')}", anchors=False)
        charts.show(figures.figure(decision, language, session.palette()), key="decide-sizes")
        st.caption(escape(" ".join(map(said, wording.figure_caption(decision)))))
    if shares := decision.survey.trials.shares:
        with right:
            st.markdown(f"#### {md('size.tab_korean')}", anchors=False)
            figure = share_figures.by_share_figure(shares, shares.sizes[0], language)
            charts.show(figure.update_layout(height=380), key="decide-shares")
            st.caption(escape(" ".join(map(said, wording.share_caption(decision)))))
