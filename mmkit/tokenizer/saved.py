"""The tokenizers saved in a workspace, by name."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.store.atomic import lock, scratch_folder
from mmkit.store.workspace import Workspace, check_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import folder_files, write_folder

MINIMIND, BYTES, OURS = "minimind", "bytes", "sample-1024"
BUILT_IN = (MINIMIND, OURS, BYTES)


@dataclass(frozen=True)
class Saved:
    name: str
    folder: Path
    saved_at: float
    own: bool  # False for the presenter's, which a guest may use but not change


def saved_tokenizers(workspace: Workspace) -> dict[str, Saved]:
    """By name, oldest first. Where a guest has the same name, the presenter's is "NAME (presenter)"."""
    owners = [workspace, Workspace(workspace.presenter)] if workspace.presenter else [workspace]
    found: dict[str, Saved] = {}
    for owner in owners:
        for file in owner.tokenizers.glob("[!.]*/tokenizer.json"):
            name = unicodedata.normalize("NFC", file.parent.name)  # macOS may hand it back decomposed
            name += " (presenter)" if name in found else ""
            try:
                found[name] = Saved(name, file.parent, file.stat().st_mtime, owner is workspace)
            except FileNotFoundError:  # deleted by another run just now
                continue
    return dict(sorted(found.items(), key=lambda item: item[1].saved_at))


def _taken(workspace: Workspace) -> set[str]:
    return {name.casefold() for name in (*BUILT_IN, *saved_tokenizers(workspace))}  # as Windows compares


def free_name(name: str, workspace: Workspace) -> str:
    """`name`, or the first of name-2, name-3 ... that no tokenizer has."""
    taken, candidate, number = _taken(workspace), name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name[:58]}-{number}"
    return candidate


def save_named(tokenizer: Tokenizer, name: str, workspace: Workspace) -> str:
    """Save under `name` or, if another tokenizer has it, the next free name. Returns the name used."""
    with explained(workspace.tokenizers), lock(workspace.tokenizers):
        name = check_name(name)
        same = saved_tokenizers(workspace).get(name)
        if not (
            same and same.own and (same.folder / "tokenizer.json").read_bytes() == tokenizer.source.encode()
        ):
            name = free_name(name, workspace)
        write_folder(workspace.tokenizers / name, folder_files(tokenizer))
    return name


def delete_named(name: str, workspace: Workspace) -> None:
    saved = saved_tokenizers(workspace).get(name)
    if saved is None or not saved.own:
        raise InputError("tokenizer.not_yours", name=name)
    with explained(saved.folder), scratch_folder(workspace.tokenizers) as bin_:
        saved.folder.rename(bin_ / "deleted")  # one step, so no half of it is ever listed
