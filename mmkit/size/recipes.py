"""Every recipe's held-out chars/token over vocabulary size, kept by the corpus's content."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.curve import usage
from mmkit.progress import Progress, Step, silent
from mmkit.size.study import cache_folder, measured_point
from mmkit.size.tradeoff import Point, RecipeCurve, plotted_sizes, series
from mmkit.store.atomic import write_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.prefix import ladder
from mmkit.training.recipes.table import RECIPES, Recipe
from mmkit.training.train import train

SIZES = (1_024, 2_560, 6_400, 16_000, 32_000)  # evenly spaced on the logarithmic axis
COMPARED_SIZE = 6_400  # MiniMind's, and above WordPiece's floor on most corpora
_CURVE = TypeAdapter(RecipeCurve)


@dataclass(frozen=True)
class RecipeComparison:
    curves: list[RecipeCurve]
    left_out: list[Message]  # why a recipe has no line


def compare_recipes(
    corpus: Corpus,
    *,
    sizes: tuple[int, ...] = SIZES,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> RecipeComparison:
    """One training for a prefix-stable recipe, and one a size for any other.

    Each step's `detail` is the curves so far.
    """
    workspace = workspace or Workspace()
    curves: dict[str, RecipeCurve] = {}
    left_out, so_far = [], None

    def report(step: Step) -> None:
        progress(replace(step, detail=so_far))

    # The quick ones first, so that there is a picture to look at while the others train.
    for recipe in sorted(_available(), key=lambda recipe: not recipe.prefix_stable):
        path = _path(recipe, corpus, sizes, workspace)
        known = _read(path)
        try:
            for curve in [known] if known else _growing(recipe, corpus, sizes, workspace, report):
                curves[recipe.name] = curve
                so_far = [asdict(one) for one in curves.values()]
        except InputError as error:
            if not curves:  # the lab's own recipe failed, so the fault is the corpus's
                raise
            curves.pop(recipe.name, None)
            left_out.append(msg("size.recipe_left_out", name=recipe.name, cause=error.message))
            continue
        with suppress(InputError):  # without a cache, the recipe is only trained again next time
            write_bytes(path, _CURVE.dump_json(curves[recipe.name]))
    return RecipeComparison([curves[name] for name in RECIPES if name in curves], left_out)


def cached_comparison(corpus: Corpus, workspace: Workspace) -> RecipeComparison | None:
    curves = [curve for recipe in _available() if (curve := _read(_path(recipe, corpus, SIZES, workspace)))]
    return RecipeComparison(curves, []) if len(curves) == len(_available()) else None


def best_recipe(points: dict[str, Point]) -> Message:
    """A recipe that loses text cannot win, nor can one that needed more ids than the lab's."""
    lab = points["minimind"]
    if lab.training_share:
        return msg("size.no_best_recipe", share=lab.training_share)
    fair = {
        name: p for name, p in points.items() if p is lab or (p.lossless and p.vocab_size <= lab.vocab_size)
    }
    best = max(fair, key=lambda name: fair[name].chars_per_token)
    if best == "minimind":
        return msg("size.lab_recipe_best", size=lab.vocab_size)
    saved = 1 - lab.chars_per_token / fair[best].chars_per_token
    return msg("size.best_recipe", size=lab.vocab_size, name=best, saved=saved)


def _available() -> list[Recipe]:
    return [recipe for recipe in RECIPES.values() if recipe.available()]


def _growing(
    recipe: Recipe, corpus: Corpus, sizes: tuple[int, ...], workspace: Workspace, progress: Progress
) -> Iterator[RecipeCurve]:
    """The recipe's curve after each training."""
    points: dict[int, Point] = {}
    for size in [max(sizes)] if recipe.prefix_stable else sorted(sizes):
        watch = _staged(progress, recipe, size)
        try:
            tokenizer = train(
                size,
                corpus,
                recipe=recipe.name,
                part="train",
                may_drop=False,
                workspace=workspace,
                progress=watch,
            )
        except InputError as error:
            if "floor" in error.message.params and size < max(sizes):
                continue  # WordPiece needs an id for each character, and a larger size may hold them
            raise
        point = measured_point(tokenizer, corpus, watch)
        found = _prefixes(tokenizer, point, corpus, sizes, watch) if recipe.prefix_stable else [point]
        points |= {one.vocab_size: one for one in found}
        yield RecipeCurve(recipe.name, [points[at] for at in sorted(points)], recipe.prefix_stable)
        if tokenizer.vocab_size < size:
            return  # the corpus has no more to give


def _prefixes(
    tokenizer: Tokenizer, largest: Point, corpus: Corpus, sizes: tuple[int, ...], progress: Progress
) -> list[Point]:
    """A byte-level BPE loses text only in its normaliser, so every size loses what the largest does."""
    rates = series(tokenizer, usage(tokenizer, corpus, "val", progress)).chars_per_token
    plotted = plotted_sizes(ladder(tokenizer).smallest, largest.vocab_size, *sizes, count=60)
    return [replace(largest, vocab_size=size, chars_per_token=float(rates[size])) for size in plotted]


def _staged(progress: Progress, recipe: Recipe, size: int) -> Progress:
    def watch(step: Step) -> None:
        progress(replace(step, stage=msg("size.recipe_stage", name=recipe.name, size=size, stage=step.stage)))

    return watch


def _path(recipe: Recipe, corpus: Corpus, sizes: tuple[int, ...], workspace: Workspace) -> Path:
    return cache_folder(corpus, workspace) / f"{recipe.name}-{'-'.join(map(str, sizes))}.json"


def _read(path: Path) -> RecipeCurve | None:
    try:
        return _CURVE.validate_json(path.read_bytes())
    except (OSError, ValueError):  # absent or damaged: trained again
        return None
