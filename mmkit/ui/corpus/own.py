"""A person's own files and how to read them. They are remembered while another corpus is in use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from mmkit.corpus.corpus import Corpus, label
from mmkit.errors import InputError
from mmkit.store.atomic import write_bytes
from mmkit.store.workspace import check_room
from mmkit.ui import session

_FILE = "own_corpus.json"


@dataclass(frozen=True)
class Own:
    corpus: Corpus | None = None
    is_pending: bool = False  # whether it is to replace the corpus in use as soon as it has been read
    format_version: Literal[1] = 1


_ADAPTER = TypeAdapter(Own)


def read_own() -> Own:
    try:
        own = _ADAPTER.validate_json((session.workspace().root / _FILE).read_bytes())
    except (OSError, ValueError, InputError):
        # The files can be chosen again, so a damaged record is no error.
        own = Own()
    if not own.is_pending and session.corpus().train:
        return Own(session.corpus())
    paths = (*own.corpus.train, *own.corpus.val) if own.corpus else ()
    deleted = [path for path in paths if is_upload(path) and not Path(path).exists()]
    return replace(own, corpus=without(own.corpus, deleted)) if own.corpus and deleted else own


def write_own(corpus: Corpus | None, *, is_pending: bool) -> None:
    check_room(session.workspace())
    write_bytes(session.workspace().root / _FILE, _ADAPTER.dump_json(Own(corpus, is_pending)))


def is_upload(path: str) -> bool:
    return Path(path).is_relative_to(session.workspace().uploads)


def with_files(corpus: Corpus, train: Sequence[str], val: Sequence[str]) -> Corpus:
    """The same options for other files. A new source of a mix gets the mean of the shares."""
    train, shares = tuple(dict.fromkeys(train)), dict(corpus.mix)
    usual = sum(shares.values()) / len(shares) if shares else 0
    mix: Any = {path: shares.get(path, usual) for path in train} if shares and len(train) > 1 else ()
    return replace(corpus, name=label(train), train=train, val=tuple(dict.fromkeys(val)), mix=mix)


def without(corpus: Corpus, paths: Sequence[str]) -> Corpus | None:
    """The corpus without these paths, or None if no training file is left."""
    train, val = ([path for path in side if path not in paths] for side in (corpus.train, corpus.val))
    if not train:
        return None
    return with_files(replace(corpus, group_by=None) if corpus.mix and not val else corpus, train, val)
