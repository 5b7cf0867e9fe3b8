"""A decision as a table and a figure, for the page, the command and the reports."""

from typing import Any

from plotly.graph_objects import Figure

from mmkit.decide import wording
from mmkit.decide.rule import Decision, Offer, flops_per_char
from mmkit.decide.survey import OPTIONS, Candidate, Option
from mmkit.figure_style import Palette, plain
from mmkit.i18n import Language, Message, msg
from mmkit.size.figures import add_band, over_size
from mmkit.size.tradeoff import optimal_band

_SYMBOLS = {"keep": "diamond", "extend": "square", "retrain": "circle"}


def sentences(result: Decision) -> list[Message]:
    """The whole decision for an export's report, where the reader also has to be told the model."""
    return [
        wording.headline(result),
        msg("decide.for_model", model=wording.model_in_words(result.needs.model)),
        *wording.reasons(result),
        *result.survey.warnings,
        *wording.notes(result),
        *wording.caveats(result),
        *wording.figure_caption(result),
    ]


def runs_in(candidate: Candidate) -> Message:
    """Where this tokenizer can be used."""
    return msg("decide.runs_compact" if candidate.recipe == "compact" else f"decide.runs_{candidate.option}")


def in_flops(flops: float) -> str:
    power = min(max((len(f"{flops:.0f}") - 1) // 3, 1), 8)
    return f"{flops / 1000**power:,.1f} {'kMGTPEZY'[power - 1]}FLOP"


def side_by_side(result: Decision, language: Language) -> dict[str, dict[Option, str]]:
    """The table's cells as text: {row key: {option: cell}}."""
    kept = result.offers["keep"]

    def cells(offer: Offer) -> dict[str, str]:
        candidate, parameters = offer.candidate, offer.parameters
        raced = "–" if offer.bits_per_byte is None else f"{offer.bits_per_byte:.3f}"
        if offer.spread is not None:
            raced = msg("decide.with_spread", bits=raced, spread=offer.spread).render(language)
        return {
            "size": f"{candidate.vocab_size:,}",
            "korean": f"{candidate.korean_chars_per_token:.2f}",
            "english": f"{candidate.english_chars_per_token:.2f}",
            "embedding": f"{parameters.embedding:,}",
            "share": f"{parameters.share:.1%}",
            "pass": in_flops(offer.pass_flops),
            "context": f"{offer.chars_per_context:,.0f}",
            "mix": f"{offer.flops_per_char / kept.flops_per_char:.1%}",
            "bits": raced,
            "runs": runs_in(candidate).render(language),
        }

    columns = {option: cells(offer) for option, offer in result.offers.items()}
    return {key: {o: columns[o][key] if o in columns else "–" for o in OPTIONS} for key in columns["keep"]}


def row_label(result: Decision, key: str) -> Message:
    if key == "korean" and not result.survey.has_korean:
        return msg("decide.row_own_text")
    return msg(f"decide.row_{key}", context=result.needs.context_tokens)


def status(result: Decision, option: Option) -> Message | None:
    """The mark under an option's name, such as "Best choice" or "Ruled out"."""
    if option == result.choice:
        return msg("decide.recommended" if result.trusted else "decide.doubtful")
    if option not in result.offers:
        return msg("decide.unavailable")
    return msg("decide.ruled_out") if result.offers[option].barred else None


def table(result: Decision, language: Language) -> list[list[str]]:
    """The options side by side as plain text, under a row of headings."""

    def heading(option: Option) -> str:
        name, mark = msg(f"decide.option_{option}").render(language), status(result, option)
        return f"{name} ({mark.render(language)})" if mark else name

    lines = (
        [row_label(result, key).render(language), *cells.values()]
        for key, cells in side_by_side(result, language).items()
    )
    return [["", *map(heading, OPTIONS)], *lines]


def figure(result: Decision, language: Language, palette: Palette) -> Figure:
    """Compute against vocabulary size for each option. Dotted where the corpus is too small for the size."""
    drawn, survey, kept = Figure(), result.survey, result.offers["keep"].flops_per_char
    ladders = {"keep": (survey.base,), "extend": survey.extensions, "retrain": survey.retrainings}
    for option, offer in result.offers.items():
        sizes, colour = ladders[option], palette(offer.candidate.name)
        firm, label = len(survey.supported(sizes)), msg(f"decide.option_{option}").render(language)
        for part, dash in ((sizes[:firm], "solid"), (sizes[firm - 1 :], "dot")):
            drawn.add_scatter(
                x=[each.vocab_size for each in part],
                y=[flops_per_char(each, result.needs) / kept for each in part],
                mode="lines",
                line={"color": colour, "width": 3 if dash == "solid" else 2, "dash": dash},
                name=label,
                showlegend=False,
            )
        drawn.add_scatter(
            x=[offer.candidate.vocab_size],
            y=[offer.flops_per_char / kept],
            mode="markers",
            marker={"color": colour, "symbol": _SYMBOLS[option], "size": 14},
            name=f"{label}: {plain(offer.candidate.name)}",
            cliponaxis=False,
        )
    spanned = [each.vocab_size for sizes in ladders.values() for each in sizes]
    if band := optimal_band(result.needs.model):
        spanned += [band.low, band.high]
    over_size(drawn, min(spanned), max(spanned), msg("decide.axis_mix"), language, height=380)
    add_band(drawn, result.needs.model, language).update_layout(hovermode="closest")
    return drawn.update_yaxes(tickformat=".0%", hoverformat=".1%", rangemode="tozero")


def rows(result: Decision) -> list[dict[str, Any]]:
    """A row for each option."""
    return [
        {
            "option": option,
            "recommended": option == result.choice and result.trusted,
            "ruled_out_by": offer.barred,
            "tokenizer": offer.candidate.name,
            "vocab_size": offer.candidate.vocab_size,
            "korean_chars_per_token": offer.candidate.korean_chars_per_token,
            "english_chars_per_token": offer.candidate.english_chars_per_token,
            "embedding_parameters": offer.parameters.embedding,
            "embedding_share": offer.parameters.share,
            "total_parameters": offer.parameters.total,
            "pass_flops": offer.pass_flops,
            "flops_per_char": offer.flops_per_char,
            "chars_per_context": offer.chars_per_context,
            "bits_per_byte": offer.bits_per_byte,
            "spread": offer.spread,
            "compact": offer.candidate.recipe == "compact",
            "recipe": offer.candidate.recipe if option == "retrain" else None,
            "runs_in": str(runs_in(offer.candidate)),
        }
        for option, offer in result.offers.items()
    ]
