"""The tokenizer in a GGUF file, with the ids that llama.cpp gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenizers import AddedToken

from mmkit.errors import InputError
from mmkit.store.json_files import validated
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.building import add_ends, byte_level_bpe
from mmkit.tokenizer.formats.config import Config, checked_config
from mmkit.tokenizer.formats.gguf_header import Header
from mmkit.tokenizer.formats.patterns import GGUF_PRE, word_cutter
from mmkit.tokenizer.formats.reading import check_vocab_size
from mmkit.tokenizer.formats.sentencepiece_model import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    USER_DEFINED,
    added_tokens,
    from_model,
)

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
        metadata = Header(stream, name).metadata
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
