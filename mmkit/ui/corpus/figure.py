"""A corpus's mix of scripts."""

import plotly.graph_objects as go

from mmkit.corpus.repeats import percent
from mmkit.corpus.report import CorpusReport
from mmkit.figure_style import BLUE, styled
from mmkit.i18n import Language, msg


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
