"""The language comparison in sentences, figures and rows, for the page, the command and the report."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mmkit.figure_style import Palette, plain, styled
from mmkit.i18n import Language, Message, msg
from mmkit.languages.parallel_text import ENGLISH, KOREAN
from mmkit.languages.parity import PERCENTILES, Cost, Parity, language_name

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MUCH_LONGER = 1.25  # with English this much longer than the shortest, a ratio is misleadingly low


def main_language(result: Parity) -> str:
    return (
        KOREAN if KOREAN in result.languages else next(code for code in result.languages if code != ENGLISH)
    )


def credit(result: Parity) -> Message:
    """Which text was counted, and whose it is."""
    return msg(f"parity.text_{result.kind}", name=result.text, sentences=result.sentences)


def headline(result: Parity, code: str | None = None) -> Message:
    """The first tokenizer's ratio for one language."""
    code, (name, costs) = code or main_language(result), next(iter(result.costs.items()))
    cost = costs[code]
    low, high = cost.interval
    key = "parity.headline_level" if low <= 1 <= high else "parity.headline"
    return msg(key, name=name, language=language_name(code), ratio=cost.ratio_to_en, low=low, high=high)


def low_ratio(result: Parity, code: str | None = None) -> Message | None:
    """Warn if the lowest ratio is low mainly because that tokenizer spends many tokens on English."""
    code, costs = code or main_language(result), result.costs
    name = min(costs, key=lambda name: costs[name][code].ratio_to_en)
    best = min(costs, key=lambda name: costs[name][ENGLISH].tokens)
    english, other = costs[name][ENGLISH], costs[best][ENGLISH]
    if english.tokens < _MUCH_LONGER * other.tokens:
        return None
    return msg(
        "parity.long_english",
        name=name,
        ratio=costs[name][code].ratio_to_en,
        english=english.tokens / result.sentences,
        best=best,
        best_english=other.tokens / result.sentences,
    )


def sentences(result: Parity) -> list[Message]:
    return [headline(result), *filter(None, [low_ratio(result)]), *result.findings, credit(result)]


def spread_sentence(result: Parity, code: str) -> Message:
    name, costs = next(iter(result.costs.items()))
    low, _, median, _, high = costs[code].spread
    return msg("parity.spread", name=name, language=language_name(code), low=low, median=median, high=high)


def sentences_in_window(result: Parity, cost: Cost, window_tokens: int) -> int:
    """How many sentences of average length fit."""
    return window_tokens * result.sentences // cost.tokens


def window_sentence(result: Parity, code: str, window_tokens: int) -> Message:
    name, costs = next(iter(result.costs.items()))
    english, other = (sentences_in_window(result, costs[which], window_tokens) for which in (ENGLISH, code))
    language = language_name(code)
    return msg(
        "parity.window", name=name, window=window_tokens, english=english, language=language, other=other
    )


def rows(result: Parity) -> list[dict[str, Any]]:
    return [
        {
            "text": result.text,
            "sentences": result.sentences,
            "tokenizer": name,
            "language": code,
            "tokens": cost.tokens,
            "ratio_to_en": cost.ratio_to_en,
            "ratio_low": cost.interval[0],
            "ratio_high": cost.interval[1],
            "tokens_per_sentence": cost.tokens / result.sentences,
            "chars": cost.chars,
            "chars_per_token": cost.chars_per_token,
            **{
                f"sentence_ratio_p{rank}": ratio for rank, ratio in zip(PERCENTILES, cost.spread, strict=True)
            },
            "unknown_rate": cost.unknown_rate,
            "round_trip_rate": cost.round_trip_rate,
            "lossless": cost.lossless,
            "training_text": cost.training_share > 0,
        }
        for name, costs in result.costs.items()
        for code, cost in costs.items()
    ]


def figure(result: Parity, language: Language, palette: Palette) -> "Figure":
    """Each language's tokens over English's, with the interval."""
    codes = [code for code in result.languages if code != ENGLISH]
    chart = _bars(result, codes, language, palette, lambda cost: cost.ratio_to_en, "{:.2f}")
    for trace, costs in zip(chart.data, result.costs.values(), strict=True):
        above = [costs[code].interval[1] - costs[code].ratio_to_en for code in codes]
        below = [costs[code].ratio_to_en - costs[code].interval[0] for code in codes]
        trace.error_x = {
            "array": above,
            "arrayminus": below,
            "thickness": 1.5,
            "width": 3,
            "color": "#808896",
        }
    for label, cost in zip(chart.layout.annotations, _in_order(result, codes), strict=True):
        label.x = cost.interval[1]
    return _at_one(chart).update_xaxes(title=msg("parity.axis_ratio").render(language))


