"""The two small figures that stand beside the slider. They share their sizes, and are labelled without a legend."""

import math

from plotly.graph_objects import Figure

from mmkit.figure_style import BLUE, Palette, plain
from mmkit.i18n import Language, msg
from mmkit.model.config import count_parameters
from mmkit.model.pretrained import Model
from mmkit.size.drawing import BAND_COLOUR, COST_COLOUR, across, add_line, marked, over_size, shade
from mmkit.size.optimal import optimal_band
from mmkit.size.tradeoff import Point, SizeCurve, plotted_sizes

_HEADROOM = 1.12  # above the highest point, for the moving marker
_BAND_INK = "#A67C00"


def gain_figure(curve: SizeCurve, reference: Point, language: Language, palette: Palette) -> Figure:
    """Held-out chars/token, with the borrowed tokenizer's as a level."""
    sizes, level, colour = _sizes(curve), reference.chars_per_token, palette(reference.name)
    rates = curve.held_out.chars_per_token[sizes]
    figure = _area(sizes, rates.tolist(), BLUE, max(rates[-1], level), language)
    add_line(figure, [sizes[0], sizes[-1]], [level, level], "", colour, dash="dot", width=4)
    name = plain(marked(reference.name.rpartition("/")[2], reference.lossless).render(language))
    # A level that lies above the curve is named at the left, where the curve is far below it.
    x, anchor = (sizes[-1], "right") if level < 0.8 * rates[-1] else (sizes[0], "left")
    _label(figure, f"{name} {level:.2f}", colour, x, level, xanchor=anchor, yanchor="top")
    return figure.update_yaxes(tickformat=".1f")


def cost_figure(curve: SizeCurve, model: Model, language: Language) -> Figure:
    """The embedding's share of the model, with the compute-optimal band."""
    sizes = _sizes(curve)
    shares = [count_parameters(model, size).share for size in sizes]
    figure = _area(sizes, shares, COST_COLOUR, shares[-1], language)
    if (band := optimal_band(model)) and band.low < sizes[-1] and band.high > sizes[0]:
        shade(figure, max(band.low, sizes[0]), min(band.high, sizes[-1]), BAND_COLOUR, "")
        text, top = msg("size.band_label").render(language).replace("\n", "<br>"), _HEADROOM * shares[-1]
        x, side = (band.low, "right") if across(band.low, sizes[0], sizes[-1]) > 0.5 else (band.high, "left")
        _label(figure, text, _BAND_INK, x, top, xanchor=side, yanchor="top", align=side)
    return figure.update_yaxes(tickformat=".1~%")


def _sizes(curve: SizeCurve) -> list[int]:
    return plotted_sizes(curve.smallest, curve.largest, count=120)


def _area(sizes: list[int], values: list[float], colour: str, highest: float, language: Language) -> Figure:
    figure = Figure()
    add_line(figure, sizes, values, "", colour, width=6, simplify=False)
    red, green, blue = bytes.fromhex(colour[1:])
    figure.update_traces(fill="tozeroy", fillcolor=f"rgba({red}, {green}, {blue}, 0.13)")
    over_size(figure, sizes[0], sizes[-1], msg("size.box"), language)
    figure.update_xaxes(title_standoff=6, tickangle=0)
    figure.update_yaxes(title=None, range=[0, _HEADROOM * highest], nticks=5)
    return figure.update_layout(showlegend=False, hovermode=False, margin={"l": 4, "r": 22, "t": 4, "b": 4})


def _label(figure: Figure, text: str, colour: str, size: int, value: float, **place: object) -> None:
    font = {"color": colour, "weight": 700}
    figure.add_annotation(
        text=text, font=font, x=math.log10(size), y=float(value), showarrow=False, borderpad=5, **place
    )
