"""The files of a folder or a zip, by their decoded and composed names. Nothing is unpacked until it is read."""

import hashlib
import io
import os
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from mmkit import limits
from mmkit.corpus.archives import entry_name, is_clutter, nfc
from mmkit.errors import InputError

Name = tuple[str, ...]
_TOOL_FOLDERS = {"site-packages", "node_modules", "__pycache__"}


@dataclass(frozen=True)
class File:
    size_bytes: int  # zipfile never gives more than the size that a zip declares
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # None inside a zip

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(path.stat().st_size, lambda: path.open("rb"), path)

    def read(self, name: str, max_bytes: int = limits.MAX_ARTIFACT_BYTES) -> bytes:
        if self.size_bytes > max_bytes:
            raise InputError("check.file_too_large", name=name, limit_mib=max_bytes // 2**20)
        with self.open() as stream:
            return stream.read(self.size_bytes + 1)

    def sha256(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


@dataclass(frozen=True)
class Tree:
    files: dict[Name, File] = field(default_factory=dict)
    folders: list[Name] = field(default_factory=list)  # so that a student's empty folder is not overlooked

    def top_files(self) -> dict[str, File]:
        return {name[0]: file for name, file in self.files.items() if len(name) == 1}

    def subfolders(self) -> dict[str, "Tree"]:
        trees: dict[str, Tree] = defaultdict(Tree)
        for first, *rest in self.folders:
            trees[first].folders.extend([tuple(rest)] if rest else [])
        for (first, *rest), file in self.files.items():
            if rest:
                trees[first].files[tuple(rest)] = file
        return dict(trees)


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def folder_tree(folder: Path) -> Tree:
    tree = Tree()
    for parent, folders, files in os.walk(folder):
        above = tuple(map(nfc, Path(parent).relative_to(folder).parts))
        folders[:] = [name for name in folders if not _is_ignored((name,))]
        tree.folders.extend((*above, nfc(name)) for name in folders)
        for name in files:
            if not _is_ignored((name,)) and (path := Path(parent, name)).is_file():
                tree.files[(*above, nfc(name))] = File.at(path)
        # os.walk follows no link, since links can form a circle. Students often link data/, so that one is read.
        if "data" in folders and (data := Path(parent, "data")).is_symlink():
            tree.files.update(
                {(*above, "data", nfc(f.name)): File.at(f) for f in data.iterdir() if f.is_file()}
            )
    return tree


@contextmanager
def zip_tree(file: File, name: str) -> Iterator[Tree]:
    with unreadable(name):
        archive = zipfile.ZipFile(file.path or io.BytesIO(file.read(name, limits.MAX_SUBMISSION_BYTES)))
    with archive:
        tree = Tree()
        for entry in archive.infolist():
            *above, last = entry_name(entry)
            parts = tuple(part for part in (*above, last) if part not in ("", ".", ".."))
            if parts and not _is_ignored(parts):
                if last:
                    tree.files[parts] = File(entry.file_size, partial(archive.open, entry))
                else:
                    tree.folders.append(parts)
        yield tree


@contextmanager
def unreadable(name: str) -> Iterator[None]:
    """A damaged or encrypted zip can raise almost anything, and none of it may stop the rest of a class."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError("check.unreadable_submission", name=name, cause=str(error)[:200]) from error


def _is_ignored(parts: Name) -> bool:
    return is_clutter(parts) or not _TOOL_FOLDERS.isdisjoint(parts)
