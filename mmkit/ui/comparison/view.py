"""A comparison's result: the verdict and the table, the chart by group, and the records that differ most."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from mmkit.comparison.counting import CompareOptions, Comparison, DifferingRecord
from mmkit.comparison.figures import CHARTED, by_group
from mmkit.comparison.report import report_html
from mmkit.comparison.results import Figures, Result, as_sheet, cells, columns, findings, heading, verdict
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message, msg
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.store.sheets import csv_bytes
from mmkit.ui import assets, charts, controls, folds, session, url
from mmkit.ui.measures.table import TokenizerRow, draw_table
from mmkit.ui.text import escape, lead, md, notice, safe, show_findings

_SHOWN_CHARS = 140


def summary(comparison: Comparison, rows: Sequence[Result], context: int | None) -> None:
    sentence, winner = verdict(comparison, rows)
    lead(sentence)
    table = [_row(row, row, row is winner) for row in rows]
    draw_table(_columns(rows, context), {"": table})
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(md("comparison.size", records=comparison.records, chars=comparison.chars), width="stretch")
        st.download_button(
            md("comparison.download"),
            csv_bytes(as_sheet(rows)),
            "comparison.csv",
            "text/csv",
            icon=":material/download:",
            on_click="ignore",
        )
    show_findings(findings(comparison, rows))
    for counted in comparison.tokenizers:
        for note in counted.notes:
            notice(note)


def report_button(comparison: Comparison, corpus: Corpus | None, options: CompareOptions) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        place = st.container(width="content")
        # The choice is not in the URL, so that no link can put someone's text into their report.
        quote = st.checkbox(md("comparison.quote"), key="compare-quote", help=md("comparison.quote_help"))
    place.download_button(
        md("comparison.download_report"),
        partial(report_html, comparison, corpus, options, session.language(), quote=quote),
        "comparison.html",
        "text/html",
        help=md("comparison.download_report_help"),
        icon=":material/description:",
        on_click="ignore",
    )


def groups(rows: Sequence[Result], context: int | None) -> None:
    measures = [measure for measure in CHARTED if measure in columns(rows)]
    labels = {m: escape(heading(m, context).render(session.language())) for m in measures}
    measure = controls.segmented(
        md("comparison.chart"),
        "chart",
        measures,
        format_func=labels.__getitem__,
        label_visibility="collapsed",
    )
    charts.show(by_group(rows, measure, context, session.palette(), session.language()), key="compare-groups")
    if not all(row.lossless for row in rows):
        st.caption(md("comparison.hatched"))

    def every_figure() -> None:
        tables = {name: [_row(row, row.groups[name]) for row in rows] for name in rows[0].groups}
        draw_table(_columns(rows, context), tables)

    folds.folded(md("comparison.group_table"), "groups", every_figure)


def differences(comparison: Comparison) -> None:
    names = [counted.name for counted in comparison.tokenizers]
    left, right = st.columns(2, gap="medium")
    with left:
        one = controls.selectbox(md("comparison.one"), "one", names)
    with right:
        other = controls.selectbox(md("comparison.other"), "other", names, names[names[0] == one])
    assets.style(__file__, "records.css")
    for column, name, against in ((left, one, other), (right, other, one)):
        pair = names.index(name), names.index(against)
        records = comparison.differences.longer_with(*pair)
        key = "comparison.longer" if records else "comparison.never_longer"
        items = "".join(_record(record, names, pair) for record in records)
        column.html(
            f'<section class="mm-records"><p>{safe(msg(key, name=name, other=against))}</p>{items}</section>'
        )


def _record(record: DifferingRecord, names: Sequence[str], pair: tuple[int, int]) -> str:
    link = url.link("split", text=record.excerpt, tok=[names[number] for number in sorted(pair)])
    counts = "".join(
        f'<i style="--colour:{session.palette()(names[n])}">{safe(names[n])} <b>{record.tokens[n]:,}</b></i>'
        for n in pair
    )
    is_whole = record.chars == len(record.excerpt)
    action = msg("comparison.open" if is_whole else "comparison.open_start", chars=len(record.excerpt))
    text = record.excerpt[:_SHOWN_CHARS] + "…" * (record.chars > _SHOWN_CHARS)
    return (
        f'<a href="{safe(link)}"><span>{safe(text)}</span>'
        f"<small>{counts}<i>{safe(record.group)}</i><u>{safe(action)}</u></small></a>"
    )


def _columns(rows: Sequence[Result], context: int | None) -> dict[str, tuple[Message, Message]]:
    return {column: (heading(column, context), msg(f"comparison.about_{column}")) for column in columns(rows)}


def _row(row: Result, figures: Figures, is_best: bool = False) -> TokenizerRow:
    marks = {
        "lossy": None if figures.lossless else msg("measure.mark_lossy"),
        "training": msg("measure.mark_training") if row.training_share > MAX_OVERLAP else None,
        "best": msg("comparison.mark_best") if is_best else None,
    }
    flagged = {
        "lossless": not figures.lossless,
        "unknown_rate": bool(figures.unknown_rate),
        "over_context": bool(figures.over_context),
    }
    return TokenizerRow(
        row.tokenizer, row.vocab_size, figures.chars_per_token, cells(figures), marks, flagged
    )
