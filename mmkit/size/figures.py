"""Figures over vocabulary size, for the Size page and the report, with their sentences and plotted data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from mmkit.figure_style import BLUE, COLOURS, GREY, Palette, plain, styled
from mmkit.i18n import Language, Message, msg
from mmkit.model.config import CONTEXT_TOKENS, MINIMIND3, SMALL, MiniMindConfig, count_parameters
from mmkit.size.tradeoff import MIN_USES, Point, RecipeCurve, SizeCurve, plotted_sizes
from mmkit.tokenizer.bytelevel import MIN_VOCAB_SIZE

MODELS = {"MiniMind-3": MINIMIND3, "SMALL": SMALL}
MEGA = 1e6
_SHARE_UP_TO = 65_536  # the share needs no training, so it is drawn this far on any corpus
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star", "hexagon", "triangle-down")
_WASH = "rgba(138, 144, 156, 0.13)"
_CHEAPEST = COLOURS[0]


def curve_figure(
    curve: SizeCurve, reference: Point, language: Language, palette: Palette, *, cheapest: int | None = None
) -> Figure:
    """Chars/token on held-out and training text, beside a borrowed tokenizer."""
    overtaken, rate = curve.overtakes(reference), curve.held_out.chars_per_token
    sizes = plotted_sizes(curve.smallest, curve.largest, overtaken, cheapest)
    figure, colour = Figure(), palette(reference.name)
    _line(figure, sizes, rate[sizes], msg("size.held_out").render(language), BLUE, width=5)
    training = curve.training.chars_per_token[sizes]
    _line(figure, sizes, training, msg("size.training").render(language), GREY, dash="dash", width=2.5)
    name = plain(_marked(reference.name, reference.lossless).render(language))
    span = min(curve.smallest, reference.vocab_size), max(curve.largest, reference.vocab_size)
    level = reference.chars_per_token
    label, theirs = f"{name} {level:.2f}", _across(reference.vocab_size, *span)
    _line(figure, span, [level, level], label, colour, dash="dot")
    if overtaken:
        text, ours = msg("size.mark_overtaken", size=overtaken).render(language), _across(overtaken, *span)
        _dot(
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
    _dot(figure, reference.vocab_size, level, label, colour, "diamond", position)
    if cheapest:
        _star(figure, curve, cheapest, rate[cheapest], language, drop_px=72)
    if rare_from := curve.mostly_rare_from():
        text = msg("size.mark_rare").render(language)
        band = {"fillcolor": _WASH, "line_width": 0, "layer": "below", "name": text, "showlegend": True}
        figure.add_shape(type="rect", x0=rare_from, x1=curve.largest, y0=0, y1=1, yref="paper", **band)
    if curve.ran_out:
        figure.add_vline(curve.largest, line={"color": GREY, "width": 1.5})
        text = msg("size.mark_ran_out", size=curve.largest).render(language)
        side = "right" if _across(curve.largest, *span) > 0.4 else "left"
        corner = {"x": math.log10(curve.largest), "xanchor": side, "y": 1, "yref": "paper", "borderpad": 4}
        figure.add_annotation(text=text, showarrow=False, **corner)
    _over_size(figure, *span, msg("size.chars_per_token"), language, height=460)
    return figure.update_yaxes(range=[0, 1.12 * max(training[-1], rate[-1], level)])


def sources_figure(curve: SizeCurve, language: Language) -> Figure:
    """Held-out chars/token of each source, the most compressible first."""
    sizes, figure = plotted_sizes(curve.smallest, curve.largest), Figure()
    ranked = sorted(curve.sources.items(), key=lambda item: -item[1].chars_per_token[-1])
    for index, (name, source) in enumerate(ranked):
        dash = _DASHES[index % len(_DASHES)]
        _line(figure, sizes, source.chars_per_token[sizes], plain(name), COLOURS[index], dash=dash)
    return _over_size(figure, curve.smallest, curve.largest, msg("size.chars_per_token"), language)


def rare_figure(curve: SizeCurve, language: Language) -> Figure:
    """The share of the vocabulary that the training text uses too seldom."""
    sizes, figure = plotted_sizes(curve.smallest, curve.largest), Figure()
    rare = curve.rare_tokens[sizes]
    _line(figure, sizes, rare / sizes, msg("size.rare_line", uses=MIN_USES).render(language), BLUE)
    figure.update_traces(fill="tozeroy", fillcolor=_WASH, customdata=rare.tolist())
    figure.update_traces(hovertemplate="%{customdata:,} (%{y:.1%})<extra></extra>")
    _over_size(figure, curve.smallest, curve.largest, msg("size.rare_axis"), language)
    return figure.update_yaxes(tickformat=".0%", hoverformat=".1%", range=[0, 1])


def embedding_figure(
    models: Mapping[str, MiniMindConfig], language: Language, *, largest: int = _SHARE_UP_TO
) -> Figure:
    """The embedding's share of each model's parameters."""
    largest, figure = max(largest, _SHARE_UP_TO), Figure()
    sizes = plotted_sizes(MIN_VOCAB_SIZE, largest)
    for index, (name, config) in enumerate(models.items()):
        shares = [count_parameters(replace(config, vocab_size=size)).share for size in sizes]
        _line(figure, sizes, shares, plain(name), COLOURS[index + 1], dash=_DASHES[index])
    _over_size(figure, MIN_VOCAB_SIZE, largest, msg("size.share_axis"), language)
    return figure.update_yaxes(tickformat=".0%", hoverformat=".1%", range=[0, 1])


def compute_figure(
    curve: SizeCurve,
    name: str,
    config: MiniMindConfig,
    language: Language,
    context_tokens: int = CONTEXT_TOKENS,
) -> Figure:
    """One model's compute per character, with its lowest point."""
    cheapest, cost = (
        curve.cheapest(config, context_tokens),
        curve.flops_per_char(config, context_tokens) / MEGA,
    )
    sizes, figure = plotted_sizes(curve.smallest, curve.largest, cheapest), Figure()
    _line(figure, sizes, cost[sizes], plain(name), BLUE)
    _star(figure, curve, cheapest, cost[cheapest], language, drop_px=32)
    _over_size(figure, curve.smallest, curve.largest, msg("size.compute_axis"), language)
    return figure.update_yaxes(range=[0, 1.15 * cost[sizes].max()])


