"""The tokenizer in a GGUF file, with the ids that llama.cpp gives."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors

from mmkit import limits
from mmkit.errors import InputError
from mmkit.store.json_files import validated
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.config import Config, checked_config
from mmkit.tokenizer.formats.gguf_pre import GGUF_PRE
from mmkit.tokenizer.formats.patterns import word_cutter
from mmkit.tokenizer.formats.reading import (
    add_ends,
    byte_level_bpe,
    check_bytes,
    check_vocab_size,
    word_mark_decoder,
)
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
_ROLES = {
    "bos": "bos",
    "eos": "eos",
    "unk": "unknown",
    "pad": "padding",
    "sep": "seperator",
    "cls": "cls",
    "mask": "mask",
}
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
    add_space_prefix: bool | None = None
    remove_extra_whitespaces: bool = False
    precompiled_charsmap: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _Contents:
    name: str
    vocabulary: _Vocabulary
    metadata: dict[str, Any]
    config: dict[str, Any]

    @property
    def added(self) -> list[AddedToken]:
        """llama.cpp knows by a model's name which of these take the spaces beside them."""
        tokens = added_tokens(zip(self.vocabulary.tokens, self.vocabulary.token_type, strict=True))
        model_name = str(self.metadata.get("general.name")).lower()
        is_phi = "phi-3" in model_name or "phi3" in model_name
        strips_mask = (
            "modern-bert" in model_name
            or self.vocabulary.pre.startswith("jina-v2")
            or self.metadata.get("general.architecture") in ("nomic-bert-moe", "jina-bert-v3")
        )
        return [
            AddedToken(
                token.content,
                lstrip=strips_mask and token.content in ("<mask>", "[MASK]"),
                rstrip=is_phi and token.content not in ("<unk>", "<s>", "<|endoftext|>"),
                normalized=False,
                special=token.special,
            )
            for token in tokens
        ]


def read_gguf(file: Path, name: str, _: Config) -> Tokenizer:
    with file.open("rb") as stream:
        metadata = GgufHeader(stream, name).metadata
    keys = {key.removeprefix(_PREFIX): value for key, value in metadata.items() if key.startswith(_PREFIX)}
    if "tokens" not in keys:
        raise InputError("tokenizer.gguf_no_tokenizer", name=name)
    vocabulary = validated(keys, _Vocabulary, name, _PREFIX.rstrip("."))
    if vocabulary.model not in _MODELS:
        raise InputError("tokenizer.gguf_unknown_model", name=name, model=vocabulary.model[:100])
    tokens = vocabulary.tokens = [token or f"[EMPTY_{id_}]" for id_, token in enumerate(vocabulary.tokens)]
    check_vocab_size(name, len(tokens))
    types = zip(tokens, vocabulary.token_type or [NORMAL] * len(tokens), strict=True)
    vocabulary.token_type = [CONTROL if token in _TURN_ENDS else type_ for token, type_ in types]

    build, usual_ids = _MODELS[vocabulary.model]
    ids = {role: keys.get(f"{key}_token_id", usual_ids.get(role, -1)) for role, key in _ROLES.items()}
    config = {f"{role}_token": tokens[id_] for role, id_ in ids.items() if id_ in range(len(tokens))}
    config |= {key: keys[key] for key in ("add_bos_token", "add_eos_token") if key in keys}
    if template := metadata.get("tokenizer.chat_template"):
        config["chat_template"] = template
    return build(_Contents(name, vocabulary, metadata, checked_config(config, name)))


def _bpe(file: _Contents) -> Tokenizer:
    name, vocabulary = file.name, file.vocabulary
    pre = "gemma4" if vocabulary.model == "gemma4" else vocabulary.pre
    rule = GGUF_PRE.get(pre or "default")
    if rule is None:
        raise InputError("tokenizer.gguf_unknown_pre", name=name, pre=pre[:100])
    config = {"add_bos_token": True} | file.config if rule.adds_bos else file.config
    if rule is GGUF_PRE["gemma4"]:
        config["add_bos_token"] = (
            True  # The first files of Gemma 4 say no by mistake, and llama.cpp overrules them.
        )
    vocab = {token: id_ for id_, token in enumerate(vocabulary.tokens)}
    pairs = [merge.partition(" ")[::2] for merge in dict.fromkeys(vocabulary.merges)]
    if rule.byte_level:
        backend = byte_level_bpe(vocab, pairs, word_cutter(rule.patterns), whole_words=rule.whole_words)
    else:
        backend = tokenizers.Tokenizer(
            models.BPE(vocab, pairs, unk_token=config.get("unk_token"), byte_fallback=True)
        )
        backend.normalizer = normalizers.Replace(" ", "▁")
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(*rule.patterns), "isolated")
        backend.decoder = word_mark_decoder(prefix_space=False)
    backend.add_tokens(file.added)
    add_ends(backend, config)
    return Tokenizer(name, backend.to_str(pretty=True), config, assumed=() if pre else ("default_pre",))


