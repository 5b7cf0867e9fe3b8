"""One pass over a part's count files and text files, as words for the tables to add up."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import tokenizers

from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.mapping import PieceWork
from mmkit.corpus.personal import LearningText
from mmkit.corpus.workers import local_worker_count
from mmkit.progress import Progress, silent
from mmkit.store.textset import TextSet
from mmkit.training.counting import count_files
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.memory import MIB

if TYPE_CHECKING:  # These load Numba, which counts from the cache do without.
    from mmkit.training.counting.cutting import Cutter
    from mmkit.training.counting.table import Task

WORKER_BYTES = 384 * MIB  # Python, Numba, a table, and the words of one piece on their way back
_PIECE_TABLE_BYTES = 48 * MIB
_CHUNK_BYTES = 2**19


@dataclass(frozen=True)
class WordCutting:
    """How texts become words; see `Cutter`. Unlike that, it can be sent to a worker."""

    splitter: tokenizers.Tokenizer | None
    skip: Sequence[str]
    phrases: bool

    def __reduce__(self) -> tuple[object, ...]:
        return WordCutting, (self.splitter, self.skip, self.phrases)

    @cached_property
    def cutter(self) -> "Cutter":
        from mmkit.training.counting.cutting import Cutter

        return Cutter(self.splitter, self.skip, self.phrases)

    def tasks(self, batches: Iterable[list[bytes]]) -> "Iterator[Task]":
        from mmkit.training.counting.table import cutting_tasks

        return cutting_tasks(((texts, np.ones(len(texts), np.int64)) for texts in batches), self.cutter)

    def counted(self, batches: Iterable[list[bytes]]) -> list[WordCounts]:
        """A worker adds up its piece, so that few words travel back. A word may still come more than once."""
        from mmkit.training import compiled
        from mmkit.training.counting.table import KERNELS, WordTable

        compiled.load(*KERNELS, *filter(None, [self.cutter.finder]), progress=silent)
        table, chunks = WordTable(), list[WordCounts]()
        for task in self.tasks(batches):
            for words in task.words:
                table.add(words)
                if table.size_bytes > _PIECE_TABLE_BYTES:
                    chunks += table.words.chunks(_CHUNK_BYTES)
                    table.clear()
        return [*chunks, *table.words.chunks(_CHUNK_BYTES)]


def adding_tasks(chunks: Iterable[WordCounts]) -> "Iterator[Task]":
    from mmkit.training.counting.table import Task

    return (Task([chunk], len(chunk.data)) for chunk in chunks)


class WordReading:
    """Its figures are known once the pass has ended. Worker processes take at most `spare_bytes` together."""

    def __init__(self, corpus: Corpus, part: Part, progress: Progress, spare_bytes: int) -> None:
        text, paths = count_files.separate(corpus, part)
        self._counts = count_files.CountFiles(paths, corpus.keep_personal, progress)
        self._text = text and LearningText(text, part, progress)
        files, size_bytes = (len(text.files(part)), text.size_bytes(part)) if text else (0, 0)
        self.workers = local_worker_count(files, size_bytes, spare_bytes // WORKER_BYTES)

    def tasks(self, cutting: WordCutting) -> "Iterator[Task]":
        from mmkit.training.counting.table import cutting_tasks

        yield from cutting_tasks(self._counts, cutting.cutter)
        if self._text:
            yield from self._text.map(PieceWork(cutting.tasks, cutting.counted, adding_tasks, self.workers))

    def read_through(self) -> None:
        """Reads the text only for the figures."""
        deque(self._counts, maxlen=0)
        if self._text:
            deque(self._text.map(PieceWork(_ignored, _ignored, iter, self.workers)), maxlen=0)

    @property
    def chars(self) -> int:
        return self._counts.chars + (self._text.chars if self._text else 0)

    @property
    def passed_over(self) -> int:
        return self._counts.passed_over + (self._text.passed_over if self._text else 0)

    def records(self) -> TextSet:
        read = self._text.records.build() if self._text else TextSet()
        return read.union(self._counts.records)


def _ignored(batches: Iterable[list[bytes]]) -> list[None]:
    deque(batches, maxlen=0)
    return []
