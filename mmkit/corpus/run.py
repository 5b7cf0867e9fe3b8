"""One command, API call or job: it sees a single version of the user's files, and tells what reading them found."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import xxhash

from mmkit.corpus.log import Log, notes
from mmkit.corpus.paths import CorpusFile, find_files
from mmkit.errors import InputError, explained
from mmkit.findings import Findings, joined
from mmkit.i18n import Message, msg, percent
from mmkit.store.cache import CacheEntry, cache_entry
from mmkit.store.textset import TextSet, TextSetBuilder
from mmkit.store.workspace import Workspace

if TYPE_CHECKING:
    from mmkit.corpus.corpus import Corpus, Part

_Files = frozenset[Path]
# FAT stores file times to two seconds, so a file younger than that can change without a new time.
_CLOCK_TICK_NS = 2 * 10**9


class _FileStatus(NamedTuple):
    size_bytes: int
    modified_ns: int
    changed_ns: int  # unlike the time of modification, a program cannot set this back
    inode: int

    @classmethod
    def of(cls, path: Path) -> "_FileStatus":
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)

    @property
    def is_settled(self) -> bool:
        """Whether any further change of the file will show in its status."""
        return abs(time.time_ns() - max(self.modified_ns, self.changed_ns)) > _CLOCK_TICK_NS


def checksum(path: Path) -> str:
    """The checksum of a file's content. A file that has not changed is read only once."""
    with explained(path):
        status = _FileStatus.of(path)
        absolute = os.path.join(os.getcwd(), path)  # noqa: PTH109, PTH118
        return (_checksum if status.is_settled else _checksum.__wrapped__)(absolute, status)


@lru_cache(maxsize=2**16)
def _checksum(path: str, status: _FileStatus) -> str:
    """The path is a string, since `pathlib` takes longer than reading a small file does."""
    digest = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        while block := stream.read(min(status.size_bytes + 1, 2**18)):
            digest.update(block)
    return digest.hexdigest()


