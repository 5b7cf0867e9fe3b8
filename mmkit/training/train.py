"""Train a tokenizer by any recipe."""

from importlib import import_module
from typing import Any

from mmkit import limits
from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.personal import personal_findings
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.counting.counts import source_weights
from mmkit.training.memory import MIB, MIN_MEMORY_BYTES
from mmkit.training.patterns import DIGITS, checked_pattern
from mmkit.training.recipes.added import AddedTokens, added_tokens
from mmkit.training.recipes.request import Request, Trained
from mmkit.training.recipes.table import NORMALIZERS, RECIPES, Recipe, TrainOptions

_SAMPLE, _USUAL = Corpus(), TrainOptions()


def train(
    vocab_size: int,
    corpus: Corpus = _SAMPLE,
    options: TrainOptions = _USUAL,
    *,
    part: Part = "train",
    may_drop: bool = True,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """A tokenizer of `vocab_size` ids, or fewer if the corpus runs out of things to learn.

    Without `may_drop`, a corpus that does not fit in memory is refused instead of losing its rarest words.
    """
    row = find_recipe(options.recipe)
    like = (
        None if options.like is None else load_tokenizer(options.like, workspace=workspace, progress=progress)
    )
    added = added_tokens(row, options.special_tokens, options.add_special_tokens, options.reserve, like)
    pattern, digits = _checked_cutting(options.pattern, options.digits, row)
    _check_size(vocab_size, row, added)
    request = Request(
        vocab_size,
        corpus,
        part,
        added,
        _checked_normalizer(options.normalizer, row),
        _checked_frequency(options.min_frequency, row),
        pattern,
        digits,
        _memory_for_text(options.memory_bytes, row),
        may_drop,
        workspace,
        progress,
    )
    trained: Trained = import_module(f"mmkit.training.recipes.{row.name}").train(request)
    size = trained.backend.get_vocab_size()
    if size < vocab_size and size == len(added.ids) + trained.alphabet_size:
        raise _nothing_learnt(trained, request.min_frequency)
    info = {
        "recipe": row.name,
        "requested_size": vocab_size,
        "corpus": corpus.name,
        "dropped_share": trained.dropped_share,
        "used_share": trained.used_share,
        "special_tokens": list(added.names),
        "normalizer": request.normalizer_name,
        "min_frequency": request.min_frequency,
        **personal_info(corpus, trained.passed_over),
    }
    chosen = {
        "pattern": pattern,
        "digits": digits,
        "reserve": options.reserve,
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


def personal_info(corpus: Corpus, passed_over: int) -> dict[str, int]:
    """What a tokenizer's `info` records about personal identifiers."""
    return {"keep_personal": True} if corpus.keep_personal else {"personal_passed_over": passed_over}


def text_left_out(tokenizer: Tokenizer) -> Findings:
    """What a trained or extended tokenizer did not learn from: identifiers, rare words, or all but a sample."""
    info = tokenizer.info
    findings = list(personal_findings(info.get("personal_passed_over", 0)))
    if info.get("dropped_share"):
        findings.append(msg("recipes.dropped", share=info["dropped_share"]))
    if info.get("used_share", 1) < 1:
        if sources := info.get("sources"):
            used = ", ".join(f"{source['name']} {source['weight']:.1%}" for source in sources)
            findings.append(msg("recipes.mix_sampled", recipe=info["recipe"], used=used))
        else:
            findings.append(msg("recipes.sampled", share=info["used_share"]))
    return tuple(findings)


def find_recipe(name: str) -> Recipe:
    recipe = RECIPES.get(name.strip().lower())
    if recipe is None:
        raise InputError("recipes.unknown", name=name, known=", ".join(RECIPES))
    if not recipe.available():
        raise InputError("recipes.not_installed", recipe=recipe.name, package=recipe.needs_package)
    return recipe


def _checked_normalizer(name: str | None, recipe: Recipe) -> str:
    normalizer = recipe.normalizer if name is None else name.strip().lower()
    if normalizer not in NORMALIZERS:
        raise InputError("recipes.unknown_normalizer", name=name, known=", ".join(NORMALIZERS))
    return normalizer


def _checked_frequency(value: int | None, recipe: Recipe) -> int:
    if value is not None and not 0 <= value <= limits.MAX_MIN_FREQUENCY:
        raise InputError("recipes.bad_frequency", value=value, limit=limits.MAX_MIN_FREQUENCY)
    return recipe.min_frequency if value is None else value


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
    """Refuse a size that cannot work. WordPiece's smallest size depends on the corpus, so `bert` checks that itself."""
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


def _nothing_learnt(trained: Trained, min_frequency: int) -> InputError:
    if trained.dropped_share:
        return InputError("recipes.nothing_fitted", share=trained.dropped_share)
    if min_frequency > 1:
        return InputError("recipes.nothing_frequent", frequency=min_frequency)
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
