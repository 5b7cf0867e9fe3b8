"""The one pass that encodes a corpus, chunk by chunk, in the fastest way that gives a tokenizer's own ids."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from mmkit.measure.encoding.by_gigatoken import RELOAD_CHARS, ByGigatoken, suits_gigatoken
from mmkit.measure.encoding.by_words import ByWords, cuts_into_words
from mmkit.measure.encoding.chunks import Chunk, chunks
from mmkit.measure.encoding.plain import encode_plainly
from mmkit.measure.encoding.rows import Rows
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.cores import on_all_cores

Done = TypeVar("Done")

FAST_FROM_CHARS = 2**20  # for less text, setting up a fast way takes longer than it saves


def map_encoded(
    work: Callable[[Tokenizer, Chunk, Rows], Done],
    tokenizers: Sequence[Tokenizer],
    batches: Iterable[tuple[list[str], str]],
) -> Iterator[tuple[Chunk, list[Done]]]:
    """Each chunk of the batches in order, with `work(tokenizer, chunk, ids)` for each tokenizer.

    `work` must depend on its arguments alone, since it runs in other threads while this one reads the next chunk.
    """
    encoders = [Encoder(tokenizer, among=len(tokenizers)) for tokenizer in tokenizers]

    def with_each(chunk: Chunk) -> tuple[Chunk, list[Done]]:
        return chunk, list(on_all_cores(lambda each: work(each.tokenizer, chunk, each(chunk)), encoders))

    # One chunk at a time, because an encoder carries the words that it has met from one chunk to the next.
    with ThreadPoolExecutor(1) as thread:
        pending = deque[Future[tuple[Chunk, list[Done]]]]()
        for chunk in chunks(batches):
            pending.append(thread.submit(with_each, chunk))
            if len(pending) > 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class Encoder:
    """Encodes the chunks of one corpus. Where `among` encoders work at once, each keeps a smaller cache."""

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
