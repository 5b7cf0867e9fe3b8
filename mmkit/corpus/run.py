"""What one command, API call or job has read of the user's files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING

from mmkit.corpus.log import Log, notes
from mmkit.corpus.reader import Batch
from mmkit.corpus.repeats import Repeats, overlap_warning
from mmkit.errors import InputError
from mmkit.findings import Findings, joined

if TYPE_CHECKING:
    from mmkit.corpus.corpus import Corpus, Part

_Files = tuple["Part", tuple[str, ...]]


class CorpusRun:
    def __init__(self) -> None:
        self.held_out = False
        self._used: dict[_Files, Corpus] = {}
        self._logs: dict[_Files, Log] = {}
        self._texts: dict[Part, Repeats] = {"all": Repeats(), "val": Repeats()}

    def used(self, corpus: "Corpus", part: "Part") -> None:
        self.held_out |= corpus.holds_out and part != "all"
        self._used.setdefault(_files(corpus, part), corpus)

    def passing(self, corpus: "Corpus", part: "Part", batches: Iterator[Batch], log: Log) -> Iterator[Batch]:
        files = _files(corpus, part)
        is_first = not self._has_read(files)
        for batch in batches:
            if is_first and corpus.train and corpus.val:
                self._texts[files[0]].add(batch.texts)
            yield batch
        if is_first:
            side, paths = files
            self._logs = {k: v for k, v in self._logs.items() if k[0] != side or not set(k[1]) <= set(paths)}
            self._logs[files] = log

    def findings(self) -> Findings:
        for files, corpus in list(self._used.items()):
            with suppress(InputError):  # files of word counts cannot be read as text
                if not self._has_read(files):
                    for _ in corpus.batches(files[0]):
                        pass
        logs = [self._logs[files] for files in sorted(self._logs)]
        misread = [warning for log in logs for warning in log.warnings]
        return joined(notes(*logs), misread, overlap_warning(self._texts["val"].share_in(self._texts["all"])))

    def _has_read(self, files: _Files) -> bool:
        return set(files[1]) <= {path for side, paths in self._logs if side == files[0] for path in paths}


def _files(corpus: "Corpus", part: "Part") -> _Files:
    return ("val", corpus.val) if part == "val" and corpus.val else ("all", corpus.train)


CURRENT: ContextVar[CorpusRun | None] = ContextVar("corpus_run", default=None)


@contextmanager
def corpus_run() -> Iterator[CorpusRun]:
    token = CURRENT.set(run := CorpusRun())
    try:
        yield run
    finally:
        CURRENT.reset(token)
