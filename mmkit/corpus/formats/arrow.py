"""Parquet and Arrow tables, of which only the columns that are needed are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

from mmkit.corpus.archives import BLOCK_BYTES
from mmkit.corpus.columns import CHAT_KEYS, TEXT, find, holds_counts
from mmkit.corpus.decoding import FileRange, OpenFile
from mmkit.corpus.formats.json_walk import PathNode
from mmkit.corpus.formats.objects import Objects
from mmkit.corpus.log import Records
from mmkit.corpus.options import ReadOptions
from mmkit.errors import InputError
from mmkit.i18n import msg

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

        if not file.within:
            yield from _read(table.schema_arrow, batches, batches, file, options)
            return
        groups = range(file.within.start, file.within.stop)

        def of_range(rows: int, names: list[str]) -> Iterator[Any]:
            return table.iter_batches(rows, groups, columns=names, use_threads=False)

        first = 1 + sum(table.metadata.row_group(group).num_rows for group in range(groups.start))
        yield from _read(table.schema_arrow, batches, of_range, file, options, first)


def row_group_ranges(file: OpenFile, options: ReadOptions, size_bytes: int) -> Iterator[FileRange]:
    import pyarrow.parquet as pq

    with file.member.seekable() as stream, _undamaged(file.name):
        metadata = pq.read_metadata(stream)
    start = gathered = 0
    for stop in range(1, metadata.num_row_groups + 1):
        gathered += metadata.row_group(stop - 1).total_byte_size
        if gathered >= size_bytes or stop == metadata.num_row_groups:
            yield FileRange(start, stop, gathered)
            start, gathered = stop, 0


def read_arrow(file: OpenFile, options: ReadOptions) -> Iterator[Records]:
    with file.member.seekable() as stream, _undamaged(file.name):

        def batches(rows: int, names: list[str]) -> Iterator[Any]:
            for batch in _stored_batches(stream)[1]:
                yield from (batch.select(names).slice(at, rows) for at in range(0, len(batch), rows))

        yield from _read(_stored_batches(stream)[0], batches, batches, file, options)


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


def _read(
    schema: Any, from_start: Batches, batches: Batches, file: OpenFile, options: ReadOptions, first: int = 1
) -> Iterator[Records]:
    """The file's first rows settle what is read of `batches`, which begin with row number `first`."""
    binary = [field.name for field in schema if all(map(_is_binary, _leaves(field.type)))]
    with_text = [f.name for f in schema if f.name in binary or any(map(_is_text, _leaves(f.type)))]
    sample = next(from_start(_SAMPLE_ROWS, with_text or schema.names), None)
    if not sample:
        return
    # Spark and Hive write text as bytes. Bytes that are not UTF-8 are pictures or sound, unless they were asked for.
    asked = [find(binary, name) for name in options.fields or (TEXT,)]
    binary = [name for name in binary if name in asked or _is_utf8(sample.select([name]), [name])]
    values = _readable(_split_off_invalid(sample, binary)[0], binary).to_pylist()
    if file.is_continued:
        objects = Objects(values, options, file.log.aside()).continued_in(file.log)
    else:
        objects = Objects(values, options, file.log)
    root = objects.walk.root
    wanted = [
        field.name
        for field in schema
        if _is_wanted(field.type, root[field.name]) or (field.name in CHAT_KEYS and not options.fields)
    ]
    objects.finish()  # the schema has shown every path
    texts = [name for name in wanted if name in with_text]
    rows = min(BLOCK_BYTES * len(sample) // (sample.select(texts).nbytes + 1) + 1, _MAX_BATCH_ROWS)
    for batch in batches(rows, wanted):
        file.member.disk.unpack(batch.nbytes)
        valid, invalid_rows = _split_off_invalid(batch, binary)
        for row in invalid_rows:
            file.log.broken(first + row, msg("corpus.cell_not_utf8"), "row")
        plain = _readable(valid, binary)
        flat = (
            objects.flat({name: plain[name].to_pylist() for name in wanted}, root) if objects.keys else None
        )
        yield flat or objects.records(plain.to_pylist(), range(first, first + len(plain)), "row")
        first += len(batch)
    objects.finish()


def _children(kind: Any) -> list[Any]:
    return [kind.field(index) for index in range(kind.num_fields)]


def _leaves(kind: Any) -> Iterator[Any]:
    return chain.from_iterable(_leaves(c.type) for c in _children(kind)) if kind.num_fields else iter([kind])


def _is_text(kind: Any) -> bool:
    return "string" in str(kind) or "json" in str(kind)


def _is_binary(kind: Any) -> bool:
    return "binary" in str(kind) and "fixed_size" not in str(kind)


def _is_utf8(batch: Any, binary: Sequence[str]) -> bool:
    try:
        _readable(batch, binary)
    except ValueError:
        return False
    return True


def _split_off_invalid(batch: Any, binary: Sequence[str]) -> tuple[Any, list[int]]:
    """The rows whose `binary` columns are UTF-8, and the indexes of the others."""
    if not binary or _is_utf8(batch, binary):
        return batch, []
    is_valid = [_is_utf8(batch.take([row]), binary) for row in range(len(batch))]
    return batch.filter(is_valid), [row for row, valid in enumerate(is_valid) if not valid]


def _is_wanted(kind: Any, node: PathNode) -> bool:
    import pyarrow as pa

    inner = [_is_wanted(c.type, node[c.name] if pa.types.is_struct(kind) else node) for c in _children(kind)]
    return bool(node.field or node.is_source or any(inner))


def _readable(batch: Any, binary: Sequence[str]) -> Any:
    """The batch with its `binary` columns as strings, and its times as numbers, since Python cannot hold them all."""
    import pyarrow as pa

    def plain(kind: Any, name: str) -> Any:
        if pa.types.is_struct(kind):
            return pa.struct([(child.name, plain(child.type, name)) for child in _children(kind)])
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return pa.large_list(plain(kind.value_type, name))
        if name in binary and not kind.num_fields:
            return pa.large_string()
        return (pa.int64() if kind.bit_width == 64 else pa.int32()) if pa.types.is_temporal(kind) else kind

    leaves = (leaf for field in batch.schema for leaf in _leaves(field.type))
    if not binary and not any(map(pa.types.is_temporal, leaves)):
        return batch
    # A column of plain dates is read only to group by, so it is spelt out.
    kinds = [pa.string() if pa.types.is_date(f.type) else plain(f.type, f.name) for f in batch.schema]
    return batch.cast(pa.schema(zip(batch.schema.names, kinds, strict=True)))


@contextmanager
def _undamaged(name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError("corpus.damaged", file=name) from error
