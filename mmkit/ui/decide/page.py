"""The Decide page: its questions, its table of options, and the buttons that keep the result."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.decide import figures, wording
from mmkit.decide.report import report_html
from mmkit.decide.rule import Decision, Needs, recommend
from mmkit.decide.running import has_weights, model_to_adapt, save_choice, save_decision
from mmkit.decide.survey import OPTIONS, Option, Survey, Trials, run_trials, survey_of
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.race.outcome import Race
from mmkit.size import korean_share
from mmkit.store.results import load_result
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import assets, charts, controls, folds, jobs, session, url
from mmkit.ui.decide import race_view
from mmkit.ui.downloads import tokenizer_download
from mmkit.ui.model_picker import pick_model
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import escape, lead, md, notice, safe, said, show_findings


def decide_page() -> None:
    assets.style(__file__, "view.css")
    base, needs, share_place = _ask()
    with st.container():
        surveyed = jobs.computed(survey_of, base=base, corpus=session.corpus(), workspace=session.workspace())
        if surveyed is None:
            return
        with share_place:
            needs = replace(needs, other_share=_ask_other_share(surveyed))
        trials, last = _trials(surveyed, needs), race_view.last_race()
    race = last.result if last and race_view.has_settings_of(last.result) else None
    decision = recommend(replace(surveyed, trials=trials or Trials()), needs, race)
    lead(wording.headline(decision))
    with st.container():
        show_findings((*base.notes, *surveyed.warnings))
    table, words = st.columns([3, 2], gap="medium")
    with table:
        _options_table(decision)
    with words:
        _listed(wording.reasons(decision), numbered=True)
        _buttons(decision, base, race, ready=trials is not None)
        for note in wording.notes(decision):
            notice(note)
    folds.folded(md("decide.sizes_heading"), "sizes", lambda: _figures(decision))
    with st.expander(md("decide.unknown")):
        _listed(wording.caveats(decision))
    with st.expander(md("decide.how")):
        _listed(wording.rule_steps(), numbered=True)
    folds.folded(
        md("race.heading"),
        "race",
        lambda: race_view.race_section(decision, base, last, ready=trials is not None),
        holds=race_view.PARAMETERS,
    )


def _trials(surveyed: Survey, needs: Needs) -> Trials | None:
    """The trials take longer than the survey, so the page shows the survey's figures meanwhile."""
    size = recommend(surveyed, needs).offers["retrain"].candidate.vocab_size
    trials = jobs.computed(
        run_trials,
        size=size,
        recipes=needs.recipes,
        corpus=session.corpus(),
        workspace=session.workspace(),
    )
    if trials is None and needs.recipes:
        notice(msg("decide.provisional"))
    return trials


def _figures(decision: Decision) -> None:
    language, (left, right) = session.language(), st.columns([3, 2], gap="medium")
    with left:
        charts.show(figures.figure(decision, language, session.palette()), key="decide-sizes")
        st.caption(escape(" ".join(map(said, wording.figure_caption(decision)))))
    if shares := decision.survey.trials.shares:
        with right:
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
        if key == "bits" and all(offer.bits_per_byte is None for offer in decision.offers.values()):
            continue  # the options have not raced
        label, tip = figures.row_label(decision, key), msg(f"decide.tip_{key}")
        columns = "".join(f"<td {look(option)}>{safe(cells[option])}</td>" for option in OPTIONS)
        title = f'<th scope="row"><span tabindex="0" data-tip="{safe(tip)}">{safe(label)}</span></th>'
        body += f'<tr data-row="{key}">{title}{columns}</tr>'
    head = "".join(map(heading, OPTIONS))
    table = f"<table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table>"
    st.html(f'<div class="mm-options" data-figure>{table}</div>')


def _ask() -> tuple[Tokenizer, Needs, DeltaGenerator]:
    """The tokenizer, the needs, and an empty place for `_ask_other_share`, whose default the survey gives."""
    left, right = st.columns(2, gap="medium")
    with left:
        base = pick_tokenizer(
            "decide-base", session.borrowed().name, url_param="base", label=md("decide.base")
        )
    with right:
        model = pick_model(_take_its_tokenizer)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        keep_weights = controls.toggle(
            md("decide.keep_weights"), "weights", has_weights(model), help=md("decide.keep_weights_help")
        )
        bpe_only = controls.toggle(md("decide.bpe_only"), "bpe", help=md("decide.bpe_only_help"))
        with st.popover(md("train.options"), icon=":material/tune:", type="tertiary"):
            share_place = st.container()
            context = controls.number(
                md("decide.context"), "context", Needs.context_tokens, 1, limits.MAX_CONTEXT_TOKENS, step=256
            )
    return base, Needs(model, keep_weights, context_tokens=context, bpe_only=bpe_only), share_place


def _ask_other_share(survey: Survey) -> float:
    label, tip, usual = (
        md("decide.other_share"),
        md("decide.other_share_help"),
        round(100 * survey.usual_share),
    )
    return controls.number(label, "others", usual, 0, 100, widget=st.slider, format="%d%%", help=tip) / 100


def _take_its_tokenizer(location: str) -> None:
    """A model that comes with a tokenizer makes that the one to keep, and brings its own default for the weights."""
    url.put("weights", None)
    with suppress(InputError):  # without one, a caveat says that the tokenizer is not the model's
        tokenizer = session.tokenizer(location)
        if location not in session.tokenizer_names():
            brought = tokenizer.changed(info={**tokenizer.info, "brought_in": True})
            location = session.keep(brought, safe_name(Path(location).name))
        url.put("base", location)


def _buttons(decision: Decision, base: Tokenizer, race: Race | None, *, ready: bool) -> None:
    """The buttons, which alone store anything. They are disabled until the decision is `ready`."""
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
    name, size = saving.result(), decision.chosen.candidate.vocab_size
    # Since then it may have been deleted, and another saved under its name.
    if name and name in session.tokenizer_names() and session.tokenizer(name).vocab_size == size:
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
