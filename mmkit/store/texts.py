"""A list of texts that also holds their UTF-8, which repairing, hashing, counting and encoding all need."""

from collections.abc import Iterable, Sequence
from itertools import chain, compress


class Texts(list[str]):
    """Making UTF-8 of Korean takes half as long as parsing its JSON, so it is made once. Do not change the list."""

    def __init__(self, texts: Iterable[str], utf8: Iterable[bytes] | None = None) -> None:
        super().__init__(texts)
        self.utf8 = list(map(str.encode, self) if utf8 is None else utf8)

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        return texts if isinstance(texts, Texts) else cls(texts)

    @classmethod
    def joined(cls, parts: Iterable[Sequence[str]]) -> "Texts":
        each = list(map(cls.of, parts))
        return cls(chain.from_iterable(each), chain.from_iterable(part.utf8 for part in each))

    def keeping(self, kept: Sequence[object]) -> "Texts":
        return Texts(compress(self, kept), compress(self.utf8, kept))
