"""Figures over vocabulary size, for the Size page and the report, with their sentences and plotted data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from mmkit.corpus import open_korean
from mmkit.figure_style import BLUE, COLOURS, GREY, Palette, plain, styled
from mmkit.i18n import Language, Message, msg
from mmkit.model.config import CONTEXT_TOKENS, Countable, count_parameters
from mmkit.model.pretrained import Model, model_name
from mmkit.size.open_korean_curve import beside
from mmkit.size.tradeoff import (
    MIN_USES,
    SMALLEST_FITTED,
    Point,
    RecipeCurve,
    SizeCurve,
    optimal_band,
    plotted_sizes,
)
from mmkit.tokenizer.bytelevel import MIN_VOCAB_SIZE

MEGA = 1e6
_SHARE_UP_TO = 65_536  # the embedding's share needs no training, so it is drawn this far on any corpus
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star", "hexagon", "triangle-down")
_WASH = "rgba(138, 144, 156, 0.13)"
_KOREAN_COLOUR = COLOURS[3]
_CHEAPEST = COLOURS[0]
_RECIPE_COLOURS = ("#8FB5F5", *COLOURS)  # the first line is wide and pale, since others lie on it
COST_COLOUR = COLOURS[1]
BESIDE_COLOUR = COLOURS[4]
BAND_COLOUR = "rgba(199, 154, 0, 0.26)"


def curve_figure(
    curve: SizeCurve,
    reference: Point,
    language: Language,
    palette: Palette,
    *,
    cheapest: int | None = None,
    korean: Sequence[tuple[int, float]] = (),
) -> Figure:
    """Chars/token on held-out and training text, beside a borrowed tokenizer."""
    overtaken, rate = curve.overtakes(reference), curve.held_out.chars_per_token
    sizes = plotted_sizes(curve.smallest, curve.largest, overtaken, cheapest)
    figure, colour = Figure(), palette(reference.name)
    add_line(figure, sizes, rate[sizes], msg("size.held_out").render(language), BLUE, width=5)
    training = curve.training.chars_per_token[sizes]
    add_line(figure, sizes, training, msg("size.training").render(language), GREY, dash="dash", width=2.5)
    name = plain(marked(reference.name, reference.lossless).render(language))
    span = min(curve.smallest, reference.vocab_size), max(_last_size(curve), reference.vocab_size)
    level = reference.chars_per_token
    label, theirs = f"{name} {level:.2f}", across(reference.vocab_size, *span)
    add_line(figure, span, [level, level], label, colour, dash="dot")
    if overtaken:
        text, ours = msg("size.mark_overtaken", size=overtaken).render(language), across(overtaken, *span)
        add_dot(
            figure,
            overtaken,
            rate[overtaken],
            text,
            colour,
            "circle",
            "bottom right" if ours < 0.7 else "top left",
        )
        label = label if abs(theirs - ours) > 0.5 else ""  # too close: only the legend names it
    position = "top right" if theirs < 0.2 else "bottom left" if theirs > 0.9 else "bottom center"
    add_dot(figure, reference.vocab_size, level, label, colour, "diamond", position)
    if cheapest:
        _star(figure, curve, cheapest, rate[cheapest], language, drop_px=72)
    if rare_from := curve.mostly_rare_from():
        shade(figure, rare_from, curve.largest, _WASH, msg("size.mark_rare").render(language))
    if curve.ran_out:
        figure.add_vline(curve.largest, line={"color": GREY, "width": 1.5})
        text = msg("size.mark_ran_out", size=curve.largest).render(language)
        side = "right" if across(curve.largest, *span) > 0.4 else "left"
        corner = {"x": math.log10(curve.largest), "xanchor": side, "y": 1, "yref": "paper", "borderpad": 4}
        figure.add_annotation(text=text, showarrow=False, **corner)
    highest = max(training[-1], rate[-1], level, _add_beside(figure, curve, language))
    highest = max(highest, _add_korean(figure, korean, language))
    over_size(figure, *span, msg("size.chars_per_token"), language, height=460)
    return figure.update_yaxes(range=[0, 1.12 * highest])


def sources_figure(curve: SizeCurve, language: Language) -> Figure:
    """Held-out chars/token of each source, the most compressible first."""
    sizes, figure = plotted_sizes(curve.smallest, curve.largest), Figure()
    ranked = sorted(curve.sources.items(), key=lambda item: -item[1].chars_per_token[-1])
    for index, (name, source) in enumerate(ranked):
        dash = _DASHES[index % len(_DASHES)]
        add_line(figure, sizes, source.chars_per_token[sizes], plain(name), COLOURS[index], dash=dash)
    return over_size(figure, curve.smallest, curve.largest, msg("size.chars_per_token"), language)


def rare_figure(curve: SizeCurve, language: Language) -> Figure:
    """The share of the vocabulary that the training text uses too seldom."""
    sizes, figure = plotted_sizes(curve.smallest, curve.largest), Figure()
    rare = curve.rare_tokens[sizes]
    add_line(figure, sizes, rare / sizes, msg("size.rare_line", uses=MIN_USES).render(language), BLUE)
    figure.update_traces(fill="tozeroy", fillcolor=_WASH, customdata=rare.tolist())
    figure.update_traces(hovertemplate="%{customdata:,} (%{y:.1%})<extra></extra>")
    over_size(figure, curve.smallest, curve.largest, msg("size.rare_axis"), language)
    return figure.update_yaxes(tickformat=".0%", hoverformat=".1%", range=[0, 1])


def embedding_figure(
    models: Mapping[str, Countable], language: Language, *, largest: int = _SHARE_UP_TO
) -> Figure:
    """The embedding's share of each model's parameters. The first model stands out."""
    largest, figure = max(largest, _SHARE_UP_TO), Figure()
    sizes = plotted_sizes(MIN_VOCAB_SIZE, largest)
    for index, (name, config) in enumerate(models.items()):
        shares = [count_parameters(config, size).share for size in sizes]
        add_line(figure, sizes, shares, plain(name), GREY if index else COST_COLOUR, dash=_DASHES[index])
    over_size(figure, MIN_VOCAB_SIZE, largest, msg("size.share_axis"), language)
    return figure.update_yaxes(tickformat=".0%", hoverformat=".1%", range=[0, 1])


def compute_figure(
    curve: SizeCurve,
    name: str,
    config: Countable,
    language: Language,
    context_tokens: int = CONTEXT_TOKENS,
) -> Figure:
    """One model's compute per character, with its lowest point."""
    cheapest, cost = (
        curve.cheapest(config, context_tokens),
        curve.flops_per_char(config, context_tokens) / MEGA,
    )
    sizes, figure = plotted_sizes(curve.smallest, curve.largest, cheapest), Figure()
    add_line(figure, sizes, cost[sizes], plain(name), COST_COLOUR)
    _star(figure, curve, cheapest, cost[cheapest], language, drop_px=32)
    over_size(figure, curve.smallest, curve.largest, msg("size.compute_axis"), language)
    return figure.update_yaxes(range=[0, 1.15 * cost[sizes].max()])


