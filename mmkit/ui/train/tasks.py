"""The Train page's jobs: train or extend a tokenizer, and save it in the workspace."""

from dataclasses import dataclass, field
from typing import Any

from mmkit.corpus.corpus import Corpus
from mmkit.findings import Findings, joined
from mmkit.measure.training_report import extension_curve, source_rows, training_findings
from mmkit.progress import Progress, silent
from mmkit.size.tradeoff import plotted_sizes
from mmkit.store.workspace import Workspace, check_name, check_room, safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.saved import save_named
from mmkit.training.extension import extend
from mmkit.training.recipes.table import TrainOptions
from mmkit.training.train import train


@dataclass(frozen=True)
class SavedTraining:
    name: str
    sha256: str
    vocab_size: int
    findings: Findings
    chars_per_token_by_added: dict[int, float] = field(default_factory=dict)  # for an extension
    sources: list[dict[str, Any]] = field(default_factory=list)  # for a mix


def train_and_save(
    vocab_size: int,
    corpus: Corpus,
    options: TrainOptions,
    name: str,
    workspace: Workspace,
    progress: Progress = silent,
) -> SavedTraining:
    """With an empty `name`, the tokenizer is named after its recipe and size."""
    if name:
        check_name(name)
    tokenizer = train(vocab_size, corpus, options, workspace=workspace, progress=progress)
    findings = training_findings(tokenizer, corpus)
    sources = source_rows(tokenizer, corpus)
    # The name "minimind-6400" would read as MiniMind's own tokenizer.
    stem = "ours" if options.recipe == "minimind" else options.recipe
    name = _save(tokenizer, name or f"{stem}-{tokenizer.vocab_size}", workspace)
    return SavedTraining(name, tokenizer.sha256, tokenizer.vocab_size, findings, sources=sources)


def extend_and_save(
    base: Tokenizer,
    add: int,
    corpus: Corpus,
    memory_bytes: int | None,
    name: str,
    workspace: Workspace,
    progress: Progress = silent,
) -> SavedTraining:
    """With an empty `name`, the tokenizer is named after its base and the number of tokens added."""
    if name:
        check_name(name)
    tokenizer = extend(base, add, corpus, memory_bytes=memory_bytes, workspace=workspace, progress=progress)
    curve = extension_curve(tokenizer, corpus, progress=progress)
    findings = joined(training_findings(tokenizer, corpus), curve.findings)
    rates = curve.chars_per_token
    plotted = (0, *plotted_sizes(1, max(len(rates) - 1, 1)))
    points = {added: rates[added] for added in plotted if added < len(rates)}
    name = _save(tokenizer, name or safe_name(tokenizer.name.rpartition("/")[2]), workspace)
    return SavedTraining(name, tokenizer.sha256, tokenizer.vocab_size, findings, points)


def _save(tokenizer: Tokenizer, name: str, workspace: Workspace) -> str:
    check_room(workspace, len(tokenizer.source))
    return save_named(tokenizer, name, workspace)
