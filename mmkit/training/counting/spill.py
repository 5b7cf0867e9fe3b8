"""Counts that outgrow memory: written to disk as they come, then added up and sorted by DuckDB.

One query over all of them runs out of a tight memory limit at some ten million words. So words are filed by
the first byte of their hash, each query takes a few of those ranges, and the sorted results are merged.
"""

import heapq
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, pairwise
from pathlib import Path
from typing import IO

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.store.atomic import scratch_folder
from mmkit.training.counting.count_files import arrow_integers, arrow_words
from mmkit.training.counting.table import WordTable, hash_words, taken
from mmkit.training.counting.word_counts import WordCounts, joined

_RANGES = 256
_BYTES_A_QUERY = 2**24  # DuckDB takes several times this, and the lowest limit leaves it 96 MiB
_BYTES_A_THREAD = 2**27  # the least that DuckDB's manual asks for
_MERGE_BYTES = 2**15  # how much of each sorted result is in memory at once
_WORDS_A_CHUNK = 2**14
_SCHEMA = pa.schema({"word": pa.large_binary(), "hash": pa.int64(), "count": pa.int64()})
_QUERY = """
COPY (
    SELECT word, sum(count)::BIGINT AS total FROM read_parquet({spilled}, hive_partitioning = false)
    GROUP BY hash, word ORDER BY total DESC, hash
) TO {added} (FORMAT parquet, COMPRESSION uncompressed, ROW_GROUP_SIZE 32768)
"""

_Place = tuple[int, int, int]  # a block of words in the spill file: its position, its words and their bytes


class Spill:
    """A temporary file of word counts, in blocks that are listed by the range of their hashes."""

    def __init__(self, folder: Path, file: IO[bytes]) -> None:
        self._folder, self._file = folder, file
        self._ranges: list[list[_Place]] = [[] for _ in range(_RANGES)]

    def take(self, tables: Iterable[WordTable]) -> None:
        """Move the tables' words to the disk."""
        for table in tables:
            words = table.words
            ranges = ((hash_words(words) >> 56) + _RANGES // 2).astype(np.uint8)
            order, ends = np.argsort(ranges, kind="stable"), np.bincount(ranges, minlength=_RANGES).cumsum()
            for places, chosen in zip(self._ranges, np.split(order, ends[:-1]), strict=True):
                if len(chosen):
                    places.append(self._write(taken(words, chosen)))
            table.clear()

    def most_frequent_first(self, memory_bytes: int, progress: Progress) -> Iterator[WordCounts]:
        """What `table.most_frequent_first` would give for all the words that were taken."""
        queries, results = list(self._queries()), []
        for done, places in enumerate(queries):
            results.append(
                self._add_up(places, memory_bytes, progress, Step(msg("engine.sorting"), done, len(queries)))
            )
        pa.default_memory_pool().release_unused()
        # The results are in the order of their hashes, and a merge keeps that order among equal counts.
        waiting, size = [], 0
        for words in heapq.merge(*map(self._equal_counts, results), key=lambda words: -words.counts[0]):
            waiting.append(words)
            size += len(words)
            if size >= _WORDS_A_CHUNK:
                progress(Step(msg("engine.sorting")))
                yield joined(waiting)
                waiting, size = [], 0
        yield joined(waiting)

    def _queries(self) -> Iterator[list[_Place]]:
        query: list[_Place] = []
        for places in filter(None, self._ranges):
            if query and sum(16 * words + size for _, words, size in query + places) > _BYTES_A_QUERY:
                yield query
                query = []
            query += places
        if query:
            yield query

    def _add_up(
        self, places: Sequence[_Place], memory_bytes: int, progress: Progress, step: Step
    ) -> list[_Place]:
        spilled, added = self._folder / "spilled.parquet", self._folder / "added.parquet"
        settings = {"use_dictionary": False, "write_statistics": False, "compression": "none"}
        with explained(self._folder.parent), pq.ParquetWriter(spilled, _SCHEMA, **settings) as writer:
            for words in map(self._read, places):
                columns = [
                    arrow_words(words),
                    arrow_integers(hash_words(words)),
                    arrow_integers(words.counts),
                ]
                writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=_SCHEMA))
        try:
            _run(
                _QUERY.format(spilled=_quoted(spilled), added=_quoted(added)),
                self._folder,
                memory_bytes,
                progress,
                step,
            )
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            cause = str(error).partition("\n")[0]
            raise InputError("engine.spill_failed", path=self._folder.parent, cause=cause) from error
        with pq.ParquetFile(added, binary_type=pa.large_binary()) as file:
            groups = (file.read_row_group(group, use_threads=False) for group in range(file.num_row_groups))
            batches = chain.from_iterable(group.to_batches() for group in groups)
            return [
                self._write(words) for batch in batches for words in _as_words(batch).chunks(_MERGE_BYTES)
            ]

    def _equal_counts(self, places: Iterable[_Place]) -> Iterator[WordCounts]:
        for words in map(self._read, places):
            changes = (np.flatnonzero(np.diff(words.counts)) + 1).tolist()
            yield from (words.between(start, stop) for start, stop in pairwise([0, *changes, len(words)]))

    def _write(self, words: WordCounts) -> _Place:
        with explained(self._folder.parent):
            start = self._file.seek(0, os.SEEK_END)
            self._file.writelines(array.data for array in (words.offsets, words.counts, words.data))
            self._file.flush()
        return start, len(words), len(words.data)

    def _read(self, place: _Place) -> WordCounts:
        start, words, size = place
        self._file.seek(start)
        numbers = np.frombuffer(bytearray(self._file.read(8 * (2 * words + 1))), np.int64)
        data = np.frombuffer(bytearray(self._file.read(size)), np.uint8)
        return WordCounts(data, numbers[: words + 1], numbers[words + 1 :])


@contextmanager
def spill_in(parent: Path) -> Iterator[Spill]:
    """A spill below `parent` or, if that cannot be written, among the system's temporary files."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder(parent))
        except OSError:
            folder = stack.enter_context(scratch_folder(Path(tempfile.gettempdir())))
        file = (folder / "words").open("w+b")
        try:
            yield Spill(folder, file)
        finally:
            with suppress(OSError):  # a full disk has been reported by the write that met it
                file.close()


def _run(query: str, folder: Path, memory_bytes: int, progress: Progress, step: Step) -> None:
    """Run a query on a thread, so that `progress` and Ctrl-C can stop it."""
    limit = memory_bytes * 3 // 4  # DuckDB's limit does not count all that it allocates
    config: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": f"{limit}B",
        "threads": max(1, min(pa.cpu_count(), limit // _BYTES_A_THREAD)),
        "temp_directory": str(folder / "duckdb"),
        "autoinstall_known_extensions": False,
    }
    with duckdb.connect(config=config) as connection, ThreadPoolExecutor(1) as pool:
        running = pool.submit(connection.execute, f"SET enable_progress_bar = false; {query}")
        try:
            progress(step)
            while wait([running], timeout=0.1).not_done:
                progress(step)
        finally:
            while not running.done():  # an interrupt is lost if the query has not begun yet
                connection.interrupt()
                wait([running], timeout=0.1)
        running.result()


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _as_words(batch: pa.RecordBatch) -> WordCounts:
    (_, offsets, data), (_, counts) = (column.buffers() for column in batch.columns)
    bounds = np.frombuffer(offsets, np.int64, len(batch) + 1)
    return WordCounts(
        np.frombuffer(data, np.uint8, bounds[-1]), bounds, np.frombuffer(counts, np.int64, len(batch))
    )
