"""The Train page's two forms: a new vocabulary by a recipe, and more merges for an old one."""

from dataclasses import replace

import streamlit as st

from mmkit.i18n import msg
from mmkit.training.recipes.table import NORMALIZERS, RECIPES, Options, Recipe
from mmkit.ui import jobs, session
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import escape, md, notice
from mmkit.ui.train.tasks import Order, extend_and_save, train_and_save

SLOT = "train"


def new_vocabulary() -> None:
    st.session_state.setdefault("train-size", RECIPES["minimind"].usual_size)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = st.number_input(
            md("train.size"),
            step=256,
            key="train-size",
            help=md("train.size_help"),
            persist_state="session",
        )
        name = st.selectbox(
            md("train.recipe"),
            RECIPES,
            key="train-recipe",
            help=md("train.recipe_help"),
            on_change=_follow_recipe,
            persist_state="session",
        )
        recipe, button = RECIPES[name], st.container(width="content")
    st.caption(escape(recipe.about.render(session.language())))
    if not recipe.available():
        notice(msg("recipes.not_installed", recipe=name, package=recipe.needs_package), "warning")
    with st.expander(md("train.options")):
        options, order = _recipe_options(recipe), _order()
    with button:
        if _start_button("train.start", disabled=not recipe.available()):
            jobs.start(SLOT, train_and_save, order=order, vocab_size=size, recipe=name, options=options)
            st.rerun()


def extension() -> None:
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    with left:
        base = pick_tokenizer("train-base", session.borrowed().name, label=md("train.base"))
    with right, st.container(horizontal=True, vertical_alignment="bottom"):
        add = st.number_input(md("train.add"), value=1024, step=256, key="train-add", persist_state="session")
        button = st.container(width="content")
    st.caption(md("train.extend_about"))
    with st.expander(md("train.options")):
        order = _order()
    with button:
        if _start_button("train.start_extending", disabled=False):
            jobs.start(SLOT, extend_and_save, order=order, base=base.name, add=add)
            st.rerun()


def _start_button(key: str, *, disabled: bool) -> bool:
    return st.button(
        md(key),
        type="primary",
        icon=":material/play_arrow:",
        key="train-start",
        disabled=disabled or jobs.running(SLOT),
    )


def _follow_recipe() -> None:
    """A recipe brings its usual size along, unless the user has typed another."""
    state = st.session_state
    if state["train-size"] == RECIPES[state.get("train-last-recipe", "minimind")].usual_size:
        state["train-size"] = RECIPES[state["train-recipe"]].usual_size
    state["train-last-recipe"] = state["train-recipe"]


def _recipe_options(recipe: Recipe) -> Options:
    usual, key = recipe.defaults, f"train-{recipe.name}"
    tokens = st.text_input(
        md("train.special_tokens"),
        " ".join(usual.special_tokens),
        key=f"{key}-special",
        help=md("train.special_tokens_help"),
        persist_state="session",
    )
    with st.container(horizontal=True):
        normalizer = st.selectbox(
            md("train.normalizer"),
            NORMALIZERS,
            list(NORMALIZERS).index(usual.normalizer),
            key=f"{key}-normalizer",
            help=md("train.normalizer_help"),
            persist_state="session",
        )
        frequency = st.number_input(
            md("train.min_frequency"),
            0,
            value=usual.min_frequency,
            key=f"{key}-frequency",
            help=md("train.min_frequency_help"),
            persist_state="session",
        )
    return Options(tuple(tokens.split()), normalizer, frequency)


def _order() -> Order:
    workspace, memory = session.workspace(), ""
    with st.container(horizontal=True):
        name = st.text_input(md("train.name"), key="train-name", help=md("train.name_help"))
        percent = st.number_input(
            md("train.sample"),
            0.01,
            100.0,
            100.0,
            10.0,
            "%g",
            key="train-sample",
            help=md("train.sample_help"),
        )
        seed = st.number_input(md("train.seed"), 0, key="train-seed", disabled=percent == 100)
        if workspace.rights.memory_bytes is None:
            memory = st.text_input(
                md("train.memory"), key="train-memory", placeholder="2GiB", help=md("train.memory_help")
            )
    return Order(
        replace(session.corpus(), fraction=percent / 100, seed=seed), workspace, name.strip(), memory.strip()
    )
