"""A decision as sentences, a table and a figure, for the page, the command and the report."""

from typing import TYPE_CHECKING, Any

from mmkit.decide.rule import FLAT, RACE_MAY_COST, Decision, Offer, flops_per_char, saving
from mmkit.decide.survey import MIN_RECURRENCES, OPTIONS, Option
from mmkit.figure_style import Palette, plain, styled
from mmkit.i18n import Language, Message, msg

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_SYMBOLS = {"keep": "diamond", "extend": "square", "retrain": "circle"}


def sentences(result: Decision) -> list[Message]:
    """For a reader who has not seen the questions, and so is also told which model this is for."""
    model = result.needs.model
    about = msg("decide.for_model", hidden=model.hidden_size, layers=model.num_hidden_layers)
    told = [headline(result), about, *reasons(result), *result.survey.warnings, *caveats(result)]
    return [*told, msg("decide.dotted")]


def headline(result: Decision) -> Message:
    base, chosen = result.survey.base, result.chosen.candidate
    sizes = {"size": chosen.vocab_size, "added": chosen.vocab_size - base.vocab_size}
    return msg(f"decide.choose_{result.choice}", base=base.name, **sizes)


def reasons(result: Decision) -> list[Message]:
    """Three sentences: against keeping, the size, and the third option with the race."""
    changes = [option for option in result.offers if option != "keep" and not result.offers[option].barred]
    cheapest = min(changes, key=lambda option: result.offers[option].flops_per_char, default=None)
    change = cheapest if result.choice == "keep" else result.choice
    third: Option = "extend" if change == "retrain" else "retrain"
    return [
        _against_keeping(result, change),
        _size(result),
        msg("decide.third_and_race", third=_third(result, third), race=_race(result)),
    ]


def caveats(result: Decision) -> list[Message]:
    """What the recommendation cannot know."""
    english = msg("decide.english_built_in") if result.survey.english == "built-in" else result.survey.english
    return [
        msg("decide.unknown_scale"),
        msg("decide.unknown_weights"),
        msg("decide.unknown_text", corpus=result.survey.corpus, english=english),
    ]


def _against_keeping(result: Decision, change: Option | None) -> Message:
    kept = result.offers["keep"]
    if change is None:
        return msg("decide.only_keep", base=kept.candidate.name)
    other, gain = result.offers[change], saving(result.offers[change], kept)
    if round(gain, 3) == 0:
        effect = msg("decide.effect_none")
    elif gain < 0:
        effect = msg("decide.effect_costs", share=-gain)
    elif result.choice == "keep" and gain < result.needs.worth_a_change:
        effect = msg("decide.effect_too_small", share=gain, needed=result.needs.worth_a_change)
    else:
        effect = msg("decide.effect_saves", share=gain)
    before, after = kept.candidate.english_chars_per_token, other.candidate.english_chars_per_token
    english = "decide.english_stays" if round(before, 2) == round(after, 2) else "decide.english_moves"
    return msg(
        "decide.against_keeping",
        option=msg(f"decide.doing_{change}"),
        korean_before=kept.candidate.korean_chars_per_token,
        korean=other.candidate.korean_chars_per_token,
        english=msg(english, before=before, after=after),
        others=result.needs.other_share,
        effect=effect,
    )


def _size(result: Decision) -> Message:
    chosen = result.chosen
    limit = msg(f"decide.limit_{chosen.size_limit}", flat=FLAT, uses=MIN_RECURRENCES)
    return msg("decide.size", size=chosen.candidate.vocab_size, share=chosen.parameters.share, limit=limit)


def _third(result: Decision, option: Option) -> Message:
    offer = result.offers.get(option)
    if barred := (offer or result.offers["keep"]).barred:
        return msg(f"decide.third_{barred}", base=result.survey.base.name)
    if offer is None:
        return msg("decide.third_missing", base=result.survey.base.name)
    gain = saving(offer, result.chosen)
    key = "decide.third_cheaper" if gain > 0 else "decide.third_dearer"
    return msg(key, option=msg(f"decide.doing_{option}"), share=abs(gain))


def _race(result: Decision) -> Message:
    if result.race_rival is None:
        return msg(f"decide.race_{result.race_role}")
    rival = result.offers[result.race_rival]
    return msg(
        f"decide.race_{result.race_role}",
        ours=result.chosen.bits_per_byte,
        theirs=rival.bits_per_byte,
        rival=rival.candidate.name,
        extra=-saving(rival, result.chosen),
        most=RACE_MAY_COST,
    )


def in_flops(flops: float) -> str:
    power = min(max((len(f"{flops:.0f}") - 1) // 3, 1), 8)
    return f"{flops / 1000**power:,.1f} {'kMGTPEZY'[power - 1]}FLOP"


def side_by_side(result: Decision, language: Language) -> dict[str, dict[Option, str]]:
    """Each figure's key, with its text for each option."""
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
        }

    columns = {option: cells(offer) for option, offer in result.offers.items()}
    return {key: {o: columns[o][key] if o in columns else "–" for o in OPTIONS} for key in columns["keep"]}


def status(result: Decision, option: Option) -> Message | None:
    """What sets an option apart from the others, if anything."""
    if option == result.choice:
        return msg("decide.recommended")
    if option not in result.offers:
        return msg("decide.unavailable")
    return msg("decide.ruled_out") if result.offers[option].barred else None


def table(result: Decision, language: Language) -> list[list[str]]:
    """The options side by side as plain text, under a row of headings."""

    def heading(option: Option) -> str:
        name, mark = msg(f"decide.option_{option}").render(language), status(result, option)
        return f"{name} ({mark.render(language)})" if mark else name

    lines = (
        [msg(f"decide.row_{key}", context=result.needs.context_tokens).render(language), *cells.values()]
        for key, cells in side_by_side(result, language).items()
    )
    return [["", *map(heading, OPTIONS)], *lines]


def figure(result: Decision, language: Language, palette: Palette) -> "Figure":
    """Compute against vocabulary size for each option. Dotted where the corpus is too small for the size."""
    from plotly.graph_objects import Figure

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
    titles = (msg(key).render(language) for key in ("decide.row_size", "decide.axis_mix"))
    styled(drawn, x_title=next(titles), y_title=next(titles))
    wide = max(sizes[-1].vocab_size for sizes in ladders.values() if sizes) > 2**14
    ticks = [2**power for power in range(8, 21, 2 if wide else 1)]
    drawn.update_xaxes(type="log", tickvals=ticks, tickformat=",d", hoverformat=",d", fixedrange=True)
    return drawn.update_yaxes(tickformat=".0%", hoverformat=".1%", rangemode="tozero", fixedrange=True)


def rows(result: Decision) -> list[dict[str, Any]]:
    """A row for each option."""
    return [
        {
            "option": option,
            "recommended": option == result.choice,
            "ruled_out_by": offer.barred,
            "tokenizer": offer.candidate.name,
            "vocab_size": offer.candidate.vocab_size,
            "korean_chars_per_token": offer.candidate.korean_chars_per_token,
            "english_chars_per_token": offer.candidate.english_chars_per_token,
            "embedding_parameters": offer.parameters.embedding,
            "embedding_share": offer.parameters.share,
            "pass_flops": offer.pass_flops,
            "flops_per_char": offer.flops_per_char,
            "chars_per_context": offer.chars_per_context,
            "bits_per_byte": offer.bits_per_byte,
            "spread": offer.spread,
        }
        for option, offer in result.offers.items()
    ]
