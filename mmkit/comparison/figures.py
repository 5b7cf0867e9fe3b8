"""The charts of a comparison: on the whole text, and by group."""

import textwrap
from collections.abc import Sequence

import plotly.graph_objects as go

from mmkit.comparison.results import Result, cells, heading
from mmkit.figure_style import Palette, plain, styled
from mmkit.i18n import Language, msg, words

# The measures that can be drawn.
CHARTED = ("chars_per_token", "tokens", "ratio", "unknown_rate", "over_context", "cost", "monthly_cost")
_MOST_BARS_WITH_FIGURES = 48
_BAR_PX, _THIN_BAR_PX = 24, 8
_FIGURE_PX = 72  # the room for the figure beside the longest bar
_LABEL_CHARS = 16  # in a line of a group's name, so that a phone has room left for the bars


def _name(row: Result, language: Language) -> str:
    return (
        row.tokenizer if row.lossless else msg("comparison.lossy_name", name=row.tokenizer).render(language)
    )


def overall(rows: Sequence[Result], measure: str, palette: Palette, language: Language) -> go.Figure:
    """A bar for each tokenizer, from the top down. It is hatched if the tokenizer changes the text."""
    bars = go.Bar(
        x=[getattr(row, measure) for row in rows],
        y=[plain(_name(row, language)) for row in rows],
        text=[words(cells(row)[measure], language) for row in rows],
        orientation="h",
        marker={
            "color": [palette(row.tokenizer) for row in rows],
            "pattern": {"shape": ["" if row.lossless else "/" for row in rows]},
        },
        textposition="outside",
        cliponaxis=False,
        hoverinfo="y+text",
    )
    title = plain(heading(measure, None).render(language))
    figure = styled(go.Figure(bars), x_title=title, height=80 + 42 * len(rows))
    figure.update_xaxes(exponentformat="none").update_layout(margin_r=_FIGURE_PX)
    return figure.update_yaxes(type="category", autorange="reversed", ticksuffix=" ")


def by_group(
    rows: Sequence[Result], measure: str, context: int | None, palette: Palette, language: Language
) -> go.Figure:
    """A bar for each tokenizer in each group. It is hatched where the tokenizer changes that group's text."""
    groups, figure = [plain(name) for name in rows[0].groups], go.Figure()
    has_figures = len(rows) * len(groups) <= _MOST_BARS_WITH_FIGURES
    for row in rows:
        name = _name(row, language)
        figure.add_bar(
            name=plain(name),
            x=[getattr(group, measure) for group in row.groups.values()],
            y=groups,
            orientation="h",
            marker={
                "color": palette(row.tokenizer),
                "pattern": {"shape": ["" if group.lossless else "/" for group in row.groups.values()]},
            },
            text=[words(cells(group)[measure], language) for group in row.groups.values()],
            textposition="outside" if has_figures else "none",
            cliponaxis=False,
            hovertemplate=f"{plain(name)}<br>%{{y}}: %{{text}}<extra></extra>",
        )
    group_px = 16 + max(len(rows) * (_BAR_PX if has_figures else _THIN_BAR_PX), _BAR_PX)
    title = plain(heading(measure, context).render(language))
    styled(figure, x_title=title, height=110 + len(groups) * group_px)
    figure.update_xaxes(
        tickformat=".1%" if measure == "unknown_rate" else None, rangemode="tozero", exponentformat="none"
    )
    labels = [
        "<br>".join(map(plain, textwrap.wrap(name, _LABEL_CHARS, max_lines=2, placeholder="…")))
        for name in rows[0].groups
    ]
    figure.update_yaxes(type="category", autorange="reversed", tickvals=groups, ticktext=labels)
    return figure.update_layout(barmode="group", showlegend=True, margin_r=_FIGURE_PX)
