"""What the Compare page asks for: the text, the context length, the prices and the volume."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from mmkit.comparison.counting import CompareOptions, Comparison, compare, parse_volume
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.sizes import parse_tokens
from mmkit.ui import controls, folds, session
from mmkit.ui.jobs import computed
from mmkit.ui.text import escape, md, notice, t
from mmkit.ui.token_view.view import text_box

OPENING = (
    "배송이 빨라서 좋았어요. 포장도 꼼꼼하고 가격도 괜찮네요!\n"
    "환불은 상품을 받은 날부터 7일 안에 신청할 수 있습니다."
)
_HIGHEST_PRICE = 1e9


def pick_text() -> str:
    """Returns "val" or "all" for a part of the corpus in use, or "text" for pasted text."""
    corpus = session.corpus()
    options = ["val", "all", "text"] if corpus.is_built_in or corpus.train else ["val", "text"]
    labels = {option: md(f"comparison.on_{option}") for option in options}
    # Of one uploaded file, the validation text is only a twentieth, and the user means the whole file.
    usual = "all" if corpus.holds_out else "val"
    return controls.segmented(md("comparison.on"), "on", options, usual, format_func=labels.__getitem__)


def pick_costs(names: Sequence[str]) -> CompareOptions:
    """The fold that holds the prices of these tokenizers, the volume and the context length."""
    holds = ("price", "volume", "context", *(f"price.{name}" for name in names))
    with (
        folds.fold(md("comparison.costs"), "costs", holds=holds),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        prices = _prices(names)
        return CompareOptions(prices=prices, volume=_volume(prices), context=_context())


def _context() -> int | None:
    typed = controls.text(
        md("comparison.context"),
        "context",
        "2,048",
        max_chars=20,
        help=md("comparison.context_help"),
        width=160,
    )
    try:
        return CompareOptions(context=parse_tokens(typed) if typed.strip() else None).context
    except InputError as error:
        notice(error.message, "error")
        return None


def _prices(names: Sequence[str]) -> tuple[float | None, ...]:
    """One price for all, which each tokenizer's own price can replace. A price of 0 means none."""

    def price(label: str, name: str, usual: float, **more: Any) -> float:
        return controls.number(label, name, usual, 0.0, _HIGHEST_PRICE, step=0.05, format="%g", **more)

    common = price(md("comparison.price"), "price", 0.0, help=md("comparison.price_help"), width=205)
    with st.popover(md("comparison.own_prices")):
        return tuple(price(escape(name), f"price.{name}", common) or None for name in names)


def _volume(prices: Sequence[float | None]) -> int | None:
    typed = controls.text(
        md("comparison.volume"), "volume", max_chars=20, help=md("comparison.volume_help"), width=160
    )
    try:
        volume = CompareOptions(volume=parse_volume(typed) if typed.strip() else None).volume
    except InputError as error:
        notice(error.message, "error")
        return None
    if volume and not any(prices):
        notice(msg("comparison.volume_needs_price"))
    return volume


def compared(tokenizers: Sequence[Tokenizer], source: str) -> Comparison | None:
    """The comparison on the chosen text, or None while it is being computed."""
    if source != "text":
        options = CompareOptions(part="val" if source == "val" else "all")
        return computed(
            compare, quick=source == "val", tokenizers=tokenizers, corpus=session.corpus(), options=options
        )
    text = text_box("compare-text", OPENING, label=t("comparison.paste"), rows=4, url_param="text")
    by_line = controls.toggle(md("comparison.by_line"), "lines", help=md("comparison.by_line_help"))
    if not text.strip():
        notice(msg("comparison.no_text"))
        return None
    options = CompareOptions(text=text, by_line=by_line)
    return computed(compare, quick=True, tokenizers=tokenizers, corpus=None, options=options)
