"""Every measure of a few tokenizers on the validation text, for the Train and Vocabulary pages."""

from collections.abc import Mapping, Sequence

import streamlit as st

from mmkit.i18n import msg
from mmkit.measure.metrics import Measurement
from mmkit.measure.wording import FORMATS, about, cautions, is_too_short, label, ranking, winner, written
from mmkit.ui import controls, session
from mmkit.ui.jobs import computed
from mmkit.ui.measures.table import Row, draw_table
from mmkit.ui.measures.tasks import is_quick, measured, measured_on_sample
from mmkit.ui.text import lead, md, notice


def comparison_table(refs: Sequence[str]) -> dict[str, Measurement]:
    """Measures these tokenizers and draws those that are ready. Returns their measurements by name."""
    results, corpus = {}, session.corpus()
    # Both places are always drawn. Otherwise an earlier table would stay on the page while a job runs.
    table_place, progress_place = st.empty(), st.container()
    for name in dict.fromkeys(session.tokenizer(ref).name for ref in refs):
        with progress_place:
            result = (
                measured_on_sample(session.tokenizer(name))
                if is_quick(corpus)
                else computed(measured, ref=name, corpus=corpus, workspace=session.workspace())
            )
        if result is None:  # one job at a time takes one place in the queue, and reports a bad corpus once
            break
        results[name] = result
    if results:
        with table_place.container():
            _draw(results)
    return results


def _draw(results: Mapping[str, Measurement]) -> None:
    first = next(iter(results.values()))
    if len(results) > 1 and is_too_short(results):
        notice(ranking(results), "warning")
    elif len(results) > 1:
        lead(ranking(results))
    columns = {name: (label(name), about(name)) for name in FORMATS}
    draw_table(columns, {"": _rows(results)})
    corpus = session.corpus().name
    st.caption(md("measure.measured_on", corpus=corpus, records=first.records, chars=first.chars))
    for name, result in results.items():
        for caution in cautions(name, result):
            notice(caution, "warning")
    if len(first.by_source) > 1:
        groups = {source: {n: m.by_source[source] for n, m in results.items()} for source in first.by_source}
        with controls.expander(md("measure.by_source"), "sources"):
            draw_table(columns, {source: _rows(group) for source, group in groups.items()})


def _rows(results: Mapping[str, Measurement]) -> list[Row]:
    best, rows = winner(results) if len(results) > 1 else None, []
    for name, result in results.items():
        marks = {
            "lossy": not result.lossless,
            "training": bool(result.training_share),
            "best": best is not None
            and result.tokens == results[best].tokens
            and bool(winner({name: result})),
        }
        row = Row(
            name,
            session.tokenizer(name).vocab_size,
            result.chars_per_token,
            cells={measure: written(result, measure) for measure in FORMATS},
            marks={mark: msg(f"measure.mark_{mark}") for mark, applies in marks.items() if applies},
            faults={"unknown_rate": bool(result.unknown_rate), "round_trip_rate": not result.lossless},
        )
        rows.append(row)
    return rows
