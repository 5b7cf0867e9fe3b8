"""Opens folders and zips, tells one student's work from a class, and finds the lab's files wherever they lie."""

import hashlib
import io
import os
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

from mmkit import limits
from mmkit.corpus.archives import entry_name, is_clutter, nfc
from mmkit.errors import InputError, explained
from mmkit.lab.handout import BORROWED_FOLDER
from mmkit.lab.steps import STEP_FILES, VOCAB_SIZE
from mmkit.store.atomic import recover

Name = tuple[str, ...]
_TOOL_FOLDERS = {"site-packages", "node_modules", "__pycache__"}
_INPUT_FOLDERS = {"data", BORROWED_FOLDER, "last_trained"}  # a tokenizer.json in these is not step 3
_PROJECT_FOLDERS = {"src", "code", "scripts", "notebooks", "model", "models", "venv", "docs", "tests"}
_OTHER_ARCHIVES = (".7z", ".rar", ".egg", ".alz", ".tar", ".tgz", ".tar.gz")
_MAX_NESTED_ZIPS = 3


@dataclass(frozen=True)
class File:
    """A file on disk or in a zip. Nothing is unpacked until it is read."""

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
    """The files of a folder or a zip, by their decoded and composed names."""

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


@dataclass(frozen=True)
class Work:
    """An opened submission."""

    tree: Tree
    base: Name  # the folder that holds most of the eight files
    artifacts: dict[str, File]


@dataclass(frozen=True, eq=False)
class Submission:
    name: str
    source: Tree | File  # a folder's files, or an archive
    class_files: Tree = field(default_factory=Tree)  # the data/ and borrowed/ of its class folder

    @contextmanager
    def opened(self) -> Iterator[Work]:
        with ExitStack() as stack, unreadable(self.name):
            if isinstance(self.source, Tree):
                tree = self.source
            elif self.name.lower().endswith(_OTHER_ARCHIVES):
                raise InputError("check.not_a_zip", name=self.name)
            else:
                tree = stack.enter_context(zip_tree(self.source, self.name))
            for _ in range(_MAX_NESTED_ZIPS):  # a course site puts each student's zip in a folder or a zip
                if _artifact_names(tree) or len(zips := _zips(tree)) != 1:
                    break
                tree = stack.enter_context(zip_tree(tree.files[zips[0]], zips[0][-1]))
            yield _work(tree)


@dataclass(frozen=True)
class Submissions:
    submissions: list[Submission]
    is_class: bool


@contextmanager
def find_submissions(paths: Sequence[tuple[str, Path]]) -> Iterator[Submissions]:
    """`paths` are pairs of a name to show and a folder or zip, which holds one submission or a class."""
    with ExitStack() as stack:
        found: list[tuple[str, Submission]] = []  # each with a longer name, in case the short one is taken
        is_class = len(paths) > 1
        for given, path in paths:
            source = _source(path, stack)
            if isinstance(source, Tree) and (students := _students(source, unwrap=path.is_file())):
                found += [(f"{nfc(given)}/{student.name}", student) for student in students]
                is_class = True
            else:
                name = Path(given).name.strip(".") or path.resolve().name
                found.append((nfc(given), Submission(nfc(name), source)))
        if len(found) > limits.MAX_SUBMISSIONS:
            raise InputError("check.too_many", limit=limits.MAX_SUBMISSIONS)
        uses = Counter(one.name for _, one in found)
        yield Submissions(
            [replace(one, name=long) if uses[one.name] > 1 else one for long, one in found], is_class
        )


def _source(path: Path, stack: ExitStack) -> Tree | File:
    with explained(path):
        if path.is_dir():
            recover(path)
            return folder_tree(path)
        if not path.is_file():
            raise InputError("check.no_folder", path=path)
        with suppress(InputError):  # a broken zip is reported when it is graded, beside the others
            return stack.enter_context(zip_tree(File.at(path), path.name))
        return File.at(path)