def recipes_figure(
    curves: Sequence[RecipeCurve], reference: Point, language: Language, palette: Palette
) -> Figure:
    """Each recipe at its actual sizes. One that loses text says so, and has hollow marks and a broken line.

    Two recipes can give almost the same curve. Each line is thinner than the one before, and has its marks at
    other sizes, so that the one beneath still shows.
    """
    figure, every = Figure(), [reference.vocab_size]
    for index, curve in enumerate(curves):
        sizes, rates = [p.vocab_size for p in curve.points], [p.chars_per_token for p in curve.points]
        label = marked(msg("size.recipe", name=curve.recipe), curve.lossless).render(language)
        width, dash = 8 if index == 0 else 4 - index / 3, "solid" if curve.lossless else "dot"
        add_line(figure, sizes, rates, label, _RECIPE_COLOURS[index], dash=dash, width=width)
        # A curve that is measured at every size gets a few marks, only to tell it from the others.
        dotted = range(len(sizes) - 1 - 3 * index, -1, -20) if curve.prefix_stable else range(len(sizes))
        marker = {
            "symbol": _SYMBOLS[index] + ("" if curve.lossless else "-open"),
            "size": [13 * (at in dotted or len(sizes) == 1) for at in range(len(sizes))],
            "opacity": 1,
            "line": {"width": 0 if curve.lossless else 2},
        }
        figure.data[-1].update(mode="lines+markers", marker=marker)
        every += sizes
    name = plain(marked(msg("size.borrowed", name=reference.name), reference.lossless).render(language))
    position = "top right" if across(reference.vocab_size, min(every), max(every)) < 0.5 else "top left"
    colour = palette(reference.name)
    add_dot(figure, reference.vocab_size, reference.chars_per_token, name, colour, "diamond", position)
    over_size(figure, min(every), max(every), msg("size.chars_per_token"), language, height=480)
    return figure.update_layout(hovermode="closest", legend_itemsizing="constant")


