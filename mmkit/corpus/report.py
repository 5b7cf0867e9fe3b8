"""What a corpus holds and whether it is sound, from one pass over its files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mmkit.corpus import open_korean
from mmkit.corpus.columns import ColumnError
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.log import FileLog, Log, Repair, TextColumn, notes
from mmkit.corpus.run import corpus_run, overlap_warning
from mmkit.corpus.scripts import ScriptCounter
from mmkit.corpus.sources import pooled
from mmkit.i18n import Message
from mmkit.progress import Progress, silent
from mmkit.store.textset import Hashes, TextSetBuilder, hash_texts

PREVIEW_RECORDS = 12
_PREVIEW_CHARS = 240
_MAX_LISTED_FILES = 50
MAX_DISTINCT = 1_000_000  # texts whose repeats are counted exactly


@dataclass(frozen=True)
class Excerpt:
    source: str
    text: str


@dataclass(frozen=True)
class PartReport:
    records: int
    chars: int
    size_bytes: int  # of the text, as UTF-8
    longest_chars: int
    duplicates: int  # records that repeat an earlier one; they are counted, never dropped
    records_by_source: dict[str, int]
    chars_by_source: dict[str, int]
    preview: list[Excerpt]  # the first records of each source in turn


@dataclass(frozen=True)
class CorpusReport:
    name: str
    holds_out: bool
    shares: dict[str, float]  # of the sources of a mix
    train: PartReport
    val: PartReport
    overlap_share: (
        float  # of the different validation records, those that are training text or near-duplicates of it
    )
    is_estimate: bool  # whether duplicates and overlap come from a sample of a very large corpus
    chars_by_script: dict[str, int]
    file_count: int
    files: list[FileLog]  # the first few of them
    candidates: list[TextColumn]  # the columns or paths with text, in the first file that has any
    repairs: dict[Repair, int]
    notes: list[Message]  # repairs, and choices made for the user
    warnings: list[Message]  # what would spoil a measurement

    @property
    def records(self) -> int:
        return self.train.records + self.val.records

    @property
    def chars(self) -> int:
        return self.train.chars + self.val.chars

    @property
    def sources(self) -> dict[str, tuple[int, int]]:
        """Each source's training and validation records."""
        train, val = self.train.records_by_source, self.val.records_by_source
        return {source: (train.get(source, 0), val.get(source, 0)) for source in (*train, *val)}

    def share_in_files(self, source: str) -> float:
        """The source's share of the training characters, before a mix weights them."""
        return self.train.chars_by_source.get(source, 0) / (self.train.chars or 1)


class Repeats:
    """How often each text was met. Past MAX_DISTINCT texts, only a half, a quarter, ... of them are counted."""

    def __init__(self) -> None:
        self._halvings = 0
        self._hashes: Hashes = np.empty(0, np.uint64)
        self._counts: np.ndarray = np.empty(0)
        self._pending: list[Hashes] = []
        self._pending_count = 0

    def add(self, texts: Sequence[str]) -> None:
        hashes = hash_texts(texts)
        self._pending.append(hashes[_followed(hashes, self._halvings)])
        self._pending_count += len(self._pending[-1])
        if self._pending_count > MAX_DISTINCT // 2:
            self._settle()

    @property
    def is_estimate(self) -> bool:
        self._settle()
        return self._halvings > 0

    def duplicates(self) -> int:
        """Records that repeat an earlier one."""
        self._settle()
        return (int(self._counts.sum()) - len(self._counts)) << self._halvings

    def _settle(self) -> None:
        if not self._pending:
            return
        hashes, index = np.unique(np.concatenate([self._hashes, *self._pending]), return_inverse=True)
        counts = np.bincount(index, np.concatenate([self._counts, np.ones(self._pending_count)]))
        while len(hashes) > MAX_DISTINCT:
            self._halvings += 1
            kept = _followed(hashes, self._halvings)
            hashes, counts = hashes[kept], counts[kept]
        self._hashes, self._counts, self._pending, self._pending_count = hashes, counts, [], 0


def _followed(hashes: Hashes, halvings: int) -> np.ndarray:
    return hashes <= np.uint64((2**64 - 1) >> halvings)


