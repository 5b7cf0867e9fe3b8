"""The one pass that does some work on each piece of a corpus, here or on workers, and joins the results in order.

A worker reads its piece without knowing what the pieces before it found: the line numbers, the previous file's
column, the sources so far. Its result is taken only where that made no difference. Otherwise, and after any fault,
this process reads the piece itself. So results, findings and errors are those of reading from start to end.
"""

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from mmkit.corpus.cluster import ClusterWorkers, current_client
from mmkit.corpus.corpus import Corpus, Part, Selection
from mmkit.corpus.decoding import FileRange
from mmkit.corpus.log import FileLog, Log
from mmkit.corpus.options import ReadOptions
from mmkit.corpus.paths import CorpusFile
from mmkit.corpus.pieces import CorpusPiece, corpus_pieces
from mmkit.corpus.reader import FileReader
from mmkit.corpus.run import CorpusRun, current_run
from mmkit.corpus.sources import Batch, NamedSources, Runs, ungrouped
from mmkit.corpus.workers import LocalWorkers, local_worker_count
from mmkit.errors import InputError
from mmkit.progress import Progress, silent
from mmkit.store.textset import TextSet, TextSetBuilder

Given = TypeVar("Given")
Result = TypeVar("Result")
Sent = TypeVar("Sent")

_PIECES_A_PROCESS = 2  # are under way at once, which bounds the memory for results
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class PieceWork(Generic[Given, Result, Sent]):
    """What to do with batches. `here(batches)` must come to the same as `back(there(batches))`."""

    here: Callable[[Iterable[Given]], Iterable[Result]]  # in this process, on any number of pieces in a row
    there: Callable[
        [Iterable[Given]], Sent
    ]  # on a worker, on one piece; it is pickled, and kept between pieces
    back: Callable[[Sent], Iterable[Result]]
    max_workers: int  # how many local processes there is memory for
    can_send: Callable[[], bool] = lambda: True  # while it is False, pieces are read here


@dataclass(frozen=True)
class CorpusPass:
    """A part of a corpus, to be read once: by iterating over its batches, or piece by piece with `map`."""

    corpus: Corpus
    part: Part
    progress: Progress = silent
    by_source: bool = True  # see `Corpus.batches`

    def __iter__(self) -> Iterator[Batch]:
        return self.corpus.batches(self.part, self.progress, by_source=self.by_source)

    def map(self, work: PieceWork[Batch, Result, Any]) -> Iterator[Result]:
        """The results in the order of the files. Small input is read here, unless a cluster is connected."""
        return _Joiner(self, work).results()


class _Job(NamedTuple):
    """What is the same for every piece."""

    corpus: Corpus
    part: Part
    options: ReadOptions
    gathers_texts: bool
    max_chars: int
    work: Callable[[Iterable[Batch]], Any]


class _Request(NamedTuple):
    files: list[CorpusFile]
    within: FileRange | None
    previous_column: str
    sources: NamedSources | None


class _Answer(NamedTuple):
    sent: Any
    log: Log
    sources: NamedSources | None
    is_empty: bool
    gathered: TextSet | None


