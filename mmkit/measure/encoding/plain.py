"""Encoding with the tokenizer's own library. It serves every tokenizer, and the faster ways must agree with it."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmkit.measure.encoding.rows import Rows, offsets_of
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.stretches import stretches

SLICE_CHARS = 2**18  # `tokenizers` holds about 100 bytes a token, so texts go through it in slices


def slices(texts: Sequence[str]) -> Iterator[slice]:
    """Runs of the texts that are small enough to encode, or to decode, at once."""
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
    start = 0
    while start < len(texts):
        end = int(ends.searchsorted(ends[start] - len(texts[start]) + SLICE_CHARS, "right"))
        yield slice(start, start := max(end, start + 1))


def encode_plainly(tokenizer: Tokenizer, texts: Sequence[str]) -> Rows:
    """The ids of each text. A text longer than a slice is encoded in stretches."""
    cut = [list(stretches(text, tokenizer.encode)) if len(text) > SLICE_CHARS else [text] for text in texts]
    parts = [part for text in cut for part in text]
    encoded = [Rows.of_ids(tokenizer.encode_batch(parts[run])) for run in slices(parts)]
    return Rows.stacked([Rows.of_ids([]), *encoded]).grouped(offsets_of(map(len, cut)))
