"""The tokenizer that the user trained last, measured beside the lab's two for report.html."""

from dataclasses import dataclass, replace

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.lab.report import borrowed_name
from mmkit.lab.steps import Lab
from mmkit.measure.metrics import Measurement, measure
from mmkit.model.config import SMALL, count_parameters
from mmkit.progress import Progress
from mmkit.report.shell import Block, Section, Text
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import last_trained


@dataclass(frozen=True, eq=False)
class Yours:
    tokenizer: Tokenizer
    measured: Measurement


def measure_yours(
    lab: Lab, workspace: Workspace, warnings: list[Message], progress: Progress
) -> Yours | None:
    """None if the user has trained nothing but the lab's own tokenizer. A fault is added to `warnings`."""
    tokenizer = last_trained(workspace)
    if tokenizer is None or tokenizer.sha256 == lab.ours.sha256:
        return None
    try:
        return Yours(tokenizer, measure(tokenizer, lab.corpus, progress=progress))
    except InputError as error:
        warnings.append(msg("lab.left_out", what=tokenizer.name, cause=error.message))
        return None


def your_section(lab: Lab, yours: Yours) -> Section:
    name, size, found = yours.tokenizer.name, yours.tokenizer.vocab_size, yours.measured
    figures = {"chars": found.chars_per_token, "times": found.tokens / lab.ours_measured.tokens}
    sentences = [msg("report.yours_figures", name=name, size=size, lab_size=lab.ours.vocab_size, **figures)]
    if yours.tokenizer.info.get("corpus") != lab.corpus.name:
        sentences.append(msg("report.yours_other_corpus"))
    if found.training_share:
        sentences.append(msg("report.yours_seen", share=found.training_share))
    if not found.lossless:
        sentences.append(msg("report.lossy", unknown=found.unknown_rate, whole=found.round_trip_rate))
    headings = (
        "report.tokenizer",
        "report.size",
        "report.tokens",
        "report.chars_per_token",
        "report.our_share",
    )
    table: list[list[Text]] = [
        [*map(msg, headings)],
        _row(borrowed_name(lab), lab.borrowed, lab.borrowed_measured),
        _row(msg("report.name_ours"), lab.ours, lab.ours_measured),
        _row(name, yours.tokenizer, found),
    ]
    return Section(msg("report.yours_title"), [Block(sentences), Block(table=table)])


def _row(name: Text, tokenizer: Tokenizer, found: Measurement) -> list[Text]:
    size = tokenizer.vocab_size
    share = count_parameters(replace(SMALL, vocab_size=size)).share
    return [name, f"{size:,}", f"{found.tokens:,}", f"{found.chars_per_token:.4f}", f"{share:.1%}"]
