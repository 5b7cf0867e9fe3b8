"""Counts words on all cores, in memory while they fit and through the disk after that."""

import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.training import compiled
from mmkit.training.counting import table
from mmkit.training.counting.cutting import Cutter, find_words
from mmkit.training.counting.word_counts import Weighted, WordCounts

_BYTES_A_TASK = 2**19  # small enough that a task's arrays stay in the processor's cache
_TABLES_SHARE = 1 / 3  # of the memory; a growing table needs room for its old arrays and twice as much
_GROWTH = 32  # the most bytes that one byte of text can add to a table
_BYTES_A_THREAD = 32 * 2**20  # with less memory, a thread's table would be full too soon to be worth having


class Task(NamedTuple):
    """A few milliseconds of work for one thread."""

    words: Iterable[WordCounts]  # a generator here is run by that thread
    size_bytes: int


def tally(
    tasks: Iterable[Task], word_bytes: int, spill_parent: Path, progress: Progress
) -> Generator[WordCounts, None, None]:
    """Every distinct word once, in chunks, the most frequent first."""
    compiled.load(find_words, *table.KERNELS, progress=progress)
    threads = max(1, min(os.cpu_count() or 1, word_bytes // _BYTES_A_THREAD))
    tables = [table.WordTable() for _ in range(threads)]
    idle = list(tables)
    running: set[Future[table.WordTable]] = set()

    def count(into: table.WordTable, task: Task) -> table.WordTable:
        for words in task.words:
            into.add(words)
        return into

    def collect(finished: Iterable[Future[table.WordTable]]) -> None:
        for future in list(finished):
            running.remove(future)
            idle.append(future.result())

    with ExitStack() as stack:
        pool, spill = stack.enter_context(ThreadPoolExecutor(threads)), None
        for task in tasks:
            if not idle:
                collect(wait(running, return_when=FIRST_COMPLETED).done)
            running.add(pool.submit(count, idle.pop(), task))
            if task.size_bytes * _GROWTH * threads > word_bytes:  # huge records go one at a time
                collect(running)
            if sum(each.size_bytes for each in tables) > _TABLES_SHARE * word_bytes:
                from mmkit.training.counting.spill import spill_in

                collect(running)
                spill = spill or stack.enter_context(spill_in(spill_parent))
                spill.take(tables)
        collect(running)
        progress(Step(msg("engine.sorting")))
        if spill:
            spill.take(tables)
            yield from spill.most_frequent_first(word_bytes, progress)
            return
        for other in tables[1:]:
            for chunk in other.words.chunks():
                progress(Step(msg("engine.sorting")))
                tables[0].add(chunk)
            other.clear()
        yield from table.most_frequent_first(tables[0].words, lambda: progress(Step(msg("engine.sorting"))))


def cutting_tasks(batches: Iterable[Weighted], cutter: Cutter) -> Iterator[Task]:
    for texts, weights in batches:
        ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
        start = 0
        while start < len(texts):
            stop = int(np.searchsorted(ends, (ends[start - 1] if start else 0) + _BYTES_A_TASK)) + 1
            yield Task(cutter.cut(texts[start:stop], weights[start:stop]), sum(map(len, texts[start:stop])))
            start = stop