def curve_sentences(curve: SizeCurve, reference: Point) -> list[Message]:
    """What `curve_figure` shows."""
    overtaken, top = curve.overtakes(reference), curve.largest
    held_out, training = (
        float(curve.held_out.chars_per_token[top]),
        float(curve.training.chars_per_token[top]),
    )
    about = {"name": reference.name, "rate": reference.chars_per_token, "theirs": reference.vocab_size}
    sentences = [
        msg("size.overtaken", size=overtaken, **about)
        if overtaken
        else msg("size.unbeaten", size=top, **about),
        msg("size.gap", size=top, held_out=held_out, training=training),
    ]
    if curve.ran_out:
        sentences.append(msg("size.ran_out", size=top))
    if further := beside(curve):
        sentences.append(msg("size.beside", size=max(further), rate=further[max(further)]))
    return sentences


def curve_rows(curve: SizeCurve, reference: Point) -> list[dict[str, Any]]:
    """The plotted chars/token and rare tokens, a row for each plotted size."""
    columns = {
        "held_out_tokens": curve.held_out.tokens,
        "held_out_chars_per_token": curve.held_out.chars_per_token,
        "training_chars_per_token": curve.training.chars_per_token,
        "reference_chars_per_token": np.full(curve.largest + 1, reference.chars_per_token),
        "rare_tokens": curve.rare_tokens,
        **{f"chars_per_token:{name}": source.chars_per_token for name, source in curve.sources.items()},
    }
    sizes = plotted_sizes(curve.smallest, curve.largest, curve.overtakes(reference))
    return [{"vocab_size": size} | {key: at[size].item() for key, at in columns.items()} for size in sizes]


def embedding_rows(models: Mapping[str, Countable], largest: int = _SHARE_UP_TO) -> list[dict[str, Any]]:
    return [
        {"model": name, "vocab_size": size, **vars(count_parameters(config, size))}
        for name, config in models.items()
        for size in plotted_sizes(MIN_VOCAB_SIZE, max(largest, _SHARE_UP_TO))
    ]


def _star(
    figure: Figure, curve: SizeCurve, size: int, value: float, language: Language, drop_px: int
) -> None:
    """Mark the size of least compute with a star. Near either end, its label is aligned to stay inside."""
    place = across(size, curve.smallest, curve.largest)
    add_dot(figure, size, value, "", _CHEAPEST, "star", "top center")
    figure.add_annotation(
        text=msg("size.mark_cheapest", size=size).render(language),
        font={"color": _CHEAPEST, "weight": 600},
        x=math.log10(size),
        y=float(value),
        xanchor="left" if place < 0.5 else "center" if place < 0.82 else "right",
        ax=0,
        ay=drop_px,
        arrowcolor=_CHEAPEST,
        arrowhead=0,
        standoff=9,
    )


_HEADROOM = 1.12  # above the highest point, for the moving marker
_BAND_INK = "#A67C00"


