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
from itertools import islice
from pathlib import Path
from typing import IO

from mmkit import limits
from mmkit.corpus.archives import entry_name
from mmkit.corpus.names import is_clutter, nfc
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.lab.handout import BORROWED_FOLDER, HANDOUT_FILES
from mmkit.lab.steps import STEP_FILES, VOCAB_SIZE
from mmkit.store.atomic import recover
from mmkit.store.ownership import RECORDS, written_checksum

Name = tuple[str, ...]
Course = tuple[list["Submission"], "Tree"]  # a class's submissions, and the teacher's inputs
_TOOL_FOLDERS = {"site-packages", "node_modules", "__pycache__"}
_INPUT_FOLDERS = {"data", BORROWED_FOLDER, "last_trained"}  # a tokenizer.json in these is not step 3
_PROJECT_FOLDERS = {"src", "code", "scripts", "notebooks", "model", "models", "venv", "docs", "tests"}
_OTHER_ARCHIVES = (".7z", ".rar", ".egg", ".alz", ".tar", ".tgz", ".tar.gz")
_MAX_SECTIONS = 20
_MAX_NESTED_ZIPS = 3
_MAX_ZIPS = 50  # that are opened at one depth of a submission
_MAX_COPIES = 5  # of the whole lab, that are checked or named in one submission
_MOST_STEPS = len(STEP_FILES) // 2 + 1  # A folder with this many of the eight files is a copy of the lab.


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


def _is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *_OTHER_ARCHIVES))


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
    if name.lower().endswith(_OTHER_ARCHIVES):
        raise InputError("check.not_a_zip", name=name)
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
    """One copy of the lab in an opened submission."""

    tree: Tree  # the whole submission, where each zip inside it is a folder
    base: Name  # the folder that holds most of the eight files
    artifacts: dict[str, File]
    notes: list[Message]  # on other versions of its files, and on archives that could not be opened

    @property
    def is_bare_handout(self) -> bool:
        return not self.artifacts and any(name[-1] == RECORDS["handout"] for name in self.tree.files)


@dataclass(frozen=True, eq=False)
class Submission:
    name: str
    source: Tree | File  # a folder's files, or an archive
    is_loose: bool = False  # a file in the class folder that is no archive

    @contextmanager
    def opened(self) -> Iterator[list[Work]]:
        """The work, or several if the submission has different copies and none is plainly the one to check."""
        if self.is_loose:
            raise InputError("check.loose_file")
        with ExitStack() as stack, unreadable(self.name):
            source = self.source
            tree = source if isinstance(source, Tree) else stack.enter_context(zip_tree(source, self.name))
            tree, errors = _with_inner_zips(tree, stack)
            if errors and not _candidates(tree):
                raise errors[0]
            notes, bases = [error.message for error in errors], _bases(tree)
            works = [_work(tree, base, notes) for base in bases]
            if (corrected := _work(tree, bases[0], notes, loose_first=True)).artifacts != works[0].artifacts:
                works.append(corrected)
            yield works if works[0].notes else works[:1]


@dataclass(frozen=True)
class Submissions:
    submissions: list[Submission]
    is_class: bool
    teachers: list[Submission]  # for each class folder, its own data/ and borrowed/


@contextmanager
def find_submissions(paths: Sequence[tuple[str, Path]]) -> Iterator[Submissions]:
    """`paths` are pairs of a name to show and a folder or zip, which holds one submission or a class."""
    with ExitStack() as stack:
        found: list[tuple[str, Submission]] = []  # each with a longer name, in case the short one is taken
        teachers = []
        for given, path in paths:
            source, is_lone_folder = _source(path, stack), len(paths) == 1 and path.is_dir()
            if isinstance(source, Tree) and (course := _class_in(source, path.is_file(), is_lone_folder)):
                teachers.append(Submission(nfc(given), course[1]))
                sections = _sections(course[0], stack)
                teachers += [Submission(one.name, inputs) for one, (_, inputs) in sections.items()]
                for one in course[0]:
                    students = sections[one][0] if one in sections else [one]
                    found += [(f"{nfc(given)}/{student.name}", student) for student in students]
            else:
                name = Path(given).name.strip(".") or path.resolve().name
                found.append((nfc(given), Submission(nfc(name), source)))
        if len(found) > limits.MAX_SUBMISSIONS:
            raise InputError("check.too_many", limit=limits.MAX_SUBMISSIONS)
        uses, seen, submissions = Counter(one.name for _, one in found), Counter[str](), []
        for long, one in found:
            seen[name := long if uses[one.name] > 1 else one.name] += 1
            submissions.append(replace(one, name=name if seen[name] == 1 else f"{name} ({seen[name]})"))
        yield Submissions(submissions, len(paths) > 1 or bool(teachers), teachers)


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


