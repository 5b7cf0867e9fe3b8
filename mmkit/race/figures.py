"""A race as curves, sentences and rows, for the page, the command and the report."""

from typing import TYPE_CHECKING, Any

from mmkit.figure_style import Palette, plain, styled
from mmkit.findings import Findings
from mmkit.i18n import Language, Message, msg
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.race.outcome import ONE_SEED_MARGIN, Entrant, Race

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MANY_PASSES = 4  # after about this many passes, rereading a text teaches less than new text would
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star", "hexagon", "triangle-down")


def sentences(result: Race) -> list[Message]:
    """The verdict, how far it can be trusted, and any warnings."""
    return [verdict(result), terms(result), *findings(result)]


def verdict(result: Race) -> Message:
    """Who won, or why nobody did and what to change."""
    judged, (best, *others) = result.verdict, result.ranking
    about = {"name": best.tokenizer, "bits": best.bits_per_byte}
    if not others:
        return msg("race.alone", **about)
    if judged.reason:
        return judged.reason
    second = others[0]
    gain = 1 - best.bits_per_byte / second.bits_per_byte
    return msg("race.winner", **about, second=second.tokenizer, theirs=second.bits_per_byte, gain=gain)


def terms(result: Race) -> Message:
    """What the models were trained and scored on, and what counts as a tie."""
    seeds = (
        msg("race.several_seeds", seeds=result.seeds)
        if result.seeds > 1
        else msg("race.one_seed", margin=ONE_SEED_MARGIN)
    )
    about = {"corpus": result.corpus, "device": result.device.upper(), "held_out": result.held_out_bytes}
    return msg("race.terms", budget=result.budget.in_words(), seeds=seeds, **about)


def findings(result: Race) -> Findings:
    found = [
        msg("race.trained_on_held_out", name=each.tokenizer, share=each.training_share)
        for each in result.entrants
        if each.training_share > MAX_OVERLAP
    ]
    if result.overlap_share > MAX_OVERLAP:
        found.append(msg("race.overlap", share=result.overlap_share))
    if result.too_short:
        found.append(
            msg("race.too_short", tokens=result.fewest_tokens, budget=result.sufficient_budget.in_words())
        )
    runs = [run for each in result.entrants for run in each.runs]
    passes = max(run.points[-1].text_bytes for run in runs) / result.training_bytes
    if passes > MANY_PASSES:
        found.append(msg("race.many_passes", passes=passes, kilobytes=result.training_bytes / 1e3))
    return (*found, *result.notes)


def loss_lesson(result: Race) -> Message:
    """Why loss per token cannot judge this race, with this race's numbers."""
    ranking = result.ranking
    best, lowest = ranking[0], min(ranking, key=lambda each: each.loss_per_token)
    if not result.verdict.withheld and result.beats(best, lowest):
        return msg("race.loss_misleads", **_loss_figures(lowest, best))
    shortest, *others = sorted(ranking, key=lambda each: each.bytes_per_token)
    if not others or others[-1].bytes_per_token == shortest.bytes_per_token:
        return msg("race.loss_same_split")
    return msg("race.loss_differs", **_loss_figures(shortest, others[-1]))


def _loss_figures(one: Entrant, other: Entrant) -> dict[str, object]:
    return {
        f"{side}_{name}": getattr(each, name)
        for side, each in (("one", one), ("other", other))
        for name in ("tokenizer", "loss_per_token", "bytes_per_token", "bits_per_byte")
    }


def place(result: Race, entrant: Entrant) -> int | None:
    """One more than the number of entrants that beat it, so that a tie shares a place. None without a winner."""
    if result.verdict.withheld:
        return None
    return 1 + sum(result.beats(other, entrant) for other in result.ranking)


