"""Train a tokenizer by any recipe."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.counting.mixing import source_weights
from mmkit.training.memory import MIB, MIN_MEMORY_BYTES
from mmkit.training.patterns import DIGITS, checked_pattern
from mmkit.training.recipes.added import AddedTokens, added_tokens
from mmkit.training.recipes.request import Request, Trained
from mmkit.training.recipes.table import NORMALIZERS, RECIPES, Options, Recipe

_SAMPLE = Corpus()


def train(
    vocab_size: int,
    corpus: Corpus = _SAMPLE,
    *,
    recipe: str = "minimind",
    part: Part = "all",
    special_tokens: Sequence[str] | None = None,
    add_special_tokens: Sequence[str] = (),
    reserve: int = 0,
    like: Tokenizer | None = None,
    normalizer: str | None = None,
    min_frequency: int | None = None,
    pattern: str | None = None,
    digits: str | None = None,
    memory_bytes: int | None = None,
    may_drop: bool = True,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """A tokenizer of `vocab_size` ids, or fewer if the corpus runs out. Options default to the recipe's."""
    row = find_recipe(recipe)
    more = [add_special_tokens] if isinstance(add_special_tokens, str) else add_special_tokens
    added = added_tokens(row, special_tokens, more, reserve, like)
    options = Options(
        added.names,
        _checked_normalizer(normalizer, row),
        _checked_frequency(min_frequency, row),
        *_checked_cutting(pattern, digits, row),
    )
    _check_size(vocab_size, row, added)
    memory_bytes = _memory_for_text(memory_bytes, row)
    request = Request(vocab_size, corpus, part, options, added, memory_bytes, may_drop, workspace, progress)
    trained: Trained = import_module(f"mmkit.training.recipes.{row.name}").train(request)
    size = trained.backend.get_vocab_size()
    if size < vocab_size and size == len(added.ids) + trained.alphabet_size:
        raise _nothing_learnt(trained, options)
    info = {
        "recipe": row.name,
        "requested_size": vocab_size,
        "corpus": corpus.name,
        "dropped_share": trained.dropped_share,
        "used_share": trained.used_share,
        "special_tokens": list(added.names),
        "normalizer": options.normalizer,
        "min_frequency": options.min_frequency,
    }
    chosen = {
        "pattern": options.pattern,
        "digits": options.digits,
        "reserve": reserve,
        "like": like and like.name,
        "sources": _sources(corpus, trained) if part != "val" else [],
    }
    return Tokenizer(
        f"{row.name}-{size}",
        trained.backend.to_str(pretty=True),
        {**added.config, **trained.config},
        info | {key: value for key, value in chosen.items() if value},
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


def _checked_normalizer(name: str | None, recipe: Recipe) -> str:
    normalizer = recipe.defaults.normalizer if name is None else name.strip().lower()
    if normalizer not in NORMALIZERS:
        raise InputError("recipes.unknown_normalizer", name=name, known=", ".join(NORMALIZERS))
    return normalizer


def _checked_frequency(value: int | None, recipe: Recipe) -> int:
    if value is not None and not 0 <= value <= limits.MAX_MIN_FREQUENCY:
        raise InputError("recipes.bad_frequency", value=value, limit=limits.MAX_MIN_FREQUENCY)
    return recipe.defaults.min_frequency if value is None else value


def _checked_cutting(
    pattern: str | None, digits: str | None, recipe: Recipe
) -> tuple[str | None, str | None]:
    if pattern is not None and not recipe.has_pattern:
        raise InputError("recipes.no_pattern", recipe=recipe.name)
    if digits is not None and (digits := digits.strip().lower()) not in DIGITS:
        raise InputError("recipes.unknown_digits", name=digits, known=", ".join(DIGITS))
    if digits not in (None, "any") and not recipe.byte_level:
        raise InputError("recipes.no_digits", recipe=recipe.name)
    return None if pattern is None else checked_pattern(pattern), digits


def _check_size(vocab_size: int, recipe: Recipe, added: AddedTokens) -> None:
    """WordPiece's floor depends on the corpus, so that recipe checks its own."""
    special = len(added.ids)
    if added.like and vocab_size <= (last := max(added.ids.values())) and last >= special:
        raise InputError(
            "recipes.like_too_high", name=added.like.name, id=last, size=vocab_size, needed=last + 1
        )
    if recipe.byte_level and vocab_size < 256 + special:
        raise InputError("recipes.under_floor", size=vocab_size, floor=256 + special, special=special)
    if vocab_size > limits.MAX_VOCAB_SIZE:
        raise InputError("recipes.over_limit", size=vocab_size, limit=limits.MAX_VOCAB_SIZE)


def _memory_for_text(memory_bytes: int | None, recipe: Recipe) -> int | None:
    """The limit, less the memory that the recipe's own tools take."""
    if memory_bytes is None:
        return None
    if memory_bytes < (floor := MIN_MEMORY_BYTES + recipe.extra_bytes):
        given_mib, floor_mib = memory_bytes // MIB, floor // MIB
        raise InputError(
            "recipes.memory_too_low", recipe=recipe.name, given_mib=given_mib, floor_mib=floor_mib
        )
    return memory_bytes - recipe.extra_bytes


def _nothing_learnt(trained: Trained, options: Options) -> InputError:
    if trained.dropped_share:
        return InputError("recipes.nothing_fitted", share=trained.dropped_share)
    if options.min_frequency > 1:
        return InputError("recipes.nothing_frequent", frequency=options.min_frequency)
    return InputError("recipes.nothing_to_join")


def _sources(corpus: Corpus, trained: Trained) -> list[dict[str, Any]]:
    """For each source of a mix: its share, its size, and how many times its text counted on average."""
    if not corpus.mix:
        return []
    weights = trained.source_weights or source_weights(list(corpus.shares.values()), trained.source_chars)
    rows = zip(corpus.shares.items(), trained.source_chars, weights, strict=True)
    return [
        {"name": name, "share": share, "chars": chars, "weight": weight}
        for (name, share), chars, weight in rows
    ]
