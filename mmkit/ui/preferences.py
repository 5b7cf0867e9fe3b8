"""What a person chose in the app, kept in their workspace so that it outlives reloads and restarts."""

import json
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from mmkit.corpus.corpus import Corpus
from mmkit.store.atomic import json_bytes, write_bytes
from mmkit.store.workspace import Workspace

FORMAT_VERSION = 1
_FILE = "preferences.json"


@dataclass(frozen=True)
class Preferences:
    corpus: Corpus = field(default_factory=Corpus)
    borrowed: str | None = None  # None is MiniMind
    format_version: int = FORMAT_VERSION


_ADAPTER = TypeAdapter(Preferences)


def read_preferences(workspace: Workspace) -> Preferences:
    try:
        return _ADAPTER.validate_python(json.loads((workspace.root / _FILE).read_bytes()))
    except (OSError, ValueError):  # two clicks make these choices again, so a damaged file is no error
        return Preferences()


def write_preferences(workspace: Workspace, preferences: Preferences) -> None:
    write_bytes(workspace.root / _FILE, json_bytes(_ADAPTER.dump_python(preferences, mode="json")))
