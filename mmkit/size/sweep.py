"""Held-out chars/token at chosen vocabulary sizes, from one training and one encoding."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.curve import tokens_by_size, usage
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import MIN_VOCAB_SIZE
from mmkit.training.train import train

_SAMPLE = Corpus()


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
    sizes: Iterable[int], corpus: Corpus, *, workspace: Workspace | None = None, progress: Progress = silent
) -> Sweep:
    sizes = checked_sizes(sizes)
    tokenizer = train(sizes[-1], corpus, part="train", may_drop=False, workspace=workspace, progress=progress)
    used = usage(tokenizer, corpus, "val", progress)
    tokens, chars = tokens_by_size(tokenizer, used.total_counts), sum(used.chars.values())
    actual = {size: min(size, tokenizer.vocab_size) for size in sizes}
    rows = [SweepRow(size, at, int(tokens[at]), chars / int(tokens[at])) for size, at in actual.items()]
    return Sweep(rows, used.training_share)


def sweep(
    sizes: Iterable[int],
    corpus: Corpus = _SAMPLE,
    *,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> dict[int, float]:
    """Validation chars/token by requested size. A size past the last pair has the largest one's figure."""
    rows = run_sweep(sizes, corpus, workspace=workspace, progress=progress).rows
    return {row.requested_size: row.chars_per_token for row in rows}
