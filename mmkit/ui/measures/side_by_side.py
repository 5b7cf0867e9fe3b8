"""Every measure of a few tokenizers on the validation text, for the Train and Vocabulary pages."""

from collections.abc import Iterable, Mapping, Sequence

import streamlit as st

from mmkit.i18n import Message, msg
from mmkit.measure.metrics import FORMATS, Measurement, about, label, measure, verdict, written
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.ui import folds, session
from mmkit.ui.jobs import computed
from mmkit.ui.measures.table import TokenizerRow, draw_table
from mmkit.ui.text import lead, md, show_findings

_FIRST_MEASURES = ("tokens", "chars_per_token", "unknown_rate", "round_trip_rate")


def comparison_table(refs: Sequence[str]) -> None:
    """Measures these tokenizers and draws those that are ready."""
    results, corpus = {}, session.corpus()
    # Both places are always drawn. Otherwise an earlier table would stay on the page while a job runs.
    table_place, progress_place = st.empty(), st.container()
    for name, tokenizer in {each.name: each for each in map(session.tokenizer, refs)}.items():
        with progress_place:
            result = computed(measure, quick=True, tokenizer=tokenizer, corpus=corpus)
        if result is None:  # the others wait, so that a page queues one job and shows an error once
            break
        results[name] = result
    if results:
        with table_place.container():
            _draw(results)


def _draw(results: Mapping[str, Measurement]) -> None:
    first = next(iter(results.values()))
    if len(results) > 1:
        lead(verdict(results)[0])
    draw_table(_columns(_FIRST_MEASURES), {"": _rows(results)})
    corpus = session.corpus().name
    st.caption(md("measure.measured_on", corpus=corpus, records=first.records, chars=first.chars))
    show_findings(finding for result in results.values() for finding in result.findings)
    folds.folded(md("measure.every_measure"), "sources", lambda: _every_measure(results))


def _every_measure(results: Mapping[str, Measurement]) -> None:
    groups, sources = {"": _rows(results)}, next(iter(results.values())).by_source
    if len(sources) > 1:
        groups |= {source: _rows({n: m.by_source[source] for n, m in results.items()}) for source in sources}
    draw_table(_columns(FORMATS), groups)


def _columns(measures: Iterable[str]) -> dict[str, tuple[Message, Message]]:
    return {name: (label(name), about(name)) for name in measures}


def _rows(results: Mapping[str, Measurement]) -> list[TokenizerRow]:
    best, rows = verdict(results)[1], []
    for name, result in results.items():
        marks = {
            "lossy": not result.lossless,
            "training": result.training_share > MAX_OVERLAP,
            "best": name == best,
        }
        row = TokenizerRow(
            name,
            session.tokenizer(name).vocab_size,
            result.chars_per_token,
            cells={column: written(result, column) for column in FORMATS},
            marks={mark: msg(f"measure.mark_{mark}") for mark, applies in marks.items() if applies},
            flagged={"unknown_rate": bool(result.unknown_rate), "round_trip_rate": not result.lossless},
        )
        rows.append(row)
    return rows
