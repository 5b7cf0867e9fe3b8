"""Checks a lab's folder, an export or a student's own: finds its corpus and runs every step's check."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.lab.check_steps import CHECKS, NotCheckable, Submission
from mmkit.lab.export import DATA_FILES
from mmkit.lab.manifest import MANIFEST, changed_files, corpus_of, read_manifest
from mmkit.progress import Progress, silent
from mmkit.store.atomic import sha256_of
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import TokenizerLike


@dataclass(frozen=True)
class StepCheck:
    file: str
    ok: bool | None  # None where something that the check needs could not be had
    findings: list[Message]


def check_folder(
    folder: str | PathLike[str],
    corpus: Corpus | None = None,
    *,
    borrowed: TokenizerLike | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> list[StepCheck]:
    """Recompute each step. The corpus is the one given, else the folder's data/, else its manifest's."""
    path = user_path(folder)
    if not path.is_dir():
        raise InputError("check.no_folder", path=path)
    with explained():
        manifest = read_manifest(path)
        corpus = corpus or _data_corpus(path / "data") or _manifest_corpus(path, manifest)
        submission = Submission(path, manifest, corpus, borrowed, workspace or Workspace(), progress)
        checks = [_check_step(submission, name) for name in CHECKS]
        return [*checks, _check_manifest(path, manifest)] if manifest else checks


def _check_step(submission: Submission, name: str) -> StepCheck:
    path = submission.folder / name
    if not path.is_file():
        left_out = name in submission.manifest.get("left_out", ())
        return StepCheck(name, False, [msg("check.left_out" if left_out else "check.missing")])
    try:
        text = path.read_bytes().decode(json.detect_encoding(path.read_bytes()))
        content = json.loads(text) if path.suffix == ".json" else text
    except UnicodeError as error:
        return StepCheck(name, False, [msg("check.unreadable", cause=error)])
    except (ValueError, RecursionError) as error:
        return StepCheck(name, False, [msg("check.not_json", cause=error)])
    if path.suffix == ".json" and not isinstance(content, dict):
        return StepCheck(name, False, [msg("check.not_an_object")])
    try:
        findings = list(CHECKS[name](submission, content))
    except NotCheckable as reason:
        return StepCheck(name, None, [reason.message])
    return StepCheck(name, not findings, findings)


def _check_manifest(folder: Path, manifest: dict[str, Any]) -> StepCheck:
    # The eight files are judged by their content alone, and the others may be left behind.
    changed = [name for name in changed_files(folder, manifest) if name not in CHECKS]
    return StepCheck(MANIFEST, not changed, [msg("check.changed", name=name) for name in changed])


def _data_corpus(data: Path) -> Corpus | None:
    """data/ holds the text as it was trained on, so nothing in it is composed again."""
    train, val = ([file] if (file := data.parent / name).is_file() else [] for name in DATA_FILES.values())
    if not (train and val):
        files = sorted(file for file in data.glob("*") if file.suffix == ".jsonl")
        val = [file for file in files if "val" in file.stem.lower()]
        train = [file for file in files if file not in val]
    return Corpus("data", tuple(map(str, train)), tuple(map(str, val)), raw=True) if train and val else None


def _manifest_corpus(folder: Path, manifest: dict[str, Any]) -> Corpus:
    if not manifest:
        raise InputError("check.no_corpus", path=folder)
    corpus = corpus_of(manifest)
    recorded = manifest["inputs"].get("train", {}) | manifest["inputs"].get("val", {})
    for name in (*corpus.train, *corpus.val):
        if not Path(name).is_file() or sha256_of(Path(name)) != recorded.get(name):
            raise InputError("check.corpus_gone", path=name)
    return corpus
