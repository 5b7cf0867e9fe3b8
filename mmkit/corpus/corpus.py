"""Which text to use, and its training and validation parts as a stream of batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import xxhash

from mmkit.corpus import open_korean
from mmkit.corpus.formats.table import format_name
from mmkit.corpus.log import Log
from mmkit.corpus.names import inner_name, nfc
from mmkit.corpus.options import ReadOptions
from mmkit.corpus.paths import CorpusFile, find_files
from mmkit.corpus.reader import FileReader, refuse_unused_options
from mmkit.corpus.run import CorpusRun, FileWatch, current_run
from mmkit.corpus.selection import USUAL_HOLDOUT, is_held_out, is_sampled
from mmkit.corpus.sources import Batch, Mix, NamedSources, checked_mix, parse_mix, source_names, ungrouped
from mmkit.errors import InputError, explained
from mmkit.options import option
from mmkit.progress import Progress, silent
from mmkit.store.texts import Texts
from mmkit.store.textset import TextSetBuilder

SAMPLE = Path(__file__).with_name("sample")
BUILT_IN = ("sample", open_korean.NAME)

# Work that learns reads "train", and work that judges it reads "val". "all" is every record of the training files,
# with those that are held out, for work that learns nothing.
Part = Literal["train", "val", "all"]

# Part of every fingerprint. Raising it makes all stored results count as those of another corpus.
_READER_VERSION = 6
_READING_OPTIONS = ("fields", "format", "encoding", "record", "header", "group_by", "raw")


@dataclass(frozen=True)
class Corpus:
    """A built-in corpus, or the user's files with the options for reading them. Each field is also a flag."""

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
    record: str | None = option(
        None, "What one record of plain text is. Default: line.", metavar="line|paragraph|file"
    )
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
    keep_personal: bool = option(
        False,
        "Also learn from phone, account, card and resident numbers, mail addresses and the words near them.",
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
        ReadOptions(
            encoding=self.encoding, record=self.record
        )  # This raises for an unknown encoding or record.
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
        else:
            watch = current_run().watch
            files = [file for side in (self.train, self.val) if side for file in watch.find(side)]
            refuse_unused_options(files, self.options)
        if self.holdout != USUAL_HOLDOUT and (self.val or self.is_built_in):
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
        """Whether the validation records are taken from the training files, each chosen by a hash of its text."""
        return bool(self.train) and not self.val and self.holdout > 0

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.field,) if isinstance(self.field, str) else tuple(self.field or ())

    @property
    def options(self) -> ReadOptions:
        if self.is_built_in:
            return ReadOptions(encoding="utf-8", raw=self.raw)
        chosen = (self.fields, self.format, self.encoding, self.record, self.header, self.group_by)
        return ReadOptions(*chosen, raw=self.raw)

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

    def label_of(self, part: Part) -> str:
        """A short name for the files that are read for the part."""
        return self.name if self.is_built_in else label(self._patterns(part))

    def files(self, part: Part) -> list[Path]:
        return _paths(self._found(part, current_run().watch))

    def size_bytes(self, part: Part) -> int:
        """The size on disk of the files that are read for the part."""
        with explained():
            return sum(file.stat().st_size for file in self.files(part))

    def batches(
        self, part: Part, progress: Progress = silent, *, in_order: bool = False, by_source: bool = True
    ) -> Iterator[Batch]:
        """The part's records. No batch is empty, and a part without records is an error.

        Records of one source are batched together. With `in_order` they keep the exact order of the files, and a
        batch's source is its file. With `by_source=False` they keep that order and have no source.
        """
        log = Log(self.skip_bad)
        batches = self.read(part, log, progress, in_order=in_order, by_source=by_source)
        selection = Selection(self, part, current_run())

        def selected() -> Iterator[Batch]:
            yield from selection.of(batches)
            selection.finish(log)

        return selected()

    def texts(self, part: Part) -> Iterator[str]:
        return (text for batch in self.batches(part, by_source=False) for text in batch.texts)

    def fingerprint(self, part: Part) -> str:
        """A key for caches, which changes whenever the part's text may have. Only the first call reads the files."""
        content: object = open_korean.identity()
        if not (self.is_built_in and self.name == open_korean.NAME):
            run = current_run()
            files = [file for file in self._found(part, run.watch) if file.wanted]
            # One file's name settles its format. The names of several also tell their records apart.
            names = [f.path.name if len(files) > 1 else inner_name(f.path.name).suffix for f in files]
            content = [
                (name, f.source, run.watch.checksum(f.path)) for name, f in zip(names, files, strict=True)
            ]
            if not self.is_built_in:
                run.fingerprinted(self, part, _paths(files))
        side = part if self.holds_out or part == "val" else "all"
        sample = (self.fraction, self.seed) if self.fraction < 1 and part != "val" else None
        held_out = self.holds_out and part != "all" and (self.holdout == USUAL_HOLDOUT or self.holdout)
        shares = self.shares if part != "val" else None
        personal = ", 'keep_personal'" if self.keep_personal and part != "val" else ""
        # Stored results and shards hold fingerprints, so this spelling must stay as it is.
        reading = replace(self.options, record=self.options.record or "line")
        spelt = ", ".join(f"{name}={getattr(reading, name)!a}" for name in _READING_OPTIONS)
        options = f"({held_out}, Options({spelt}), {self.skip_bad}, {shares!a}{personal})"
        return _hash(f"({_READER_VERSION}, {side!a}, {sample}, {options}, {content!a})")

    def reading_key(self, part: Part) -> str:
        """A key for what reading the part's files finds. Unlike the fingerprint, it covers every file's name."""
        files = self._found(part, watch := current_run().watch)
        return _hash(
            ascii(
                (self.options, self.skip_bad, [(f.name, f.wanted and watch.checksum(f.path)) for f in files])
            )
        )

    def read(
        self,
        part: Part,
        log: Log,
        progress: Progress = silent,
        *,
        in_order: bool = False,
        by_source: bool = True,
    ) -> Iterator[Batch]:
        """Every record of the part's files, before any is held out or sampled. Repairs go into `log`."""
        read = self.readers(part, progress)
        if in_order:
            return (Batch(records.texts, source) for records, source in read(log) if records.texts)
        if by_source:
            return NamedSources().grouped(read(log), lambda: read(Log(self.skip_bad)))
        return ungrouped(read(log))

    def readers(self, part: Part, progress: Progress = silent) -> Callable[[Log], FileReader]:
        """Makes a reader of the part's files, as they are now, for each log that it is given."""
        watch, options = current_run().watch, self.options
        watch.look_again(search=False)
        files = self._found(part, watch, progress)
        if self.mix and any(file.source for file in files):
            options = replace(options, group_by=None)

        check_files = partial(self.check_unchanged, part, watch)
        return partial(FileReader, files, options, progress=progress, check_files=check_files)

    def check_unchanged(self, part: Part, watch: FileWatch) -> None:
        """Raise if the part's files differ from those that `watch` saw first. Call it after reading them."""
        watch.look_again(search=True)
        self._found(part, watch)

    def read_through(self, part: Part) -> Log:
        """Reads the part's files only to learn what that finds."""
        log = Log(self.skip_bad)
        for _ in self.read(part, log, in_order=True):
            pass
        return log

    def select(self, part: Part, texts: list[str]) -> list[str]:
        """Those records of the part's files that belong to it."""
        if self.holds_out and part != "all":
            texts = Texts.of(texts).keeping((is_held_out(texts, self.holdout) == (part == "val")).tolist())
        if self.fraction < 1 and part != "val":
            texts = Texts.of(texts).keeping(is_sampled(texts, self.fraction, self.seed).tolist())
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

    def _patterns(self, part: Part) -> tuple[str, ...]:
        if part != "val" and not self.train:
            raise InputError("corpus.no_training_text")
        return self.val if part == "val" and self.val else self.train

    def _found(self, part: Part, watch: FileWatch, progress: Progress = silent) -> list[CorpusFile]:
        """The part's files. It is an error if they differ from those that `watch` saw before."""
        if self.is_built_in:
            side = "val" if part == "val" else "train"
            is_sample = self.name != open_korean.NAME
            return find_files(
                [str(SAMPLE / side if is_sample else open_korean.prepare(progress=progress)[side])]
            )
        patterns, is_val = self._patterns(part), part == "val" and bool(self.val)
        # A validation file in a training folder is only validation, and a training file in a validation folder
        # is only training.
        others = watch.find(self.val) if self.train and self.val else []
        if is_val and others:
            others = _without(watch.find(self.train), others)
        # Beside a mix, several validation paths are one source each too, unless a column says otherwise.
        is_named = self.mix and (not is_val or (len(patterns) > 1 and not self.group_by))
        groups = zip(source_names(patterns), zip(patterns), strict=True) if is_named else [("", patterns)]
        found = []
        for source, group in groups:
            files = _without(watch.find(group), others) if others else watch.find(group)
            watch.check((group, self.val, is_val), _paths(files))
            found += [file._replace(source=source) for file in files] if source else files
        return found


