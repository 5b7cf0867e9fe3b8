"""The 11,172 Hangul syllables coloured by their cost in tokens, for one or two tokenizers."""

from collections.abc import Callable, Sequence

import numpy as np
import streamlit as st

from mmkit.i18n import Message, msg, percent
from mmkit.measure.hangul import LOST, MANY, WHOLE, Coverage, coverage, syllable_costs
from mmkit.tokenizer.core import Tokenizer
from mmkit.ui import assets, controls, session
from mmkit.ui.text import lead, md, t

_KEY = "hangul-map"
_MAX_COST = 9  # each cost is sent as one digit; three jamo of three bytes each cost no more than this
_map = assets.component("hangul_map", __file__, "hangul_map.js", "hangul_map.css")


def hangul_map(
    tokenizers: Sequence[Tokenizer], uses: list[int] | None, on_pick: Callable[[str], None]
) -> None:
    """`uses` counts each syllable in the validation text. `on_pick` is called with a syllable that is clicked."""
    uses = uses if uses and any(uses) else None
    headline, switch = st.columns([4, 1], vertical_alignment="center")
    with switch:
        asked = controls.toggle(
            md("vocabulary.weighted"), "weighted", help=md("vocabulary.weighted_help"), disabled=uses is None
        )
    weighted = asked and uses is not None
    covered = {tokenizer.name: coverage(syllable_costs(tokenizer), uses) for tokenizer in tokenizers}
    with headline:
        lead(_headline(covered, weighted))
    data = {
        "maps": [
            _panel(tokenizer, covered[tokenizer.name], uses is not None, weighted) for tokenizer in tokenizers
        ],
        "uses": uses,
        "weighted": weighted,
        "costNames": [_cost_name(cost) for cost in range(_MAX_COST + 1)],
        "words": {name: t(f"vocabulary.map_{name}") for name in ("initial", "vowel", "uses", "search")},
    }

    def picked() -> None:
        if isinstance(syllable := st.session_state[_KEY].get("picked"), str):
            on_pick(syllable[:1])

    _map(key=_KEY, data=data, on_picked_change=picked)
    st.caption(md("vocabulary.map_caption_weighted" if weighted else "vocabulary.map_caption"))


def _headline(covered: dict[str, Coverage], weighted: bool) -> Message:
    figures = [
        percent(cover.shares_of_text[WHOLE]) if weighted else f"{cover.syllables[WHOLE]:,}"
        for cover in covered.values()
    ]
    name, *others = covered
    if others:
        key = "vocabulary.covers_beside" if weighted else "vocabulary.holds_beside"
        return msg(key, name=name, figure=figures[0], other=others[0], other_figure=figures[1])
    return msg("vocabulary.covers" if weighted else "vocabulary.holds", name=name, figure=figures[0])


def _cost_name(cost: int) -> str:
    return t(
        {LOST: "vocabulary.cost_lost", WHOLE: "vocabulary.cost_one"}.get(cost, "vocabulary.cost"), count=cost
    )


def _panel(tokenizer: Tokenizer, cover: Coverage, has_uses: bool, weighted: bool) -> dict[str, object]:
    costs = np.minimum(syllable_costs(tokenizer), _MAX_COST)
    legend = [
        {
            "cost": cost,
            "name": t("vocabulary.cost_many") if cost == MANY < costs.max() else _cost_name(cost),
            "figure": percent(cover.shares_of_text[cost]) if weighted else f"{cover.syllables[cost]:,}",
        }
        for cost in (*range(WHOLE, MANY + 1), LOST)
    ]
    summary = [t("vocabulary.map_whole", whole=cover.syllables[WHOLE])]
    summary += [t("vocabulary.map_share", share=percent(cover.shares_of_text[WHOLE]))] * has_uses
    return {
        "name": tokenizer.name,
        "colour": session.palette()(tokenizer.name),
        "label": t("vocabulary.map_label", name=tokenizer.name),
        "summary": " · ".join(summary),
        "costs": "".join(map(str, costs.tolist())),
        "legend": legend,
    }