class FileWatch:
    """Remembers files as they were at the first look, and raises if a later look finds them different."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, ...], list[CorpusFile]] = {}
        self._checksums: dict[Path, str] = {}
        self._listings: dict[object, Sequence[Path]] = {}
        self._checked: set[object] = set()
        self._versions: dict[Path, tuple[_FileStatus, str | None]] = {}

    def find(self, patterns: tuple[str, ...]) -> list[CorpusFile]:
        """The files of the last search, until `look_again`."""
        if patterns not in self._found:
            self._found[patterns] = find_files(patterns)
        return self._found[patterns]

    def checksum(self, path: Path) -> str:
        """Of a file that `check` has just passed."""
        if path not in self._checksums:
            self._checksums[path] = checksum(path)
        return self._checksums[path]

    def look_again(self, *, search: bool) -> None:
        """Many files are slow to look at, so that is done only at first, and where a pass begins and ends."""
        self._checked.clear()
        if search:
            self._found.clear()

    def check(self, listing: object, paths: Sequence[Path]) -> None:
        """`listing` names what was asked for, such as a folder, and `paths` are the files that it holds now."""
        if listing in self._checked:
            return
        first = self._listings.setdefault(listing, paths)
        if first != paths and (added_or_removed := set(first) ^ set(paths)):
            raise InputError("corpus.changed", path=min(added_or_removed))
        with explained():
            for path in paths:
                if not (version := self._versions.get(path)):
                    status = _FileStatus.of(path)
                    self._versions[path] = status, None if status.is_settled else checksum(path)
                elif not _is_unchanged(path, *version):
                    raise InputError("corpus.changed", path=path)
        self._checked.add(listing)


def _is_unchanged(path: Path, status: _FileStatus, first_checksum: str | None) -> bool:
    try:
        return _FileStatus.of(path) == status and (not first_checksum or first_checksum == checksum(path))
    except FileNotFoundError:
        return False


class CorpusRun:
    """`Corpus` reports here each whole pass over a part, and each fingerprint, since that is how a cache asks."""

    def __init__(self) -> None:
        self.watch = FileWatch()
        self.at_exit = ExitStack()  # it ends the worker processes of a pass that an error left unfinished
        self._used: dict[tuple[Corpus, Part], _Files] = {}
        self._fingerprinted: set[_Files] = set()
        self._passes: dict[_Files, Findings] = {}
        self._texts: dict[tuple[Corpus, Part], TextSetBuilder] = {}

    def fingerprinted(self, corpus: "Corpus", part: "Part", files: list[Path]) -> None:
        self._fingerprinted.add(self._used.setdefault((corpus, part), frozenset(files)))

    def wants_texts(self, corpus: "Corpus", part: "Part") -> bool:
        """Whether a pass over this part should gather its texts, because the overlap will be asked for."""
        is_wanted = part != "all" and (corpus, "val" if part == "train" else "train") in self._used
        return is_wanted and (corpus, part) not in self._texts

    def passed(
        self, corpus: "Corpus", part: "Part", files: list[Path], log: Log, texts: TextSetBuilder | None
    ) -> None:
        self._passes.setdefault(
            self._used.setdefault((corpus, part), frozenset(files)), joined(notes(log), log.warnings)
        )
        if texts:
            self._texts[corpus, part] = texts

    def held_out(self) -> Message | None:
        """The sentence which says that validation records were taken from the training files, if they were."""
        shares = (corpus.holdout for corpus, part in self._used if corpus.holds_out and part != "all")
        return next((msg("corpus.held_out_share", percent=100 * share) for share in shares), None)

    def findings(self, workspace: Workspace | None = None) -> Findings:
        """What was skipped, repaired or guessed in the files that the work used, and the overlap of their parts.

        Findings are cached by the files' content, so they are told again when a cache spares the work its reading.
        """
        workspace, told = workspace or Workspace(), set[Path]()
        by_name: dict[str, Findings] = {}
        for (corpus, part), files in sorted(self._used.items(), key=lambda used: -len(used[1])):
            if not files <= told:
                name = corpus.label_of(part)
                by_name[name] = joined(by_name.get(name, ()), self._reading_findings(corpus, part, workspace))
                told |= files
        named = (
            finding if len(by_name) == 1 else msg("corpus.in_files", files=name, finding=finding)
            for name, findings in by_name.items()
            for finding in findings
        )
        return joined(named, overlap_warning(self._overlap(workspace)))

    def _reading_findings(self, corpus: "Corpus", part: "Part", workspace: Workspace) -> Findings:
        files = self._used[corpus, part]
        entry: CacheEntry | None = None
        if files in self._fingerprinted:
            with suppress(InputError):  # the files may have changed since the work ended
                entry = cache_entry(workspace, "findings", corpus.reading_key(part))
        if entry and files not in self._passes and (cached := entry.load(_load)) is not None:
            return tuple(cached)
        if unread := files.difference(*(read for read in self._passes if read <= files)):
            rest = replace(corpus, train=tuple(map(str, sorted(unread))), val=(), mix=())
            with suppress(InputError):  # files of word counts cannot be read as text
                log = (corpus if unread == files else rest).read_through(part if unread == files else "all")
                self._passes[unread] = joined(notes(log), log.warnings)
        findings = self._passes.get(
            files, joined(*(found for read, found in self._passes.items() if read < files))
        )
        if entry:
            _save(entry, findings)
        return findings

    def _overlap(self, workspace: Workspace) -> float:
        """It is 0 unless the work both learnt from a corpus and measured on it."""
        for corpus, part in list(self._used):
            if part == "train" and (corpus, "val") in self._used and (corpus, "all") not in self._used:
                with suppress(InputError):  # a part may be empty, or hold word counts
                    keys = corpus.fingerprint("train"), corpus.fingerprint("val")
                    entry = cache_entry(workspace, "findings", *keys)
                    if (share := entry.load(_load)) is None:
                        share = self._text_set(corpus, "train").share_of(self._text_set(corpus, "val"))
                        _save(entry, share)
                    return share
        return 0.0

    def _text_set(self, corpus: "Corpus", part: "Part") -> TextSet:
        if (texts := self._texts.get((corpus, part))) is None:
            self._texts[corpus, part] = texts = TextSetBuilder()
            for batch in corpus.batches(part, by_source=False):
                texts.add(batch.texts)
        return texts.build()


def _save(entry: CacheEntry, value: Findings | float) -> None:
    """Plain JSON, since importing pydantic would slow down a command that the caches otherwise make quick."""
    entry.save(lambda stream: stream.write(json.dumps(value, default=vars).encode()))


def _load(stream: BinaryIO) -> Any:
    return json.load(
        stream, object_hook=lambda one: Message(**one) if one.keys() == {"key", "params"} else one
    )


def overlap_warning(share: float) -> list[Message]:
    return [msg("corpus.overlap", share=percent(share))] if share else []


_CURRENT: ContextVar[CorpusRun | None] = ContextVar("corpus_run", default=None)


def current_run() -> CorpusRun:
    """Outside `corpus_run`, each caller gets a run of its own."""
    return _CURRENT.get() or CorpusRun()


@contextmanager
def corpus_run() -> Iterator[CorpusRun]:
    """A front end puts this around one piece of work. Inside another such block, it joins that one."""
    is_outermost = _CURRENT.get() is None
    token = _CURRENT.set(run := current_run())
    try:
        yield run
    finally:
        _CURRENT.reset(token)
        if is_outermost:
            run.at_exit.close()
