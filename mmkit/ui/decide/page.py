"""The Decide page: its layout, its table of options, and the jobs that give it a decision."""

from collections.abc import Iterable
from dataclasses import replace

import streamlit as st

from mmkit.decide import figures, wording
from mmkit.decide.rule import Decision, Needs, recommend
from mmkit.decide.survey import OPTIONS, Option, Survey, Trials, run_trials, survey_of
from mmkit.i18n import Message, msg
from mmkit.size import korean_share
from mmkit.ui import assets, charts, jobs, session
from mmkit.ui.decide import actions, questions, race_view
from mmkit.ui.text import escape, lead, md, notice, safe, said, show_findings


def decide_page() -> None:
    assets.style(__file__, "view.css")
    base, needs, share_place = questions.ask()
    with st.container():
        surveyed = jobs.computed(survey_of, base=base, corpus=session.corpus(), workspace=session.workspace())
        if surveyed is None:
            return
        with share_place:
            needs = replace(needs, other_share=questions.ask_other_share(surveyed))
        trials, race = _trials(surveyed, needs), race_view.last_race()
    decision = recommend(replace(surveyed, trials=trials or Trials()), needs, race)
    lead(wording.headline(decision))
    with st.container():
        show_findings((*base.notes, *surveyed.warnings))
    table, words = st.columns([3, 2], gap="medium")
    with table:
        _options_table(decision)
    with words:
        _listed(wording.reasons(decision), numbered=True)
        actions.take_away(decision, base, race, ready=trials is not None)
        for note in wording.notes(decision):
            notice(note)
    _figures(decision)
    st.markdown(f"#### {md('decide.unknown')}", anchors=False)
    _listed(wording.caveats(decision))
    with st.expander(md("decide.how")):
        _listed(wording.rule_steps(), numbered=True)
    race_view.race_section(decision, base, race, ready=trials is not None)


def _trials(surveyed: Survey, needs: Needs) -> Trials | None:
    """The trials take longer than the survey, so the page shows the survey's figures meanwhile."""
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
            figure = korean_share.by_share_figure(shares, shares.sizes[0], language)
            charts.show(figure.update_layout(height=380), key="decide-shares")
            st.caption(escape(" ".join(map(said, wording.share_caption(decision)))))


def _listed(sentences: Iterable[Message], *, numbered: bool = False) -> None:
    tag, items = "ol" if numbered else "ul", "".join(f"<li>{safe(each)}</li>" for each in sentences)
    st.html(f'<{tag} class="mm-reasons">{items}</{tag}>')


def _options_table(decision: Decision) -> None:
    chosen = decision.choice if decision.trusted else None

    def look(option: Option) -> str:
        if (offer := decision.offers.get(option)) is None:
            return 'class="mm-out"'
        kind = "mm-chosen" if option == chosen else "mm-out" if offer.barred else ""
        return f'class="{kind}" style="--colour:{session.palette()(offer.candidate.name)}"'

    def heading(option: Option) -> str:
        offer = decision.offers.get(option)
        status = "✓ " * (option == chosen) + safe(figures.status(decision, option) or "")
        return (
            f'<th scope="col" data-option="{option}" {look(option)}>{safe(msg(f"decide.option_{option}"))}'
            f"<small>{safe(offer.candidate.name if offer else '')}</small><small><b>{status}</b></small></th>"
        )

    body = ""
    for key, cells in figures.side_by_side(decision, session.language()).items():
        label, tip = figures.row_label(decision, key), msg(f"decide.tip_{key}")
        columns = "".join(f"<td {look(option)}>{safe(cells[option])}</td>" for option in OPTIONS)
        title = f'<th scope="row"><span tabindex="0" data-tip="{safe(tip)}">{safe(label)}</span></th>'
        body += f'<tr data-row="{key}">{title}{columns}</tr>'
    head = "".join(map(heading, OPTIONS))
    st.html(
        f'<div class="mm-options"><table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )
