"""Parquet and Arrow tables, of which only the columns that are needed are read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

from mmkit.corpus.archives import BLOCK_BYTES
from mmkit.corpus.columns import CHAT_KEYS, holds_counts
from mmkit.corpus.decoding import OpenFile
from mmkit.corpus.formats.json_walk import PathNode
from mmkit.corpus.formats.objects import Objects
from mmkit.corpus.log import Records
from mmkit.corpus.options import ReadOptions
from mmkit.errors import InputError

_SAMPLE_ROWS = 32
_MAX_BATCH_ROWS = 4096
Batches = Callable[[int, list[str]], Iterator[Any]]  # gives batches of so many rows of these columns


def read_parquet(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    import pyarrow.parquet as pq

    with file.member.seekable() as stream, _undamaged(file.name):
        table = pq.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
        if holds_counts(table.schema_arrow.names, options.fields):  # only training reads them
            raise InputError("corpus.word_counts", file=file.name)

        def batches(rows: int, names: list[str]) -> Iterator[Any]:
            return table.iter_batches(rows, columns=names, use_threads=False)

        yield from _read(table.schema_arrow, batches, file, options)


def read_arrow(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    with file.member.seekable() as stream, _undamaged(file.name):

        def batches(rows: int, names: list[str]) -> Iterator[Any]:
            for batch in _stored_batches(stream)[1]:
                yield from (batch.select(names).slice(at, rows) for at in range(0, len(batch), rows))

        yield from _read(_stored_batches(stream)[0], batches, file, options)


def _stored_batches(stream: IO[bytes]) -> tuple[Any, Iterable[Any]]:
    """The schema and batches of Arrow's file format (Feather), or of its stream format, which `datasets` writes."""
    import pyarrow as pa

    stream.seek(0)
    is_file = stream.read(6) == b"ARROW1"
    stream.seek(0)
    if is_file:
        file = pa.ipc.open_file(stream)
        return file.schema, map(file.get_batch, range(file.num_record_batches))
    reader = pa.ipc.open_stream(stream)
    return reader.schema, reader


def _read(schema: Any, batches: Batches, file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    with_text = [field.name for field in schema if any(map(_is_text, _leaves(field.type)))]
    sample = next(batches(_SAMPLE_ROWS, with_text or schema.names), None)
    if not sample:
        return
    objects = Objects(_readable(sample).to_pylist(), options, file.log)
    root = objects.walk.root
    wanted = [
        field.name
        for field in schema
        if _is_wanted(field.type, root[field.name]) or (field.name in CHAT_KEYS and not options.fields)
    ]
    objects.finish()  # the schema has shown every path
    texts = [name for name in wanted if name in with_text]
    rows = min(BLOCK_BYTES * len(sample) // (sample.select(texts).nbytes + 1) + 1, _MAX_BATCH_ROWS)
    first = 1
    for batch in batches(rows, wanted):
        file.member.disk.unpack(batch.nbytes)
        plain = _readable(batch)
        flat = (
            objects.flat({name: plain[name].to_pylist() for name in wanted}, root) if objects.keys else None
        )
        yield flat or objects.records(plain.to_pylist(), range(first, first + len(batch)), "row")
        first += len(batch)
    objects.finish()


def _children(kind: Any) -> list[Any]:
    return [kind.field(index) for index in range(kind.num_fields)]


def _leaves(kind: Any) -> Iterator[Any]:
    return chain.from_iterable(_leaves(c.type) for c in _children(kind)) if kind.num_fields else iter([kind])


def _is_text(kind: Any) -> bool:
    return "string" in str(kind) or "json" in str(kind)


def _is_wanted(kind: Any, node: PathNode) -> bool:
    import pyarrow as pa

    inner = [_is_wanted(c.type, node[c.name] if pa.types.is_struct(kind) else node) for c in _children(kind)]
    return bool(node.field or node.is_source or any(inner))


def _readable(batch: Any) -> Any:
    """Python cannot hold every date and time that Arrow can, so they are not converted to its types."""
    import pyarrow as pa

    def plain(kind: Any) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([(child.name, plain(child.type)) for child in _children(kind)])
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return pa.large_list(plain(kind.value_type))
        return (pa.int64() if kind.bit_width == 64 else pa.int32()) if pa.types.is_temporal(kind) else kind

    if not any(pa.types.is_temporal(leaf) for field in batch.schema for leaf in _leaves(field.type)):
        return batch
    # A column of plain dates is read only to group by, so it is spelt out.
    kinds = [pa.string() if pa.types.is_date(kind) else plain(kind) for kind in batch.schema.types]
    return batch.cast(pa.schema(zip(batch.schema.names, kinds, strict=True)))


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError("corpus.damaged", file=name) from error