def recipes_figure(
    curves: Sequence[RecipeCurve], reference: Point, language: Language, palette: Palette
) -> Figure:
    """Each recipe at its actual sizes. One that loses text says so, and has hollow marks or a broken line."""
    figure, every = Figure(), [reference.vocab_size]
    for index, curve in enumerate(curves):
        sizes, rates = zip(
            *((point.vocab_size, point.chars_per_token) for point in curve.points), strict=True
        )
        label = _marked(msg("size.recipe", name=curve.recipe), curve.lossless).render(language)
        colour = (BLUE, *COLOURS)[index]
        _line(figure, sizes, rates, label, colour, dash="solid" if curve.lossless else "dot")
        symbol = _SYMBOLS[index] + ("" if curve.lossless else "-open")
        last = len(sizes) - 1  # a whole line needs only one mark, to tell it from the others
        shown = [12 * (not curve.prefix_stable or at == last) for at in range(len(sizes))]
        marker = {
            "symbol": symbol,
            "size": shown,
            "opacity": 1,
            "line": {"width": 0 if curve.lossless else 2},
        }
        figure.data[-1].update(mode="lines+markers", marker=marker)
        every += sizes
    name = plain(_marked(msg("size.borrowed", name=reference.name), reference.lossless).render(language))
    position = "top right" if _across(reference.vocab_size, min(every), max(every)) < 0.5 else "top left"
    _dot(
        figure,
        reference.vocab_size,
        reference.chars_per_token,
        name,
        palette(reference.name),
        "diamond",
        position,
    )
    _over_size(figure, min(every), max(every), msg("size.chars_per_token"), language, height=480)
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
    return [*sentences, msg("size.ran_out", size=top)] if curve.ran_out else sentences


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


def embedding_rows(models: Mapping[str, MiniMindConfig], largest: int = _SHARE_UP_TO) -> list[dict[str, Any]]:
    return [
        {"model": name, "vocab_size": size, **vars(count_parameters(replace(config, vocab_size=size)))}
        for name, config in models.items()
        for size in plotted_sizes(MIN_VOCAB_SIZE, max(largest, _SHARE_UP_TO))
    ]


def _marked(name: str | Message, lossless: bool) -> Message:
    return msg("size.lossless" if lossless else "size.lossy", name=name)


def _line(figure: Figure, sizes: Sequence[int], values: Any, name: str, colour: str, **line: Any) -> None:
    y = [float(value) for value in values]
    figure.add_scatter(x=list(sizes), y=y, name=name, mode="lines", line={"color": colour, "width": 3} | line)


def _dot(figure: Figure, size: int, value: float, text: str, colour: str, symbol: str, position: str) -> None:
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


def _across(size: int, smallest: int, largest: int) -> float:
    """From 0 at the left of a logarithmic axis to 1 at its right."""
    return math.log(size / smallest) / (math.log(largest / smallest) or 1)


def _star(
    figure: Figure, curve: SizeCurve, size: int, value: float, language: Language, drop_px: int
) -> None:
    """The cheapest size. Its label hangs below the curve, and leans inwards near either end."""
    across = _across(size, curve.smallest, curve.largest)
    _dot(figure, size, value, "", _CHEAPEST, "star", "top center")
    figure.add_annotation(
        text=msg("size.mark_cheapest", size=size).render(language),
        font={"color": _CHEAPEST, "weight": 600},
        x=math.log10(size),
        y=float(value),
        xanchor="left" if across < 0.5 else "center" if across < 0.82 else "right",
        ax=0,
        ay=drop_px,
        arrowcolor=_CHEAPEST,
        arrowhead=0,
        standoff=9,
    )


def _over_size(
    figure: Figure, smallest: int, largest: int, y_title: Message, language: Language, height: int = 340
) -> Figure:
    styled(
        figure,
        x_title=msg("size.vocab_size").render(language),
        y_title=y_title.render(language),
        height=height,
    )
    ticks = [2**power for power in range(8, 21, 2 if largest > 16 * smallest else 1)]
    if largest < 4 * smallest:  # a tiny corpus's curve may hold only one power of two
        ticks = list(range(250, 1100, 50 if largest < 2 * smallest else 250))
    limits = [math.log10(smallest * 0.94), math.log10(largest * 1.12)]
    figure.update_xaxes(type="log", range=limits, tickvals=ticks, tickformat=",d", hoverformat=",d")
    figure.update_xaxes(fixedrange=True).update_yaxes(fixedrange=True, hoverformat=",.3f")
    return figure.update_layout(hovermode="x unified", showlegend=True, margin_r=24)
