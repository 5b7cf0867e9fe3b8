"""Counts that outgrow memory: written to disk as they come, then added up and sorted by DuckDB."""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.store.atomic import scratch_folder
from mmkit.training.count_files import arrow_integers, arrow_words
from mmkit.training.table import WordTable, hash_words
from mmkit.training.word_counts import WordCounts

_SCHEMA = pa.schema({"word": pa.large_binary(), "hash": pa.int64(), "count": pa.int64()})
_QUERY = """
COPY (
    SELECT word, sum(count)::BIGINT AS total FROM read_parquet({spilled}, hive_partitioning = false)
    GROUP BY hash, word ORDER BY total DESC, hash
) TO {added} (FORMAT parquet, ROW_GROUP_SIZE 32768)
"""
_BYTES_A_THREAD = 128 * 2**20  # the least that DuckDB's manual asks for


class Spill:
    def __init__(self, folder: Path, writer: pq.ParquetWriter) -> None:
        self._folder, self._writer = folder, writer

    def take(self, tables: Iterable[WordTable]) -> None:
        """Move the tables' words to the disk."""
        for table in tables:
            for words in table.words.chunks():
                columns = [
                    arrow_words(words),
                    arrow_integers(hash_words(words)),
                    arrow_integers(words.counts),
                ]
                with explained(self._folder.parent):
                    self._writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=_SCHEMA))
            table.clear()

    def most_frequent_first(self, memory_bytes: int, progress: Progress) -> Iterator[WordCounts]:
        """What `table.most_frequent_first` would give for all the words that were taken."""
        with explained(self._folder.parent):
            self._writer.close()
        pa.default_memory_pool().release_unused()
        try:
            self._add_up(memory_bytes, progress)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            cause = str(error).partition("\n")[0]
            raise InputError("engine.spill_failed", path=self._folder.parent, cause=cause) from error
        with pq.ParquetFile(self._folder / "added.parquet", binary_type=pa.large_binary()) as file:
            for group in range(file.num_row_groups):
                progress(Step(msg("engine.sorting")))
                for batch in file.read_row_group(group, use_threads=False).to_batches():
                    yield _as_words(*batch.columns)
        pa.default_memory_pool().release_unused()

    def _add_up(self, memory_bytes: int, progress: Progress) -> None:
        limit = memory_bytes * 3 // 4  # DuckDB's limit does not count all that it allocates
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": f"{limit}B",
            "threads": max(1, min(pa.cpu_count(), limit // _BYTES_A_THREAD)),
            "temp_directory": str(self._folder / "duckdb"),
            "autoinstall_known_extensions": False,
        }
        paths = {name: str(self._folder / f"{name}.parquet") for name in ("spilled", "added")}
        query = _QUERY.format_map({name: "'" + path.replace("'", "''") + "'" for name, path in paths.items()})
        with duckdb.connect(config=config) as connection, ThreadPoolExecutor(1) as pool:
            connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            running = pool.submit(connection.execute, query)
            try:
                while wait([running], timeout=0.1).not_done:
                    progress(Step(msg("engine.sorting"), max(connection.query_progress(), 0), 100))
            finally:
                while not running.done():  # an interrupt is lost if the query has not begun yet
                    connection.interrupt()
                    wait([running], timeout=0.1)
            running.result()


@contextmanager
def spill_in(parent: Path) -> Iterator[Spill]:
    """A spill below `parent` or, if that cannot be written, among the system's temporary files."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder(parent))
        except OSError:
            folder = stack.enter_context(scratch_folder(Path(tempfile.gettempdir())))
        settings = {"use_dictionary": False, "write_statistics": False}
        yield Spill(
            folder, stack.enter_context(pq.ParquetWriter(folder / "spilled.parquet", _SCHEMA, **settings))
        )


def _as_words(words: pa.Array, counts: pa.Array) -> WordCounts:
    _, offset_buffer, data = words.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(words) + 1)
    return WordCounts(
        np.frombuffer(data, np.uint8, offsets[-1]),
        offsets,
        np.frombuffer(counts.buffers()[1], np.int64, len(counts)),
    )
