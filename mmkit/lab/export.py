"""The export: the eight artifacts and the files beside them, written whole or not at all."""

from dataclasses import dataclass
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.findings import Findings, joined
from mmkit.i18n import Message, msg
from mmkit.lab.data import DATA_FILES, write_data, write_files
from mmkit.lab.extras import Yours, extra_files, measure_yours, own_extras, your_files, your_section
from mmkit.lab.manifest import MANIFEST, build_manifest
from mmkit.lab.report import build_report, headline, report_markdown
from mmkit.lab.report_html import report_files
from mmkit.lab.steps import (
    BORROWED_FILES,
    STEP_FILES,
    Lab,
    LabOptions,
    borrowed_or_stand_in,
    is_stand_in,
    lab_findings,
    run_lab,
    step_files,
)
from mmkit.progress import Progress, Step, silent
from mmkit.report.shell import Section
from mmkit.store.atomic import json_bytes
from mmkit.store.outputs import guard_folder
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import remember_training

_SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
_SAMPLE, _USUAL = Corpus(), LabOptions()


@dataclass(frozen=True)
class WrittenFolder:
    """An export or a handout that has been written."""

    folder: Path
    checksums: dict[str, str]  # the SHA-256 of each of its files
    headline: Message
    findings: Findings

    @property
    def files(self) -> list[str]:
        return list(self.checksums)


@dataclass(frozen=True)
class Preview:
    texts: dict[str, str]  # the eight artifacts, by name
    report: list[Section]
    yours: Section | None
    headline: Message
    findings: Findings


def eight_files(lab: Lab) -> dict[str, bytes]:
    return step_files(lab) | {"report.md": report_markdown(build_report(lab)).encode()}


def export_artifacts(
    out: str | Path,
    corpus: Corpus = _SAMPLE,
    options: LabOptions = _USUAL,
    *,
    workspace: Workspace | None = None,
    progress: Progress = silent,
) -> WrittenFolder:
    """Run the lab and write it to the folder `out`."""
    workspace = workspace or Workspace()
    with_data = corpus.is_built_in if options.data is None else options.data
    borrowed, why_not = borrowed_or_stand_in(options.borrowed, workspace, progress)
    names = [name for name in STEP_FILES if not (is_stand_in(borrowed) and name in BORROWED_FILES)]
    names += ["tokenizer_config.json", "report.html", *(script.name for script in _SCRIPTS)]
    names += DATA_FILES.values() if with_data else ()
    output = guard_folder(out, "export", names, inputs=[corpus, borrowed], force=options.force)

    lab = run_lab(corpus, borrowed, workspace, progress, with_data=with_data)
    findings = [*([why_not] if why_not else []), *lab_findings(lab)]
    yours = measure_yours(lab, workspace, findings, progress)
    extras = own_extras(lab, yours, workspace, findings)
    progress(Step(msg("lab.writing")))
    files = (
        eight_files(lab) | _companions(lab, yours) | extra_files(extras) | report_files(lab, yours, extras)
    )
    files[MANIFEST] = json_bytes(build_manifest(lab, workspace))
    with output.staged() as staged:
        write_files(staged, files)
        if with_data:
            write_data(corpus, staged, progress)
    remember_training(lab.ours)
    return WrittenFolder(output.path, output.checksums, headline(lab), joined(findings, output.findings))


def preview_of(
    corpus: Corpus, borrowed: Tokenizer, workspace: Workspace, progress: Progress = silent
) -> Preview:
    lab = run_lab(corpus, borrowed, workspace, progress)
    texts = {name: content.decode() for name, content in eight_files(lab).items()}
    findings = lab_findings(lab)
    yours = measure_yours(lab, workspace, findings, progress)
    section = your_section(lab, yours) if yours else None
    return Preview(texts, build_report(lab), section, headline(lab), tuple(findings))


def _companions(lab: Lab, yours: Yours | None) -> dict[str, bytes]:
    files = {"tokenizer_config.json": json_bytes(dict(lab.ours.config))}
    files |= {script.name: script.read_bytes() for script in _SCRIPTS}
    return files | (your_files(lab, yours) if yours else {})
