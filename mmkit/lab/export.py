"""The export: the eight artifacts and the files beside them, written whole or not at all."""

from dataclasses import dataclass
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message, msg
from mmkit.lab.data import MAX_DATA_BYTES, is_small, write_data
from mmkit.lab.extras import Yours, extra_files, measure_yours, own_extras, your_section
from mmkit.lab.manifest import MANIFEST, build_manifest, listed_outputs
from mmkit.lab.report import build_report, headline, report_markdown
from mmkit.lab.report_html import report_files
from mmkit.lab.steps import Lab, borrowed_or_stand_in, lab_warnings, run_lab, step_files
from mmkit.lab.written import Written, checksums_of, keep_edited, replaceable, write_files
from mmkit.progress import Progress, Step, silent
from mmkit.report.shell import Section
from mmkit.store.atomic import json_bytes, sha256_of, staged_folder
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.formats.files import folder_files, remember_training
from mmkit.tokenizer.load import TokenizerLike

_SCRIPTS = Path(__file__).with_name("scripts")
_SAMPLE = Corpus()


@dataclass(frozen=True)
class Preview:
    texts: dict[str, str]  # the eight artifacts, by name
    report: list[Section]
    yours: Section | None
    headline: Message
    warnings: list[Message]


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
) -> Written:
    """Run the lab and write it to the folder `out`. `data` copies the corpus; by default, up to 50 MB."""
    workspace, folder = workspace or Workspace(), user_path(out)
    with staged_folder(folder, lambda old: replaceable(old, listed_outputs(old), MANIFEST, corpus)) as staged:
        listed_outputs(folder)  # a damaged manifest stops the run now, before the long work
        tokenizer, why_not = borrowed_or_stand_in(borrowed, workspace, progress)
        lab = run_lab(corpus, tokenizer, workspace, progress)
        warnings = [*([why_not] if why_not else []), *lab_warnings(lab)]
        yours = measure_yours(lab, workspace, warnings, progress)
        extras = own_extras(lab, yours, workspace, warnings)
        progress(Step(msg("lab.writing")))
        write_files(staged, eight_files(lab) | _companions(lab, yours))
        write_files(staged, extra_files(extras) | report_files(lab, yours, extras))
        if data is None and not is_small(corpus):
            warnings.append(msg("lab.data_left_out", megabytes=MAX_DATA_BYTES // 10**6))
        elif data is not False:
            write_data(corpus, staged, progress)
        outputs = checksums_of(staged)
        manifest = build_manifest(lab, outputs, with_paths=workspace.rights.server_paths)
        write_files(staged, {MANIFEST: json_bytes(manifest)})
        checksums = outputs | {MANIFEST: sha256_of(staged / MANIFEST)}
        warnings += keep_edited(folder, listed_outputs(folder), staged)
    remember_training(lab.ours)
    return Written(folder, checksums, headline(lab), warnings)


def preview_of(corpus: Corpus, borrowed: str, workspace: Workspace, progress: Progress = silent) -> Preview:
    lab = run_lab(corpus, borrowed_or_stand_in(borrowed, workspace)[0], workspace, progress)
    texts = {name: content.decode() for name, content in eight_files(lab).items()}
    warnings = lab_warnings(lab)
    yours = measure_yours(lab, workspace, warnings, progress)
    section = your_section(lab, yours) if yours else None
    return Preview(texts, build_report(lab), section, headline(lab), warnings)


def _companions(lab: Lab, yours: Yours | None) -> dict[str, bytes]:
    files = {"tokenizer_config.json": json_bytes(dict(lab.ours.config))}
    files |= {script.name: script.read_bytes() for script in _SCRIPTS.glob("*.py")}
    if yours:
        files |= {f"last_trained/{name}": content for name, content in folder_files(yours.tokenizer).items()}
    return files
