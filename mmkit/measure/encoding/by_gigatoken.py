"""Encodes BPE with gigatoken, and leaves to `tokenizers` the records on which the two may differ."""

import re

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
_MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
# The steps of Llama 2 and SOLAR, of Mistral, and of Gemma.
_MARKING_SPACES = (
    [{"type": "Prepend", "prepend": "▁"}, _MARK],
    [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}],
    [_MARK],
    [_MARK, {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": False}],
)


def suits_gigatoken(tokenizer: Tokenizer) -> bool:
    """Whether the tokenizer is of a kind for which the tests show equal ids."""
    model = tokenizer.backend.model
    if not isinstance(model, models.BPE) or model.continuing_subword_prefix or model.end_of_word_suffix:
        return False
    is_tested = _is_like_llama2(tokenizer) if model.byte_fallback else _is_byte_level(tokenizer)
    return is_tested and len(_odd_tokens(tokenizer)) <= _MAX_ODD_TOKENS


def _is_byte_level(tokenizer: Tokenizer) -> bool:
    backend = tokenizer.backend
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
    return has_pattern and all(step["type"] in ("NFC", "NFKC") for step in steps_of(backend.normalizer))


def _is_like_llama2(tokenizer: Tokenizer) -> bool:
    """Whether spaces become "▁", the text is not cut into words, and every byte has a token to fall back on."""
    backend = tokenizer.backend
    return (
        steps_of(backend.normalizer) + steps_of(backend.pre_tokenizer) in _MARKING_SPACES
        and not backend.model.ignore_merges
        and all(backend.token_to_id(f"<0x{byte:02X}>") is not None for byte in range(256))
    )


def _odd_tokens(tokenizer: Tokenizer) -> list[str]:
    """The added tokens with matching rules, such as `lstrip`, which gigatoken may apply differently."""
    added = tokenizer.backend.get_added_tokens_decoder().values()
    return [t.content for t in added if t.lstrip or t.rstrip or t.single_word or t.normalized]


class ByGigatoken:
    """Raises RuntimeError for what gigatoken refuses, such as a word pattern that it does not know."""

    def __init__(self, tokenizer: Tokenizer, reload_chars: int = RELOAD_CHARS) -> None:
        self._tokenizer, self._reload_chars = tokenizer, reload_chars
        backend, self._odd_tokens = tokenizer.backend, _odd_tokens(tokenizer)
        if backend.normalizer:  # such a token is also found in its normalised form
            self._odd_tokens += map(backend.normalizer.normalize_str, list(self._odd_tokens))
        # The text may have a space where the token has "▁", so search for its longest part without either.
        self._odd_tokens = [max(re.split("[ ▁]", token), key=len) for token in self._odd_tokens]
        self._source = backend.to_str().encode()
        self._normal_form = None if backend.model.byte_fallback else backend.normalizer
        if self._normal_form:  # `tokenizers` takes every record that it might change, so gigatoken skips it
            self._source = orjson.dumps(orjson.loads(self._source) | {"normalizer": None})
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
        chars = _KEEP_UNASSIGNED.normalize_str(chunk.rare_chars)
        if self._normal_form:
            chars += _KEEP_JOINING.normalize_str(chunk.rare_chars)
            chars += "".join(
                char for char in chunk.rare_chars if self._normal_form.normalize_str(char) != char
            )
        found = np.zeros(len(chunk.texts), bool)
        found[chunk.records_with(chars)] = True
        for token in self._odd_tokens:
            if token in chunk.joined:
                found |= [token in text for text in chunk.texts]
        return np.flatnonzero(found)
