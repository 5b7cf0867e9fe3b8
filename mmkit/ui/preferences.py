"""What a person chose in the app, kept in their workspace so that it outlives reloads and restarts."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from mmkit.corpus.corpus import Corpus
from mmkit.store.atomic import json_bytes, write_bytes
from mmkit.store.json_files import read_json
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
    path = workspace.root / _FILE
    return read_json(path, Preferences, versions=(FORMAT_VERSION,)) if path.is_file() else Preferences()


def write_preferences(workspace: Workspace, preferences: Preferences) -> None:
    write_bytes(workspace.root / _FILE, json_bytes(_ADAPTER.dump_python(preferences, mode="json")))
