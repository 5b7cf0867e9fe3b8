"""Chooses the fastest way that gives exactly a tokenizer's own ids."""

from collections.abc import Callable
from contextlib import suppress

from mmkit.measure.encoding.by_gigatoken import RELOAD_CHARS, ByGigatoken, suits_gigatoken
from mmkit.measure.encoding.by_words import ByWords, cuts_into_words
from mmkit.measure.encoding.chunks import Chunk
from mmkit.measure.encoding.plain import encode_plainly
from mmkit.measure.encoding.rows import Rows
from mmkit.tokenizer.core import Tokenizer

FAST_FROM_CHARS = 2**20  # less text is encoded sooner than a fast way is set up


class Encoder:
    """Encodes the chunks of one corpus. `among` is how many encoders share the memory."""

    def __init__(self, tokenizer: Tokenizer, among: int = 1) -> None:
        self.tokenizer, self._among = tokenizer, among
        self._fast_way: Callable[[Chunk], Rows] | None = None

    def __call__(self, chunk: Chunk) -> Rows:
        """The ids of each record."""
        if self._fast_way is None and chunk.char_offsets[-1] >= FAST_FROM_CHARS:
            self._fast_way = self._fastest()
        return (self._fast_way or self._plainly)(chunk)

    def _fastest(self) -> Callable[[Chunk], Rows]:
        if self.tokenizer.sentencepiece is not None:
            return self._plainly
        if suits_gigatoken(self.tokenizer):
            with suppress(RuntimeError):
                return ByGigatoken(self.tokenizer, RELOAD_CHARS // self._among)
        return ByWords(self.tokenizer) if cuts_into_words(self.tokenizer) else self._plainly

    def _plainly(self, chunk: Chunk) -> Rows:
        return encode_plainly(self.tokenizer, chunk.texts)
