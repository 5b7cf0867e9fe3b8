"""The guard in front of every output that a user names. No input, and no file of someone else's, is lost.

Call `guard_file` or `guard_folder` before the long work, and write through what it returns. A file that we
did not write is refused, and one of ours that was edited is set aside under another name. `force` replaces
both. An input of the run is never replaced.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.store import atomic
from mmkit.store.atomic import files_in, json_bytes, sha256_of
from mmkit.store.ownership import (
    RECORDS,
    UNKNOWN,
    FolderKind,
    folder_outputs,
    note_written,
    written_checksum,
)
from mmkit.store.paths import user_path


class _Corpus(Protocol):
    @property
    def train(self) -> tuple[str, ...]: ...
    @property
    def val(self) -> tuple[str, ...]: ...
    def files(self, part: Any) -> list[Path]: ...


class _Tokenizer(Protocol):
    @property
    def read_from(self) -> tuple[Path, ...]: ...


# Text that names nothing on disk, such as a Hub id, is passed over, and so is None.
Input = _Corpus | _Tokenizer | str | os.PathLike[str] | None

# Programs load every file with one of these endings in a folder, so a copy that is set aside must not keep it.
_LOADED_BY_ENDING = (".bin", ".safetensors", ".parquet")


@dataclass
class _Output:
    path: Path
    inputs: tuple[Input, ...]
    force: bool
    findings: list[Message] = field(default_factory=list)  # a sentence for each file that was set aside

    @cached_property
    def _input_ids(self) -> set[tuple[int, int]]:
        return {_identity(file) for each in self.inputs for file in _files_of(each)}

    def _is_input(self, target: Path) -> bool:
        return _identity(target) in self._input_ids

    def _check(self, target: Path, written: str | None, part_of: FolderKind | None = None) -> None:
        """Refuse unless the existing `target` may be replaced. `written` is its checksum if it is ours."""
        if not target.is_file():
            raise InputError("store.is_a_folder" if target.is_dir() else "store.not_a_file", path=target)
        if self._is_input(target):
            raise InputError("store.output_is_input", path=target)
        if part_of and not self.force:
            raise InputError("store.other_output", path=target, what=msg(f"store.kind_{part_of}"))
        if not written and not self.force:
            raise InputError("store.foreign_file", path=target)

    def _set_aside(self, target: Path, written: str | None, new: Path | None, folder: Path) -> None:
        """If `target` was edited, and `new` does not have the same content, copy it into `folder`."""
        if (
            self.force
            or (sha256 := sha256_of(target)) == written
            or (new and atomic.same_content(target, new))
        ):
            return
        mark = f".edited-{sha256[:6]}"
        name = (
            target.name + mark if target.suffix in _LOADED_BY_ENDING else target.stem + mark + target.suffix
        )
        with atomic.staged_file(folder / name) as copy:
            shutil.copy2(target, copy)
        key = "store.maybe_edited_kept" if written == UNKNOWN else "store.edited_kept"
        self.findings.append(msg(key, path=target, copy=name))


@dataclass
class FileOutput(_Output):
    def write(self, content: bytes) -> None:
        with self.staged() as staged:
            staged.write_bytes(content)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A path to write to, which takes the output's place if the block succeeds."""
        real = self.path.resolve()
        with explained(self.path), atomic.scratch_folder(real.parent) as scratch:
            yield (new := scratch / self.path.name)
            with atomic.lock(real):
                written = self.check()  # again, since a file may have appeared during the work
                if real.exists():
                    self._set_aside(real, written, new, real.parent)
                atomic.put(new, real)
            note_written(real)

    def check(self) -> str | None:
        """Refuse if the file may not be written. Returns the checksum that we last wrote it with, if any."""
        if not self.path.exists():
            return None
        real = self.path.resolve()
        written = written_checksum(real) if real.is_file() else None
        self._check(self.path, written, _owner(real.name, folder_outputs(real.parent)))
        return written


