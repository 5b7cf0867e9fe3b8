"""Every recipe's held-out chars/token over vocabulary size, cached by the corpus's content."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.curve import usage
from mmkit.measure.verdict import Contender, judge
from mmkit.progress import Progress, Step, silent
from mmkit.size.study import curve_entry, measured_point
from mmkit.size.tradeoff import Point, RecipeCurve, plotted_sizes, series
from mmkit.store.cache import CacheEntry
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.prefix import ladder
from mmkit.training.recipes.table import RECIPES, Recipe
from mmkit.training.train import TrainOptions, train

SIZES = (1_024, 2_560, 6_400, 16_000, 32_000)  # evenly spaced on the logarithmic axis
COMPARED_SIZE = 6_400  # MiniMind's, and above WordPiece's floor on most corpora


@dataclass(frozen=True)
class RecipeComparison:
    curves: list[RecipeCurve]
    findings: list[Message]  # why a recipe has no line


def compare_recipes(
    corpus: Corpus,
    *,
    sizes: tuple[int, ...] = SIZES,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> RecipeComparison:
    """Train each recipe: once if its smaller vocabularies are prefixes of the largest, else once for each size.

    Each progress step carries the curves so far as its `detail`, so that a page can draw them as they grow.
    """
    workspace = workspace or Workspace()
    curves: dict[str, RecipeCurve] = {}
    left_out, so_far = [], None

    def report(step: Step) -> None:
        progress(replace(step, detail=so_far))

    # The quick ones first, so that there is a picture to look at while the others train.
    for recipe in sorted(_available(), key=lambda recipe: not recipe.prefix_stable):
        entry = _entry(recipe, corpus, sizes, workspace)
        known = entry.load_value(RecipeCurve)
        try:
            for curve in [known] if known else _growing(recipe, corpus, sizes, workspace, report):
                curves[recipe.name] = curve
                so_far = [asdict(one) for one in curves.values()]
        except InputError as error:
            if not curves:  # the lab's own recipe failed, so the error lies in the corpus
                raise
            curves.pop(recipe.name, None)
            left_out.append(msg("size.recipe_left_out", name=recipe.name, cause=error.message))
            continue
        entry.save_value(curves[recipe.name])
    return RecipeComparison([curves[name] for name in RECIPES if name in curves], left_out)


def cached_comparison(corpus: Corpus, workspace: Workspace) -> RecipeComparison | None:
    entries = (_entry(recipe, corpus, SIZES, workspace) for recipe in _available())
    curves = [curve for entry in entries if (curve := entry.load_value(RecipeCurve))]
    return RecipeComparison(curves, []) if len(curves) == len(_available()) else None


def best_recipe(points: dict[str, Point], chars: int) -> Message:
    """The verdict on `chars` characters of held-out text. A recipe that needed more ids than the lab's is out."""
    lab = points["minimind"]
    contenders = [
        Contender(name, 1 / point.chars_per_token, point.lossless, point.training_share)
        for name, point in points.items()
        if point.vocab_size <= lab.vocab_size
    ]
    verdict = judge(contenders, chars)
    if verdict.reason:
        return verdict.reason
    best = verdict.leaders[0]
    if best.name == "minimind":
        return msg("size.lab_recipe_best", size=lab.vocab_size)
    return msg(
        "size.best_recipe", size=lab.vocab_size, name=best.name, saved=1 - best.score * lab.chars_per_token
    )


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
                TrainOptions(recipe=recipe.name),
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
    """The points of all smaller sizes. Each is as lossless as the largest, since only a normaliser loses text."""
    rates = series(tokenizer, usage(tokenizer, corpus, "val", progress)).chars_per_token
    plotted = plotted_sizes(ladder(tokenizer).smallest, largest.vocab_size, *sizes, count=60)
    return [replace(largest, vocab_size=size, chars_per_token=float(rates[size])) for size in plotted]


def _staged(progress: Progress, recipe: Recipe, size: int) -> Progress:
    def watch(step: Step) -> None:
        progress(replace(step, stage=msg("size.recipe_stage", name=recipe.name, size=size, stage=step.stage)))

    return watch


def _entry(recipe: Recipe, corpus: Corpus, sizes: tuple[int, ...], workspace: Workspace) -> CacheEntry:
    return curve_entry(corpus, workspace, "recipe", recipe.name, sizes)
