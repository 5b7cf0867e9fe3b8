"""The Train page's two forms: a new vocabulary by a recipe, and more merges for an old one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.sources import source_names
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.tokenizer.formats.patterns import PATTERNS
from mmkit.training.memory import parse_size
from mmkit.training.patterns import DIGITS
from mmkit.training.recipes.table import NORMALIZERS, RECIPES, Recipe, TrainOptions
from mmkit.training.sizes import parse_tokens
from mmkit.ui import controls, jobs, session
from mmkit.ui.pickers import pick_tokenizer
from mmkit.ui.text import escape, md, notice, said, t
from mmkit.ui.train.tasks import SavedTraining, extend_and_save, train_and_save

_SLOT = "train"
_OWN_PATTERN = "regex"


def new_vocabulary() -> jobs.Action[SavedTraining]:
    usual_size = RECIPES[controls.chosen("recipe", RECIPES, "minimind")].usual_size
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = controls.text(md("train.size"), "size", str(usual_size), help=md("train.size_help"))
        recipe = RECIPES[
            controls.selectbox(md("train.recipe"), "recipe", RECIPES, help=md("train.recipe_help"))
        ]
        button = st.container(width="content")
    st.caption(f"{escape(said(recipe.about))}  \n{md('train.which_recipe')}")
    if not recipe.available():
        notice(msg("recipes.not_installed", recipe=recipe.name, package=recipe.needs_package), "warning")
    errors: list[Message] = []
    size = _parsed(parse_tokens, typed, errors)
    with st.expander(md("train.options")):
        options = _recipe_options(recipe)
        corpus, name, memory_bytes = _shared_options(errors)
    _show_changed(options, corpus)
    training = jobs.Action(
        _SLOT,
        train_and_save,
        depends_on=options.like and session.tokenizer(str(options.like)),
        vocab_size=size,
        corpus=corpus,
        options=replace(options, memory_bytes=memory_bytes),
        name=name,
        workspace=session.workspace(),
    )
    _start_button(button, "train.start", training, errors, disabled=not recipe.available())
    return training


def extension() -> jobs.Action[SavedTraining]:
    left, right = st.columns([3, 2], vertical_alignment="bottom")
    with left:
        base = pick_tokenizer("train-base", session.borrowed().name, url_param="base", label=md("train.base"))
    with right, st.container(horizontal=True, vertical_alignment="bottom"):
        typed = controls.text(md("train.add"), "add", "1024")
        button = st.container(width="content")
    st.caption(md("train.extend_about"))
    errors: list[Message] = []
    add = _parsed(parse_tokens, typed, errors)
    with st.expander(md("train.options")):
        corpus, name, memory_bytes = _shared_options(errors)
    _show_changed(TrainOptions(), corpus)
    extending = jobs.Action(
        _SLOT,
        extend_and_save,
        base=base,
        add=add,
        corpus=corpus,
        memory_bytes=memory_bytes,
        name=name,
        workspace=session.workspace(),
    )
    _start_button(button, "train.start_extending", extending, errors)
    return extending


def _parsed(parse: Callable[[str], int], typed: str, errors: list[Message]) -> int:
    try:
        return parse(typed)
    except InputError as error:
        errors.append(error.message)
        return 0


def _start_button(
    place: DeltaGenerator,
    label_key: str,
    action: jobs.Action[SavedTraining],
    errors: list[Message],
    *,
    disabled: bool = False,
) -> None:
    """An error leaves the button enabled, so that one click both takes the corrected text and starts."""
    for error in errors:
        notice(error, "error")
    with place:
        action.button(
            md(label_key),
            is_valid=not errors,
            type="primary",
            icon=":material/play_arrow:",
            key="train-start",
            disabled=disabled or action.running,
        )


def _shared_options(errors: list[Message]) -> tuple[Corpus, str, int | None]:
    """What both forms ask for: the text to learn from, the name to save under, and the limit on memory."""
    corpus, memory_bytes = _mix(session.corpus()), session.workspace().rights.memory_bytes
    if isinstance(corpus, Message):
        errors.append(corpus)
        corpus = session.corpus()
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
        if memory_bytes is None:
            typed = controls.text(
                md("train.memory"), "memory", placeholder="2GiB", help=md("train.memory_help")
            )
            memory_bytes = _parsed(parse_size, typed, errors) if typed.strip() else None
    if not corpus.is_built_in:
        label, about = md("train.keep_personal"), md("train.keep_personal_help")
        corpus = replace(
            corpus, keep_personal=controls.toggle(label, "personal", corpus.keep_personal, help=about)
        )
    if percent < 100:
        corpus = replace(corpus, fraction=percent / 100, seed=seed)
    return corpus, name.strip(), memory_bytes


def _recipe_options(recipe: Recipe) -> TrainOptions:
    """An option that the recipe has no use for is disabled, and is not passed on."""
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
        " ".join(recipe.special_tokens),
        help=md("train.special_tokens_help"),
        disabled=bool(like),
    )
    with st.container(horizontal=True):
        pattern, digits = _pattern_name(recipe), _digits(recipe)
        normalizer = controls.selectbox(
            md("train.normalizer"),
            "normalizer",
            NORMALIZERS,
            recipe.normalizer,
            help=md("train.normalizer_help"),
        )
        frequency = controls.number(
            md("train.min_frequency"),
            *("frequency", recipe.min_frequency, 0, limits.MAX_MIN_FREQUENCY),
            help=md("train.min_frequency_help"),
        )
    if pattern == _OWN_PATTERN:
        pattern = controls.text(md("train.regex"), "regex", r" ?\S+|\s+", help=md("train.regex_help"))
    return TrainOptions(
        recipe=recipe.name,
        special_tokens=None if like or tuple(own.split()) == recipe.special_tokens else tuple(own.split()),
        add_special_tokens=tuple(more.split()),
        reserve=reserve,
        like=like or None,
        pattern=pattern,
        digits=digits,
        normalizer=None if normalizer == recipe.normalizer else normalizer,
        min_frequency=None if frequency == recipe.min_frequency else frequency,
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


def _mix(corpus: Corpus) -> Corpus | Message:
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


def _show_changed(options: TrainOptions, corpus: Corpus) -> None:
    """Name the folded options that are in force, since a link or an earlier visit may have set them."""
    usual = vars(TrainOptions(recipe=options.recipe))
    changed = [t(f"train.{name}") for name, value in vars(options).items() if value != usual[name]]
    if corpus.fraction < 1:
        changed.append(t("train.sample"))
    if corpus.keep_personal:
        changed.append(t("train.keep_personal"))
    if corpus.mix:
        changed.append(" + ".join(f"{name} {share:.0%}" for name, share in corpus.shares.items()))
    if changed:
        st.caption(md("train.in_force", options=" · ".join(changed)))
