"""Rows of different lengths in one flat array, such as the ids of many records or the bytes of many tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Offsets = NDArray[np.int64]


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