def _class_in(tree: Tree, unwrap: bool, is_lone_folder: bool = False, above: str = "") -> Course | None:
    """The class that `tree` holds, or None if it is one student's.

    `unwrap` leaves a lone top folder out of the names. A lone folder is a class even with just one zip in it.
    """
    files, folders = tree.top_files(), tree.subfolders()
    students = {name: folder for name, folder in folders.items() if name.lower() not in _INPUT_FOLDERS}
    archives = {name: file for name, file in files.items() if _is_archive(name)}
    loose = {
        name: file for name, file in files.items() if not (name in archives or _is_teachers(name, files))
    }
    on_top = {name: file for name, file in loose.items() if name.lower() in STEP_FILES}
    if len(folders) == len(students) == 1 and not archives and not on_top:
        [(name, inner)] = students.items()
        if not (course := _class_in(inner, unwrap, above="" if unwrap and not loose else f"{above}{name}/")):
            return None
        return [*course[0], *(Submission(above + name, loose[name], True) for name in loose)], course[1]
    sources: dict[str, Tree | File] = {**students, **archives}
    if len(on_top) > 1:
        # These are a student's own files, unless two folders or zips hold other work.
        is_whole = len(on_top) >= _MOST_STEPS
        own = {file.sha256() for name, file in on_top.items() if is_whole and name.lower() == "report.md"}
        others = (name for name, source in sources.items() if _has_other_work(Submission(name, source), own))
        is_class = len(list(islice(others, 2))) == 2
    elif archives:
        # One student's zip may lie beside their loose report, their code or the handout's zip.
        names = (name for name in sources if name.lower() not in _PROJECT_FOLDERS)
        others = (name for name in names if not _is_handout(Submission(name, sources[name])))
        is_class = len(list(islice(others, 2))) == 2 or (is_lone_folder and len(sources) == 1 and not on_top)
    else:
        is_class = _are_students(students, has_other_files=len(files) > 0)
    if not is_class:
        return None
    if len(on_top) >= _MOST_STEPS:  # someone's zip was unpacked straight into the class folder
        sources[", ".join(sorted(on_top))] = Tree({(name,): loose.pop(name) for name in on_top})
    sources |= loose
    inputs = Tree({name: file for name, file in tree.files.items() if name[0].lower() in _INPUT_FOLDERS})
    return [Submission(above + name, sources[name], name in loose) for name in sorted(sources)], inputs


def _sections(members: list[Submission], stack: ExitStack) -> dict[Submission, Course]:
    """The members of a class that are classes themselves, such as two sections or a course site's zip.

    A student may also hand in two versions, so they count as classes only if most members do.
    """
    packed, sections = [one for one in members if not one.is_loose], {}
    for one in packed if len(packed) <= _MAX_SECTIONS else ():
        source = one.source
        if isinstance(source, File) and source.path:
            source = _source(source.path, stack)
        if isinstance(source, Tree) and (course := _class_in(source, unwrap=True)):
            students, inputs = course
            if len({_work_checksums(student) for student in students} - {None}) > 1:
                sections[one] = [replace(each, name=f"{one.name}/{each.name}") for each in students], inputs
    return sections if len(sections) > len(packed) / 2 else {}


def _work_checksums(one: Submission) -> frozenset[str] | None:
    """Those of its lab files, or None if it holds no copy of the lab."""
    with suppress(InputError), one.opened() as (work, *_):
        if len(work.artifacts) >= _MOST_STEPS:
            return frozenset(file.sha256() for file in work.artifacts.values())
    return None


def _is_teachers(name: str, files: dict[str, File]) -> bool:
    """Whether a file in the class folder is part of the handout that was unpacked there, or an earlier grade sheet."""
    if name in HANDOUT_FILES:
        return RECORDS["handout"] in files
    path = files[name].path
    return bool(path and path.suffix.lower() == ".csv" and written_checksum(path))


def _has_other_work(one: Submission, reports: set[str]) -> bool:
    """Whether it holds a copy of the lab whose report has none of these checksums."""
    with suppress(InputError), one.opened() as (work, *_):
        report = work.artifacts.get("report.md")
        return len(work.artifacts) >= _MOST_STEPS and not (report and report.sha256() in reports)
    return False


def _is_handout(one: Submission) -> bool:
    with suppress(InputError), one.opened() as (work, *_):
        return work.is_bare_handout
    return False


