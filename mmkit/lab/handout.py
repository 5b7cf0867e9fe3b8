"""The handout: the task, the corpus and the borrowed tokenizer that a student starts from, with no answers."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.findings import joined
from mmkit.i18n import LANGUAGES, Language, msg
from mmkit.lab import steps
from mmkit.lab.data import DATA_FILES, write_data, write_files
from mmkit.lab.export import WrittenFolder
from mmkit.lab.report import SECTION_TITLES, TEMPLATES
from mmkit.lab.steps import LabOptions
from mmkit.progress import Progress, silent
from mmkit.store.atomic import json_bytes
from mmkit.store.outputs import guard_folder
from mmkit.store.ownership import RECORDS
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import borrowed_or_stand_in, is_minimind, is_stand_in

BORROWED_FOLDER = "borrowed"
_NOTEBOOK = "starter.ipynb"
_TASKS = {language: f"TASK.{language}.md" for language in LANGUAGES}
HANDOUT_FILES = (*_TASKS.values(), _NOTEBOOK, RECORDS["handout"])  # beside its two folders
_SAMPLE, _USUAL = Corpus(), LabOptions()


@dataclass(frozen=True)
class HandoutRecord:
    """What handout.json holds beside its format version and the checksums that the output guard adds."""

    identifiers_removed: int = 0  # from data/, which then differs from the teacher's own files


def write_handout(
    out: str | Path,
    corpus: Corpus = _SAMPLE,
    options: LabOptions = _USUAL,
    *,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> WrittenFolder:
    folder = user_path(out)
    if options.data is False:
        raise InputError("lab.handout_needs_data")
    if corpus.mix:
        raise InputError("lab.handout_mix")
    if answer := next((name for name in steps.STEP_FILES if (folder / name).is_file()), None):
        raise InputError("lab.handout_answers", path=folder / answer)
    tokenizer, why_not = borrowed_or_stand_in(options.borrowed, workspace or Workspace(), progress)
    files = _task_files(is_minimind(tokenizer)) | _borrowed_files(tokenizer)
    names = [*files, *DATA_FILES.values()]
    output = guard_folder(folder, "handout", names, inputs=[corpus, tokenizer], force=options.force)
    findings = [why_not] if why_not else []
    if is_stand_in(tokenizer):
        findings.append(msg("lab.handout_stand_in"))
    elif tokenizer.trained_here and tokenizer.info.get("corpus") == corpus.name:
        findings.append(msg("lab.handout_gives_merges", name=tokenizer.name))
    with output.staged() as staged:
        removed = write_data(
            corpus, staged, progress, redact=not (corpus.is_built_in or corpus.keep_personal)
        )
        record = {"format_version": 1, **asdict(HandoutRecord(removed))}
        write_files(staged, files | {RECORDS["handout"]: json_bytes(record)})
    if removed:
        findings.append(msg("lab.handout_redacted", count=removed))
    return WrittenFolder(
        folder, output.checksums, msg("lab.handout_headline"), joined(findings, output.findings)
    )


def task_text(language: Language, *, is_minimind: bool) -> str:
    terms = {
        "is_minimind": is_minimind,
        "notebook": _NOTEBOOK,
        "borrowed": BORROWED_FOLDER,
        "data": DATA_FILES,
        "size": steps.VOCAB_SIZE,
        "sizes": steps.SWEEP_SIZES,
        "special_tokens": SPECIAL_TOKENS,
        "chat": steps.CHAT_TEXT.replace("\n", r"\n"),
        "models": steps.MODELS,
        "titles": [title.render("ko") for title in SECTION_TITLES],
    }
    return TEMPLATES.get_template(f"task.{language}.md").render(terms)


def _task_files(is_minimind: bool) -> dict[str, bytes]:
    tasks = {language: task_text(language, is_minimind=is_minimind) for language in LANGUAGES}
    files = {_TASKS[language]: task.encode() for language, task in tasks.items()}
    return files | {_NOTEBOOK: _notebook([tasks["ko"], tasks["en"]])}


def _notebook(tasks: list[str]) -> bytes:
    """The task in each language, cut at its numbered steps, with an empty code cell after each step."""
    # Step 8 ends at the heading of the section on step 7's models.
    parts = [re.split(r"\n(?=\d\. `)|(?<=\n)\n(?=## [^\n]*7)", task) for task in tasks]
    cells: list[dict[str, object]] = []
    for number, texts in enumerate(zip(*parts, strict=True)):
        cells.append({"cell_type": "markdown", "source": "\n\n---\n\n".join(text.strip() for text in texts)})
        if 1 <= number <= len(steps.STEP_FILES):
            cells.append({"cell_type": "code", "source": "", "execution_count": None, "outputs": []})
    return json_bytes(
        {
            "cells": [{"id": f"cell-{n}", "metadata": {}, **cell} for n, cell in enumerate(cells)],
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
    )


def _borrowed_files(borrowed: Tokenizer) -> dict[str, bytes]:
    """The vocabulary and its three roles. Any other setting could name the teacher's files."""
    roles = {f"{role}_token": token for role in steps.ROLES if (token := borrowed.role(role))}
    return {
        f"{BORROWED_FOLDER}/tokenizer.json": borrowed.source.encode(),
        f"{BORROWED_FOLDER}/tokenizer_config.json": json_bytes(
            {"tokenizer_class": "PreTrainedTokenizerFast", **roles}
        ),
    }
