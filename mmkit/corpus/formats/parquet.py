"""Parquet tables, of which only the text and source columns are read."""

from collections.abc import Iterator
from contextlib import contextmanager

from mmkit import limits
from mmkit.corpus.archives import BLOCK_BYTES, Member
from mmkit.corpus.columns import CHAT_KEYS, SOURCE, find, holds_counts
from mmkit.corpus.formats.objects import Objects
from mmkit.corpus.log import Log, Records
from mmkit.errors import InputError

_SAMPLE_ROWS = 32
_MAX_BATCH_ROWS = 4096


def read_parquet(member: Member, field: str | None, log: Log) -> Iterator[Records]:
    import pyarrow.parquet as pq

    with member.seekable() as stream, _undamaged(member.name):
        table = pq.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
        names = table.schema_arrow.names
        if holds_counts(names, field):  # only training reads them
            raise InputError("corpus.word_counts", file=member.name)
        sample = next(table.iter_batches(_SAMPLE_ROWS, use_threads=False), None)
        if not sample:
            return
        objects = Objects(field, log, "row")
        objects.settle(sample.to_pylist())
        key, source = objects.key, find((name for name in names if name != objects.key), SOURCE)
        batch_rows = min(BLOCK_BYTES * len(sample) // (sample[key].nbytes + 1) + 1, _MAX_BATCH_ROWS)
        first = 1
        wanted = [name for name in names if name in (key, source) or (name in CHAT_KEYS and not field)]
        for batch in table.iter_batches(batch_rows, columns=wanted, use_threads=False):
            member.disk.unpack(batch.nbytes)
            texts, sources = batch[key].to_pylist(), batch[source].to_pylist() if source else None
            kinds = {*map(type, texts), *map(type, sources or ())}
            if kinds == {str} and batch.nbytes <= limits.MAX_RECORD_BYTES:
                yield Records(texts, sources)
            else:
                yield objects.records(batch.to_pylist(), range(first, first + len(batch)))
            first += len(batch)


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError("corpus.damaged", file=name) from error
