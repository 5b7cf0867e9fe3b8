"""The export: the eight artifacts and what stands beside them, written whole or not at all."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from mmkit.corpus.corpus import Corpus, Part
from mmkit.i18n import Message, msg
from mmkit.lab.credits import corpus_credits
from mmkit.lab.extras import extra_files, stored_extras
from mmkit.lab.manifest import MANIFEST, build_manifest, changed_files, read_manifest
from mmkit.lab.report import Section, build_report, headline, report_markdown
from mmkit.lab.report_html import report_files
from mmkit.lab.steps import Lab, borrowed_or_stand_in, lab_warnings, run_lab, step_files
from mmkit.progress import Progress, Step, silent
from mmkit.store.atomic import json_bytes, sha256_of, staged_folder
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.formats.files import folder_files, remember_training
from mmkit.tokenizer.load import TokenizerLike, last_trained

MAX_DATA_BYTES = 50_000_000  # above this, the corpus is copied only on request
DATA_FILES: dict[Part, str] = {"train": "data/pretrain.jsonl", "val": "data/pretrain_val.jsonl"}
_SCRIPTS = Path(__file__).with_name("scripts")
_SAMPLE = Corpus()


@dataclass(frozen=True)
class Export:
    folder: Path
    files: list[str]
    corpus: Corpus
    borrowed: str
    headline: Message
    warnings: list[Message]


@dataclass(frozen=True)
class Preview:
    texts: dict[str, str]  # the eight artifacts, by name
    report: list[Section]
    headline: Message
    warnings: list[Message]
    corpus_bytes: int


def eight_files(lab: Lab) -> dict[str, bytes]:
    return step_files(lab) | {"report.md": report_markdown(build_report(lab)).encode()}


def export_artifacts(
    out: str | Path,
    corpus: Corpus = _SAMPLE,
    *,
    borrowed: TokenizerLike | None = None,
    data: bool | None = None,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> Export:
    """Run the lab and write it to the folder `out`. `data` copies the corpus; by default, up to 50 MB."""
    workspace, folder = workspace or Workspace(), user_path(out)
    with staged_folder(folder, lambda old: _replaceable(old, corpus)) as staged:
        tokenizer, why_not = borrowed_or_stand_in(borrowed, workspace, progress)
        lab = run_lab(corpus, tokenizer, workspace, progress)
        warnings = [*([why_not] if why_not else []), *lab_warnings(lab)]
        progress(Step(msg("lab.writing")))
        for name, content in (eight_files(lab) | _companions(lab, workspace)).items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(content)
        if data is None and _size_bytes(corpus) > MAX_DATA_BYTES:
            warnings.append(msg("lab.data_left_out", megabytes=MAX_DATA_BYTES // 10**6))
        elif data is not False:
            _write_data(corpus, staged, progress)
        manifest = build_manifest(lab, staged, with_paths=workspace.rights.server_paths)
        (staged / MANIFEST).write_bytes(json_bytes(manifest))
        warnings += _keep_edited(folder, staged)
    remember_training(lab.ours)
    return Export(folder, [*manifest["outputs"], MANIFEST], corpus, tokenizer.name, headline(lab), warnings)


def export_to_workspace(
    corpus: Corpus, borrowed: str, data: bool | None, workspace: Workspace, progress: Progress = silent
) -> Export:
    """The button's job."""
    return export_artifacts(
        workspace.export, corpus, borrowed=borrowed, data=data, workspace=workspace, progress=progress
    )


def preview(corpus: Corpus, borrowed: str, workspace: Workspace, progress: Progress = silent) -> Preview:
    lab = run_lab(corpus, borrowed_or_stand_in(borrowed, workspace)[0], workspace, progress)
    texts = {name: content.decode() for name, content in eight_files(lab).items()}
    return Preview(texts, build_report(lab), headline(lab), lab_warnings(lab), _size_bytes(corpus))


def _size_bytes(corpus: Corpus) -> int:
    return sum(file.stat().st_size for file in {*corpus.files("train"), *corpus.files("val")})


def _companions(lab: Lab, workspace: Workspace) -> dict[str, bytes]:
    extras = stored_extras(workspace)
    files = {"tokenizer_config.json": json_bytes(dict(lab.ours.config))}
    files |= {script.name: script.read_bytes() for script in _SCRIPTS.glob("*.py")}
    if (last := last_trained(workspace)) and last.sha256 != lab.ours.sha256:
        files |= {f"last_trained/{name}": content for name, content in folder_files(last).items()}
    return files | extra_files(extras) | report_files(lab, extras)


def _write_data(corpus: Corpus, staged: Path, progress: Progress) -> None:
    (staged / "data").mkdir()
    for part, name in DATA_FILES.items():
        with (staged / name).open("wb") as sink:
            for batch in corpus.batches(part, lambda step: progress(replace(step, stage=msg("lab.writing")))):
                sink.writelines(b'{"text": %b}\n' % orjson.dumps(text) for text in batch.texts)
    if credits := corpus_credits(corpus):
        (staged / "data" / "CREDITS.txt").write_bytes("".join(f"{line}\n" for line in credits).encode())


def _replaceable(folder: Path, corpus: Corpus) -> list[str]:
    """An earlier export's files, but for those that this one reads its corpus from."""
    manifest = read_manifest(folder)
    inputs = {file.resolve() for file in (*corpus.files("train"), *corpus.files("val"))}
    names = [*manifest["outputs"], MANIFEST] if manifest else []
    return [name for name in names if (folder / name).resolve() not in inputs]


def _keep_edited(folder: Path, staged: Path) -> list[Message]:
    notes = []
    for name in changed_files(folder, read_manifest(folder)):
        copy = Path(name).with_stem(f"{Path(name).stem}.edited-{sha256_of(folder / name)[:6]}")
        (staged / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, staged / copy)
        notes.append(msg("lab.edited_kept", name=name, copy=copy.as_posix()))
    return notes
