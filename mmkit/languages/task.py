"""The language comparison as a job: choose the parallel text, count, and keep the result for the export."""

from dataclasses import dataclass, replace
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.languages.parallel_text import ParallelText, built_in_pairs, ntrex, usual_text
from mmkit.languages.parity import Parity, parity
from mmkit.languages.table import read_parallel_table
from mmkit.progress import Progress, silent
from mmkit.store.results import result_bytes, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer


@dataclass(frozen=True)
class TextChoice:
    """By default NTREX, or the built-in pairs where that cannot be had."""

    built_in: bool = False
    table: Path | None = None
    modified_ns: int = 0  # so that a table which has changed is another choice, and is counted again

    @classmethod
    def of_table(cls, path: Path) -> "TextChoice":
        with explained(path):
            return cls(table=path, modified_ns=path.stat().st_mtime_ns)


def run_parity(
    refs: list[str], choice: TextChoice, *, workspace: Workspace, progress: Progress = silent
) -> Parity:
    tokenizers = [load_tokenizer(ref, workspace=workspace, progress=progress) for ref in refs]
    return parity(tokenizers, _text(choice, workspace, progress), progress=progress)


def download_ntrex(*, workspace: Workspace, progress: Progress = silent) -> str:
    return ntrex(download=workspace.rights.downloads, progress=progress).name


def keep_parity(workspace: Workspace, result: Parity) -> None:
    """Save it as the latest, unless it already is. Its notes may name this machine's folders, and are left out."""
    result, path = replace(result, notes=()), workspace.results / "parity.json"
    with explained(path):
        if not path.is_file() or path.read_bytes() != result_bytes(result):
            save_result(workspace, "parity", result)


def _text(choice: TextChoice, workspace: Workspace, progress: Progress) -> ParallelText:
    if choice.table is None:
        return (
            built_in_pairs()
            if choice.built_in
            else usual_text(download=workspace.rights.downloads, progress=progress)
        )
    if not workspace.rights.server_paths and not choice.table.resolve().is_relative_to(
        workspace.uploads.resolve()
    ):
        raise InputError("parity.upload_only")
    return read_parallel_table(choice.table, progress=progress)
