"""The Export page's jobs."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Literal

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.run import corpus_run
from mmkit.findings import Findings, joined
from mmkit.i18n import msg
from mmkit.lab.check import Grader, Grades
from mmkit.lab.checking.submissions import find_submissions
from mmkit.lab.export import WrittenFolder, export_artifacts
from mmkit.lab.handout import write_handout
from mmkit.lab.steps import LabOptions
from mmkit.progress import Progress, silent
from mmkit.store.ownership import RECORDS, folder_outputs
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer

Product = Literal["export", "handout"]


def write_to_workspace(
    product: Product,
    corpus: Corpus,
    borrowed: Tokenizer,
    data: bool,
    workspace: Workspace,
    progress: Progress = silent,
) -> WrittenFolder:
    folder, write = workspace.root / product, export_artifacts if product == "export" else write_handout
    moved = _set_aside_if_damaged(folder, product)
    with corpus_run() as read:
        written = write(folder, corpus, LabOptions(borrowed, data), workspace=workspace, progress=progress)
        return replace(written, findings=joined(moved, read.findings(), written.findings))


def grade_uploads(
    uploads: list[tuple[str, Path]],
    corpus: Corpus,
    borrowed: Tokenizer | None,
    workspace: Workspace,
    are_teachers: bool = False,
    progress: Progress = silent,
) -> Grades:
    """Each upload is a zip, with the name that it had in the browser.

    With `are_teachers`, `corpus` and `borrowed` judge everyone. Otherwise they serve if the uploads bring none.
    """
    teachers_corpus, teachers_borrowed = (corpus, borrowed) if are_teachers else (None, None)
    with find_submissions(uploads) as found:
        return Grader(
            found, teachers_corpus, teachers_borrowed, workspace, progress, corpus, borrowed
        ).grade()


def _set_aside_if_damaged(folder: Path, product: Product) -> Findings:
    """The guard refuses a folder whose list of files is damaged. The page has no other folder, so this one moves."""
    if not any(folder.glob("[!.]*")) or product in folder_outputs(folder):
        return ()
    aside = Path(tempfile.mkdtemp(prefix=f"{folder.name}-damaged-", dir=folder.parent))
    folder.rename(aside / folder.name)
    return (msg("lab.set_aside", folder=aside, name=RECORDS[product]),)