class _Tally:
    def __init__(self) -> None:
        self.records, self.chars = Counter[str](), Counter[str]()
        self.size_bytes = self.longest_chars = 0
        self.repeats, self.texts = Repeats(), TextSetBuilder()
        self.firsts: dict[str, list[str]] = {}

    def add(self, texts: list[str], source: str) -> None:
        self.records[source] += len(texts)
        self.chars[source] += sum(map(len, texts))
        self.size_bytes += len("".join(texts).encode())
        self.longest_chars = max(self.longest_chars, *map(len, texts))
        self.repeats.add(texts)
        self.texts.add(texts)
        firsts = self.firsts.setdefault(source, [])
        firsts += map(_shortened, texts[: PREVIEW_RECORDS - len(firsts)])

    def report(self, names: dict[str, str]) -> PartReport:
        """`names` gives the name under which each source is shown."""
        records = self.records.total()
        in_turn = [
            Excerpt(names[source], texts[index])
            for index in range(PREVIEW_RECORDS)
            for source, texts in self.firsts.items()
            if index < len(texts)
        ]
        return PartReport(
            records=records,
            chars=self.chars.total(),
            size_bytes=self.size_bytes,
            longest_chars=self.longest_chars,
            duplicates=min(self.repeats.duplicates(), max(records - 1, 0)),
            records_by_source=_renamed(self.records, names),
            chars_by_source=_renamed(self.chars, names),
            preview=in_turn[:PREVIEW_RECORDS],
        )


def _renamed(counts: Counter[str], names: dict[str, str]) -> dict[str, int]:
    renamed = Counter[str]()
    for source, count in counts.items():
        renamed[names[source]] += count
    return dict(renamed)


def _shortened(text: str) -> str:
    return text if len(text) <= _PREVIEW_CHARS else text[:_PREVIEW_CHARS] + "…"


@corpus_run()
def describe(corpus: Corpus, *, progress: Progress = silent) -> CorpusReport:
    """Files without text are an error. A corpus too small to split is described, with a warning."""
    sides = corpus.parts
    passes = [sides] if corpus.holds_out else [(side,) for side in sides]
    tallies, scripts = {"train": _Tally(), "val": _Tally()}, ScriptCounter()
    logs, warnings = list[Log](), list[Message]()
    for served in passes:
        logs.append(log := Log(corpus.skip_bad))
        for batch in corpus.read(served[0], log, progress):
            for side in served:
                if texts := corpus.select(side, batch.texts):
                    tallies[side].add(texts, batch.source)
                    scripts.add(texts)
        empty = [corpus.why_empty(side, log) for side in served if not tallies[side].records]
        if len(empty) == len(served):
            raise empty[0]
        warnings += [*log.warnings, *(error.message for error in empty)]
    train, val = tallies["train"], tallies["val"]
    overlap_share = train.texts.build().share_of(val.texts.build())
    names = pooled(train.chars + val.chars)
    files = [file for log in logs for file in log.files]
    return CorpusReport(
        name=corpus.name,
        holds_out=corpus.holds_out,
        shares=corpus.shares,
        train=train.report(names),
        val=val.report(names),
        overlap_share=overlap_share,
        is_estimate=train.repeats.is_estimate or val.repeats.is_estimate,
        chars_by_script=scripts.chars(),
        file_count=len(files),
        files=files[:_MAX_LISTED_FILES],
        candidates=next((log.candidates for log in logs if log.candidates), []),
        repairs=dict(sum((log.repairs for log in logs), Counter())),
        notes=notes(*logs),
        warnings=warnings + overlap_warning(overlap_share),
    )


@dataclass(frozen=True)
class Trial:
    """A corpus's report before it is put to use, with the columns or paths that the user may choose."""

    report: CorpusReport | None = None
    error: Message | None = None  # why there is no report, if choosing among the candidates would mend that
    candidates: list[TextColumn] = field(default_factory=list)


def try_corpus(corpus: Corpus, *, download: bool, progress: Progress = silent) -> Trial:
    if corpus.name == open_korean.NAME:
        open_korean.prepare(download=download, progress=progress)
    elif not corpus.is_built_in:
        corpus.refuse_unused_options(is_seeded=True)
    try:
        report = describe(corpus, progress=progress)
    except ColumnError as error:
        return Trial(error=error.message, candidates=error.candidates)
    return Trial(report, candidates=report.candidates)
