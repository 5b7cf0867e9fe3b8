"""The Train page's expert options: added tokens, how text is cut, and the mix of sources."""

from dataclasses import replace
from typing import Any

import streamlit as st

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.mix import source_names
from mmkit.errors import InputError
from mmkit.i18n import Message
from mmkit.tokenizer.formats.patterns import PATTERNS
from mmkit.training.patterns import DIGITS
from mmkit.training.recipes.table import NORMALIZERS, Recipe
from mmkit.ui import controls, session
from mmkit.ui.text import md, t
from mmkit.ui.train.tasks import Choices, Order

_OWN_PATTERN = "regex"


def ask(recipe: Recipe) -> Choices:
    """A choice that the recipe has no use for is disabled, and is not passed on."""
    usual = recipe.defaults
    with st.container(horizontal=True):
        like = controls.selectbox(
            md("train.like"),
            "like",
            ["", *session.tokenizer_names()],
            format_func={"": t("train.like_none"), **{name: name for name in session.tokenizer_names()}}.get,
            help=md("train.like_help"),
        )
        more = controls.text(
            md("train.add_special_tokens"),
            "more",
            help=md("train.add_special_tokens_help"),
        )
        reserve = controls.number(
            md("train.reserve"), "reserve", 0, 0, limits.MAX_RESERVED_TOKENS, help=md("train.reserve_help")
        )
    own = controls.text(
        md("train.special_tokens"),
        "special",
        " ".join(usual.special_tokens),
        help=md("train.special_tokens_help"),
        disabled=bool(like),
    )
    with st.container(horizontal=True):
        pattern, digits = _pattern_name(recipe), _digits(recipe)
        normalizer = controls.selectbox(
            md("train.normalizer"),
            "normalizer",
            NORMALIZERS,
            usual.normalizer,
            help=md("train.normalizer_help"),
        )
        frequency = controls.number(
            md("train.min_frequency"),
            *("frequency", usual.min_frequency, 0, limits.MAX_MIN_FREQUENCY),
            help=md("train.min_frequency_help"),
        )
    if pattern == _OWN_PATTERN:
        pattern = controls.text(md("train.regex"), "regex", r" ?\S+|\s+", help=md("train.regex_help"))
    return Choices(
        special_tokens=None if like or tuple(own.split()) == usual.special_tokens else tuple(own.split()),
        add_special_tokens=tuple(more.split()),
        reserve=reserve,
        like=like or None,
        pattern=pattern,
        digits=digits,
        normalizer=None if normalizer == usual.normalizer else normalizer,
        min_frequency=None if frequency == usual.min_frequency else frequency,
    )


def _pattern_name(recipe: Recipe) -> str | None:
    labels = {name: name for name in PATTERNS} | {_OWN_PATTERN: t("train.pattern_own")}
    name = controls.selectbox(
        md("train.pattern"),
        *("pattern", labels, "gpt2"),
        format_func=labels.__getitem__,
        help=md("train.pattern_help"),
        disabled=not recipe.has_pattern,
    )
    return name if recipe.has_pattern and name != "gpt2" else None


def _digits(recipe: Recipe) -> str | None:
    labels = {"": t("train.digits_usual")} | {name: t(f"train.digits_{name}") for name in DIGITS}
    name = controls.selectbox(
        md("train.digits"),
        *("digits", labels),
        format_func=labels.__getitem__,
        help=md("train.digits_help"),
        disabled=not recipe.byte_level,
    )
    return name if recipe.byte_level and name else None


def ask_mix(corpus: Corpus) -> Corpus | Message:
    """The corpus with the shares for this training, or why they cannot be used. They start as the corpus's own."""
    if len(corpus.train) < 2:
        st.caption(md("train.mix_needs_sources"))
        return corpus
    if not controls.toggle(md("corpus_page.mix"), "mix", bool(corpus.mix), help=md("corpus_page.help_mix")):
        return replace(corpus, mix=())
    usual = dict(corpus.mix) or dict.fromkeys(corpus.train, max(round(100 / len(corpus.train)), 1))
    shares: Any = {}
    with st.container(horizontal=True):
        for number, (name, path) in enumerate(zip(source_names(list(usual)), usual, strict=True), 1):
            label = md("corpus_page.share_of", name=name)
            shares[path] = controls.number(
                label, f"share{number}", float(usual[path]), step=5.0, format="%g", width=200
            )
    try:
        return replace(corpus, mix=shares)
    except InputError as error:
        return error.message


def summary(choices: Choices, order: Order) -> None:
    """Name the folded options that are in force, since a link or an earlier visit may have set them."""
    changed = [t(f"train.{name}") for name, value in vars(choices).items() if value != getattr(Choices, name)]
    if order.corpus.fraction < 1:
        changed.append(t("train.sample"))
    if order.corpus.mix:
        changed.append(" + ".join(f"{name} {share:.0%}" for name, share in order.corpus.shares.items()))
    if changed:
        st.caption(md("train.in_force", options=" · ".join(changed)))