class _Joiner(Generic[Result]):
    def __init__(self, text: CorpusPass, work: PieceWork[Batch, Result, Any]) -> None:
        self._text, self._work, self._run = text, work, current_run()
        self._readers = text.corpus.readers(text.part, text.progress)
        self._reader = self._readers(Log(text.corpus.skip_bad))
        self._selection = Selection(text.corpus, text.part, self._run)
        self._sources = NamedSources() if text.by_source else None

    def results(self) -> Iterator[Result]:
        with closing(self._answered()) as answered:
            self._run.at_exit.callback(answered.close)
            for is_here, group in groupby(answered, lambda each: each[1] is None):
                if is_here:
                    yield from self._work.here(chain.from_iterable(self._read(piece) for piece, _ in group))
                else:
                    for _, answer in group:
                        yield from self._work.back(answer and answer.sent)
        self._reader.finish()
        self._selection.finish(self._reader.log)

    def _read(self, piece: CorpusPiece) -> Iterator[Batch]:
        runs = self._reader.runs(piece.files, piece.within)
        if self._sources is None:
            return self._selection.of(ungrouped(runs))
        is_whole = len(piece.files) == len(self._reader.disks) and not piece.within
        return self._selection.of(self._sources.grouped(runs, self._read_again, is_whole=is_whole))

    def _read_again(self) -> Runs:
        return self._readers(Log(self._text.corpus.skip_bad))

    def _answered(self) -> Generator[tuple[CorpusPiece, _Answer | None], None, None]:
        """Each piece with its accepted answer, or with None if it must be read here before the next is asked for."""
        pieces = corpus_pieces(self._reader)
        if not (workers := self._workers()):
            yield from ((piece, None) for piece in pieces)
            return
        with closing(workers):
            pending, numbered = deque[tuple[CorpusPiece, Any]](), enumerate(pieces)
            while True:
                more = islice(numbered, _PIECES_A_PROCESS * (workers.count + 1) - len(pending))
                for number, piece in more:
                    pending.append((piece, self._send(piece, workers) if workers.takes(number) else None))
                if not pending:
                    return
                piece, future = pending.popleft()
                yield piece, None if future is None else self._accepted(piece, self._wait(future, workers))

    def _workers(self) -> LocalWorkers | ClusterWorkers | None:
        text, reader = self._text, self._reader
        client = current_client()
        count = local_worker_count(len(reader.disks), reader.starts[-1], self._work.max_workers)
        if not (client or count):
            return None
        max_chars = (ClusterWorkers if client else LocalWorkers).max_piece_bytes()
        gathers_texts = bool(self._selection.gathered)
        job = pickle.dumps(
            _Job(text.corpus, text.part, reader.options, gathers_texts, max_chars, self._work.there)
        )
        if client:
            return ClusterWorkers(client, job, [Path(disk.place).absolute() for disk, _ in reader.disks])
        return LocalWorkers(count, job)

    def _send(self, piece: CorpusPiece, workers: LocalWorkers | ClusterWorkers) -> Any:
        if not (piece.can_travel and piece.size_bytes <= workers.max_piece_bytes() and self._work.can_send()):
            return None
        disks, log = self._reader.disks[piece.files.start : piece.files.stop], self._reader.log
        files = [CorpusFile(Path(disk.place).absolute(), disk.name, source=source) for disk, source in disks]
        request = _Request(files, piece.within, log.file.column if log.files else "", self._sources)
        return workers.submit(pickle.dumps(request), [file.path for file in files])

    def _wait(self, future: Any, workers: LocalWorkers | ClusterWorkers) -> _Answer | None:
        while not future.done():
            self._reader.report()  # so that the work can be cancelled
            time.sleep(_POLL_SECONDS)
        try:
            answer = workers.result(future)
        except InputError:
            self._reader.check_files()  # a worker also misses a file that has changed meanwhile
            raise
        return pickle.loads(answer) if answer else None

    def _accepted(self, piece: CorpusPiece, answer: _Answer | None) -> _Answer | None:
        log = self._reader.log
        if not (answer and log.can_append(answer.log, continues=piece.continues)):
            return None
        if self._sources and answer.sources and not self._sources.admit(answer.sources.names):
            return None
        log.append(answer.log, continues=piece.continues)
        self._selection.is_empty &= answer.is_empty
        if self._selection.gathered and answer.gathered:
            self._selection.gathered.add_set(answer.gathered)
        self._reader.report(piece.end_bytes)
        return answer


class _HandedBack(Exception):
    """The piece cannot be read apart from the others, or holds more text than a worker should keep."""


_KEPT = threading.local()  # the last job of this thread, whose work may hold loaded tokenizers


def answer_request(pickled_job: bytes, pickled_request: bytes) -> bytes:
    """A worker's part: the pickled answer for one piece, or no bytes if the piece is handed back."""
    if getattr(_KEPT, "pickled", None) != pickled_job:
        _KEPT.job = pickle.loads(pickled_job)
        _KEPT.pickled = pickled_job
    with suppress(InputError, MemoryError, _HandedBack):
        return pickle.dumps(_answer(_KEPT.job, pickle.loads(pickled_request)))
    return b""


def _answer(job: _Job, request: _Request) -> _Answer:
    log = Log(job.corpus.skip_bad, [FileLog("", column=request.previous_column)])
    if request.within and request.within.start:
        log.files.append(FileLog(request.files[0].name))
    reader, selection = (
        FileReader(request.files, job.options, log),
        Selection(job.corpus, job.part, CorpusRun()),
    )
    selection.gathered = TextSetBuilder() if job.gathers_texts else None

    def runs() -> Runs:
        chars = 0
        for records, source in reader.runs(range(len(request.files)), request.within):
            if (chars := chars + sum(map(len, records.texts))) > job.max_chars or log.last_document:
                raise _HandedBack
            yield records, source
        if log.last_document or log.without_text:
            raise _HandedBack

    def hand_back() -> Runs:
        raise _HandedBack

    sources = request.sources
    sent = job.work(
        selection.of(sources.grouped(runs(), hand_back, is_whole=False) if sources else ungrouped(runs()))
    )
    return _Answer(
        sent, log, sources, selection.is_empty, selection.gathered.build() if selection.gathered else None
    )
