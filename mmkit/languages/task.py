"""The language comparison as a task: choose the parallel text, count, and store the result for the export."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.languages.counts import is_shipped
from mmkit.languages.parallel_text import NTREX_FILES, ParallelText, built_in_pairs, ntrex, usual_text
from mmkit.languages.parity import Parity, parity
from mmkit.languages.table import read_parallel_table
from mmkit.measure.metrics import shareable_names
from mmkit.progress import Progress, silent
from mmkit.store import pinned
from mmkit.store.results import origin_of, result_bytes, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer


@dataclass(frozen=True)
class TextChoice:
    """By default NTREX, or the built-in pairs where that cannot be had."""

    built_in: bool = False
    table: Path | None = None
    encoding: str | None = None  # of the table; None has it detected

    def __post_init__(self) -> None:
        if self.encoding and not self.table:
            raise InputError("parity.encoding_without_table")

    def is_quick(self, tokenizers: Sequence[Tokenizer]) -> bool:
        """Whether there is little to count: the text is the built-in pairs, or its counts are shipped."""
        if self.table:
            return False
        return self.built_in or (pinned.on_disk(NTREX_FILES) and all(map(is_shipped, tokenizers)))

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
    tokenizers: Sequence[Tokenizer], choice: TextChoice, *, workspace: Workspace, progress: Progress = silent
) -> Parity:
    return parity(tokenizers, choice.read(workspace, progress), progress=progress)


def download_ntrex(*, workspace: Workspace, progress: Progress = silent) -> str:
    return ntrex(download=workspace.rights.downloads, progress=progress).name


def keep_parity(workspace: Workspace, result: Parity, tokenizers: Sequence[Tokenizer]) -> None:
    """Store the result for the export."""
    save_result(workspace, "parity", _for_export(result), origin_of(None, tokenizers))


def is_kept(workspace: Workspace, result: Parity, tokenizers: Sequence[Tokenizer]) -> bool:
    """Whether the stored result is this one."""
    path = workspace.results / "parity.json"
    with explained(path):
        wanted = result_bytes(_for_export(result), origin_of(None, tokenizers))
        return path.is_file() and path.read_bytes() == wanted


def _for_export(result: Parity) -> Parity:
    """Without the notes and the tokenizers' paths, which may name this machine's folders."""
    costs = dict(zip(shareable_names(result.costs), result.costs.values(), strict=True))
    return replace(result, costs=costs, notes=())