def _students(tree: Tree, *, unwrap: bool, above: str = "") -> list[Submission]:
    """The submissions in `tree` if it is a class, else none. `unwrap` leaves a lone top folder out of their names."""
    files, folders = tree.top_files(), tree.subfolders()
    on_top = [name for name in files if name.lower() in STEP_FILES]
    students = {name: folder for name, folder in folders.items() if name.lower() not in _INPUT_FOLDERS}
    archives = {
        name: file for name, file in files.items() if name.lower().endswith((".zip", *_OTHER_ARCHIVES))
    }
    if len(folders) == len(students) == 1 and not archives and not on_top:
        [(name, inner)] = students.items()
        inside = _students(inner, unwrap=unwrap, above="" if unwrap else f"{above}{name}/")
        return inside if len(inside) > 1 else []
    if len(on_top) > 1 or not _is_class(students, archives, has_other_files=len(files) > len(archives)):
        return []
    inputs = Tree({name: file for name, file in tree.files.items() if name[0].lower() in _INPUT_FOLDERS})
    sources: dict[str, Tree | File] = {**students, **archives}
    return [Submission(above + name, sources[name], inputs) for name in sorted(sources)]


def _is_class(folders: dict[str, Tree], archives: dict[str, File], *, has_other_files: bool) -> bool:
    # One student may spread their files over folders, and keep a tokenizer.json for each size of the sweep.
    held = [_artifact_names(tree) - {"tokenizer.json"} for tree in folders.values()]
    if archives or any(count > 1 for count in Counter(name for names in held for name in names).values()):
        return True
    if any(_zips(tree) and not names for tree, names in zip(folders.values(), held, strict=True)):
        return len(folders) > 1
    # If just one folder has lab files, the others are either students who handed in nothing, or folders
    # such as src/ of one student's project.
    is_project = has_other_files or any(
        name.lower() in _PROJECT_FOLDERS or (not names and _artifact_names(tree))
        for (name, tree), names in zip(folders.items(), held, strict=True)
    )
    return len(folders) > 1 and sum(map(bool, held)) == 1 and not is_project


def _zips(tree: Tree) -> list[Name]:
    return [name for name in tree.files if is_zip(name[-1])]


def _candidates(tree: Tree) -> list[Name]:
    return [
        name
        for name in tree.files
        if name[-1].lower() in STEP_FILES and _INPUT_FOLDERS.isdisjoint(map(str.lower, name[:-1]))
    ]


def _artifact_names(tree: Tree) -> set[str]:
    return {name[-1].lower() for name in _candidates(tree)}


def _work(tree: Tree) -> Work:
    packed = [file.size_bytes for file in tree.files.values() if file.path is None]
    if sum(packed) > limits.MAX_SUBMISSION_BYTES or len(packed) > limits.MAX_SUBMISSION_FILES:
        limit_mib = limits.MAX_SUBMISSION_BYTES // 2**20
        raise InputError("check.too_large", limit_mib=limit_mib, limit=limits.MAX_SUBMISSION_FILES)
    candidates = _candidates(tree)
    counts = Counter(name[:-1] for name in candidates)
    rank = {folder: (-count, len(folder)) for folder, count in counts.items()}
    base = min(sorted(rank), key=rank.__getitem__, default=())
    copies = sorted(folder for folder, count in counts.items() if count > len(STEP_FILES) // 2)
    if len(equals := [folder for folder in copies if rank[folder] == rank[base]]) > 1:
        raise InputError("check.several_copies", folders=", ".join(map("/".join, equals[:5])))
    # A file that `base` lacks is taken from another folder, but not from an older copy of the whole lab.
    nearest_last = sorted(
        (name for name in candidates if name[:-1] == base or name[:-1] not in copies),
        key=lambda name: (name[:-1] == base, str(VOCAB_SIZE) in "/".join(name), -len(name), name),
    )
    return Work(tree, base, {name[-1].lower(): tree.files[name] for name in nearest_last})
