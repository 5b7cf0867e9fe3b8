"""The tokenizers saved in a workspace, by name, and which of them the guests of a shared room may use.

Guests never read the presenter's own folders. Sharing writes a copy into `shared/` that says nothing about the
files it was trained on, so no page, download or export of a guest can give those away.
"""

import filecmp
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from mmkit.errors import InputError, explained
from mmkit.store.atomic import json_bytes, lock, recover, scratch_folder, sha256_of, write_bytes
from mmkit.store.json_files import parse_json
from mmkit.store.outputs import guard_folder
from mmkit.store.workspace import Workspace, check_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.config import CONFIG
from mmkit.tokenizer.formats.files import EXTENSION, folder_files, read_tokenizer
from mmkit.tokenizer.training_record import forget_training, remember_training

MINIMIND, BYTES, OURS = "minimind", "bytes", "sample-1024"
BUILT_IN = (MINIMIND, OURS, BYTES)
_PUBLIC_NAMES = (*BUILT_IN, "sample", "open-korean")
_PUBLIC_INFO = ("recipe", "normalizer", "special_tokens")  # Numbers are shared too.
_WITHHELD = "…"


@dataclass(frozen=True)
class Saved:
    name: str
    folder: Path
    saved_at: float
    own: bool  # False for the presenter's, which a guest may use but not change
    shared: bool = False


def saved_tokenizers(workspace: Workspace) -> dict[str, Saved]:
    """By name, oldest first. Where a guest has the same name, the presenter's is "NAME (presenter)"."""
    found = {saved.name: saved for saved in _own(workspace)}
    if workspace.presenter:
        presenter = Workspace(workspace.presenter)
        for saved in _own(presenter):
            name = f"{saved.name} (presenter)" if saved.name in found else saved.name
            if saved.shared:
                found[name] = Saved(name, presenter.shared / saved.name, saved.saved_at, False, True)
    return dict(sorted(found.items(), key=lambda item: item[1].saved_at))


def _own(workspace: Workspace) -> list[Saved]:
    found = []
    for file in workspace.tokenizers.glob("[!.]*/tokenizer.json"):
        name = unicodedata.normalize("NFC", file.parent.name)  # macOS may hand it back decomposed
        copy = workspace.shared / name / file.name
        with suppress(OSError):  # another run may have deleted it just now
            # A tokenizer that was trained again under the same name is private until it is shared again.
            shared = copy.is_file() and filecmp.cmp(file, copy, shallow=False)
            found.append(Saved(name, file.parent, file.stat().st_mtime, True, shared))
    return found


def _changeable(name: str, workspace: Workspace) -> Saved:
    saved = saved_tokenizers(workspace).get(name)
    if saved is None or not saved.own:
        raise InputError("tokenizer.not_yours", name=name)
    return saved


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
        files, earlier = folder_files(tokenizer), saved_tokenizers(workspace).get(name)
        if not (earlier and earlier.own and _holds(earlier.folder, files)):
            name = free_name(name, workspace)
        guard_folder(workspace.tokenizers / name, "tokenizer").write(files)
        remember_training(tokenizer, workspace)
    return name


def _holds(folder: Path, files: dict[str, bytes]) -> bool:
    """Whether the folder has this very tokenizer. The config counts: a chat model often differs only there."""
    paths = (folder / "tokenizer.json", folder / CONFIG)
    return all(path.is_file() and path.read_bytes() == files[path.name] for path in paths)


def rename_named(name: str, new_name: str, workspace: Workspace) -> str:
    """Returns the new name as it is stored. A shared tokenizer stays shared."""
    with explained(workspace.tokenizers), lock(workspace.tokenizers):
        saved, new_name = _changeable(name, workspace), check_name(new_name)
        if new_name.casefold() in _taken(workspace) - {name.casefold()}:
            raise InputError("store.name_taken", name=new_name)
        recover(saved.folder)
        saved.folder.rename(workspace.tokenizers / new_name)
        _remove(workspace.shared / name)
    if saved.shared:
        set_shared(new_name, True, workspace)
    return new_name


def delete_named(name: str, workspace: Workspace) -> None:
    """Delete a tokenizer and its shared copy, and its training record unless another name still needs that."""
    saved = _changeable(name, workspace)
    with explained(saved.folder):
        sha256 = sha256_of(saved.folder / "tokenizer.json")
        _remove(workspace.shared / name)
        _remove(saved.folder)
        if all(sha256_of(other.folder / "tokenizer.json") != sha256 for other in _own(workspace)):
            forget_training(sha256, workspace)


def _remove(folder: Path) -> None:
    if folder.is_dir():
        with scratch_folder(folder.parent) as scratch:
            folder.rename(scratch / "deleted")  # one step, so that no half of it is ever listed


def set_shared(name: str, shared: bool, workspace: Workspace) -> None:
    """The presenter's switch for one of their saved tokenizers."""
    saved = _changeable(name, workspace)
    with explained(workspace.shared):
        if shared and workspace.rights.shares:
            files = folder_files(_public(read_tokenizer(saved.folder, name)))
            guard_folder(workspace.shared / name, "tokenizer").write(files)
        else:
            _remove(workspace.shared / name)


def _public(tokenizer: Tokenizer) -> Tokenizer:
    """The tokenizer without the names of its corpus and its base, unless those are built in."""

    def name(value: object) -> object:
        return value if value in _PUBLIC_NAMES else _WITHHELD

    info = {
        key: value if key in _PUBLIC_INFO or isinstance(value, int | float) else name(value)
        for key, value in tokenizer.info.items()
        if key in _PUBLIC_INFO or isinstance(value, int | float | str)
    }
    files = dict(tokenizer.extra_files)
    if extension := files.get(EXTENSION):
        record = parse_json(extension, dict[str, object], f"{tokenizer.name}: {EXTENSION}")
        files[EXTENSION] = json_bytes({**record, "base": name(record.get("base"))})
    return tokenizer.changed(info=info, extra_files=files)


def _hub_mark(hub_id: str, root: Path) -> Path:
    return Workspace(root).shared / ".hub" / quote(hub_id, safe="")


def is_hub_id_shared(hub_id: str, workspace: Workspace) -> bool:
    return _hub_mark(hub_id, workspace.presenter or workspace.root).is_file()


def may_use_hub_id(hub_id: str, workspace: Workspace) -> bool:
    """A fetched tokenizer may be from a private repository, so guests see it only once it is shared."""
    return workspace.rights.downloads or is_hub_id_shared(hub_id, workspace)


def set_hub_id_shared(hub_id: str, shared: bool, workspace: Workspace) -> None:
    with explained(workspace.shared):
        if shared and workspace.rights.shares:
            write_bytes(_hub_mark(hub_id, workspace.root), b"")
        else:
            _hub_mark(hub_id, workspace.root).unlink(missing_ok=True)
