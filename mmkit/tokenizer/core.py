"""One type for every tokenizer, borrowed or trained here."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

import tokenizers

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.store.textset import TextSet
from mmkit.tokenizer.sentencepiece_encoder import SentencePieceEncoder

# What had to be assumed in loading, because the files do not say it.
Assumption = Literal["gpt2_pattern", "default_pre", "cased", "no_roles", "jamo", "word_marks", "first_jamo"]


class Encoding(Protocol):
    """The tokens of one text. An offset is the range of characters that a token came from."""

    @property
    def ids(self) -> list[int]: ...
    @property
    def offsets(self) -> list[tuple[int, int]]: ...
    def __len__(self) -> int: ...


def token_text(token: object) -> str | None:
    """tokenizer_config.json gives a token as its text, or as an object with the text under "content"."""
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) and text else None


@dataclass(frozen=True, eq=False, repr=False)
class Tokenizer:
    """A tokenizer.json with its settings and history. Get one from `load_tokenizer` or `train`."""

    name: str
    source: str  # tokenizer.json, exactly as it is stored
    config: Mapping[str, Any] = field(default_factory=dict)  # tokenizer_config.json, with every role
    info: Mapping[str, Any] = field(default_factory=dict)  # how it was made; empty for a borrowed one
    trained_on: TextSet | None = None
    extra_files: Mapping[str, bytes] = field(default_factory=dict)  # such as merges.txt
    # A SentencePiece model. It does the encoding, and `source` is then only its nearest conversion.
    sentencepiece: bytes | None = None
    assumed: tuple[Assumption, ...] = ()
    model_type: str | None = None  # from the config.json in its folder
    findings: tuple[Message, ...] = ()  # what its training found, as `mmkit.train` warned; they are not saved
    read_from: tuple[Path, ...] = ()  # the files that it was loaded from, which no output may replace

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}, {self.vocab_size:,} tokens>"

    def changed(self, **fields: Any) -> "Tokenizer":
        """A copy with other fields. A new `source` is parsed again and replaces a SentencePiece model."""
        if "source" in fields:
            fields.setdefault("sentencepiece", None)
        copy = replace(self, **fields)
        if "source" not in fields and "backend" in vars(self):
            vars(copy)["backend"] = self.backend
        return copy

    def _new_backend(self) -> tokenizers.Tokenizer:
        backend = tokenizers.Tokenizer.from_str(self.source)
        # Padding, truncation and dropout are settings for training, and would change every count.
        backend.no_padding()
        backend.no_truncation()
        if isinstance(backend.model, tokenizers.models.BPE):
            backend.model.dropout = None
        return backend

    @cached_property
    def backend(self) -> tokenizers.Tokenizer:
        """`source`, loaded. Threads share it, so it is never reconfigured."""
        return self._new_backend()

    @cached_property
    def literal_backend(self) -> tokenizers.Tokenizer:
        """An encoder that takes special tokens in the text as ordinary text."""
        backend = self._new_backend()
        backend.encode_special_tokens = True
        return backend

    @cached_property
    def _sentencepiece_encoder(self) -> SentencePieceEncoder | None:
        if self.sentencepiece is None:
            return None
        added = self.backend.get_added_tokens_decoder()
        return SentencePieceEncoder(self.sentencepiece, added, legacy=self.config.get("legacy") is not False)

    @cached_property
    def spec(self) -> dict[str, Any]:
        """tokenizer.json, parsed. It is shared, so callers must not change it."""
        return json.loads(self.source)

    @property
    def merges(self) -> list[list[str]]:
        """The two halves of each merge of a BPE, in order. A file stores them as lists or as "left right"."""
        stored = self.spec["model"].get("merges", ())
        return [merge.split(" ", 1) if isinstance(merge, str) else merge for merge in stored]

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

    @property
    def notes(self) -> tuple[Message, ...]:
        """A sentence for each assumption that was made in loading."""
        return tuple(msg(f"tokenizer.assumed_{what}", name=self.name) for what in self.assumed)

    @property
    def roles(self) -> dict[str, str]:
        """The token of each role that has one, such as {"eos": "</s>", "image": "<image>"}."""
        extra = self.config.get("extra_special_tokens")
        named = {**self.config, **(extra if isinstance(extra, dict) else {})}
        texts = {key: token_text(token) for key, token in named.items() if key.endswith("_token")}
        return {key.removesuffix("_token"): text for key, text in texts.items() if text}

    @property
    def chat_template(self) -> str | None:
        """The Jinja template for chats. Of several, it is the one named "default"."""
        template = self.config.get("chat_template")
        if isinstance(template, list):
            template = {entry["name"]: entry["template"] for entry in template}
        return (template.get("default") if isinstance(template, dict) else template) or None

    def role(self, role: str) -> str | None:
        return self.roles.get(role)

    def role_id(self, role: str) -> int | None:
        token = self.role(role)
        return None if token is None else self.backend.token_to_id(token)

    def encode(self, text: str) -> list[int]:
        """The ids of `text`. No special tokens are added; one written in the text is one id."""
        return self.encode_batch([text])[0]

    def encode_batch(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.encodings(texts)]

    def count_tokens(self, texts: Sequence[str]) -> int:
        return sum(map(len, self.encodings(texts)))

    def decode(self, ids: Sequence[int]) -> str:
        """The text of `ids`, special tokens included."""
        for id_ in set(ids):
            if not 0 <= id_ < 2**32 or self.backend.id_to_token(id_) is None:
                raise InputError("tokenizer.no_such_id", name=self.name, id=int(id_), size=self.vocab_size)
        return self.backend.decode(list(ids), skip_special_tokens=False)

    def encodings(
        self, texts: Sequence[str], *, offsets: bool = False, literal_special: bool = False
    ) -> Sequence[Encoding]:
        """The tokens of each text. Offsets take longer, and are valid only if they are asked for."""
        try:
            if encoder := self._sentencepiece_encoder:
                return encoder.encode(texts, offsets=offsets, literal_special=literal_special)
            backend = self.literal_backend if literal_special else self.backend
            # The batch calls release the GIL, so a long text does not stall other threads.
            encode = backend.encode_batch if offsets else backend.encode_batch_fast
            return encode(list(texts), add_special_tokens=False)
        except Exception as error:  # tokenizers raises nothing narrower, e.g. when [UNK] is missing
            raise InputError("tokenizer.cannot_encode", name=self.name, cause=error) from error


def steps_of(stage: Any) -> list[dict[str, Any]]:
    """A normaliser's or pre-tokenizer's steps in order, as tokenizer.json has them, without parsing all of it."""
    return [] if stage is None else _flattened(json.loads(stage.__getstate__()))


def _flattened(step: dict[str, Any]) -> list[dict[str, Any]]:
    if step["type"] != "Sequence":
        return [step]
    inner = step.get("normalizers") or step.get("pretokenizers") or []
    return [each for part in inner for each in _flattened(part)]
