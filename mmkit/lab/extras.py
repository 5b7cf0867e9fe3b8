"""The decision, parity and race results that an export takes along when the workspace has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import get_type_hints

from mmkit.store.results import KINDS, Kind, load_result, result_bytes
from mmkit.store.sheets import csv_bytes
from mmkit.store.workspace import Workspace


@dataclass(frozen=True)
class Extra:
    kind: Kind
    result: object
    view: ModuleType  # figures/KIND.py, which has the result's `sentences`, `figure` and `rows`


def stored_extras(workspace: Workspace) -> list[Extra]:
    extras = []
    for kind in KINDS:
        if not (workspace.results / f"{kind}.json").exists():
            continue  # TMP
        view = import_module(f"mmkit.figures.{kind}")
        if result := load_result(workspace, kind, next(iter(get_type_hints(view.rows).values()))):
            extras.append(Extra(kind, result, view))
    return extras


def extra_files(extras: Sequence[Extra]) -> dict[str, bytes]:
    results = {f"results/{extra.kind}.json": result_bytes(extra.result) for extra in extras}
    return results | {f"csv/{extra.kind}.csv": csv_bytes(extra.view.rows(extra.result)) for extra in extras}
