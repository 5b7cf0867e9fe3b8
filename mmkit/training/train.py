"""Train a tokenizer by any recipe."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib import import_module

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.memory import MIB, MIN_MEMORY_BYTES
from mmkit.training.recipes.roles import check_special_tokens, tokenizer_config
from mmkit.training.recipes.table import NORMALIZERS, RECIPES, Options, Recipe

_SAMPLE = Corpus()


def train(
    vocab_size: int,
    corpus: Corpus = _SAMPLE,
    *,
    recipe: str = "minimind",
    part: Part = "all",
    special_tokens: Sequence[str] | None = None,
    normalizer: str | None = None,
    min_frequency: int | None = None,
    memory_bytes: int | None = None,
    may_drop: bool = True,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """A tokenizer of `vocab_size` ids, or fewer if the corpus runs out. Options default to the recipe's."""
    row = find_recipe(recipe)
    options = _options(row, special_tokens, normalizer, min_frequency)
    _check_size(vocab_size, row, options)
    memory_bytes = _memory_for_text(memory_bytes, row)

    from mmkit.training.recipes.request import (
        Request,
        Trained,  # loads the compiler
    )

    request = Request(vocab_size, corpus, part, options, memory_bytes, may_drop, workspace, progress)
    trained: Trained = import_module(f"mmkit.training.recipes.{row.name}").train(request)
    info = {
        "recipe": row.name,
        "requested_size": vocab_size,
        "corpus": corpus.name,
        "dropped_share": trained.dropped_share,
        "used_share": trained.used_share,
        **asdict(options),
        "special_tokens": list(options.special_tokens),
    }
    return Tokenizer(
        f"{row.name}-{trained.backend.get_vocab_size()}",
        trained.backend.to_str(pretty=True),
        tokenizer_config(options.special_tokens, **trained.config),
        info,
        trained.trained_on,
        trained.extra_files,
    )


def find_recipe(name: str) -> Recipe:
    recipe = RECIPES.get(name.strip().lower())
    if recipe is None:
        raise InputError("recipes.unknown", name=name, known=", ".join(RECIPES))
    if not recipe.available():
        raise InputError("recipes.not_installed", recipe=recipe.name, package=recipe.needs_package)
    return recipe


def _options(
    recipe: Recipe, special_tokens: Sequence[str] | None, normalizer: str | None, min_frequency: int | None
) -> Options:
    options = Options(
        recipe.defaults.special_tokens if special_tokens is None else tuple(special_tokens),
        recipe.defaults.normalizer if normalizer is None else normalizer.strip().lower(),
        recipe.defaults.min_frequency if min_frequency is None else min_frequency,
    )
    check_special_tokens(options.special_tokens, recipe)
    if options.normalizer not in NORMALIZERS:
        raise InputError("recipes.unknown_normalizer", name=normalizer, known=", ".join(NORMALIZERS))
    if not 0 <= options.min_frequency <= limits.MAX_MIN_FREQUENCY:
        raise InputError("recipes.bad_frequency", value=min_frequency, limit=limits.MAX_MIN_FREQUENCY)
    return options


def _check_size(vocab_size: int, recipe: Recipe, options: Options) -> None:
    """WordPiece's floor depends on the corpus, so that recipe checks its own."""
    special = len(options.special_tokens)
    if recipe.byte_level and vocab_size < 256 + special:
        raise InputError("recipes.under_floor", size=vocab_size, floor=256 + special, special=special)
    if vocab_size > limits.MAX_VOCAB_SIZE:
        raise InputError("recipes.over_limit", size=vocab_size, limit=limits.MAX_VOCAB_SIZE)


def _memory_for_text(memory_bytes: int | None, recipe: Recipe) -> int | None:
    """The limit less what the recipe's own tools take."""
    if memory_bytes is None:
        return None
    if memory_bytes < (floor := MIN_MEMORY_BYTES + recipe.extra_bytes):
        given_mib, floor_mib = memory_bytes // MIB, floor // MIB
        raise InputError(
            "recipes.memory_too_low", recipe=recipe.name, given_mib=given_mib, floor_mib=floor_mib
        )
    return memory_bytes - recipe.extra_bytes
