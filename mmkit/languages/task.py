"""The language comparison as a task: choose the parallel text, count, and store the result for the export."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.languages.counts import shipped_counts
from mmkit.languages.parallel_text import ParallelText, built_in_pairs, ntrex, usual_text
from mmkit.languages.parity import Parity, parity
from mmkit.languages.table import read_parallel_table
from mmkit.progress import Progress, silent
from mmkit.store.results import origin_of, result_bytes, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer


@dataclass(frozen=True)
class TextChoice:
    """By default NTREX, or the built-in pairs where that cannot be had."""

    built_in: bool = False
    table: Path | None = None
    encoding: str | None = None  # of the table; None has it detected
    modified_ns: int = 0  # so that a table which has changed is another choice, and is counted again

    @classmethod
    def of_table(cls, path: Path, encoding: str | None = None) -> "TextChoice":
        with explained(path):
            return cls(table=path, encoding=encoding, modified_ns=path.stat().st_mtime_ns)

    def read(self, workspace: Workspace, progress: Progress = silent) -> ParallelText:
        if self.built_in:
            return built_in_pairs()
        if self.table is None:
            return usual_text(download=workspace.rights.downloads, progress=progress)
        is_upload = self.table.resolve().is_relative_to(workspace.uploads.resolve())
        if not is_upload and not workspace.rights.server_paths:
            raise InputError("parity.upload_only")
        return read_parallel_table(self.table, encoding=self.encoding, progress=progress)


def run_parity(
    refs: list[str], choice: TextChoice, *, workspace: Workspace, progress: Progress = silent
) -> Parity:
    tokenizers = [load_tokenizer(ref, workspace=workspace, progress=progress) for ref in refs]
    return parity(tokenizers, choice.read(workspace, progress), progress=progress)


def instant_parity(tokenizers: Sequence[Tokenizer], choice: TextChoice) -> Parity | None:
    """The result, if it takes too little counting to be worth a job: the built-in pairs, or shipped counts."""
    if choice.table:
        return None
    text = built_in_pairs() if choice.built_in else usual_text(download=False)
    if text.kind == "built_in" or all(shipped_counts(tokenizer, text) for tokenizer in tokenizers):
        return parity(tokenizers, text)
    return None


def download_ntrex(*, workspace: Workspace, progress: Progress = silent) -> str:
    return ntrex(download=workspace.rights.downloads, progress=progress).name


def keep_parity(workspace: Workspace, result: Parity, tokenizers: Sequence[Tokenizer]) -> None:
    """Store the result for the export. Its notes may name the server's folders, so they are left out."""
    save_result(workspace, "parity", replace(result, notes=()), origin_of(None, tokenizers))


def is_kept(workspace: Workspace, result: Parity, tokenizers: Sequence[Tokenizer]) -> bool:
    """Whether the stored result is this one."""
    path = workspace.results / "parity.json"
    with explained(path):
        wanted = result_bytes(replace(result, notes=()), origin_of(None, tokenizers))
        return path.is_file() and path.read_bytes() == wanted
