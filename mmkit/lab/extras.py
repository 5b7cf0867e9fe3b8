"""What the workspace adds to an export: the tokenizer trained last, and the stored decision, parity and race."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from plotly.graph_objects import Figure
from pydantic import TypeAdapter

from mmkit.corpus.corpus import Corpus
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
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.model.config import SMALL, count_parameters
from mmkit.progress import Progress
from mmkit.race import figures as race
from mmkit.race.outcome import Race
from mmkit.report.shell import Block, Section, Text
from mmkit.size.sweep import passed_over
from mmkit.store.paths import without_path
from mmkit.store.results import Kind, Stored, load_stored, origin_of, result_bytes
from mmkit.store.sheets import csv_bytes
from mmkit.store.textset import TextSet, TextSetBuilder
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import folder_files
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
    """The tokenizer that the user trained last, measured on the lab's validation text."""

    tokenizer: Tokenizer
    measured: Measurement


@dataclass(frozen=True)
class Extra:
    """A stored result, with its part of report.html and its CSV."""

    kind: Kind
    stored: Stored[Any]
    blocks: dict[Language, list[Block]]
    figures: dict[Language, list[Figure]]
    sheet: bytes


def own_extras(lab: Lab, yours: Yours | None, workspace: Workspace, findings: list[Message]) -> list[Extra]:
    """A result that is damaged, or is about other text or tokenizers, is left out and added to `findings`."""
    tokenizers = [lab.borrowed, lab.ours, *([yours.tokenizer] if yours else [])]
    extras, palette = [], Palette()
    palette(lab.borrowed.name)  # it takes the first colour, as in the report's curve
    for kind, (type_, _) in _KINDS.items():
        try:
            if stored := load_stored(workspace, kind, type_):
                _check_origin(stored, lab, tokenizers)
                extras.append(_drawn(kind, _handed_on(stored, lab), palette, workspace))
        except InputError as error:
            findings.append(msg("lab.left_out", what=f"results/{kind}.json", cause=error.message))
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
    """For a result of format 1, which has names but no checksums. Only a built-in corpus's name is unique."""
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


def _handed_on(stored: Stored[Any], lab: Lab) -> Stored[Any]:
    """The result without paths, and without the text and the name of a private corpus or the user's own table."""
    result = stored.result
    if isinstance(result, Race) and lab.is_private:  # A small model's sample can repeat its training text.
        result = replace(result, entrants=tuple(replace(each, sample="") for each in result.entrants))
    if isinstance(result, Parity) and result.kind == "table":
        costs = {
            name: {
                language: replace(cost, typical=replace(cost.typical, text="", english=""), worst=())
                for language, cost in by_language.items()
            }
            for name, by_language in result.costs.items()
        }
        result = replace(result, text="own table", costs=costs)
    adapter, short_names = TypeAdapter(type(result)), dict[str, str]()

    def shortened(text: str) -> str:
        if text not in short_names:
            short = without_path(text)
            # Two tokenizers in different folders may have the same name.
            is_taken = short != text and short in short_names.values()
            short_names[text] = f"{short} ({len(short_names)})" if is_taken else short
        return short_names[text]

    def cleaned(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {shortened(name): cleaned(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item) for item in value]
        if not isinstance(value, str) or key in ("sample", "text", "english"):
            return value
        return lab.corpus_name if key == "corpus" and lab.is_private else shortened(value)

    return replace(stored, result=adapter.validate_python(cleaned(adapter.dump_python(result, mode="json"))))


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
    ) as error:  # The file has the right types but impossible values, such as a race with no entrant.
        raise InputError("store.damaged_result", path=workspace.results / f"{kind}.json") from error


def measure_yours(
    lab: Lab, workspace: Workspace, findings: list[Message], progress: Progress
) -> Yours | None:
    """None unless the user trained another tokenizer on this corpus. `findings` is told why one is left out."""
    tokenizer = last_trained(workspace)
    if tokenizer is None or tokenizer.sha256 == lab.ours.sha256:
        return None
    try:
        if not _is_trained_on(tokenizer, lab.corpus, progress):
            raise InputError("lab.yours_other_corpus")
        if passed_over(lab.ours) and not passed_over(tokenizer):
            raise InputError("lab.yours_personal")
        return Yours(tokenizer, measure(tokenizer, lab.corpus, progress=progress))
    except InputError as error:
        findings.append(msg("lab.left_out", what=tokenizer.name, cause=error.message))
        return None


def _is_trained_on(tokenizer: Tokenizer, corpus: Corpus, progress: Progress) -> bool:
    """Whether every record that it learnt from is in this corpus. Names cannot tell, since files share them."""
    if tokenizer.trained_on is None:
        return False
    records = TextSetBuilder()
    for part in corpus.parts:
        for batch in replace(corpus, fraction=1.0).batches(part, progress):
            records.add(batch.texts)
    # Without its excerpts, a set counts only equal texts and no near-duplicates.
    return records.build().share_of(TextSet(tokenizer.trained_on.hashes)) == 1


def your_files(lab: Lab, yours: Yours) -> dict[str, bytes]:
    info = dict(yours.tokenizer.info)
    if lab.is_private:
        info = {key: value for key, value in info.items() if key != "sources"} | {"corpus": lab.corpus_name}
    files = folder_files(yours.tokenizer.changed(info=info, trained_on=None))
    return {f"last_trained/{name}": content for name, content in files.items()}


def your_section(lab: Lab, yours: Yours) -> Section:
    name, size, found = yours.tokenizer.name, yours.tokenizer.vocab_size, yours.measured
    figures = {"chars": found.chars_per_token, "times": found.tokens / lab.ours_measured.tokens}
    sentences = [msg("report.yours_figures", name=name, size=size, lab_size=lab.ours.vocab_size, **figures)]
    if found.training_share > MAX_OVERLAP:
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
