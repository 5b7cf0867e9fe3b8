"""Writes that happen whole or not at all, also when two runs meet or one is killed."""

import filecmp
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock

from mmkit.errors import InputError, explained

_SCRATCH = ".mmkit-tmp-"


def json_bytes(value: object) -> bytes:
    """JSON as every stored file has it: readable, and the same bytes on any system."""
    return (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    """The files below `folder` as sorted relative paths with forward slashes, without unfinished ones."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(name for path in paths if _SCRATCH not in (name := path.relative_to(folder).as_posix()))


def lock(path: Path) -> FileLock:
    """The lock that writers of `path` hold. It lies elsewhere, so users' folders get no lock files."""
    digest = hashlib.sha256(os.fsencode(f"{Path.home()}\0{path.resolve()}")).hexdigest()
    # A few shared lock files, since one a path would pile up without end.
    owner = hashlib.sha256(os.fsencode(Path.home())).hexdigest()[:8]
    return FileLock(Path(tempfile.gettempdir(), f"mmkit-{owner}", f"{digest[:2]}.lock"), is_singleton=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent` that goes away afterwards, as do those that killed runs left there."""
    parent.mkdir(parents=True, exist_ok=True)
    for stale in parent.glob(f"{_SCRATCH}*"):
        pid = stale.name.removeprefix(_SCRATCH).partition("-")[0]
        if pid.isdigit() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(
        prefix=f"{_SCRATCH}{os.getpid()}-", dir=parent, ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` if the block succeeds."""
    with explained(path), scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


def write_bytes(path: Path, content: bytes) -> None:
    with staged_file(path) as staged:
        staged.write_bytes(content)


@contextmanager
def staged_folder(folder: Path, ours: Callable[[Path], Collection[str]]) -> Iterator[Path]:
    """An empty folder to fill, whose files go into `folder` if the block succeeds.

    `ours(folder)` lists the files of an earlier run. Those are replaced or removed; no other file is.
    """
    with explained(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError("store.not_a_folder", path=folder)
        with scratch_folder(folder if folder.is_dir() else folder.parent) as scratch:
            (staged := scratch / "new").mkdir()
            yield staged
            with lock(folder):
                if folder.exists():
                    _swap_in(staged, folder, ours(folder), scratch / "old")
                else:
                    staged.rename(folder)


def _swap_in(staged: Path, folder: Path, ours: Collection[str], backup: Path) -> None:
    new = files_in(staged)
    for name in new:
        target = folder / name
        if target.exists() and name not in ours and not filecmp.cmp(target, staged / name, shallow=False):
            raise InputError("store.foreign_file", path=target)
    # A list of files is stored text, so it may not reach outside its folder.
    inside = [name for name in ours if (folder / name).resolve().is_relative_to(folder.resolve())]
    old = [name for name in sorted({*new, *inside}) if (folder / name).is_file()]
    moves = [(folder / name, backup / name) for name in old] + [
        (staged / name, folder / name) for name in new
    ]
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.replace(source)
        raise
    for name in old:
        with suppress(OSError):  # only folders that are now empty go
            os.removedirs((folder / name).parent)