class Selection:
    """Keeps a part's own records in one pass over its files, and tells the run about the pass at its end."""

    def __init__(self, corpus: Corpus, part: Part, run: CorpusRun) -> None:
        self._corpus, self._part, self._run = corpus, part, run
        self.is_empty = True
        self.gathered = TextSetBuilder() if run.wants_texts(corpus, part) else None

    def of(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if texts := self._corpus.select(self._part, batch.texts):
                self.is_empty = False
                if self.gathered:
                    self.gathered.add(texts)
                yield Batch(texts, batch.source)

    def finish(self, log: Log) -> None:
        corpus, part, run = self._corpus, self._part, self._run
        if self.is_empty:
            raise corpus.why_empty(part, log)
        if not corpus.is_built_in:
            run.passed(corpus, part, _paths(corpus._found(part, run.watch)), log, self.gathered)


def label(paths: Sequence[str]) -> str:
    """A short name for the user's files, which is never a built-in corpus's."""
    first = Path(paths[0])
    name = nfc(f"{first.parent.name}/{first.name}" if "*" in first.name else first.absolute().name)
    return (f"./{name}" if name in BUILT_IN else name) + (f" +{len(paths) - 1}" if len(paths) > 1 else "")


def _without(files: list[CorpusFile], others: list[CorpusFile]) -> list[CorpusFile]:
    """The files that are not among `others` under any name, or all of them if that would leave none to read."""
    with explained():
        taken = {file.path.resolve() for file in others}
        left = [file for file in files if file.path.resolve() not in taken]
    return left if any(file.wanted for file in left) else files


def _paths(files: list[CorpusFile]) -> list[Path]:
    return [file.path for file in files if file.wanted]


def _hash(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode())