def _are_students(folders: dict[str, Tree], *, has_other_files: bool) -> bool:
    # One student may spread their files over folders, and keep a tokenizer.json for each size of the sweep.
    held = [_artifact_names(tree) - {"tokenizer.json"} for tree in folders.values()]
    if any(count > 1 for count in Counter(name for names in held for name in names).values()):
        return True
    zipped = (
        len(names) < _MOST_STEPS and any(is_zip(name[-1]) for name in tree.files)
        for tree, names in zip(folders.values(), held, strict=True)
    )
    if any(zipped):
        return len(folders) > 1
    # If just one folder has lab files, the others are either students who handed in nothing, or folders
    # such as src/ of one student's project.
    is_project = has_other_files or any(
        name.lower() in _PROJECT_FOLDERS or (not names and _artifact_names(tree))
        for (name, tree), names in zip(folders.items(), held, strict=True)
    )
    return len(folders) > 1 and sum(map(bool, held)) == 1 and not is_project


def _outside_inputs(tree: Tree) -> list[Name]:
    return [name for name in tree.files if _INPUT_FOLDERS.isdisjoint(map(str.lower, name[:-1]))]


def _candidates(tree: Tree) -> list[Name]:
    return [name for name in _outside_inputs(tree) if name[-1].lower() in STEP_FILES]


def _artifact_names(tree: Tree) -> set[str]:
    return {name[-1].lower() for name in _candidates(tree)}


def _with_inner_zips(tree: Tree, stack: ExitStack) -> tuple[Tree, list[InputError]]:
    """The tree with each zip's files under the zip's name, and an error for each archive that was not opened."""
    files, errors = _within_limits(dict(tree.files)), []
    for _ in range(_MAX_NESTED_ZIPS):  # a course site puts each student's zip in a folder or a zip
        archives, tree = sorted(name for name in _outside_inputs(tree) if _is_archive(name[-1])), Tree()
        for path in archives[:_MAX_ZIPS]:
            try:
                inner = stack.enter_context(zip_tree(files[path], path[-1]))
                added = {(*path, *name): file for name, file in inner.files.items()}
                files = _within_limits(files | added)
                tree.files.update(added)
            except InputError as error:
                errors.append(error)
    return Tree(files), errors


def _within_limits(files: dict[Name, File]) -> dict[Name, File]:
    packed = [file.size_bytes for file in files.values() if file.path is None]
    if sum(packed) > limits.MAX_SUBMISSION_BYTES or len(packed) > limits.MAX_SUBMISSION_FILES:
        limit_mib = limits.MAX_SUBMISSION_BYTES // 2**20
        raise InputError("check.too_large", limit_mib=limit_mib, limit=limits.MAX_SUBMISSION_FILES)
    return files


def _bases(tree: Tree) -> list[Name]:
    """The folders with the most of the eight files. A subfolder of one of them, such as old/, is left out."""
    counts = Counter(name[:-1] for name in _candidates(tree))
    most = max(counts.values(), default=0)
    fullest = sorted((name for name in counts if counts[name] == most), key=lambda name: (len(name), name))
    if most < _MOST_STEPS:
        return fullest[:1] or [()]
    return [
        folder
        for folder in fullest[:_MAX_COPIES]
        if not any(folder[:n] in fullest and not any(map(is_zip, folder[n:])) for n in range(len(folder)))
    ]


def _work(tree: Tree, base: Name, notes: list[Message], *, loose_first: bool = False) -> Work:
    """With `loose_first`, a file beside the zip that holds `base` is taken for a correction of the one inside."""
    beside = next((base[:n] for n in range(len(base)) if loose_first and is_zip(base[n])), None)
    candidates = _candidates(tree)
    counts = Counter(name[:-1] for name in candidates)
    copies = {folder for folder, count in counts.items() if count >= _MOST_STEPS}

    def is_usable(name: Name) -> bool:
        """A file that `base` lacks is taken from elsewhere, but not from an older copy of the whole lab."""
        return name[:-1] == base or name[:-1] not in copies

    nearest_last = sorted(
        filter(is_usable, candidates),
        key=lambda name: (
            name[:-1] == beside,
            name[:-1] == base,
            str(VOCAB_SIZE) in "/".join(name),
            -len(name),
            name,
        ),
    )
    chosen = {name[-1].lower(): name for name in nearest_last}
    differing: dict[tuple[Name, Name], list[str]] = defaultdict(list)
    for name in sorted(candidates):
        used = chosen.get(name[-1].lower(), name)
        is_of_sweep = name[-1].lower() == "tokenizer.json" and name[:-1] not in copies
        if used != name and not is_of_sweep and tree.files[name].sha256() != tree.files[used].sha256():
            differing[used[:-1], name[:-1]].append(name[-1])
    versions = [
        msg("check.other_version", files=", ".join(names), other=_shown(other), used=_shown(checked))
        for (checked, other), names in differing.items()
    ]
    artifacts = {step: tree.files[name] for step, name in chosen.items()}
    return Work(tree, base, artifacts, [*versions[:_MAX_COPIES], *notes[:_MAX_COPIES]])


def _shown(folder: Name) -> Message | str:
    return "/".join(folder) or msg("check.top_folder")
