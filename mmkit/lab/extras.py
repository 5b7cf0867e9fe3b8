"""The decision, parity and race results that an export takes along when the workspace has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from plotly.graph_objects import Figure

from mmkit.decide.interface import Decision
from mmkit.decide.interface import figures as decision
from mmkit.figure_style import Palette
from mmkit.i18n import Language
from mmkit.lab.report import Block
from mmkit.languages.interface import Parity
from mmkit.languages.interface import figures as parity
from mmkit.race.interface import Race
from mmkit.race.interface import figures as race
from mmkit.store.results import Kind, load_result, result_bytes
from mmkit.store.sheets import csv_bytes
from mmkit.store.workspace import Workspace

_KINDS: dict[Kind, tuple[type[object], ModuleType]] = {
    "decision": (Decision, decision),
    "parity": (Parity, parity),
    "race": (Race, race),
}


@dataclass(frozen=True)
class Extra:
    kind: Kind
    result: Any
    view: ModuleType  # figures/KIND.py, which has the result's `sentences`, `figure` and `rows`

    def blocks(self, language: Language) -> list[Block]:
        first, *rest = self.view.sentences(self.result)
        table = [] if self.view is parity else [Block(table=self.view.table(self.result, language))]
        return [Block([first]), *table, Block(rest)]

    def figures(self, language: Language, palette: Palette) -> list[Figure]:
        # A low ratio can come from bad English, so parity never stands without the absolute lengths.
        builders = [self.view.figure, *([parity.lengths_figure] if self.view is parity else [])]
        return [build(self.result, language, palette) for build in builders]


def stored_extras(workspace: Workspace) -> list[Extra]:
    extras = []
    for kind, (type_, view) in _KINDS.items():
        if result := load_result(workspace, kind, type_):
            extras.append(Extra(kind, result, view))
    return extras


def extra_files(extras: Sequence[Extra]) -> dict[str, bytes]:
    results = {f"results/{extra.kind}.json": result_bytes(extra.result) for extra in extras}
    return results | {f"csv/{extra.kind}.csv": csv_bytes(extra.view.rows(extra.result)) for extra in extras}
