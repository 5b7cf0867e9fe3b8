"""The latest race, parity and decision of a workspace, each with the corpus and tokenizers it came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, is_dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from pydantic import TypeAdapter

from mmkit.errors import InputError
from mmkit.i18n import LANGUAGES, Message
from mmkit.store.atomic import json_bytes, write_bytes
from mmkit.store.json_files import read_json, validated
from mmkit.store.workspace import Workspace

# Version 1 has no origin. Before version 3, a candidate of Decide says `compact` in place of its `recipe`.
FORMAT_VERSION = 3
Kind = Literal["decision", "parity", "race"]
Result = TypeVar("Result")


class _Corpus(Protocol):
    def fingerprint(self, part: Literal["train", "val"]) -> str: ...


class _Tokenizer(Protocol):
    @property
    def sha256(self) -> str: ...


@dataclass(frozen=True)
class Origin:
    """What a result was computed from, by content and not by name."""

    corpus: str | None  # None for a result that uses no corpus, such as a language comparison
    tokenizers: tuple[str, ...]  # the SHA-256 of each tokenizer.json


@dataclass(frozen=True)
class Stored(Generic[Result]):
    result: Result
    origin: Origin | None = None


def origin_of(corpus: _Corpus | None, tokenizers: Iterable[_Tokenizer]) -> Origin:
    text = None if corpus is None else f"{corpus.fingerprint('train')}-{corpus.fingerprint('val')}"
    return Origin(text, tuple(tokenizer.sha256 for tokenizer in tokenizers))


def result_bytes(result: object, origin: Origin | None = None) -> bytes:
    """The file that stores `result`, which is a dataclass."""
    parts = {"origin": origin, "result": result}
    values = {key: TypeAdapter(type(part)).dump_python(part, mode="json") for key, part in parts.items()}
    return json_bytes({"format_version": FORMAT_VERSION, **values})


def save_result(workspace: Workspace, kind: Kind, result: object, origin: Origin | None = None) -> None:
    write_bytes(workspace.results / f"{kind}.json", result_bytes(result, origin))


def load_stored(workspace: Workspace, kind: Kind, type_: type[Result]) -> Stored[Result] | None:
    path = workspace.results / f"{kind}.json"
    if not path.is_file():
        return None
    stored = read_json(path, Stored[Any], versions=(1, 2, FORMAT_VERSION))
    result = validated(stored.result, type_, path, "result")
    try:
        for message in _messages(result):
            for language in LANGUAGES:
                message.render(language)
    except (LookupError, ValueError, TypeError, OSError) as error:  # no such sentence, or other fields
        raise InputError("store.damaged_result", path=path) from error
    return Stored(result, stored.origin)


def load_result(workspace: Workspace, kind: Kind, type_: type[Result]) -> Result | None:
    stored = load_stored(workspace, kind, type_)
    return stored.result if stored else None


def _messages(value: object) -> Iterator[Message]:
    if isinstance(value, Message):
        yield value
    elif is_dataclass(value):
        yield from _messages(vars(value))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _messages(item)
