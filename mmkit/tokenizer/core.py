"""One type for every tokenizer, borrowed or trained here."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import tokenizers

from mmkit.errors import InputError
from mmkit.store.textset import TextSet


@dataclass(frozen=True, eq=False, repr=False)
class Tokenizer:
    """A tokenizer.json and what travels with it. Get one from `load_tokenizer` or `train`."""

    name: str
    source: str  # tokenizer.json, exactly as it is stored
    config: Mapping[str, Any] = field(default_factory=dict)  # tokenizer_config.json
    info: Mapping[str, Any] = field(default_factory=dict)  # how it was made; empty for a borrowed one
    trained_on: TextSet | None = None
    extra_files: Mapping[str, bytes] = field(default_factory=dict)  # such as merges.txt

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}, {self.vocab_size:,} tokens>"

    def changed(self, **fields: Any) -> "Tokenizer":
        """A copy with other fields, which shares the parsed encoder unless `source` is among them."""
        copy = replace(self, **fields)
        if "source" not in fields and "backend" in vars(self):
            vars(copy)["backend"] = self.backend
        return copy

    def _new_backend(self) -> tokenizers.Tokenizer:
        backend = tokenizers.Tokenizer.from_str(self.source)
        # What a file stores for batching or for regularising must never change a count.
        backend.no_padding()
        backend.no_truncation()
        if isinstance(backend.model, tokenizers.models.BPE):
            backend.model.dropout = None
        return backend

    @cached_property
    def backend(self) -> tokenizers.Tokenizer:
        """The encoder. Threads share it, so it is never reconfigured."""
        return self._new_backend()

    @cached_property
    def literal_backend(self) -> tokenizers.Tokenizer:
        """An encoder that takes special tokens in the text as ordinary text."""
        backend = self._new_backend()
        backend.encode_special_tokens = True
        return backend

    @cached_property
    def spec(self) -> dict[str, Any]:
        """tokenizer.json, parsed. Not to be changed."""
        return json.loads(self.source)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()

    @cached_property
    def vocab_size(self) -> int:
        """The actual size, with the special tokens."""
        return self.backend.get_vocab_size(with_added_tokens=True)

    @property
    def trained_here(self) -> bool:
        return bool(self.info) and not self.info.get("brought_in")

    def role(self, role: str) -> str | None:
        """The token that tokenizer_config.json names for "bos", "eos", "pad" or "unk"."""
        token = self.config.get(f"{role}_token")
        token = token.get("content") if isinstance(token, dict) else token
        return token if isinstance(token, str) else None

    def role_id(self, role: str) -> int | None:
        token = self.role(role)
        return None if token is None else self.backend.token_to_id(token)

    def encode(self, text: str) -> list[int]:
        """The ids of `text`. No special tokens are added; one written in the text is one id."""
        return self.encode_batch([text])[0]

    def encode_batch(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._encodings(texts)]

    def count_tokens(self, texts: Sequence[str]) -> int:
        return sum(map(len, self._encodings(texts)))

    def decode(self, ids: Sequence[int]) -> str:
        """The text of `ids`, special tokens included."""
        for id_ in set(ids):
            if not 0 <= id_ < 2**32 or self.backend.id_to_token(id_) is None:
                raise InputError("tokenizer.no_such_id", name=self.name, id=int(id_), size=self.vocab_size)
        return self.backend.decode(list(ids), skip_special_tokens=False)

    def _encodings(self, texts: Sequence[str]) -> list[tokenizers.Encoding]:
        try:
            return self.backend.encode_batch_fast(list(texts), add_special_tokens=False)
        except Exception as error:  # tokenizers raises nothing narrower, e.g. when [UNK] is missing
            raise InputError("tokenizer.cannot_encode", name=self.name, cause=error) from error
