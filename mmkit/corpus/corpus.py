"""Which text to use, and its training and validation parts as a stream of batches."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Literal

import xxhash

from mmkit.corpus import open_korean
from mmkit.corpus.formats.choice import format_name
from mmkit.corpus.log import Log
from mmkit.corpus.mix import Mix, checked_mix, parse_mix, source_names
from mmkit.corpus.options import Options
from mmkit.corpus.paths import Found, find_files, inner_name, nfc
from mmkit.corpus.reader import Batch, read_batches
from mmkit.corpus.run import CURRENT, CorpusRun
from mmkit.corpus.selection import USUAL_HOLDOUT, is_held_out, is_sampled
from mmkit.errors import InputError, explained
from mmkit.options import option
from mmkit.progress import Progress, silent

SAMPLE = Path(__file__).with_name("sample")
BUILT_IN = ("sample", open_korean.NAME)

# "all" is every training record, for work that measures nothing; "train" leaves out what is held out.
Part = Literal["train", "val", "all"]

_READER_VERSION = 6  # part of every fingerprint: raise it when the same file gives other records
# FAT stores file times to two seconds, so a file younger than that can change without a new time.
_CLOCK_TICK_NS = 2 * 10**9


@dataclass(frozen=True)
class Corpus:
    # A corpus of the user's files is named after them.
    name: str = option("sample", "sample (the default) or open-korean.", flag="--corpus")
    train: tuple[str, ...] = option((), "Training file, folder or glob; repeatable.", metavar="PATH")
    val: tuple[str, ...] = option((), "Validation file, folder or glob; repeatable.", metavar="PATH")
    field: str | tuple[str, ...] | None = option(
        None, "A column or JSON path that holds text; repeatable.", metavar="NAME"
    )
    raw: bool = option(False, "Keep decomposed Hangul as it is.")
    skip_bad: bool = option(False, "Count broken records and go on.")
    fraction: float = option(1.0, "Use this share of the training text.", flag="--sample", metavar="FRACTION")
    seed: int = option(0, "Chooses the records of --sample, and seeds a model that is trained.")
    format: str | None = option(None, "Read every file as this format, such as text.", metavar="NAME")
    encoding: str | None = option(
        None, "The files' encoding, such as cp932. Default: detected.", metavar="NAME"
    )
    record: str = option("line", "What one record of plain text is.", metavar="line|paragraph|file")
    header: bool | None = option(None, "Whether a table's first row names its columns.")
    group_by: str | None = option(None, "Report by this column or key, such as domain.", metavar="FIELD")
    # Paths with their relative shares. `train` is then those paths.
    mix: Mix = option(
        (), "A source and its share of the training text; repeatable.", metavar="PATH=SHARE", parse=parse_mix
    )
    holdout: float = option(
        USUAL_HOLDOUT,
        "Without --val, the share of records kept for validation. 0 uses everything.",
        metavar="FRACTION",
    )

    def __post_init__(self) -> None:
        for side in ("train", "val"):  # a notebook may give one path, or a list of Paths
            given = getattr(self, side)
            given = [given] if isinstance(given, str | Path) else given
            object.__setattr__(self, side, tuple(map(str, given)))
        fields = tuple(dict.fromkeys(filter(None, self.fields)))
        object.__setattr__(self, "field", fields[0] if len(fields) == 1 else fields or None)
        object.__setattr__(self, "mix", checked_mix(self.mix or ()))
        if paths := tuple(path for path, _ in self.mix):
            if self.train not in ((), paths):
                raise InputError("corpus.mix_and_train")
            if self.group_by and not self.val:
                raise InputError("corpus.mix_and_group")
            object.__setattr__(self, "train", paths)
        object.__setattr__(self, "format", self.format and format_name(self.format))
        Options(encoding=self.encoding, record=self.record)  # it refuses unknown names
        if self.is_built_in and self.name not in BUILT_IN:
            raise InputError("corpus.unknown", name=self.name)
        if not self.is_built_in and self.name in BUILT_IN:
            object.__setattr__(self, "name", label(self.train or self.val))
        if not 0 < self.fraction <= 1:
            raise InputError("corpus.bad_fraction", fraction=str(self.fraction))
        if not 0 <= self.holdout < 1:
            raise InputError("corpus.bad_holdout", share=str(self.holdout))

    def refuse_unused_options(self, *, is_seeded: bool = False) -> None:
        """Raise if an option could have no effect. `is_seeded` says that the work itself draws random numbers."""
        if self.is_built_in:
            for name in ("field", "format", "encoding", "record", "header", "group_by", "skip_bad"):
                if getattr(self, name) != getattr(Corpus, name):
                    raise InputError("corpus.needs_files", flag=f"--{name.replace('_', '-')}")
        if self.holdout not in (0, USUAL_HOLDOUT) and not self.holds_out:
            raise InputError("corpus.holdout_unused")
        if self.fraction < 1 and self.val and not self.train:
            raise InputError("corpus.sample_unused")
        if self.seed and self.fraction == 1 and not is_seeded:
            raise InputError("corpus.seed_unused")

    @property
    def parts(self) -> tuple[Part, ...]:
        """The parts that have text of their own. With `holdout=0` and no `val`, "val" reads the training text."""
        if self.is_built_in or self.holds_out or (self.train and self.val):
            return ("train", "val")
        return ("train",) if self.train else ("val",)

    @property
    def is_built_in(self) -> bool:
        return not self.train and not self.val

    @property
    def holds_out(self) -> bool:
        """Whether validation is 5% of the training files, chosen by a hash of the text."""
        return bool(self.train) and not self.val and self.holdout > 0

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.field,) if isinstance(self.field, str) else tuple(self.field or ())

    @property
    def options(self) -> Options:
        if self.is_built_in:
            return Options(encoding="utf-8", raw=self.raw)
        chosen = (self.fields, self.format, self.encoding, self.record, self.header, self.group_by)
        return Options(*chosen, raw=self.raw)

    @property
    def shares(self) -> dict[str, float]:
        """Each mixed source's share of the training characters. They add up to 1; without a mix there are none."""
        total = sum(share for _, share in self.mix)
        names = source_names([path for path, _ in self.mix])
        return {name: share / total for name, (_, share) in zip(names, self.mix, strict=True)}

    def with_shares(self, shares: Mapping[str, float]) -> "Corpus":
        """The same mix with other shares, given for every source by its name."""
        return replace(self, mix=tuple(zip(self.train, (shares[name] for name in self.shares), strict=True)))

    def mixed_sources(self) -> dict[str, "Corpus"]:
        """Each source of the mix as a corpus of its own, whose fingerprint does not depend on the shares."""
        paths = zip(self.shares, self.train, strict=False)
        return {name: replace(self, train=(path,), mix=()) for name, path in paths}

    def files(self, part: Part) -> list[Path]:
        return [file.path for file in self._found(part) if file.wanted]

    def size_bytes(self, part: Part) -> int:
        """The size on disk of the files that are read for the part."""
        with explained():
            return sum(file.stat().st_size for file in self.files(part))

    def batches(self, part: Part, progress: Progress = silent, *, in_order: bool = False) -> Iterator[Batch]:
        """No batch is empty, and a part without records is an error.

        Records of one source are batched together, unless `in_order` asks for the exact order of the files.
        """
        log = Log(self.skip_bad)
        batches = self._selected(part, log, self.read(part, log, progress, in_order=in_order))
        if audit := self._tell_audit(part):
            batches = audit.passing(self, part, batches, log)
        return batches

    def texts(self, part: Part) -> Iterator[str]:
        return (text for batch in self.batches(part) for text in batch.texts)

    def fingerprint(self, part: Part) -> str:
        """A key for caches, which changes whenever the part's text may have. Only the first call reads the files."""
        self._tell_audit(part)
        side = part if self.holds_out or part == "val" else "all"
        sample = (self.fraction, self.seed) if self.fraction < 1 and part != "val" else None
        content: object = open_korean.identity()
        if not (self.is_built_in and self.name == open_korean.NAME):
            files = [file for file in self._found(part) if file.wanted]
            # One file's name settles its format. The names of several also tell their records apart.
            names = [f.path.name if len(files) > 1 else inner_name(f.path.name).suffix for f in files]
            content = [(name, f.source, _digest(f.path)) for name, f in zip(names, files, strict=True)]
        held_out = self.holds_out and part != "all" and (self.holdout == USUAL_HOLDOUT or self.holdout)
        shares = self.shares if part != "val" else None
        options = (held_out, self.options, self.skip_bad, shares)
        return xxhash.xxh3_128_hexdigest(ascii((_READER_VERSION, side, sample, options, content)).encode())

    def read(
        self, part: Part, log: Log, progress: Progress = silent, *, in_order: bool = False
    ) -> Iterator[Batch]:
        """Every record of the part's files, before any is held out or sampled. Repairs go into `log`."""
        files, options = self._found(part, progress), self.options
        if self.mix and any(file.source for file in files):
            options = replace(options, group_by=None)
        return read_batches(files, options, log, progress, in_order=in_order)

    def select(self, part: Part, texts: list[str]) -> list[str]:
        """Those records of the part's files that belong to it."""
        if self.holds_out and part != "all":
            texts = list(compress(texts, (is_held_out(texts, self.holdout) == (part == "val")).tolist()))
        if self.fraction < 1 and part != "val":
            texts = list(compress(texts, is_sampled(texts, self.fraction, self.seed).tolist()))
        return texts

    def why_empty(self, part: Part, log: Log) -> InputError:
        """The error for a part in which a whole pass found no record."""
        records = sum(file.records for file in log.files)
        if not records:
            names = ", ".join(file.name for file in log.files[:3]) + (", …" if len(log.files) > 3 else "")
            if log.skipped:
                return InputError("corpus.all_broken", count=log.repairs["skipped"], fault=log.skipped[0])
            if log.warnings:
                return InputError("corpus.not_that_format", file=names, format=log.files[0].format)
            return InputError("corpus.empty", files=names)
        if self.fraction < 1 and part != "val":
            return InputError("corpus.empty_sample", fraction=str(self.fraction), records=records)
        return InputError("corpus.too_small_to_split", records=records)

    def _tell_audit(self, part: Part) -> CorpusRun | None:
        if audit := (None if self.is_built_in else CURRENT.get()):
            audit.used(self, part)
        return audit

    def _selected(self, part: Part, log: Log, batches: Iterator[Batch]) -> Iterator[Batch]:
        is_empty = True
        for batch in batches:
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
        paths = self.val if side == "val" and self.val else self.train
        # Beside a mix, several validation paths are one source each too, unless a column says otherwise.
        if self.mix and (paths is self.train or (len(paths) > 1 and not self.group_by)):
            named = zip(source_names(paths), paths, strict=True)
            return [file._replace(source=name) for name, path in named for file in find_files([path])]
        return find_files(paths)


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
