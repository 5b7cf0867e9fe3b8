"""Reads the metadata at the start of a GGUF file, and none of the weights after it.

The `gguf` package needs the whole file on disk and makes an array object for every token, which takes many
seconds for a real vocabulary.
"""

import struct
from typing import IO, Any

from mmkit.tokenizer.formats.reading import check_bytes

MAGIC = b"GGUF"
_STRING, _ARRAY = 8, 9
# The `struct` code of each other type of value.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}


class Header:
    """`metadata` has the values by key, and `content` the bytes that were read. Damage raises ValueError."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name, self.content = stream, name, bytearray()
        if self._take(4) != MAGIC:
            raise ValueError("it does not begin with GGUF")
        version = self._take(4)
        self._order = "<" if version[0] else ">"
        if (number := version[0] or version[3]) not in (2, 3):
            raise ValueError(f"version {number}, where 2 and 3 are known")
        _, count = self._numbers("Q", 2)
        self.metadata: dict[str, Any] = {
            self._string(): self._value(self._numbers("I")[0]) for _ in range(count)
        }

    def _take(self, size: int) -> bytes:
        check_bytes(self._name, len(self.content) + size)
        taken = self._stream.read(size)
        if len(taken) < size:
            raise ValueError("it ends inside its metadata")
        self.content += taken
        return taken

    def _numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        content = self._take(struct.calcsize(code) * count)
        return struct.unpack(f"{self._order}{count}{code}", content)

    def _string(self) -> str:
        return self._take(self._numbers("Q")[0]).decode(errors="replace")

    def _value(self, type_: int) -> Any:
        if type_ == _STRING:
            return self._string()
        if type_ == _ARRAY:
            (item,), (count,) = self._numbers("I"), self._numbers("Q")
            if item in _NUMBERS:
                return list(self._numbers(_NUMBERS[item], count))
            return [self._value(item) for _ in range(count)]
        if type_ not in _NUMBERS:
            raise ValueError(f"a value has the unknown type {type_}")
        return self._numbers(_NUMBERS[type_])[0]
