"""The Export page's jobs."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.lab import handout, manifest
from mmkit.lab.check import Graded, Grader
from mmkit.lab.checking.submissions import find_submissions
from mmkit.lab.export import Preview, export_artifacts, preview_of
from mmkit.lab.written import Written
from mmkit.progress import Progress, silent
from mmkit.store.workspace import Workspace


@dataclass(frozen=True)
class ExportRequest:
    """What the page showed when a button was clicked. A zip is delivered only while the page still shows it."""

    corpus: Corpus
    borrowed: str
    checksums: tuple[str, ...]  # of the tokenizers, since a name can be given to another one
    data: bool = True


@dataclass(frozen=True)
class FinishedExport:
    order: ExportRequest
    written: Written


def preview(order: ExportRequest, workspace: Workspace, progress: Progress = silent) -> Preview:
    return preview_of(order.corpus, order.borrowed, workspace, progress)


def export_to_workspace(
    order: ExportRequest, workspace: Workspace, progress: Progress = silent
) -> FinishedExport:
    notes = _set_aside_if_damaged(workspace.export, manifest.listed_outputs)
    written = export_artifacts(
        workspace.export,
        order.corpus,
        borrowed=order.borrowed,
        data=order.data,
        workspace=workspace,
        progress=progress,
    )
    return FinishedExport(order, replace(written, warnings=notes + written.warnings))


def handout_to_workspace(
    order: ExportRequest, workspace: Workspace, progress: Progress = silent
) -> FinishedExport:
    folder = workspace.root / "handout"
    notes = _set_aside_if_damaged(folder, handout.listed_outputs)
    written = handout.write_handout(
        folder, order.corpus, borrowed=order.borrowed, workspace=workspace, progress=progress
    )
    return FinishedExport(order, replace(written, warnings=notes + written.warnings))


def grade_uploads(
    uploads: list[tuple[str, Path]],
    corpus: Corpus,
    borrowed: str | None,
    workspace: Workspace,
    progress: Progress = silent,
) -> list[Graded]:
    """Each upload is a zip, with the name that it had in the browser."""
    with find_submissions(uploads) as found:
        return Grader(found, corpus, borrowed, workspace, progress, is_upload=True).grade()


def _set_aside_if_damaged(folder: Path, listed_outputs: Callable[[Path], object]) -> list[Message]:
    """The page has no way to mend a list of files or to choose another folder, so the old folder is moved."""
    try:
        listed_outputs(folder)
    except InputError as error:
        aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}-damaged-", dir=folder.parent))
        folder.rename(aside / folder.name)
        return [msg("lab.set_aside", folder=aside, cause=error.message)]
    return []