@dataclass
class FolderOutput(_Output):
    kind: FolderKind = "tokenizer"
    checksums: dict[str, str] = field(default_factory=dict)  # of the files written last, with the record
    _removed_modes: dict[str, int] = field(default_factory=dict)

    def write(self, files: Mapping[str, bytes], *, partial: bool = False) -> None:
        with self.staged(partial=partial) as staged:
            for name, content in files.items():
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                (staged / name).write_bytes(content)

    @contextmanager
    def staged(self, *, partial: bool = False) -> Iterator[Path]:
        """An empty folder to fill. Its files take the place of the earlier output's, all together.

        Their checksums are added to the kind's record, under "outputs". With `partial`, the earlier output's
        other files stay. Files that are no part of that output always stay.
        """
        with atomic.staged_folder(self.path, lambda _: self._settle(staged, partial)) as staged:
            yield staged
        with explained(self.path):
            note_written(self.path.resolve() / RECORDS[self.kind])

    def check(self, names: Iterable[str]) -> None:
        """Refuse if a file with one of these names may not be written."""
        with explained(self.path):
            existing = [name for name in names if os.path.lexists(self.path / name)]
            others = folder_outputs(self.path) if existing else {}
            earlier = others.pop(self.kind, {})
            for name in existing:
                written = earlier.get(name) or written_checksum(self.path / name)
                self._check(self.path / name, written, None if name in earlier else _owner(name, others))

    def remove(self, names: Iterable[str]) -> None:
        """Remove these files, which `check` has passed. One that was edited is set aside."""
        earlier = folder_outputs(self.path).get(self.kind, {})
        for name in names:
            self._set_aside(self.path / name, earlier.get(name), None, self.path)
            self._removed_modes[name] = (self.path / name).stat().st_mode
            (self.path / name).unlink()

    def put(self, finished: Path) -> None:
        """Move in one file of a long run, such as a shard. It gets the mode of the file that `remove` removed."""
        if finished.name in self._removed_modes:
            finished.chmod(self._removed_modes[finished.name])
        atomic.put(finished, self.path / finished.name)

    def _settle(self, staged: Path, partial: bool) -> list[str]:
        """Write the record, set edited files aside, and return the names that may be replaced or removed."""
        outputs = folder_outputs(self.path)
        earlier = dict(outputs.pop(self.kind, {}))
        self._write_record(staged, earlier if partial else {})
        for name in self.checksums:
            if atomic.same_content(staged / name, self.path / name):
                (staged / name).unlink()  # The file stays as it is, also if it is an input or someone else's.
        changed = files_in(staged)
        self.check(changed)
        if self.force and self.kind == "model":  # Its figures and state would describe weights that are gone.
            earlier |= outputs.pop("adaptation", {})
        obsolete = [] if partial else atomic.inside(self.path, earlier.keys() - self.checksums.keys())
        obsolete = [name for name in obsolete if not _owner(name, outputs)]
        names = [name for name in (*changed, *obsolete) if (self.path / name).is_file()]
        names = [name for name in names if not self._is_input(self.path / name)]
        for name in names:
            written = earlier.get(name) or written_checksum(self.path / name)
            self._set_aside(self.path / name, written, staged / name, (staged / name).parent)
        return names

    def _write_record(self, staged: Path, kept: dict[str, str]) -> None:
        name = RECORDS[self.kind]
        checksums = kept | {each: sha256_of(staged / each) for each in files_in(staged)}
        checksums.pop(name, None)
        if self.kind != "shards":  # Their manifest has each shard's checksum already.
            start = staged / name if (staged / name).exists() or not kept else self.path / name
            record = json.loads(start.read_bytes()) if start.exists() else {"format_version": 1}
            (staged / name).write_bytes(json_bytes(record | {"outputs": checksums}))
        self.checksums = checksums | {name: sha256_of(staged / name)}


def guard_file(
    out: str | os.PathLike[str], *, inputs: Iterable[Input] = (), force: bool = False
) -> FileOutput:
    """Refuse now if the file `out` may not be written. `inputs` are this run's corpora, tokenizers and paths."""
    output = FileOutput(user_path(out), tuple(inputs), force)
    with explained(output.path):
        output.check()
        _check_writable(output.path.resolve().parent)
    return output


def guard_page(
    out: str | os.PathLike[str], *, inputs: Iterable[Input] = (), force: bool = False
) -> FileOutput:
    """As `guard_file`, for a web page. Under another ending, whoever gets it could not open it."""
    output = guard_file(out, inputs=inputs, force=force)
    if output.path.suffix.lower() not in (".html", ".htm"):
        raise InputError("store.not_html", path=out)
    return output


def guard_folder(
    out: str | os.PathLike[str],
    kind: FolderKind,
    names: Iterable[str] = (),
    *,
    inputs: Iterable[Input] = (),
    force: bool = False,
) -> FolderOutput:
    """As `guard_file`, for a folder. Files with these `names` are checked now, and any others on writing."""
    output = FolderOutput(user_path(out), tuple(inputs), force, kind=kind)
    with explained(output.path):
        _check_writable(output.path.resolve())
        atomic.recover(output.path)
    output.check([*names, RECORDS[kind]])
    return output


def _owner(name: str, outputs: Mapping[FolderKind, Mapping[str, str]]) -> FolderKind | None:
    return next((kind for kind, files in outputs.items() if name in files), None)


def _check_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir():
        raise InputError("store.not_a_folder", path=existing)
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError("store.no_permission", path=existing)


def _identity(path: Path) -> tuple[int, int]:
    """The same for every path that leads to one file, also through symbolic and hard links."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _files_of(source: Any) -> list[Path]:
    if source is None:
        return []
    if hasattr(source, "read_from"):
        return [file for file in source.read_from if file.exists()]
    if hasattr(source, "files"):
        return [file for part in ("train", "val") if getattr(source, part) for file in source.files(part)]
    path = user_path(source)
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for too long a name)
        files = (path / name for name in files_in(path))
        # A sheet or report that an earlier run left in the folder is not read, and may be written again.
        return [file for file in files if file.exists() and not written_checksum(file)]
    return [path] if os.path.exists(path) else []  # noqa: PTH110
