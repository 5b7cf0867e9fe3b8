"""The latest race, parity and decision of a workspace, kept for the pages and the export."""

import json
from typing import Literal, TypeVar

from pydantic import TypeAdapter

from mmkit.errors import InputError, explained
from mmkit.store.atomic import json_bytes, write_bytes
from mmkit.store.workspace import Workspace

FORMAT_VERSION = 1
Kind = Literal["decision", "parity", "race"]
Result = TypeVar("Result")


def result_bytes(result: object) -> bytes:
    """A dataclass as a stored result."""
    value = TypeAdapter(type(result)).dump_python(result, mode="json")
    return json_bytes({"format_version": FORMAT_VERSION, "result": value})


def save_result(workspace: Workspace, kind: Kind, result: object) -> None:
    write_bytes(workspace.results / f"{kind}.json", result_bytes(result))


def load_result(workspace: Workspace, kind: Kind, type_: type[Result]) -> Result | None:
    path = workspace.results / f"{kind}.json"
    with explained(path):
        if not path.is_file():
            return None
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] != FORMAT_VERSION:
                raise InputError("store.newer_format", path=path, version=stored["format_version"])
            return TypeAdapter(type_).validate_python(stored["result"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError("store.damaged_result", path=path) from error
