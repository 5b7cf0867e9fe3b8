"""The Adapt page's background work, and where its models are kept."""

from pathlib import Path

from mmkit.adaptation.outcome import RECORD, Adaptation
from mmkit.adaptation.running import adapt
from mmkit.corpus.corpus import Corpus
from mmkit.progress import Progress
from mmkit.store.workspace import Workspace, check_name
from mmkit.tokenizer.load import load_tokenizer


def folder_of(workspace: Workspace, name: str) -> Path:
    return workspace.root / "models" / check_name(name)


def adapted_folders(workspace: Workspace) -> list[Path]:
    return sorted(record.parent for record in workspace.root.glob(f"models/[!.]*/{RECORD}"))


def adapt_in_workspace(
    model: str,
    name: str,
    corpus: Corpus,
    add: int | None,
    tokenizer: str | None,
    minutes: float,
    prompt: str,
    workspace: Workspace,
    progress: Progress,
) -> Adaptation:
    return adapt(
        model,
        folder_of(workspace, name),
        corpus,
        add=add,
        tokenizer=load_tokenizer(tokenizer, workspace=workspace) if tokenizer else None,
        minutes=minutes,
        prompt=prompt,
        progress=progress,
    )
