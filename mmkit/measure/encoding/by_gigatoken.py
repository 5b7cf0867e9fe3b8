"""Encodes byte-level BPE with gigatoken, and leaves to `tokenizers` the records on which the two may differ."""

import numpy as np
import orjson
from numpy.typing import NDArray
from tokenizers import Regex, models, normalizers

from mmkit.measure.encoding.chunks import Chunk
from mmkit.measure.encoding.pipeline import steps_of
from mmkit.measure.encoding.plain import encode_plainly
from mmkit.measure.encoding.rows import Rows, offsets_of
from mmkit.tokenizer.core import Tokenizer

# gigatoken remembers every word it meets. Loading it anew after this much text keeps its memory flat.
RELOAD_CHARS = 2**27
_MAX_ODD_TOKENS = 32  # every chunk is searched for each of them
# gigatoken knows a newer Unicode, so it takes for letters some characters that `tokenizers` has not heard of.
_KEEP_UNASSIGNED = normalizers.Replace(Regex(r"\P{Cn}"), "")
# A normal form can join a mark or a loose jamo to the character before it.
_KEEP_JOINING = normalizers.Replace(Regex("[^\\p{M}\u1100-\u11ff]"), "")


def suits_gigatoken(tokenizer: Tokenizer) -> bool:
    """Whether the tokenizer is of a kind for which the tests show equal ids."""
    backend = tokenizer.backend
    model = backend.model
    if not isinstance(model, models.BPE) or model.continuing_subword_prefix or model.end_of_word_suffix:
        return False
    match steps_of(backend.pre_tokenizer):
        case [{"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}]:
            has_pattern = True
        case [
            {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        ]:
            # `tokenizers` reads the last plus sign as a repeat, and gigatoken as "possessive".
            has_pattern = "{1,3}+" not in pattern
        case _:
            has_pattern = False
    return (
        has_pattern
        and not model.byte_fallback
        and all(step["type"] in ("NFC", "NFKC") for step in steps_of(backend.normalizer))
        and len(_odd_tokens(tokenizer)) <= _MAX_ODD_TOKENS
    )


def _odd_tokens(tokenizer: Tokenizer) -> list[str]:
    """The added tokens that are not simply found in the text as they are written."""
    added = tokenizer.backend.get_added_tokens_decoder().values()
    return [t.content for t in added if t.lstrip or t.rstrip or t.single_word or t.normalized]


class ByGigatoken:
    """Raises RuntimeError for what gigatoken refuses, such as a word pattern that it does not know."""

    def __init__(self, tokenizer: Tokenizer, reload_chars: int = RELOAD_CHARS) -> None:
        self._tokenizer, self._reload_chars = tokenizer, reload_chars
        self._normalizer, self._odd_tokens = tokenizer.backend.normalizer, _odd_tokens(tokenizer)
        if self._normalizer:  # such a token is also found in its normalised form
            self._odd_tokens += map(self._normalizer.normalize_str, list(self._odd_tokens))
        # Only records that the normaliser leaves as they are come here, so gigatoken needs none.
        self._source = orjson.dumps(orjson.loads(tokenizer.backend.to_str()) | {"normalizer": None})
        self._load()

    def _load(self) -> None:
        import gigatoken

        self._fast, self._chars = gigatoken.Tokenizer.from_json(self._source), 0

    def __call__(self, chunk: Chunk) -> Rows:
        if self._chars > self._reload_chars:
            self._load()
        self._chars += chunk.char_offsets[-1]
        doubtful = self._doubtful(chunk)
        encoded = self._encode(chunk.texts)
        if not len(doubtful):
            return encoded
        again = encode_plainly(self._tokenizer, [chunk.texts[n] for n in doubtful])
        order = np.arange(len(encoded))
        order[doubtful] = len(encoded) + np.arange(len(again))
        return Rows.stacked([encoded, again]).take(order)

    def _encode(self, texts: list[str]) -> Rows:
        import awkward

        ids = self._fast.encode_batch(texts)
        return Rows(awkward.to_numpy(awkward.flatten(ids)), offsets_of(awkward.to_numpy(awkward.num(ids))))

    def _doubtful(self, chunk: Chunk) -> NDArray[np.int64]:
        """The numbers of the records that `tokenizers` must encode."""
        chars = _KEEP_UNASSIGNED.normalize_str(chunk.alphabet)
        if self._normalizer:
            chars += _KEEP_JOINING.normalize_str(chunk.alphabet)
            chars += "".join(char for char in chunk.alphabet if self._normalizer.normalize_str(char) != char)
        found = np.zeros(len(chunk.texts), bool)
        if chars:
            found[chunk.char_offsets.searchsorted(np.flatnonzero(chunk.is_any_of(chars)), "right") - 1] = True
        for token in self._odd_tokens:
            if token in chunk.joined:
                found |= [token in text for text in chunk.texts]
        return np.flatnonzero(found)