def lengths_figure(result: Parity, language: Language, palette: Palette) -> "Figure":
    """The number of tokens in an average sentence of each language."""
    chart = _bars(
        result, result.languages, language, palette, lambda cost: cost.tokens / result.sentences, "{:,.1f}"
    )
    return chart.update_xaxes(title=msg("parity.axis_length").render(language))


def window_figure(
    result: Parity, code: str, window_tokens: int, language: Language, palette: Palette
) -> "Figure":
    def fitting(cost: Cost) -> int:
        return sentences_in_window(result, cost, window_tokens)

    chart = _bars(result, [code, ENGLISH], language, palette, fitting, "{:,}")
    return chart.update_xaxes(title=msg("parity.axis_window", window=window_tokens).render(language))


def spread_figure(result: Parity, code: str, language: Language, palette: Palette) -> "Figure":
    """A box for each tokenizer over the sentences' own ratios."""
    import plotly.graph_objects as go

    chart = go.Figure()
    for name, costs in result.costs.items():
        marks = zip(("lowerfence", "q1", "median", "q3", "upperfence"), costs[code].spread, strict=True)
        label = _label(name, [costs[code], costs[ENGLISH]], language)
        box = {mark: [round(ratio, 2)] for mark, ratio in marks}
        chart.add_box(
            y=[label], name=label, orientation="h", marker_color=palette(name), hoverinfo="skip", **box
        )
    styled(chart, x_title=msg("parity.axis_spread").render(language), height=_height(result, 2))
    chart.update_layout(showlegend=False, xaxis={"rangemode": "tozero", "showgrid": True})
    return _at_one(chart.update_yaxes(type="category", autorange="reversed", title=None))


def _bars(
    result: Parity,
    codes: list[str],
    language: Language,
    palette: Palette,
    value: Callable[[Cost], float],
    form: str,
) -> "Figure":
    """One group of bars for each language, in the legend's order. A bar is hatched if text was lost."""
    import plotly.graph_objects as go

    chart, thickness, labels = go.Figure(), 0.8 / len(result.costs), []
    for index, (name, costs) in enumerate(result.costs.items()):
        places = [group - 0.4 + (index + 0.5) * thickness for group in range(len(codes))]
        values = [value(costs[code]) for code in codes]
        chart.add_bar(
            x=values,
            y=places,
            width=0.9 * thickness,
            orientation="h",
            name=_label(name, list(costs.values()), language),
            marker={
                "color": palette(name),
                "pattern_shape": ["" if costs[code].lossless else "/" for code in codes],
            },
            hoverinfo="name",
            hoverlabel_namelength=-1,
        )
        labels += [{"x": x, "y": y, "text": form.format(x)} for x, y in zip(values, places, strict=True)]
    styled(chart, height=_height(result, len(codes)))
    names = [plain(language_name(code).render(language)) for code in codes]
    return chart.update_layout(
        barmode="overlay",
        showlegend=True,
        legend={"itemclick": False, "itemdoubleclick": False},  # a hidden bar would leave its label behind
        annotations=[label | {"showarrow": False, "xanchor": "left", "xshift": 3} for label in labels],
        xaxis={"rangemode": "tozero", "showgrid": True},
        yaxis={"tickvals": list(range(len(codes))), "ticktext": names, "range": [len(codes) - 0.5, -0.5]},
    ).update_yaxes(showgrid=False, zeroline=False, title=None)


def _in_order(result: Parity, codes: list[str]) -> list[Cost]:
    return [costs[code] for costs in result.costs.values() for code in codes]


def _label(name: str, costs: list[Cost], language: Language) -> str:
    is_lossless = all(cost.lossless for cost in costs)
    return plain(name if is_lossless else msg("parity.marked_lossy", name=name).render(language))


def _height(result: Parity, groups: int) -> int:
    legend = 20 * len(result.costs)  # long names take a line each
    return 100 + legend + groups * (24 * len(result.costs) + 16)


def _at_one(chart: "Figure") -> "Figure":
    """Add a dashed line at the ratio 1, where a language costs as much as English."""
    return chart.add_vline(1, line={"dash": "dash", "width": 1.5, "color": "#808896"})
