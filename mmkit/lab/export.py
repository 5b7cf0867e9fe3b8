"""The export: the eight artifacts and the files beside them, written whole or not at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from plotly.graph_objects import Figure

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.figure_style import Palette, plain
from mmkit.findings import Findings, joined
from mmkit.i18n import Language, Message, msg
from mmkit.lab.data import DATA_FILES, corpus_credits, write_data, write_files
from mmkit.lab.extras import Extra, Yours, extra_files, measure_yours, own_extras, your_files, your_section
from mmkit.lab.manifest import MANIFEST, build_manifest
from mmkit.lab.report import borrowed_name, build_report, headline, report_markdown
from mmkit.lab.steps import (
    BORROWED_FILES,
    STEP_FILES,
    Lab,
    LabOptions,
    lab_findings,
    run_lab,
    step_files,
)
from mmkit.model.config import MINIMIND3, SMALL
from mmkit.progress import Progress, Step, silent
from mmkit.report.shell import Block, Chart, Content, Section, report_page
from mmkit.size import figures as size
from mmkit.store.atomic import json_bytes
from mmkit.store.outputs import guard_folder
from mmkit.store.sheets import csv_bytes
from mmkit.store.workspace import Workspace, may_export
from mmkit.teaching.building import LESSON_FILE, lesson_of
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import remember_training
from mmkit.tokenizer.load import borrowed_or_stand_in, is_stand_in

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
_SAMPLE, _USUAL = Corpus(), LabOptions()
_MODELS = {"MiniMind-3": MINIMIND3, "SMALL": SMALL}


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
    rates: list[
        tuple[Message, int, float]
    ]  # the name, size and chars/token of the borrowed tokenizer and ours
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
    _refuse_if_switched_off(workspace)
    with_data = corpus.is_built_in if options.data is None else options.data
    borrowed, why_not = borrowed_or_stand_in(options.borrowed, workspace, progress)
    names = [name for name in STEP_FILES if not (is_stand_in(borrowed) and name in BORROWED_FILES)]
    names += ["tokenizer_config.json", "report.html", *(script.name for script in SCRIPTS)]
    names += DATA_FILES.values() if with_data else ()
    names += [LESSON_FILE] if options.lesson else []
    output = guard_folder(out, "export", names, inputs=[corpus, borrowed], force=options.force)

    lab = run_lab(corpus, borrowed, workspace, progress, with_data=with_data)
    findings = [*([why_not] if why_not else []), *lab_findings(lab)]
    yours = measure_yours(lab, workspace, findings, progress)
    extras = own_extras(lab, yours, workspace, findings)
    progress(Step(msg("lab.writing")))
    files = (
        eight_files(lab) | _companions(lab, yours) | extra_files(extras) | _report_files(lab, yours, extras)
    )
    if options.lesson:
        lesson = lesson_of(corpus, borrowed, workspace, progress)
        files[LESSON_FILE] = lesson.html.encode()
        findings += lesson.findings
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
    _refuse_if_switched_off(workspace)
    lab = run_lab(corpus, borrowed, workspace, progress)
    texts = {name: content.decode() for name, content in eight_files(lab).items()}
    findings = lab_findings(lab)
    yours = measure_yours(lab, workspace, findings, progress)
    section = your_section(lab, yours) if yours else None
    rates = [
        (borrowed_name(lab), lab.borrowed.vocab_size, lab.borrowed_measured.chars_per_token),
        (msg("report.name_ours"), lab.ours.vocab_size, lab.ours_measured.chars_per_token),
    ]
    return Preview(texts, build_report(lab), section, rates, headline(lab), tuple(findings))


def _refuse_if_switched_off(workspace: Workspace) -> None:
    if not may_export(workspace):
        raise InputError("export.switched_off")


def _companions(lab: Lab, yours: Yours | None) -> dict[str, bytes]:
    files = {"tokenizer_config.json": json_bytes(dict(lab.ours.config))}
    files |= {script.name: script.read_bytes() for script in SCRIPTS}
    return files | (your_files(lab, yours) if yours else {})


def _report_files(lab: Lab, yours: Yours | None, extras: Sequence[Extra]) -> dict[str, bytes]:
    """report.html, and the data of its figures as CSV."""
    return {
        "report.html": report_page(lambda language: _html_content(lab, yours, extras, language), "ko"),
        "csv/size_curve.csv": csv_bytes(size.curve_rows(lab.curve, lab.reference)),
        "csv/embedding_share.csv": csv_bytes(size.embedding_rows(_MODELS)),
    }


def _html_content(lab: Lab, yours: Yours | None, extras: Sequence[Extra], language: Language) -> Content:
    palette, (opening, *tokenizers, sizes) = Palette(), build_report(lab)
    corpus = msg("report.own_corpus") if lab.is_private else lab.corpus.name
    inputs = msg("report.inputs", corpus=corpus, borrowed=lab.borrowed.name)
    yield Section(opening.title, [Block([inputs], style="aside"), *opening.blocks])
    yield from tokenizers
    curve = size.curve_figure(lab.curve, lab.reference, language, palette)
    if yours:
        yield your_section(lab, yours)
        _mark(curve, yours, palette)
    # The last section has two blocks on the curve and then two on the embedding. Each pair gets its figure.
    yield Section(sizes.title, sizes.blocks[:2])
    yield Chart(curve, [msg("report.curve_caption")])
    yield from sizes.blocks[2:]
    yield Chart(size.embedding_figure(_MODELS, language), [msg("report.embedding_caption")])
    for extra in extras:
        yield Section(msg(f"report.extra_{extra.kind}"), extra.blocks[language])
        yield from map(Chart, extra.figures[language])
    yield from (Block([line], style="aside") for line in corpus_credits(lab.corpus))


def _mark(curve: Figure, yours: Yours, palette: Palette) -> None:
    """Add the user's tokenizer to the curve, and widen the axes if it lies outside them."""
    name, vocab_size, rate = yours.tokenizer.name, yours.tokenizer.vocab_size, yours.measured.chars_per_token
    marker = {"symbol": "square", "size": 13, "color": palette(name)}
    curve.add_scatter(
        x=[vocab_size], y=[rate], mode="markers", marker=marker, name=plain(f"{name} {rate:.2f}")
    )
    for axis, place in ((curve.layout.xaxis, math.log10(vocab_size)), (curve.layout.yaxis, rate)):
        if axis.range:
            axis.range = (min(axis.range[0], place - 0.05), max(axis.range[1], place + 0.05))
