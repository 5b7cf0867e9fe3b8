"""Word counts as Parquet files with the columns `word` and `count`, to be added up from many machines."""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from operator import mul
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mmkit import limits
from mmkit.corpus.columns import holds_counts
from mmkit.corpus.corpus import Corpus, Part
from mmkit.corpus.personal import suspects, without_identifiers
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.store import settings
from mmkit.store.atomic import sha256_of
from mmkit.store.cache import CacheEntry, lasting_entry
from mmkit.store.textset import TextSet
from mmkit.training.counting.word_counts import Weighted, WordCounts

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

FORMAT_VERSION = "1"
_VERSION_KEY = "mmkit.format_version"
_PERSONAL_KEY = "mmkit.personal"  # how many identifiers were passed over, or "kept"
_TRAINED_ON_KEY = "mmkit.trained_on"  # The first releases stored the records' hashes in the file itself.
_KEPT = "kept"
_ROWS_A_BATCH = 2**14


def is_count_file(path: Path, field: str | tuple[str, ...] | None = None) -> bool:
    """Whether this is a Parquet file of `word` and `count`, not of text. Its rows are checked when read."""
    if path.suffix.lower() != ".parquet":
        return False
    try:
        with _opened(path) as file:
            names = file.schema_arrow.names
    except InputError:  # whoever reads it as text will say what is wrong
        return False
    return holds_counts(names, field)


def separate(corpus: Corpus, part: Part) -> tuple[Corpus | None, list[Path]]:
    """The corpus's text files as a corpus, or None if it has none, and its count files."""
    if not corpus.train or (part == "val" and corpus.val):
        return corpus, []
    files = corpus.files(part)
    counted = [path for path in files if is_count_file(path, corpus.field)]
    if not counted:
        return corpus, []
    if corpus.fraction < 1:
        raise InputError("engine.counts_not_sampled", path=counted[0])
    text = tuple(str(path) for path in files if path not in counted)
    if part == "val":  # Nothing is held out of counts. Without text, reading this corpus raises an error.
        return replace(corpus, train=text, mix=()) if text else corpus, []
    return replace(corpus, train=text, mix=()) if text else None, counted


def first_texts(corpus: Corpus, part: Part, max_chars: int) -> Iterator[str]:
    """The first `max_chars` of a part's records. Count files hold no records, so they are passed over."""
    readable = separate(corpus, part)[0]
    for text in readable.texts(part) if readable else ():
        yield text[:max_chars]
        if (max_chars := max_chars - len(text)) <= 0:
            return


class CountFiles:
    """One pass over some count files, as `LearningText` is over text."""

    def __init__(self, paths: Sequence[Path], keep_personal: bool, progress: Progress) -> None:
        self._paths, self._keep_personal, self._progress = paths, keep_personal, progress
        self.records, self.passed_over, self.chars = TextSet(), 0, 0

    def __iter__(self) -> Iterator[Weighted]:
        """The checked rows, as texts with weights."""
        sizes = [path.stat().st_size for path in self._paths]
        for index, path in enumerate(self._paths):
            chars_before, needs_search = self.chars, self._read_metadata(path)
            for words, counts, share in _rows(path):
                if needs_search:
                    words, counts = self._without_identifiers(words, counts)
                self.chars += sum(map(mul, map(len, words), counts))
                if self.chars > limits.MAX_COUNTED_CHARS:
                    raise InputError("engine.counts_too_large", path=path, limit=limits.MAX_COUNTED_CHARS)
                done = sum(sizes[:index]) + share * sizes[index]
                self._progress(Step(msg("engine.reading_counts"), done, sum(sizes), "bytes"))
                yield list(map(str.encode, words)), np.array(counts, np.int64)
            if self.chars == chars_before:
                raise InputError("engine.counts_empty", path=path)

    def _read_metadata(self, path: Path) -> bool:
        """Note what `mm count` recorded. Returns whether the rows must still be searched for identifiers."""
        with _opened(path) as file:
            metadata = file.metadata.metadata or {}
            version = metadata.get(_VERSION_KEY.encode(), FORMAT_VERSION.encode()).decode()
            if version != FORMAT_VERSION:
                raise InputError("store.newer_format", path=path, version=version)
            personal = metadata.get(_PERSONAL_KEY.encode(), b"").decode()
            stored = np.frombuffer(base64.b64decode(metadata.get(_TRAINED_ON_KEY.encode(), b"")), "<u8")
        if personal == _KEPT and not self._keep_personal:
            raise InputError("engine.counts_hold_personal", path=path)
        self.passed_over += int(personal) if personal.isdecimal() else 0
        remembered = _records_entry(path).load(lambda stream: TextSet.from_bytes(stream.read()))
        self.records = self.records.union(remembered or stored)
        return not personal and not self._keep_personal

    def _without_identifiers(self, words: list[str], counts: list[int]) -> tuple[list[str], list[int]]:
        for index in reversed(suspects(list(map(str.encode, words)))):
            pieces, found = without_identifiers(words[index])
            self.passed_over += found * counts[index]
            words[index : index + 1], counts[index : index + 1] = pieces, [counts[index]] * len(pieces)
        return words, counts


