"""Which text to use, and its training and validation parts as a stream of batches."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Literal

import xxhash

from mmkit.corpus import open_korean
from mmkit.corpus.log import Log
from mmkit.corpus.paths import Found, find_files, inner_name, nfc
from mmkit.corpus.reader import Batch, read_batches
from mmkit.corpus.selection import is_held_out, is_sampled
from mmkit.errors import InputError, explained
from mmkit.progress import Progress, silent

SAMPLE = Path(__file__).with_name("sample")
BUILT_IN = ("sample", open_korean.NAME)

# "all" is every training record, for work that measures nothing; "train" leaves out what is held out.
Part = Literal["train", "val", "all"]

_READER_VERSION = 2  # part of every fingerprint, so a change to what a file reads as must raise it
_CLOCK_TICK_NS = 2 * 10**9  # the coarsest file times, FAT's: a younger file can change and keep its time


class Watcher:
    """Told how corpora are used in this process, while it is in `watchers`."""

    def used(self, corpus: "Corpus", part: Part) -> None:
        """The part was asked for, though a cache may spare the reading."""

    def passing(self, corpus: "Corpus", part: Part, batches: Iterator[Batch], log: Log) -> Iterator[Batch]:
        """The batches of one pass, on their way to the caller."""
        return batches


watchers: list[Watcher] = []


@dataclass(frozen=True)
class Corpus:
    name: str = "sample"  # "sample", "open-korean", or a label for the user's files
    train: tuple[str, ...] = ()  # files, folders or globs
    val: tuple[str, ...] = ()
    field: str | None = None
    raw: bool = False
    skip_bad: bool = False
    fraction: float = 1.0  # of the training records, chosen by hash and `seed`
    seed: int = 0

    def __post_init__(self) -> None:
        for side in ("train", "val"):  # a notebook may give one path, or a list of Paths
            given = getattr(self, side)
            paths = [given] if isinstance(given, str | Path) else given
            object.__setattr__(self, side, tuple(map(str, paths)))
        if self.is_built_in and self.name not in BUILT_IN:
            raise InputError("corpus.unknown", name=self.name)
        if not self.is_built_in and self.name in BUILT_IN:
            object.__setattr__(self, "name", label(self.train or self.val))
        if not 0 < self.fraction <= 1:
            raise InputError("corpus.bad_fraction", fraction=str(self.fraction))

    @property
    def is_built_in(self) -> bool:
        return not self.train and not self.val

    @property
    def holds_out(self) -> bool:
        """Whether validation is 5% of the training files, chosen by a hash of the text."""
        return bool(self.train) and not self.val

    def files(self, part: Part) -> list[Path]:
        return [file.path for file in self._found(part) if file.wanted]

    def size_bytes(self, part: Part) -> int:
        """Of the files that are read for the part, as they lie on disk."""
        with explained():
            return sum(file.stat().st_size for file in self.files(part))

    def batches(self, part: Part, progress: Progress = silent) -> Iterator[Batch]:
        """No batch is empty, and a part without records is an error."""
        log = Log(self.skip_bad)
        batches = self._selected(part, log, progress)
        for watcher in watchers:
            watcher.used(self, part)
            batches = watcher.passing(self, part, batches, log)
        return batches

    def texts(self, part: Part) -> Iterator[str]:
        return (text for batch in self.batches(part) for text in batch.texts)

    def fingerprint(self, part: Part) -> str:
        """Changes when the part's text may have; for caches. Quick after the first call."""
        for watcher in watchers:
            watcher.used(self, part)
        side = part if self.holds_out or part == "val" else "all"
        sample = (self.fraction, self.seed) if self.fraction < 1 and part != "val" else None
        content: object = open_korean.identity()
        if not (self.is_built_in and self.name == open_korean.NAME):
            files = self.files(part)
            # One file's name settles its format. The names of several also tell their records apart.
            names = [file.name if len(files) > 1 else inner_name(file.name).suffix for file in files]
            content = list(zip(names, map(_digest, files), strict=True))
        options = (self.holds_out and part != "all", self.field, self.raw, self.skip_bad)
        return xxhash.xxh3_128_hexdigest(ascii((_READER_VERSION, side, sample, options, content)).encode())

    def read(self, part: Part, log: Log, progress: Progress = silent) -> Iterator[Batch]:
        """Every record of the part's files, before any is held out or sampled. Repairs go into `log`."""
        field = None if self.is_built_in else self.field
        return read_batches(self._found(part, progress), field, log, raw=self.raw, progress=progress)

    def select(self, part: Part, texts: list[str]) -> list[str]:
        """Those records of the part's files that belong to it."""
        if self.holds_out and part != "all":
            texts = list(compress(texts, (is_held_out(texts) == (part == "val")).tolist()))
        if self.fraction < 1 and part != "val":
            texts = list(compress(texts, is_sampled(texts, self.fraction, self.seed).tolist()))
        return texts

    def why_empty(self, part: Part, log: Log) -> InputError:
        """For a part in which a whole pass found no record."""
        records = sum(file.records for file in log.files)
        if not records:
            names = ", ".join(file.name for file in log.files[:3]) + (", …" if len(log.files) > 3 else "")
            if log.skipped:
                return InputError("corpus.all_broken", count=log.repairs["skipped"], fault=log.skipped[0])
            return InputError("corpus.empty", files=names)
        if self.fraction < 1 and part != "val":
            return InputError("corpus.empty_sample", fraction=str(self.fraction), records=records)
        return InputError("corpus.too_small_to_split", records=records)

    def _selected(self, part: Part, log: Log, progress: Progress) -> Iterator[Batch]:
        is_empty = True
        for batch in self.read(part, log, progress):
            if texts := self.select(part, batch.texts):
                is_empty = False
                yield Batch(texts, batch.source)
        if is_empty:
            raise self.why_empty(part, log)

    def _found(self, part: Part, progress: Progress = silent) -> list[Found]:
        side = "val" if part == "val" else "train"
        if self.is_built_in and self.name == open_korean.NAME:
            return find_files([str(open_korean.prepare(progress=progress)[side])])
        if self.is_built_in:
            return find_files([str(SAMPLE / side)])
        if side == "train" and not self.train:
            raise InputError("corpus.no_training_text")
        return find_files(self.val if side == "val" and self.val else self.train)


def label(paths: Sequence[str]) -> str:
    """A short name for the user's files, which is never a built-in corpus's."""
    first = Path(paths[0])
    name = nfc(f"{first.parent.name}/{first.name}" if "*" in first.name else first.absolute().name)
    return (f"./{name}" if name in BUILT_IN else name) + (f" +{len(paths) - 1}" if len(paths) > 1 else "")


def _digest(path: Path) -> str:
    with explained(path):
        stat = path.stat()
        is_settled = abs(time.time_ns() - max(stat.st_mtime_ns, stat.st_ctime_ns)) > _CLOCK_TICK_NS
        digest = _file_digest if is_settled else _file_digest.__wrapped__
        return digest(path.absolute(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@lru_cache(maxsize=2**16)
def _file_digest(path: Path, *version: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()
