"""The parts that figures over vocabulary size are built from."""

import math
from collections.abc import Iterable, Sequence

from plotly.graph_objects import Figure

from mmkit.figure_style import COLOURS, styled
from mmkit.i18n import Language, Message, msg
from mmkit.model.pretrained import Model, model_name
from mmkit.size.optimal import SMALLEST_FITTED, optimal_band

COST_COLOUR = COLOURS[1]
BAND_COLOUR = "rgba(199, 154, 0, 0.26)"


def add_line(
    figure: Figure, x: Sequence[float], y: Iterable[float], name: str, colour: str, **line: object
) -> None:
    style = {"color": colour, "width": 3, **line}
    figure.add_scatter(x=list(x), y=[float(value) for value in y], name=name, mode="lines", line=style)


def add_dot(
    figure: Figure, size: int, value: float, text: str, colour: str, symbol: str, position: str
) -> None:
    figure.add_scatter(
        x=[size],
        y=[float(value)],
        text=[text],
        mode="markers+text",
        marker={"color": colour, "symbol": symbol, "size": 17 if symbol == "star" else 11},
        textposition=position,
        textfont={"color": colour, "weight": 600},
        showlegend=False,
        hoverinfo="skip",
        cliponaxis=False,
    )


def shade(figure: Figure, start: int, end: int, colour: str, name: str) -> None:
    look = {"fillcolor": colour, "line_width": 0, "layer": "below", "name": name, "showlegend": True}
    figure.add_shape(type="rect", x0=start, x1=end, y0=0, y1=1, yref="paper", **look)


def add_band(figure: Figure, model: Model, language: Language) -> Figure:
    """Shade the compute-optimal sizes for the model, if it is large enough to have any."""
    if band := optimal_band(model):
        shade(
            figure,
            band.low,
            band.high,
            BAND_COLOUR,
            msg("size.mark_band", low=band.low, high=band.high).render(language),
        )
    return figure


def band_sentence(model: Model) -> Message:
    about = {"name": model_name(model), "millions": model.body.parameters / 1e6}
    if band := optimal_band(model):
        return msg("size.band", low=band.low, high=band.high, **about)
    return msg("size.no_band", smallest=SMALLEST_FITTED / 1e6, **about)


def marked(name: str | Message, lossless: bool) -> Message:
    """A tokenizer's name, with a warning if it loses text."""
    return msg("size.lossless" if lossless else "size.lossy", name=name)


def across(size: int, smallest: int, largest: int) -> float:
    """Where `size` lies on a logarithmic axis, from 0 at the left to 1 at the right."""
    return math.log(size / smallest) / (math.log(largest / smallest) or 1)


def over_size(
    figure: Figure, smallest: int, largest: int, y_title: Message, language: Language, height: int = 340
) -> Figure:
    """Give the figure the common layout, and a logarithmic axis of vocabulary sizes."""
    x_title = msg("size.vocab_size").render(language)
    styled(figure, x_title=x_title, y_title=y_title.render(language), height=height)
    ticks = [2**power for power in range(8, 21, 2 if largest > 16 * smallest else 1)]
    if largest < 4 * smallest:  # a tiny corpus's curve may hold only one power of two
        ticks = list(range(250, 1100, 50 if largest < 2 * smallest else 250))
    limits = [math.log10(smallest * 0.94), math.log10(largest * 1.12)]
    figure.update_xaxes(type="log", range=limits, tickvals=ticks, tickformat=",d", hoverformat=",d")
    figure.update_xaxes(fixedrange=True).update_yaxes(fixedrange=True, hoverformat=",.3f")
    return figure.update_layout(hovermode="x unified", showlegend=True, margin_r=24)
