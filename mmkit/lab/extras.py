"""What the workspace adds to an export: the tokenizer trained last, and the stored decision, parity and race."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from plotly.graph_objects import Figure

from mmkit.decide import figures as decision
from mmkit.decide.rule import Decision
from mmkit.errors import InputError
from mmkit.figure_style import Palette
from mmkit.i18n import LANGUAGES, Language, Message, msg
from mmkit.lab.report import borrowed_name
from mmkit.lab.steps import Lab
from mmkit.languages import figures as parity
from mmkit.languages.parity import Parity
from mmkit.measure.metrics import Measurement, measure
from mmkit.model.config import SMALL, count_parameters
from mmkit.progress import Progress
from mmkit.race import figures as race
from mmkit.race.outcome import Race
from mmkit.report.shell import Block, Section, Text
from mmkit.store.results import Kind, Stored, load_stored, origin_of, result_bytes
from mmkit.store.sheets import csv_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import last_trained, load_tokenizer
from mmkit.tokenizer.saved import OURS

# Each kind's type, and the module that has its `sentences`, `figure` and `rows`.
_KINDS: dict[Kind, tuple[type[Any], ModuleType]] = {
    "decision": (Decision, decision),
    "parity": (Parity, parity),
    "race": (Race, race),
}


@dataclass(frozen=True, eq=False)
class Yours:
    tokenizer: Tokenizer
    measured: Measurement


@dataclass(frozen=True)
class Extra:
    kind: Kind
    stored: Stored[Any]
    blocks: dict[Language, list[Block]]
    figures: dict[Language, list[Figure]]
    sheet: bytes


def own_extras(lab: Lab, yours: Yours | None, workspace: Workspace, warnings: list[Message]) -> list[Extra]:
    """A result that is damaged, or is about other text or tokenizers, is left out and added to `warnings`."""
    tokenizers = [lab.borrowed, lab.ours, *([yours.tokenizer] if yours else [])]
    extras, palette = [], Palette()
    palette(lab.borrowed.name)  # it takes the first colour, as in the report's curve
    for kind, (type_, _) in _KINDS.items():
        try:
            if stored := load_stored(workspace, kind, type_):
                _check_origin(stored, lab, tokenizers)
                extras.append(_drawn(kind, stored, palette, workspace))
        except InputError as error:
            warnings.append(msg("lab.left_out", what=f"results/{kind}.json", cause=error.message))
    return extras


def extra_files(extras: Sequence[Extra]) -> dict[str, bytes]:
    results = {f"results/{e.kind}.json": result_bytes(e.stored.result, e.stored.origin) for e in extras}
    return results | {f"csv/{extra.kind}.csv": extra.sheet for extra in extras}


def _check_origin(stored: Stored[Any], lab: Lab, tokenizers: list[Tokenizer]) -> None:
    """A result is the export's own if it used no other corpus, and at least one of the export's tokenizers."""
    ours = origin_of(lab.corpus, tokenizers)
    if stored.origin is None:
        if not _named_as_ours(stored.result, lab, tokenizers):
            raise InputError("lab.unknown_origin")
    elif stored.origin.corpus not in (None, ours.corpus):
        raise InputError("lab.other_corpus")
    elif not set(stored.origin.tokenizers) & set(ours.tokenizers):
        raise InputError("lab.other_tokenizers")


def _named_as_ours(result: Decision | Parity | Race, lab: Lab, tokenizers: list[Tokenizer]) -> bool:
    """A result of format 1 has only names. Many files share a name, so only a built-in corpus's is trusted."""
    if isinstance(result, Parity):
        corpus, used = None, set(result.costs)
    elif isinstance(result, Decision):
        corpus, used = result.survey.corpus, {result.survey.base.name}
    else:
        corpus, used = result.corpus, {entrant.tokenizer for entrant in result.entrants}
    names = {tokenizer.name for tokenizer in tokenizers}
    if load_tokenizer(OURS).sha256 == lab.ours.sha256:
        names.add(OURS)
    return bool(used & names) and (corpus is None or (lab.corpus.is_built_in and corpus == lab.corpus.name))


def _drawn(kind: Kind, stored: Stored[Any], palette: Palette, workspace: Workspace) -> Extra:
    view, result = _KINDS[kind][1], stored.result
    # A low ratio to English can mean that English is cut badly, so the absolute lengths are drawn too.
    builders = [view.figure, *([parity.lengths_figure] if view is parity else [])]
    try:
        first, *rest = view.sentences(result)
        tables = {
            lang: [] if view is parity else [Block(table=view.table(result, lang))] for lang in LANGUAGES
        }
        blocks = {language: [Block([first]), *tables[language], Block(rest)] for language in LANGUAGES}
        figures = {
            language: [build(result, language, palette) for build in builders] for language in LANGUAGES
        }
        return Extra(kind, stored, blocks, figures, csv_bytes(view.rows(result)))
    except (
        LookupError,
        ValueError,
        ArithmeticError,
        StopIteration,
    ) as error:  # right types, senseless values
        raise InputError("store.damaged_result", path=workspace.results / f"{kind}.json") from error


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
