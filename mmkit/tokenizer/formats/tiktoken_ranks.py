"""Vocabularies of ranked bytes: a .tiktoken file, and Mistral's tekken.json.

A .tiktoken file has one token a line, in base64, with its rank. It holds no word pattern or special tokens.
"""

import base64
import hashlib
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import tokenizers

from mmkit.errors import InputError
from mmkit.store.json_files import parse_json
from mmkit.tokenizer.bytelevel import stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.config import Config, checked_config
from mmkit.tokenizer.formats.patterns import PATTERNS, tiktoken_cutter
from mmkit.tokenizer.formats.published_ranks import KNOWN_ENCODINGS, Sidecar
from mmkit.tokenizer.formats.reading import (
    add_ends,
    byte_level_bpe,
    check_vocab_size,
    merges_from_ranks,
    read_bytes,
    read_text,
)

SIDECAR_VERSION = 1
_END = "<|endoftext|>"
# The special tokens of a tekken.json that is too old to list them.
_TEKKEN_SPECIAL = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] "
    "[IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)


def sidecar_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.json")


def known_encoding(file: Path, name: str) -> Sidecar | None:
    """What the file's sidecar says, or else its publisher. An editor may have changed the ends of its lines."""
    if (path := sidecar_of(file)).is_file():
        return parse_json(read_bytes(path, name), Sidecar, path.name, versions=(SIDECAR_VERSION,))
    return KNOWN_ENCODINGS.get(hashlib.sha256(f"{read_text(file, name).strip()}\n".encode()).hexdigest())


def read_tiktoken(file: Path, name: str, config: Config, pattern: str | None = None) -> Tokenizer:
    """Without `pattern`, the word pattern must be known, or the tokens must leave no doubt that it is GPT-2's."""
    ranks, known = _ranks(read_text(file, name), name), known_encoding(file, name)
    sidecar = known or Sidecar("gpt2")
    # With a known encoding, the folder's configs are ignored: they may be another tokenizer's.
    values = checked_config(sidecar.tokenizer_config, sidecar_of(file).name) if known else config.completed
    if _END in sidecar.special_tokens and not values:
        values["eos_token"] = _END
    backend = _backend(name, ranks, pattern or sidecar.pattern, sidecar.special_tokens, values)
    source = backend.to_str(pretty=True)
    if not (pattern or known):
        _check_that_gpt2s_pattern_is_sure(name, ranks, backend)
    return Tokenizer(name, source, values)


def _check_that_gpt2s_pattern_is_sure(
    name: str, ranks: dict[bytes, int], backend: tokenizers.Tokenizer
) -> None:
    """It is sure if it can make every token, and any other pattern that can do so gives the same ids.

    No other pattern is ever sure. Those in use have variants that the tokens cannot tell apart, such as one that
    groups digits from the right.
    """
    tokens = [token.decode(errors="ignore") for token in ranks]
    cutters = {pattern: tiktoken_cutter(pattern) for pattern in PATTERNS}

    def is_in_a_word(token: str, pattern: str) -> bool:
        # A token may be only a part of a word, as "'r" is of "'re".
        texts = (f"{before}{token}{after}" for before, after in product(("", "."), ("", "e", "l")))
        return any(len(cutters[pattern].pre_tokenize_str(text)) < 2 for text in texts)

    def ids(pattern: str, before: str) -> list[list[int]]:
        backend.pre_tokenizer = cutters[pattern]
        return [each.ids for each in backend.encode_batch_fast([f"{before}{token}a" for token in tokens])]

    fitting = [pattern for pattern in PATTERNS if all(is_in_a_word(token, pattern) for token in tokens)]
    # These starts move the cuts in numbers, contractions, signs and spaces.
    trials = product(set(fitting) - {"gpt2"}, ("1", "11", "'", ".", " ", "a"))
    if "gpt2" not in fitting or any(ids(other, before) != ids("gpt2", before) for other, before in trials):
        key = "tokenizer.which_pattern" if fitting else "tokenizer.no_pattern_fits"
        raise InputError(key, name=name, patterns=", ".join(fitting or PATTERNS))


@dataclass
class _TekkenSettings:
    pattern: str
    default_vocab_size: int
    default_num_special_tokens: int


@dataclass
class _TekkenToken:
    rank: int
    token_bytes: str = ""
    token_str: str | None = None


@dataclass
class _Tekken:
    config: _TekkenSettings
    vocab: list[_TekkenToken]
    special_tokens: list[_TekkenToken] | None = None


def read_tekken(file: Path, name: str, _: Config) -> Tokenizer:
    """The special tokens take the first ids. The file lists more ranks than the model uses."""
    tekken = parse_json(read_bytes(file, name), _Tekken, name)
    size, first = tekken.config.default_vocab_size, tekken.config.default_num_special_tokens
    check_vocab_size(name, size)
    ranks = {base64.b64decode(t.token_bytes): first + t.rank for t in tekken.vocab if first + t.rank < size}
    _check_ranks(ranks, name)
    listed = {token.rank: token.token_str for token in tekken.special_tokens or ()}
    listed = listed or dict(enumerate(_TEKKEN_SPECIAL.split()))
    special = {listed.get(id_) or f"<SPECIAL_{id_}>": id_ for id_ in range(first)}
    roles = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    values = {key: token for key, token in roles.items() if token in special} | {"add_bos_token": True}
    return Tokenizer(
        name, _backend(name, ranks, tekken.config.pattern, special, values).to_str(pretty=True), values
    )


def _backend(
    name: str, ranks: dict[bytes, int], pattern: str, special: dict[str, int], config: dict[str, Any]
) -> tokenizers.Tokenizer:
    vocab = {stored_form(token): rank for token, rank in ranks.items()}
    declared = {token["content"]: int(id_) for id_, token in config.get("added_tokens_decoder", {}).items()}
    vocab |= declared | special
    if len(set(vocab.values())) < len(vocab):
        raise InputError("tokenizer.same_id", name=name)
    merges = merges_from_ranks(ranks).values()
    backend = byte_level_bpe(
        vocab,
        [(stored_form(left), stored_form(right)) for left, right in filter(None, merges)],
        tiktoken_cutter(pattern),
        whole_words=None in merges,  # tiktoken looks a whole word up first, which matters only for these
    )
    backend.add_special_tokens(list(special))
    add_ends(backend, config)
    return backend


def _ranks(text: str, name: str) -> dict[bytes, int]:
    ranks = {}
    for number, line in enumerate(text.split("\n"), 1):
        if fields := line.split():
            try:
                token, rank = fields
                ranks[base64.b64decode(token)] = int(rank)
            except ValueError as error:
                raise InputError("tokenizer.bad_rank", name=name, line=number) from error
    _check_ranks(ranks, name)
    return ranks


def _check_ranks(ranks: dict[bytes, int], name: str) -> None:
    check_vocab_size(name, max(ranks.values(), default=-1) + 1)
    if missing := sum(bytes([byte]) not in ranks for byte in range(256)):
        raise InputError("tokenizer.missing_bytes", name=name, count=missing)
