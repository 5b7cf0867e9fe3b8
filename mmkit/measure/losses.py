"""What encoding loses: records that do not decode to themselves, and unknown tokens."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc
from tokenizers import decoders

from mmkit.measure.encoding.plain import SLICE_CHARS, slices
from mmkit.measure.encoding.rows import Rows
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, token_bytes
from mmkit.tokenizer.stretches import stretches

_TOKEN_BYTES: WeakKeyDictionary[Tokenizer, Rows] = WeakKeyDictionary()


def spelling(tokenizer: Tokenizer, encoded: Rows) -> Rows:
    """The bytes of every token of the records, one row a token."""
    if tokenizer not in _TOKEN_BYTES:
        _TOKEN_BYTES[tokenizer] = Rows.of_bytes(token_bytes(tokenizer))
    return _TOKEN_BYTES[tokenizer].take(encoded.values)


def _decodes_by_joining(tokenizer: Tokenizer) -> bool:
    """Whether decoding only joins the tokens' bytes, so that a round trip is a comparison of bytes."""
    table, backend = pieces(tokenizer), tokenizer.backend
    return (
        isinstance(backend.decoder, decoders.ByteLevel)
        and not (table.prefix or table.suffix or table.byte_fallback or table.space_mark != " ")
        and _decoded(tokenizer, [[id_] for id_ in table.added]) == list(table.added.values())
    )


def changed_records(
    tokenizer: Tokenizer, texts: Sequence[str], utf8: Rows, encoded: Rows, spelt: Rows | None = None
) -> Iterator[int]:
    """The numbers of the records that do not decode to themselves. Decoding stops when the caller does.

    `spelt` is the `spelling` of `encoded`, if the caller has it already.
    """
    if _decodes_by_joining(tokenizer):
        joined = (spelt or spelling(tokenizer, encoded)).grouped(encoded.offsets)
        yield from pc.indices_nonzero(pc.not_equal(utf8.as_arrow(), joined.as_arrow())).to_pylist()
        return
    for run in slices(texts):
        if len(texts[run.start]) > SLICE_CHARS:
            yield from [] if _long_text_comes_back(tokenizer, texts[run.start]) else [run.start]
        else:
            decoded = _decoded(tokenizer, encoded.part(run.start, run.stop).tolist())
            yield from (number for number, text in enumerate(decoded, run.start) if text != texts[number])


def _long_text_comes_back(tokenizer: Tokenizer, text: str) -> bool:
    """Decodes in stretches. Each follows the previous one's ids, since a decoder may drop a leading space."""
    done, before = 0, list[int]()
    for stretch in stretches(text, tokenizer.encode):
        ids = tokenizer.encode(stretch)
        alone, together = _decoded(tokenizer, [before, before + ids])
        if not text.startswith(together, done - len(alone)):
            return False
        done, before = done + len(together) - len(alone), ids
    return done == len(text)


def _decoded(tokenizer: Tokenizer, ids: list[list[int]]) -> list[str]:
    return tokenizer.backend.decode_batch(ids, skip_special_tokens=False)


def unknown_tokens(tokenizer: Tokenizer, texts: Sequence[str], encoded: Rows) -> int:
    """A text that itself says "<unk>" has lost nothing, so that token is not counted."""
    table = pieces(tokenizer)
    if table.unknown_id is None:
        return 0
    found, written = (
        int(np.count_nonzero(encoded.values == table.unknown_id)),
        table.added.get(table.unknown_id),
    )
    return max(found - "\n".join(texts).count(written), 0) if found and written else found
