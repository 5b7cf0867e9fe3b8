"""Records in chunks of a few megabytes, and the flat arrays that hold a chunk's text and ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mmkit.store.texts import Texts

Offsets = NDArray[np.int64]

CHUNK_CHARS = 2**21
_SPACES = [code for code in range(0x3001) if chr(code).isspace()]  # U+3000 is the last one
_MAX_KNOWN_WORDS = 1_500_000  # about 200 MB; the numbering then starts again, so that memory stays flat


def offsets_of(lengths: Iterable[int] | Offsets) -> Offsets:
    lengths = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    return np.concatenate([[0], lengths.cumsum()])


@dataclass(frozen=True)
class Rows:
    values: NDArray[np.unsignedinteger]
    offsets: Offsets  # row n is values[offsets[n] : offsets[n + 1]]; the first offset is 0

    @classmethod
    def of_ids(cls, rows: Sequence[Sequence[int]]) -> "Rows":
        return cls(np.fromiter(chain.from_iterable(rows), np.uint32), offsets_of(map(len, rows)))

    @classmethod
    def of_bytes(cls, rows: Sequence[bytes]) -> "Rows":
        return cls(np.frombuffer(b"".join(rows), np.uint8), offsets_of(map(len, rows)))

    @classmethod
    def stacked(cls, parts: Sequence["Rows"]) -> "Rows":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.offsets)

    def tolist(self) -> list[list[int]]:
        values, offsets = self.values.tolist(), self.offsets.tolist()
        return [values[offsets[n] : offsets[n + 1]] for n in range(len(self))]

    def part(self, start: int, end: int) -> "Rows":
        offsets = self.offsets[start : end + 1]
        return Rows(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def grouped(self, offsets: Offsets) -> "Rows":
        """The same values in longer rows: new row n joins the rows from offsets[n] up to offsets[n + 1]."""
        return Rows(self.values, self.offsets[offsets])

    def take(self, numbers: NDArray[np.integer]) -> "Rows":
        """The rows with these numbers, in this order. Arrow copies them several times as fast as NumPy."""
        kind = pa.from_numpy_dtype(numbers.dtype)
        wanted = pa.Array.from_buffers(kind, len(numbers), [None, pa.py_buffer(numbers)])
        _, offsets, values = self.as_arrow().take(wanted).buffers()
        offsets = np.frombuffer(offsets, np.int64, len(numbers) + 1) // self.values.itemsize
        return Rows(np.frombuffer(values, self.values.dtype, offsets[-1]), offsets)

    def as_arrow(self) -> pa.Array:
        """Each row as a string of bytes, without a copy of the values."""
        buffers = [None, pa.py_buffer(self.offsets * self.values.itemsize), pa.py_buffer(self.values)]
        return pa.Array.from_buffers(pa.large_binary(), len(self), buffers)


class SourceRun(NamedTuple):
    """Consecutive records of a chunk that have the same source: numbers `start` to `end - 1`."""

    source: str
    start: int
    end: int


class KnownWords(dict[bytes, int]):
    """A number for each distinct word met so far, from 0 up."""

    def __missing__(self, word: bytes) -> int:
        number = self[word] = len(self)
        return number

    def since(self, number: int) -> list[str]:
        """The words with this number or a higher one, in order."""
        return [word.decode() for word in islice(reversed(self), len(self) - number)][::-1]


class Chunk:
    def __init__(self, batches: Sequence[tuple[list[str], str]], known_words: KnownWords) -> None:
        self.known_words = known_words
        self.numbering = Lock()  # tokenizers work side by side, and only the first may number the words
        self.texts = Texts.joined(texts for texts, _ in batches)
        self.char_offsets = offsets_of(map(len, self.texts))
        starts = offsets_of(len(texts) for texts, _ in batches).tolist()
        self.runs = [SourceRun(source, starts[n], starts[n + 1]) for n, (_, source) in enumerate(batches)]

    @cached_property
    def joined(self) -> str:
        return "".join(self.texts)

    @cached_property
    def utf8(self) -> Rows:
        return Rows.of_bytes(self.texts.utf8)

    @cached_property
    def codes(self) -> NDArray[np.uint32]:
        """The code points of all records, end to end."""
        return np.frombuffer(self.joined.encode("utf-32-le"), "<u4")

    @cached_property
    def _rare_places(self) -> Offsets:
        return np.flatnonzero((self.codes > 0x7F) & (self.codes - np.uint32(0xAC00) > 0xD7A3 - 0xAC00))

    @cached_property
    def rare_chars(self) -> str:
        """Each character that occurs and is neither ASCII nor a Hangul syllable, once."""
        return "".join(map(chr, np.flatnonzero(np.bincount(self.codes[self._rare_places])).tolist()))

    def records_with(self, rare_chars: str) -> Offsets:
        """The numbers of the records that hold any of these characters, once for each occurrence."""
        places = self._rare_places[np.isin(self.codes[self._rare_places], list(map(ord, rare_chars)))]
        return self.char_offsets.searchsorted(places, "right") - 1

    @cached_property
    def starts_word(self) -> NDArray[np.bool_]:
        """For each of `codes`, whether it starts a run without whitespace."""
        table = np.zeros(0x110000, bool)
        table[_SPACES] = True
        is_space = table.take(self.codes)
        after_space = np.concatenate([[True], is_space])
        after_space[self.char_offsets] = True
        return after_space[:-1] & ~is_space

    @cached_property
    def words(self) -> tuple[NDArray[np.int64], Offsets]:
        """The number of every word in `known_words`, and where in that list each record starts.

        "가나 다" has the words "가나" and " 다". The text is cut only at a single space with a Hangul syllable or
        visible ASCII on both sides, because no normaliser changes how such characters relate to the space.
        """
        text = self.utf8
        data = np.concatenate([text.values, np.zeros(3, np.uint8)])
        starts = np.zeros(len(text.values) + 1, bool)
        starts[text.offsets] = True
        spaces = np.flatnonzero(data == ord(" "))
        after_word = _is_ascii(data, spaces - 1) | _is_syllable(data, spaces - 3)
        before_word = (_is_ascii(data, spaces + 1) | _is_syllable(data, spaces + 1)) & ~starts[spaces + 1]
        starts[spaces[after_word & before_word]] = True
        offsets = np.flatnonzero(starts)
        coded = Rows(text.values, offsets).as_arrow().dictionary_encode()
        numbers = np.fromiter(map(self.known_words.__getitem__, coded.dictionary.to_pylist()), np.int64)
        indices: Offsets = np.from_dlpack(coded.indices)  # type: ignore[assignment]
        return numbers[indices], offsets.searchsorted(text.offsets)


def _is_ascii(data: NDArray[np.uint8], at: Offsets) -> NDArray[np.bool_]:
    return (data[at] > 0x20) & (data[at] < 0x7F)


def _is_syllable(data: NDArray[np.uint8], at: Offsets) -> NDArray[np.bool_]:
    first_two = data[at].astype(np.uint16) << 8 | data[at + 1]
    return (first_two >= 0xEAB0) & (first_two <= 0xED9D)


def chunks(
    batches: Iterable[tuple[list[str], str]], known_words: KnownWords | None = None
) -> Iterator[Chunk]:
    """The records of these batches in the same order. A batch is a list of texts and their source."""
    pending, chars = [], 0
    if known_words is None or len(known_words) > _MAX_KNOWN_WORDS:
        known_words = KnownWords()
    for texts, source in batches:
        if texts:
            pending.append((texts, source))
            chars += sum(map(len, texts))
        if chars >= CHUNK_CHARS:
            yield Chunk(pending, known_words)
            pending, chars = [], 0
            if len(known_words) > _MAX_KNOWN_WORDS:
                known_words = KnownWords()
    if pending:
        yield Chunk(pending, known_words)
