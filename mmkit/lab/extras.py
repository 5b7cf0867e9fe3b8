"""The stored decision, language comparison and race, which an export takes along if they are its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from plotly.graph_objects import Figure

from mmkit.decide.interface import Decision
from mmkit.decide.interface import figures as decision
from mmkit.errors import InputError
from mmkit.figure_style import Palette
from mmkit.i18n import LANGUAGES, Language, Message, msg
from mmkit.lab.steps import Lab
from mmkit.lab.yours import Yours
from mmkit.languages.interface import Parity
from mmkit.languages.interface import figures as parity
from mmkit.race.interface import Race
from mmkit.race.interface import figures as race
from mmkit.report.shell import Block
from mmkit.store.results import Kind, Stored, load_stored, origin_of, result_bytes
from mmkit.store.sheets import csv_bytes
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import OURS

# Each kind's type, and the module that has its `sentences`, `figure` and `rows`.
_KINDS: dict[Kind, tuple[type[Any], ModuleType]] = {
    "decision": (Decision, decision),
    "parity": (Parity, parity),
    "race": (Race, race),
}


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