def gain_figure(
    curve: SizeCurve,
    reference: Point,
    language: Language,
    palette: Palette,
    korean: Sequence[tuple[int, float]] = (),
) -> Figure:
    """Held-out chars/token, with the `korean` recipe's beside it and the borrowed tokenizer's as a level."""
    sizes = plotted_sizes(curve.smallest, curve.largest, count=120)
    level, colour = reference.chars_per_token, palette(reference.name)
    rates = curve.held_out.chars_per_token[sizes]
    further, last = beside(curve), _last_size(curve)
    highest = max(rates[-1], level, *further.values(), *dict(korean).values())
    figure = _area(sizes, rates.tolist(), BLUE, highest, last, language)
    if _add_korean(figure, korean, language):
        text = msg("size.recipe", name="korean").render(language)
        _label(figure, text, _KOREAN_COLOUR, *korean[2 * len(korean) // 3], xanchor="right", yanchor="bottom")
    add_line(figure, [sizes[0], last], [level, level], "", colour, dash="dot", width=4)
    if end := _add_beside(figure, curve, language):
        text = f"{open_korean.NAME} {end:.2f}"
        _label(figure, text, BESIDE_COLOUR, last, end, xanchor="right", yanchor="bottom")
    name = plain(marked(reference.name.rpartition("/")[2], reference.lossless).render(language))
    # A level that lies above the curve is named at the left, where the curve is far below it.
    is_low = level < 0.8 * rates[-1]
    x, anchor = (last, "right") if is_low else (sizes[0], "left")
    _label(figure, f"{name} {level:.2f}", colour, x, level, xanchor=anchor, yanchor="top")
    # This is in the shaded area, clear of the level and of the curve's dot.
    inside = (rates[-1] + 3 * level * is_low) / 4
    _label(figure, msg("lesson.view_ours").render(language), BLUE, sizes[-1], inside, xanchor="right")
    return figure.update_yaxes(tickformat=".1f")


def cost_figure(curve: SizeCurve, model: Model, language: Language) -> Figure:
    """The embedding's share of the model, with the compute-optimal band."""
    sizes = plotted_sizes(curve.smallest, _last_size(curve), count=120)
    shares = [count_parameters(model, size).share for size in sizes]
    figure = _area(sizes, shares, COST_COLOUR, shares[-1], sizes[-1], language)
    if (band := optimal_band(model)) and band.low < sizes[-1] and band.high > sizes[0]:
        shade(figure, max(band.low, sizes[0]), min(band.high, sizes[-1]), BAND_COLOUR, "")
        text, top = msg("size.band_label").render(language).replace("\n", "<br>"), _HEADROOM * shares[-1]
        x, side = (band.low, "right") if across(band.low, sizes[0], sizes[-1]) > 0.5 else (band.high, "left")
        _label(figure, text, _BAND_INK, x, top, xanchor=side, yanchor="top", align=side)
    return figure.update_yaxes(tickformat=".1~%")


def _last_size(curve: SizeCurve) -> int:
    """Where the axis of sizes ends."""
    return max(beside(curve), default=curve.largest)


def _add_beside(figure: Figure, curve: SizeCurve, language: Language) -> float:
    """Draw open-korean's curve if it belongs beside this one. Returns its highest point, or else 0."""
    if further := beside(curve):
        name = msg("size.beside_line").render(language)
        add_line(figure, list(further), further.values(), name, BESIDE_COLOUR, dash="dash")
    return max(further.values(), default=0)


def _add_korean(figure: Figure, korean: Sequence[tuple[int, float]], language: Language) -> float:
    """Draw the `korean` recipe's curve if there is one. Returns its highest point, or else 0."""
    if rates := dict(korean):
        name = msg("size.recipe", name="korean").render(language)
        add_line(figure, list(rates), rates.values(), name, _KOREAN_COLOUR)
    return max(rates.values(), default=0)


def _area(
    sizes: list[int], values: list[float], colour: str, highest: float, last_size: int, language: Language
) -> Figure:
    figure = Figure()
    add_line(figure, sizes, values, "", colour, width=6, simplify=False)
    red, green, blue = bytes.fromhex(colour[1:])
    figure.update_traces(fill="tozeroy", fillcolor=f"rgba({red}, {green}, {blue}, 0.13)")
    over_size(figure, sizes[0], last_size, msg("size.box"), language)
    figure.update_xaxes(title_standoff=6, tickangle=0)
    figure.update_yaxes(title=None, range=[0, _HEADROOM * highest], nticks=5)
    return figure.update_layout(showlegend=False, hovermode=False, margin={"l": 4, "r": 22, "t": 4, "b": 4})


def _label(figure: Figure, text: str, colour: str, size: int, value: float, **place: object) -> None:
    font = {"color": colour, "weight": 700}
    figure.add_annotation(
        text=text, font=font, x=math.log10(size), y=float(value), showarrow=False, borderpad=5, **place
    )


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
