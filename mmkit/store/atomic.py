"""Writes that happen whole or not at all, also when two runs meet or one is killed.

A path that a user names is written through `outputs.py`, which first checks what would be replaced.
"""

import ctypes
import hashlib
import json
import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

import psutil
from filelock import FileLock

from mmkit.errors import InputError, explained

_SCRATCH = ".mmkit-tmp-"
_UNDO = f"{_SCRATCH}undo"  # inside a folder whose files are being replaced one by one
_ABANDONED_AFTER_SECONDS = 30 * 24 * 3600  # far longer than any run goes without writing
_MAX_LINKED_FILES = 1000  # a larger folder, such as a home folder, is not worth a hard link for each file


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
    """The lock that writers of `path` hold. Its file lies in the temporary folder, not beside `path`."""
    digest = hashlib.sha256(os.fsencode(f"{Path.home()}\0{path.resolve()}")).hexdigest()
    owner = hashlib.sha256(os.fsencode(Path.home())).hexdigest()[:8]
    # Paths share 256 lock files, because lock files are never deleted and would otherwise pile up.
    return FileLock(Path(tempfile.gettempdir(), f"mmkit-{owner}", f"{digest[:2]}.lock"), is_singleton=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent` that is removed afterwards. Those of killed runs are removed first."""
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.glob(f"{_SCRATCH}[0-9]*"):
        with suppress(OSError):  # its own run may be removing it just now
            if _is_abandoned(other):
                shutil.rmtree(other, ignore_errors=True)
    prefix = f"{_SCRATCH}{os.getpid()}-{_machine()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        if sys.platform == "win32":
            # There a temporary folder is its owner's alone, and so is whatever is made in it, even after a move.
            # An ordinary folder passes on the rights of `parent`.
            folder.rmdir()
            folder.mkdir()
        yield folder


def _machine() -> str:
    """Names the place where process ids have a meaning: this computer, or on Linux this container."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(str(Path("/proc/self/ns/pid").readlink()))
        parts.append(Path("/etc/machine-id").read_text(encoding="ascii"))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def _is_abandoned(scratch: Path) -> bool:
    """On a shared disk the folder may be another machine's, whose processes cannot be seen from here."""
    pid, _, rest = scratch.name.removeprefix(_SCRATCH).partition("-")
    if pid.isdigit() and rest.startswith(f"{_machine()}-"):
        return not psutil.pid_exists(int(pid))
    long_ago = time.time() - _ABANDONED_AFTER_SECONDS
    return all(path.lstat().st_mtime < long_ago for path in chain([scratch], scratch.rglob("*")))


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` if the block succeeds."""
    with explained(path), scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        put(scratch / path.name, path)


def write_bytes(path: Path, content: bytes) -> None:
    with staged_file(path) as staged:
        staged.write_bytes(content)


@contextmanager
def staged_folder(folder: Path, ours: Callable[[Path], Collection[str]]) -> Iterator[Path]:
    """An empty folder to fill, whose files go into `folder` all together if the block succeeds.

    `ours(folder)` is called under the lock, and lists the files of an earlier run, which are removed.
    """
    with explained(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError("store.not_a_folder", path=folder)
        recover(folder)
        real = folder.resolve()
        is_fixed = real.is_dir() and (os.path.ismount(real) or not os.access(real.parent, os.W_OK))
        with scratch_folder(real if is_fixed else real.parent) as scratch:
            (staged := scratch / "new").mkdir()
            yield staged
            with lock(real):
                recover(real)
                replaced = [name for name in inside(real, ours(folder)) if (real / name).is_file()]
                names = sorted({*files_in(staged), *replaced})
                if not real.exists():
                    staged.rename(real)
                    return
                if is_fixed or not _replace_behind_a_copy(staged, real, names, scratch / "copy"):
                    _replace_with_undo(staged, real, names, scratch / "undo")


def recover(folder: Path) -> None:
    """Call this before reading a folder. If a killed run left it half replaced, the old files come back."""
    undo = folder / _UNDO
    if undo.is_dir():
        with explained(folder), lock(folder):  # a run that is still alive finishes first
            for name in inside(folder, files_in(undo / "old")):
                if not same_content(undo / "old" / name, folder / name):
                    put(undo / "old" / name, folder / name)
            for name in inside(folder, files_in(undo / "added")):
                _remove(folder, name)
            shutil.rmtree(undo, ignore_errors=True)


def _replace_behind_a_copy(staged: Path, folder: Path, names: list[str], copy: Path) -> bool:
    """A hard-linked copy takes the folder's place while it is changed, so every program sees it whole.

    The folder itself comes back afterwards, because it may be a shell's working directory. Returns False,
    with nothing changed, where the system cannot exchange two folders in one step.
    """
    if next(islice(folder.rglob("*"), _MAX_LINKED_FILES, None), None):
        return False
    try:
        shutil.copytree(folder, copy, symlinks=True, copy_function=os.link)
        _exchange(copy, folder)
    except OSError:
        return False
    _move_in(staged, copy, names, shown_as=folder)
    _exchange(copy, folder)
    return True


def _replace_with_undo(staged: Path, folder: Path, names: list[str], undo: Path) -> None:
    """Replace the files one by one, beside a record from which `recover` can put the old ones back."""
    undo.mkdir()
    for name in names:
        record = undo / ("old" if (folder / name).exists() else "added") / name
        record.parent.mkdir(parents=True, exist_ok=True)
        if (folder / name).exists():
            with _not_in_use(folder / name):
                shutil.copy2(folder / name, record)
        else:
            record.touch()
    try:
        undo.rename(folder / _UNDO)
        _move_in(staged, folder, names, shown_as=folder)
        (folder / _UNDO).rename(undo)  # from this step on, the new files count
    finally:
        recover(folder)


def _move_in(staged: Path, folder: Path, names: list[str], *, shown_as: Path) -> None:
    for name in names:
        if (staged / name).is_file():
            put(staged / name, folder / name, shown_as=shown_as / name)
        else:
            with _not_in_use(shown_as / name):
                _remove(folder, name)


def _exchange(one: Path, other: Path) -> None:
    """Swap two folders in one step. Linux and macOS have a call for it, which `os` does not offer."""
    libc = ctypes.CDLL(None) if sys.platform != "win32" else None
    first, second, swap_flag, at_cwd = os.fsencode(one), os.fsencode(other), 2, -100
    if (call := getattr(libc, "renameat2", None)) and call(at_cwd, first, at_cwd, second, swap_flag) == 0:
        return
    if (call := getattr(libc, "renamex_np", None)) and call(first, second, swap_flag) == 0:
        return
    raise OSError("the folders cannot be exchanged")


@contextmanager
def _not_in_use(path: Path) -> Iterator[None]:
    """Windows refuses to replace or delete a file that another program has open."""
    try:
        yield
    except PermissionError as error:
        if not path.is_file():
            raise
        raise InputError("stored.in_use", path=path) from error


def inside(folder: Path, names: Collection[str]) -> list[str]:
    """The names that stay inside `folder`. A stored list of files could otherwise name "../anything"."""
    return [name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())]


def same_content(one: Path, other: Path) -> bool:
    if not (one.is_file() and other.is_file()) or one.stat().st_size != other.stat().st_size:
        return False
    return sha256_of(one) == sha256_of(other)


def put(source: Path, target: Path, *, shown_as: Path | None = None) -> None:
    """Move a finished file to `target` in one step. It takes over the mode of the file that it replaces."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_file():
        shutil.copymode(target, source)
    with _not_in_use(shown_as or target):
        source.replace(target)


def _remove(folder: Path, name: str) -> None:
    """Remove a file, and the subfolders that it leaves empty."""
    (folder / name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        with suppress(OSError):
            (folder / parent).rmdir()