def _sentencepiece(file: _Contents) -> Tokenizer:
    """llama.cpp runs SentencePiece's BPE, or for T5 its Unigram, on the text between the added tokens."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    vocabulary, model = file.vocabulary, ModelProto()
    tokens, types, is_bpe = vocabulary.tokens, vocabulary.token_type, vocabulary.model == "llama"
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    trainer.model_type = trainer.BPE if is_bpe else trainer.UNIGRAM
    trainer.byte_fallback = BYTE in types
    normalizer.add_dummy_prefix = (
        is_bpe if vocabulary.add_space_prefix is None else vocabulary.add_space_prefix
    )
    normalizer.remove_extra_whitespaces = vocabulary.remove_extra_whitespaces and not is_bpe
    if vocabulary.precompiled_charsmap and not is_bpe:
        normalizer.name = "nmt_nfkc"
        normalizer.precompiled_charsmap = bytes(byte % 256 for byte in vocabulary.precompiled_charsmap)
    # SentencePiece needs exactly one unknown piece, and would find user-defined pieces in its own way.
    unknown = tokens.index(file.config.get("unk_token", "<unk>"))
    types = [CONTROL if type_ in (UNKNOWN, USER_DEFINED) else type_ for type_ in types]
    types[unknown] = UNKNOWN
    for token, score, type_ in zip(tokens, vocabulary.scores or [0.0] * len(tokens), types, strict=True):
        model.pieces.add(piece=token, score=score, type=type_)
    config = {"add_bos_token" if is_bpe else "add_eos_token": True} | file.config
    return from_model(model, file.name, config, file.added)


def _wordpiece(file: _Contents) -> Tokenizer:
    """The file marks the start of a word with "▁", where BERT marks the rest of it with "##"."""
    config, added = file.config, file.added
    whole = {token.content for token in added}

    def as_in_bert(token: str) -> str:
        if token in whole or re.fullmatch(r"\[.+\]", token):
            return token
        return token[1:] if token.startswith("▁") else f"##{token}"

    vocab = {as_in_bert(token): id_ for id_, token in enumerate(file.vocabulary.tokens)}
    model = models.WordPiece(
        vocab, unk_token=config["unk_token"], max_input_chars_per_word=limits.MAX_TOKEN_BYTES
    )
    backend = tokenizers.Tokenizer(model)
    lowercase = bool(file.metadata.get(f"{_PREFIX}normalizer.lowercase", True))
    strip_accents = bool(file.metadata.get(f"{_PREFIX}normalizer.strip_accents", lowercase))
    # To strip accents, llama.cpp keeps the first part of each character. Of a syllable, that is its first jamo.
    blocks = {chr(0x1100 + n): f"[{chr(0xAC00 + 588 * n)}-{chr(0xAC00 + 588 * n + 587)}]" for n in range(19)}
    steps = [normalizers.Replace(Regex(block), jamo) for jamo, block in blocks.items() if strip_accents]
    backend.normalizer = normalizers.Sequence(
        [*steps, normalizers.BertNormalizer(lowercase=lowercase, strip_accents=strip_accents)]
    )
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    backend.add_tokens(added)
    if (first := config.get("cls_token") or config.get("bos_token")) and (last := config.get("sep_token")):
        backend.post_processor = processors.BertProcessing((last, vocab[last]), (first, vocab[first]))
    return Tokenizer(file.name, backend.to_str(pretty=True), config, assumed=("first_jamo",) if steps else ())


# For each `tokenizer.ggml.model`, its reader and the ids that llama.cpp takes for roles that a file leaves out.
_MODELS: dict[str, tuple[Callable[[_Contents], Tokenizer], dict[str, int]]] = {
    "gpt2": (_bpe, {}),
    "gemma4": (_bpe, {}),
    "llama": (_sentencepiece, {"unk": 0, "bos": 1, "eos": 2}),
    "t5": (_sentencepiece, {"pad": 0, "eos": 1, "unk": 2}),
    "bert": (_wordpiece, {"pad": 0, "unk": 100, "bos": 101, "sep": 102, "mask": 103}),
}