def figure(result: Race, language: Language, palette: Palette) -> "Figure":
    """Held-out bits per byte against the budget, a line for each seed. A ring marks each run's score."""
    from plotly.graph_objects import Figure

    drawn, kind = Figure(), result.budget.kind
    for lane, entrant in enumerate(result.entrants):
        colour, shared = palette(entrant.tokenizer), {"name": plain(entrant.tokenizer), "legendgroup": lane}
        for run in entrant.runs:
            drawn.add_scatter(
                x=[point.spent(kind) for point in run.points],
                y=[point.bits_per_byte for point in run.points],
                mode="lines+markers",
                line={"color": colour, "width": 3 if result.seeds == 1 else 2},
                marker={"symbol": _SYMBOLS[lane], "size": 9},
                showlegend=run is entrant.runs[0],
                cliponaxis=False,
                **shared,
            )
            drawn.add_scatter(
                x=[run.best.spent(kind)],
                y=[run.best.bits_per_byte],
                mode="markers",
                marker={"symbol": "circle-open", "size": 20, "color": colour, "line": {"width": 2}},
                showlegend=False,
                hoverinfo="skip",
                cliponaxis=False,
                **shared,
            )
    titles = (msg(key).render(language) for key in (f"race.axis_{kind}", "race.axis_bits"))
    styled(drawn, x_title=next(titles), y_title=next(titles), height=380)
    spent = [run.points[-1].spent(kind) for each in result.entrants for run in each.runs]
    drawn.update_xaxes(
        range=[0, 1.04 * max([result.budget.amount, *spent])], hoverformat=".3~g", fixedrange=True
    )
    drawn.update_yaxes(
        hoverformat=".3f", fixedrange=True, rangemode="nonnegative"
    )  # also before the first point
    return drawn.update_layout(showlegend=True)


def loss_figure(result: Race, language: Language, palette: Palette, *, per_token: bool) -> "Figure":
    """The same models' scores as bars, lowest first: in loss per token, or in bits per byte."""
    from plotly.graph_objects import Figure

    scores = sorted(
        (each.loss_per_token if per_token else each.bits_per_byte, each.tokenizer) for each in result.ranking
    )
    values, names, places = (
        [value for value, _ in scores],
        [name for _, name in scores],
        list(range(len(scores))),
    )
    drawn = Figure().add_bar(
        x=values,
        y=places,
        orientation="h",
        marker_color=list(map(palette, names)),
        text=[f"{value:.3f}" for value in values],
        textposition="outside",
        hoverinfo="skip",
    )
    title = msg("race.axis_loss" if per_token else "race.axis_bits").render(language)
    styled(drawn, x_title=title, height=90 + 42 * len(names))
    drawn.update_xaxes(range=[0, 1.25 * max(values)], fixedrange=True)
    return drawn.update_yaxes(
        tickvals=places, ticktext=list(map(plain, names)), autorange="reversed", fixedrange=True
    )


def summary(result: Race) -> list[dict[str, Any]]:
    """A row for each entrant, in the order in which they were given."""
    return [
        {
            "tokenizer": each.tokenizer,
            "bits_per_byte": each.bits_per_byte,
            "spread": each.spread,
            "place": place(result, each),
            "by_seed": {str(run.seed): run.best.bits_per_byte for run in each.runs},
            "loss_per_token": each.loss_per_token,
            "bytes_per_token": each.bytes_per_token,
            "vocab_size": each.vocab_size,
            "parameters": each.parameters,
            "held_out_bytes": result.held_out_bytes,
            "training_share": each.training_share,
            **{  # what one seed spent, on average
                name: sum(getattr(run.points[-1], name) for run in each.runs) / len(each.runs)
                for name in ("seconds", "tokens", "text_bytes", "flops")
            },
            "sample": each.sample,
        }
        for each in result.entrants
    ]


def table(result: Race, language: Language) -> list[list[str]]:
    """The scores for reading, best first, under a row of headings."""
    lines = [
        {
            "tokenizer": row["tokenizer"],
            "place": str(row["place"] or "–"),
            "bits_per_byte": f"{row['bits_per_byte']:.3f}",
            "spread": "–" if row["spread"] is None else f"{row['spread']:.3f}",
            "parameters": f"{row['parameters']:,}",
            "text_read": f"{row['text_bytes'] / 1e3:,.0f} KB",
            "speed": f"{row['tokens'] / row['seconds']:,.0f}",
        }
        for row in sorted(summary(result), key=lambda row: row["bits_per_byte"])
    ]
    return [
        [msg(f"race.column_{key}").render(language) for key in lines[0]],
        *(list(line.values()) for line in lines),
    ]


def rows(result: Race) -> list[dict[str, Any]]:
    """The plotted points."""
    return [
        {"tokenizer": each.tokenizer, "vocab_size": each.vocab_size, "seed": run.seed, **vars(point)}
        for each in result.entrants
        for run in each.runs
        for point in run.points
    ]
