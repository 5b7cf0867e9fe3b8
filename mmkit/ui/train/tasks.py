"""The Train page's jobs: train or extend a tokenizer, and save it in the workspace."""

from dataclasses import dataclass, field, replace
from typing import Any

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message
from mmkit.measure.extension_curve import extension_curve
from mmkit.measure.training_sources import source_rows
from mmkit.measure.training_warnings import training_warnings
from mmkit.progress import Progress, silent
from mmkit.size.tradeoff import plotted_sizes
from mmkit.store.guests import check_room
from mmkit.store.workspace import Workspace, check_name, safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import save_named
from mmkit.training.memory import parse_size
from mmkit.training.train import train


@dataclass(frozen=True)
class Order:
    """What both jobs are told. The held-out part stays out, so that the page's figures are honest."""

    corpus: Corpus
    workspace: Workspace
    name: str = ""  # empty: made from what was trained
    memory: str = ""  # such as "2GiB"; empty: the default

    def check(self) -> None:
        """Refuse before the work, not after it."""
        if self.name:
            check_name(self.name)

    def memory_bytes(self) -> int | None:
        return self.workspace.rights.memory_bytes or (parse_size(self.memory) if self.memory else None)


@dataclass(frozen=True)
class Choices:
    """Keyword arguments of `train`, with a name in place of the tokenizer `like`. None stands for the recipe's."""

    special_tokens: tuple[str, ...] | None = None
    add_special_tokens: tuple[str, ...] = ()
    reserve: int = 0
    like: str | None = None
    pattern: str | None = None
    digits: str | None = None
    normalizer: str | None = None
    min_frequency: int | None = None


@dataclass(frozen=True)
class Outcome:
    name: str
    vocab_size: int
    warnings: list[Message]
    chars_per_token_by_added: dict[int, float] = field(default_factory=dict)  # for an extension
    sources: list[dict[str, Any]] = field(default_factory=list)  # for a mix


def train_and_save(
    order: Order, vocab_size: int, recipe: str, choices: Choices, progress: Progress = silent
) -> Outcome:
    order.check()
    like = load_tokenizer(choices.like, workspace=order.workspace) if choices.like else None
    arguments: dict[str, Any] = vars(choices) | {"like": like}
    tokenizer = train(
        vocab_size,
        order.corpus,
        recipe=recipe,
        part="train",
        memory_bytes=order.memory_bytes(),
        workspace=order.workspace,
        progress=progress,
        **arguments,
    )
    # Never "minimind-6400", which would read as MiniMind's own.
    stem = "ours" if recipe == "minimind" else recipe
    sources = source_rows(tokenizer, order.corpus)
    return replace(_saved(tokenizer, order, f"{stem}-{tokenizer.vocab_size}", {}), sources=sources)


def extend_and_save(order: Order, base: str, add: int, progress: Progress = silent) -> Outcome:
    from mmkit.training.extension import extend  # loads the compiler, which the page itself must not wait for

    order.check()
    old = load_tokenizer(base, workspace=order.workspace)
    tokenizer = extend(
        old,
        add,
        order.corpus,
        part="train",
        memory_bytes=order.memory_bytes(),
        workspace=order.workspace,
        progress=progress,
    )
    curve = extension_curve(tokenizer, order.corpus, progress=progress).chars_per_token
    points = {
        added: curve[added] for added in (0, *plotted_sizes(1, max(len(curve) - 1, 1))) if added < len(curve)
    }
    return _saved(tokenizer, order, safe_name(tokenizer.name.rpartition("/")[2]), points)


def _saved(tokenizer: Tokenizer, order: Order, usual_name: str, points: dict[int, float]) -> Outcome:
    warnings = training_warnings(tokenizer, order.corpus)
    check_room(order.workspace, len(tokenizer.source))
    name = save_named(tokenizer, order.name or usual_name, order.workspace)
    return Outcome(name, tokenizer.vocab_size, warnings, points)
