"""What a corpus holds and whether it is sound, from one pass over its files."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.log import Candidate, FileLog, Log, Repair, notes
from mmkit.corpus.repeats import Repeats, overlap_warning
from mmkit.corpus.scripts import ScriptCounter
from mmkit.i18n import Message
from mmkit.progress import Progress, silent

PREVIEW_RECORDS = 12
_PREVIEW_CHARS = 240
_MAX_LISTED_FILES = 50
_Side = Literal["train", "val"]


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
    overlap_share: float  # of the different validation records, those that are training text too
    is_estimate: bool  # whether duplicates and overlap come from a sample of a very large corpus
    chars_by_script: dict[str, int]
    file_count: int
    files: list[FileLog]  # the first few of them
    candidates: list[Candidate]  # the columns or paths with text, in the first file that has any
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


class _Tally:
    def __init__(self) -> None:
        self.records, self.chars = Counter[str](), Counter[str]()
        self.size_bytes = self.longest_chars = 0
        self.repeats = Repeats()
        self.firsts: dict[str, list[str]] = {}

    def add(self, texts: list[str], source: str) -> None:
        self.records[source] += len(texts)
        self.chars[source] += sum(map(len, texts))
        self.size_bytes += len("".join(texts).encode())
        self.longest_chars = max(self.longest_chars, *map(len, texts))
        self.repeats.add(texts)
        firsts = self.firsts.setdefault(source, [])
        firsts += map(_shortened, texts[: PREVIEW_RECORDS - len(firsts)])

    def report(self) -> PartReport:
        records = self.records.total()
        in_turn = [
            Excerpt(source, texts[index])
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
            records_by_source=dict(self.records),
            chars_by_source=dict(self.chars),
            preview=in_turn[:PREVIEW_RECORDS],
        )


def _shortened(text: str) -> str:
    return text if len(text) <= _PREVIEW_CHARS else text[:_PREVIEW_CHARS] + "…"


def describe(corpus: Corpus, *, progress: Progress = silent) -> CorpusReport:
    """Files without text are an error. A corpus too small to split is described, with a warning."""
    sides: list[_Side] = ["train", "val"] if corpus.train or corpus.is_built_in else ["val"]
    passes = [sides] if corpus.holds_out else [[side] for side in sides]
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
    overlap_share = val.repeats.share_in(train.repeats)
    files = [file for log in logs for file in log.files]
    return CorpusReport(
        name=corpus.name,
        holds_out=corpus.holds_out,
        shares=corpus.shares,
        train=train.report(),
        val=val.report(),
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