def write_counts(path: Path, chunks: Iterable[WordCounts], passed_over: Callable[[], int | None]) -> None:
    """`passed_over` is called after the last chunk. It gives the identifiers left out, or None if all were kept."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema({"word": pa.large_string(), "count": pa.int64()})
    layout = {
        "compression": "zstd",
        "use_dictionary": False,
        "write_page_checksum": True,
        "store_schema": False,
    }
    with pq.ParquetWriter(path, schema, **layout) as writer:
        for words in chunks:
            columns = [arrow_words(words).view(pa.large_string()), arrow_integers(words.counts)]
            writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))
        personal = _KEPT if (found := passed_over()) is None else str(found)
        writer.add_key_value_metadata({_VERSION_KEY: FORMAT_VERSION, _PERSONAL_KEY: personal})


def remember_records(path: Path, records: TextSet) -> None:
    """Record hashes let anyone test whether a sentence was in the corpus, so they stay in this machine's cache."""
    _records_entry(path).save(lambda stream: stream.write(records.to_bytes()))


def _records_entry(path: Path) -> CacheEntry:
    return lasting_entry(settings.cache_dir() / "counted", checksum(path))


def checksum(path: Path) -> str:
    with explained(path):
        return sha256_of(path)


# Both go through buffers because `pyarrow.array` imports pandas, which costs 50 MB and a third of a second.
def arrow_words(words: WordCounts) -> "pa.Array":
    import pyarrow as pa

    buffers = [None, pa.py_buffer(words.offsets), pa.py_buffer(words.data)]
    return pa.Array.from_buffers(pa.large_binary(), len(words), buffers)


def arrow_integers(values: NDArray[np.int64]) -> "pa.Array":
    import pyarrow as pa

    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])


@contextmanager
def _opened(path: Path) -> Iterator["pq.ParquetFile"]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with explained(path):
        stream = path.open("rb")
    try:
        with stream:
            yield pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError("engine.counts_damaged", path=path, cause=str(error)[:200].strip()) from error


def _rows(path: Path) -> Iterator[tuple[list[str], list[int], float]]:
    """Batches of words and counts, each with the share of the file that has been read."""
    row = 0
    with _opened(path) as file:
        for batch in file.iter_batches(_ROWS_A_BATCH, columns=["word", "count"], use_threads=False):
            words, counts = [], []
            for word, count in zip(batch["word"].to_pylist(), batch["count"].to_pylist(), strict=True):
                row += 1
                text = word.decode() if isinstance(word, bytes) else word
                if not (isinstance(text, str) and len(text) <= limits.MAX_RECORD_BYTES and _is_count(count)):
                    limit_mib = limits.MAX_RECORD_BYTES // 2**20
                    raise InputError("engine.counts_bad_row", path=path, row=row, limit_mib=limit_mib)
                if count:
                    words.append(text)
                    counts.append(int(count))
            yield words, counts, row / max(file.metadata.num_rows, 1)


def _is_count(value: Any) -> bool:
    """Sums made by other tools often come as floats or decimals."""
    return type(value) in (int, float, Decimal) and 0 <= value < 2**63 and value == int(value)
