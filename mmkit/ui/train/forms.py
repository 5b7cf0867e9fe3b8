"""The Train page's two forms: a new vocabulary by a recipe, and more merges for an old one."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.training.recipes.table import RECIPES
from mmkit.training.sizes import parse_tokens
from mmkit.ui import controls, jobs, session
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import escape, md, notice, said
from mmkit.ui.train import choices
from mmkit.ui.train.tasks import Choices, Order, extend_and_save, train_and_save

SLOT = "train"


def new_vocabulary() -> None:
    usual_size = RECIPES[controls.chosen("recipe", RECIPES, "minimind")].usual_size
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = controls.text(md("train.size"), "size", str(usual_size), help=md("train.size_help"))
        name = controls.selectbox(md("train.recipe"), "recipe", RECIPES, help=md("train.recipe_help"))
        recipe, button = RECIPES[name], st.container(width="content")
    st.caption(escape(said(recipe.about)))
    if not recipe.available():
        notice(msg("recipes.not_installed", recipe=name, package=recipe.needs_package), "warning")
    size, faults = _count(typed)
    with st.expander(md("train.options")):
        chosen = choices.ask(recipe)
        order = _order(faults)
    choices.summary(chosen, order)
    if _is_asked(button, "train.start", faults, disabled=not recipe.available()):
        _start(train_and_save, order=order, vocab_size=size, recipe=name, choices=chosen)


def extension() -> None:
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    with left:
        base = pick_tokenizer("train-base", session.borrowed().name, url_param="base", label=md("train.base"))
    with right, st.container(horizontal=True, vertical_alignment="bottom"):
        typed = controls.text(md("train.add"), "add", "1024")
        button = st.container(width="content")
    st.caption(md("train.extend_about"))
    add, faults = _count(typed)
    with st.expander(md("train.options")):
        order = _order(faults)
    choices.summary(Choices(), order)
    if _is_asked(button, "train.start_extending", faults):
        _start(extend_and_save, order=order, base=base.name, add=add)


def _count(typed: str) -> tuple[int, list[Message]]:
    try:
        return parse_tokens(typed), []
    except InputError as error:
        return 0, [error.message]


def _is_asked(
    place: DeltaGenerator, label_key: str, faults: list[Message], *, disabled: bool = False
) -> bool:
    """A fault leaves the button enabled, so that one click both takes the mended text and starts."""
    for fault in faults:
        notice(fault, "error")
    clicked = place.button(
        md(label_key),
        type="primary",
        icon=":material/play_arrow:",
        key="train-start",
        disabled=disabled or jobs.running(SLOT),
    )
    return clicked and not faults


def _start(task: Callable[..., object], **arguments: object) -> None:
    jobs.start(SLOT, task, **arguments)
    st.rerun()  # so that the button is drawn disabled


def _order(faults: list[Message]) -> Order:
    workspace, memory = session.workspace(), ""
    corpus = choices.ask_mix(session.corpus())
    with st.container(horizontal=True):
        name = controls.text(md("train.name"), "name", help=md("train.name_help"))
        percent = controls.number(
            md("train.sample"),
            "sample",
            100.0,
            0.01,
            100.0,
            step=10.0,
            format="%g",
            help=md("train.sample_help"),
        )
        seed = controls.number(md("train.seed"), "seed", 0, 0, disabled=percent == 100)
        if workspace.rights.memory_bytes is None:
            memory = controls.text(
                md("train.memory"), "memory", placeholder="2GiB", help=md("train.memory_help")
            )
    if isinstance(corpus, Message):
        faults.append(corpus)
        corpus = session.corpus()
    if percent < 100:
        corpus = replace(corpus, fraction=percent / 100, seed=seed)
    return Order(corpus, workspace, name.strip(), memory.strip())
