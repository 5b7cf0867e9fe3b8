"""Draws a corpus's report."""

import plotly.graph_objects as go
import streamlit as st

from mmkit.corpus import open_korean
from mmkit.corpus.report import CorpusReport
from mmkit.figure_style import BLUE, styled
from mmkit.i18n import Language, Message, msg, percent
from mmkit.ui import charts, controls, folds, session
from mmkit.ui.text import Card, cards, escape, lead, md, notice, show_findings, t, table


def show_report(report: CorpusReport) -> None:
    lead(_headline(report))
    show_findings(report.warnings)
    cards(_cards(report))
    for note in report.notes:
        notice(note)
    if report.name == "sample":
        st.caption(md("corpus_page.about_sample"))
    if report.holds_out:
        st.caption(md("corpus.held_out_share", percent=100 * session.corpus().holdout))
    elif session.corpus().parts == ("train",):
        st.caption(md("corpus_page.nothing_held_out"))
    if report.name == open_korean.NAME:
        _credits()
    # The first records show at a glance whether the user's own files were read right.
    is_own = not session.corpus().is_built_in
    folds.folded(md("corpus_page.preview"), "records", lambda: _preview(report), is_own, holds=("part",))
    folds.folded(md("corpus_page.made_of"), "sources", lambda: _made_of(report), bool(report.shares))
    folds.folded(md("corpus_page.files", count=report.file_count), "read", lambda: _files(report))


def _made_of(report: CorpusReport) -> None:
    scripts, sources = st.columns(2, gap="large")
    with scripts:
        _heading("corpus_page.scripts")
        charts.show(script_mix(report, session.language()), key="corpus/scripts")
    with sources:
        _heading("corpus_page.by_source")
        table([_source_row(report, source) for source in report.sources])


def script_mix(report: CorpusReport, language: Language) -> go.Figure:
    counts = report.chars_by_script
    shares = [chars / report.chars for chars in counts.values()]
    bars = go.Bar(
        x=shares,
        y=[msg(f"corpus_page.script_{script}").render(language) for script in counts],
        orientation="h",
        marker_color=BLUE,
        text=[percent(share).replace("<", "&lt;") for share in shares],
        textposition="outside",
        cliponaxis=False,
        customdata=list(counts.values()),
        hovertemplate="%{y}: %{customdata:,}<extra></extra>",
    )
    figure = styled(
        go.Figure(bars),
        x_title=msg("corpus_page.share_of_chars").render(language),
        height=70 + 32 * len(counts),
    )
    figure.update_xaxes(tickformat=".0%", range=[0, 1.3 * max(shares)], fixedrange=True)
    return figure.update_yaxes(autorange="reversed", fixedrange=True)


def _source_row(report: CorpusReport, source: str) -> dict[str, str]:
    train, val = report.sources[source]
    cells = {"source": source, "train": f"{train:,}", "val": f"{val:,}"}
    if report.shares:
        cells["share_in_files"] = percent(report.share_in_files(source))
        cells["share_in_mix"] = percent(report.shares.get(source, 0))
    return {t(f"corpus_page.{name}"): cell for name, cell in cells.items()}


def _heading(key: str) -> None:
    st.subheader(md(key), anchor=False)


def _headline(report: CorpusReport) -> Message:
    return msg(
        "corpus_page.headline",
        name=report.name,
        records=report.records,
        chars=report.chars,
        hangul=percent(report.chars_by_script.get("hangul", 0) / report.chars),
        val=percent(report.val.records / report.records),
    )


def _cards(report: CorpusReport) -> list[Card]:
    about = "≈ " if report.is_estimate else ""
    duplicates, repairs = report.train.duplicates + report.val.duplicates, sum(report.repairs.values())
    parts = [
        Card(
            msg(f"corpus_page.{side}_records"),
            f"{part.records:,}",
            msg("corpus_page.part_size", chars=part.chars, size=_size(part.size_bytes)),
            help=msg(f"corpus_page.tip_{side}"),
        )
        for side, part in (("train", report.train), ("val", report.val))
    ]
    return [
        *parts,
        Card(
            msg("corpus_page.duplicates"),
            f"{about}{duplicates:,}",
            msg("corpus_page.of_records", share=percent(duplicates / report.records)),
            help=msg("corpus_page.tip_duplicates"),
        ),
        Card(
            msg("corpus_page.overlap"),
            f"{about}{percent(report.overlap_share)}",
            msg("corpus_page.of_validation"),
            help=msg("corpus_page.tip_overlap"),
        ),
        Card(
            msg("corpus_page.repairs"),
            f"{repairs:,}",
            msg(
                "corpus_page.read_as",
                encodings=", ".join(dict.fromkeys(file.encoding for file in report.files)),
            ),
            help=msg("corpus_page.tip_repairs"),
        ),
    ]


def _size(size_bytes: int) -> str:
    unit, scale = next((u for u in (("GB", 1e9), ("MB", 1e6)) if size_bytes >= u[1]), ("KB", 1e3))
    return f"{size_bytes / scale:,.1f} {unit}"


def _preview(report: CorpusReport) -> None:
    columns = ("text", "source") if len(report.sources) > 1 else ("text",)
    tabs = controls.tabs("part", {side: md(f"corpus_page.{side}") for side in ("train", "val")})
    for tab, part in zip(tabs, (report.train, report.val), strict=True):
        with tab:
            table(
                [{t(f"corpus_page.{name}"): getattr(row, name) for name in columns} for row in part.preview]
            )


def _credits() -> None:
    _heading("corpus_page.credits")
    st.markdown(
        "\n".join(
            f"- [{escape(c.name)}]({c.url}): {md(f'corpus_page.about_{c.name.lower()}')} · {escape(c.credit)} · "
            + escape(c.licence)
            for c in open_korean.COLLECTIONS
        )
    )
    st.caption(md("corpus_page.about_open"))


def _files(report: CorpusReport) -> None:
    table(
        [
            {
                t("corpus_page.file"): file.name,
                t("corpus_page.format"): file.format,
                t("corpus_page.encoding"): file.encoding_and_line_ends,
                t("corpus_page.field"): file.column or "–",
                t("corpus_page.records"): f"{file.records:,}",
            }
            for file in report.files
        ]
    )
    if report.file_count > len(report.files):
        st.caption(md("corpus_page.more_files", count=report.file_count - len(report.files)))
