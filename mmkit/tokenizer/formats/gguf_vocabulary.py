"""The tokenizer in a GGUF file, with the ids that llama.cpp gives."""

import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from tokenizers import AddedToken

from mmkit.errors import InputError
from mmkit.store.json_files import validated
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.config import Config, checked_config
from mmkit.tokenizer.formats.patterns import GGUF_PRE, word_cutter
from mmkit.tokenizer.formats.reading import add_ends, byte_level_bpe, check_bytes, check_vocab_size
from mmkit.tokenizer.formats.sentencepiece_model import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    USER_DEFINED,
    added_tokens,
    from_model,
)

MAGIC = b"GGUF"
_STRING, _ARRAY = 8, 9
# The `struct` code of each other type of value.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}


class GgufHeader:
    """The metadata at the start of a GGUF file, read without the weights after it. Damage raises ValueError.

    `metadata` has the values by key, and `content` the bytes that were read. The `gguf` package is not used: it
    needs the whole file on disk, and takes many seconds to make an array object for every token.
    """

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


_PREFIX = "tokenizer.ggml."
# GGUF's name for each role. "seperator" is the format's own spelling.
_ROLES = {"bos": "bos", "eos": "eos", "unk": "unknown", "pad": "padding", "sep": "seperator", "mask": "mask"}
# llama.cpp takes a token with one of these texts as a control token, whatever type the file gives it.
_TURN_ENDS = (
    "<|endoftext|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<|end_of_text|>",
    "<end_of_turn>",
)


@dataclass
class _Vocabulary:
    """The keys that begin with `tokenizer.ggml.`."""

    model: str
    tokens: list[str]
    pre: str = ""
    merges: list[str] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    token_type: list[int] = field(default_factory=list)
    add_space_prefix: bool = True

    @property
    def added(self) -> list[AddedToken]:
        return added_tokens(zip(self.tokens, self.token_type, strict=True))


def read_gguf(file: Path, name: str, _: Config) -> Tokenizer:
    with file.open("rb") as stream:
        metadata = GgufHeader(stream, name).metadata
    keys = {key.removeprefix(_PREFIX): value for key, value in metadata.items() if key.startswith(_PREFIX)}
    if "tokens" not in keys:
        raise InputError("tokenizer.gguf_no_tokenizer", name=name)
    vocabulary = validated(keys, _Vocabulary, name, _PREFIX.rstrip("."))
    if vocabulary.model not in ("gpt2", "llama"):
        raise InputError("tokenizer.gguf_unknown_model", name=name, model=vocabulary.model[:100])
    tokens = vocabulary.tokens = [token or f"[EMPTY_{id_}]" for id_, token in enumerate(vocabulary.tokens)]
    check_vocab_size(name, len(tokens))
    types = zip(tokens, vocabulary.token_type or [NORMAL] * len(tokens), strict=True)
    vocabulary.token_type = [CONTROL if token in _TURN_ENDS else type_ for token, type_ in types]

    ids = {role: keys.get(f"{key}_token_id", -1) for role, key in _ROLES.items()}
    config = {f"{role}_token": tokens[id_] for role, id_ in ids.items() if id_ in range(len(tokens))}
    config |= {key: keys[key] for key in ("add_bos_token", "add_eos_token") if key in keys}
    if template := metadata.get("tokenizer.chat_template"):
        config["chat_template"] = template
    config = checked_config(config, name)
    if vocabulary.model == "llama":
        return _sentencepiece(vocabulary, name, {"add_bos_token": True} | config)
    return _byte_level(vocabulary, name, config)


def _byte_level(vocabulary: _Vocabulary, name: str, config: dict[str, Any]) -> Tokenizer:
    rule = GGUF_PRE.get(vocabulary.pre or "default")
    if rule is None:
        raise InputError("tokenizer.gguf_unknown_pre", name=name, pre=vocabulary.pre[:100])
    vocab = {token: id_ for id_, token in enumerate(vocabulary.tokens)}
    pairs = (merge.partition(" ")[::2] for merge in dict.fromkeys(vocabulary.merges))
    backend = byte_level_bpe(vocab, list(pairs), word_cutter(rule.patterns), whole_words=rule.whole_words)
    backend.add_tokens(vocabulary.added)
    add_ends(backend, config)
    source = backend.to_str(pretty=True)
    return Tokenizer(name, source, config, assumed=() if vocabulary.pre else ("default_pre",))


def _sentencepiece(vocabulary: _Vocabulary, name: str, config: dict[str, Any]) -> Tokenizer:
    """llama.cpp runs SentencePiece's BPE without a normaliser, on the text between the added tokens."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model, tokens, types = ModelProto(), vocabulary.tokens, vocabulary.token_type
    model.trainer_spec.model_type = model.trainer_spec.BPE
    model.trainer_spec.byte_fallback = BYTE in types
    model.normalizer_spec.add_dummy_prefix = vocabulary.add_space_prefix
    model.normalizer_spec.remove_extra_whitespaces = False
    # SentencePiece needs exactly one unknown piece, and would find user-defined pieces in its own way.
    unknown = tokens.index(config["unk_token"]) if "unk_token" in config else tokens.index("<unk>")
    types = [CONTROL if type_ in (UNKNOWN, USER_DEFINED) else type_ for type_ in types]
    types[unknown] = UNKNOWN
    for token, score, type_ in zip(tokens, vocabulary.scores or [0.0] * len(tokens), types, strict=True):
        model.pieces.add(piece=token, score=score, type=type_)
    return from_model(model, name, config, vocabulary.added)
