"""Held-out chars/token at chosen vocabulary sizes, from one training and one encoding."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.measure.curve import tokens_by_size, usage
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import MIN_VOCAB_SIZE
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.recipes.table import TrainOptions
from mmkit.training.train import text_left_out, train

SWEPT_RECIPES = ("minimind", "korean")


@dataclass(frozen=True)
class SweepRow:
    requested_size: int
    vocab_size: int  # smaller where pairs ran out
    tokens: int
    chars_per_token: float


@dataclass(frozen=True)
class Sweep:
    rows: list[SweepRow]
    training_share: float  # of the validation records, those that were also trained on
    findings: Findings


def checked_sizes(sizes: Iterable[int]) -> list[int]:
    """The sizes in order, each once."""
    sizes = list(sizes)
    if not sizes:
        raise InputError("size.no_sizes")
    for size in sizes:
        if not isinstance(size, Integral) or not MIN_VOCAB_SIZE <= size <= limits.MAX_VOCAB_SIZE:
            raise InputError("size.bad_size", size=size, floor=MIN_VOCAB_SIZE, limit=limits.MAX_VOCAB_SIZE)
    return sorted(set(map(int, sizes)))


def run_sweep(
    sizes: Iterable[int],
    corpus: Corpus,
    *,
    recipe: str = "minimind",
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Sweep:
    sizes = checked_sizes(sizes)
    if recipe not in SWEPT_RECIPES:
        raise InputError("size.bad_recipe", recipe=recipe, names=", ".join(SWEPT_RECIPES))
    tokenizer = train(
        sizes[-1],
        corpus,
        TrainOptions(recipe),
        part="train",
        may_drop=False,
        workspace=workspace,
        progress=progress,
    )
    used = usage(tokenizer, corpus, "val", progress)
    tokens, chars = tokens_by_size(tokenizer, used.total_counts), sum(used.chars.values())
    actual = {size: min(size, tokenizer.vocab_size) for size in sizes}
    rows = [SweepRow(size, at, int(tokens[at]), chars / int(tokens[at])) for size, at in actual.items()]
    ran_out = (msg("size.ran_out", size=tokenizer.vocab_size),) if tokenizer.vocab_size < sizes[-1] else ()
    return Sweep(rows, used.training_share, curve_findings(tokenizer, used.training_share) + ran_out)


def passed_over(tokenizer: Tokenizer) -> int:
    """How many personal identifiers its training did not learn from."""
    return int(tokenizer.info.get("personal_passed_over", 0))


def curve_findings(tokenizer: Tokenizer, training_share: float) -> Findings:
    """What to know of a curve of this tokenizer. Both inputs are cached with the curve, so a cache hit loses none."""
    overlap = (msg("size.overlap", share=training_share),) if training_share > MAX_OVERLAP else ()
    return text_left_out(tokenizer) + overlap
