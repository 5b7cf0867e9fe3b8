"""A .tiktoken file: one token a line, in base64, with its rank. It holds no word pattern or special tokens."""

import base64
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mmkit import limits
from mmkit.errors import InputError
from mmkit.store.json_files import parse_json
from mmkit.store.pinned import PinnedFile
from mmkit.tokenizer.bytelevel import stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.config import Config, checked_config
from mmkit.tokenizer.formats.patterns import tiktoken_cutter
from mmkit.tokenizer.formats.reading import (
    byte_level_bpe,
    check_vocab_size,
    merges_from_ranks,
    read_bytes,
    read_text,
)

SIDECAR_VERSION = 1
_END = "<|endoftext|>"


@dataclass(frozen=True)
class Sidecar:
    """What NAME.tiktoken.json adds to NAME.tiktoken."""

    pattern: str
    special_tokens: dict[str, Annotated[int, Field(strict=True, ge=0, lt=limits.MAX_VOCAB_SIZE)]] = field(
        default_factory=dict
    )
    tokenizer_config: dict[str, Any] = field(default_factory=dict)


def _published(name: str, size_bytes: int, sha256: str) -> PinnedFile:
    file = f"{name}_base.tiktoken"
    url = f"https://openaipublic.blob.core.windows.net/encodings/{file}"
    return PinnedFile("openai/tiktoken", "", file, size_bytes, sha256, url)


# The encodings that load by name.
DOWNLOADS = {
    "o200k": _published(
        "o200k", 3_613_922, "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
    ),
    "cl100k": _published(
        "cl100k", 1_681_126, "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
    ),
}
_FILL_IN = {"<|fim_prefix|>": 100_258, "<|fim_middle|>": 100_259, "<|fim_suffix|>": 100_260}
# What tiktoken adds to each of its own files, by the file's SHA-256. The last two are r50k and p50k.
KNOWN_ENCODINGS = {
    DOWNLOADS["o200k"].sha256: Sidecar("o200k", {_END: 199_999, "<|endofprompt|>": 200_018}),
    DOWNLOADS["cl100k"].sha256: Sidecar("cl100k", {_END: 100_257, **_FILL_IN, "<|endofprompt|>": 100_276}),
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930": Sidecar("gpt2", {_END: 50_256}),
    "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069": Sidecar("gpt2", {_END: 50_256}),
}


def sidecar_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.json")


def read_tiktoken(file: Path, name: str, config: Config, pattern: str | None = None) -> Tokenizer:
    """Without `pattern`, the sidecar gives the word pattern, or else the known encoding, or else GPT-2's is used."""
    text = read_text(file, name)
    ranks = _ranks(text, name)
    known = KNOWN_ENCODINGS.get(hashlib.sha256(text.encode()).hexdigest())
    if (path := sidecar_of(file)).is_file():
        known = parse_json(read_bytes(path, name), Sidecar, path.name, versions=(SIDECAR_VERSION,))
    sidecar = known or Sidecar("gpt2")
    # With a sidecar or a known encoding, the folder's configs are ignored: they may be another tokenizer's.
    values = checked_config(sidecar.tokenizer_config, path.name) if known else config.completed
    if _END in sidecar.special_tokens and not values:
        values["eos_token"] = _END

    vocab = {stored_form(token): rank for token, rank in ranks.items()}
    declared = {token["content"]: int(id_) for id_, token in values.get("added_tokens_decoder", {}).items()}
    vocab |= declared | sidecar.special_tokens
    if len(set(vocab.values())) < len(vocab):
        raise InputError("tokenizer.same_id", name=name)
    merges = merges_from_ranks(ranks).values()
    backend = byte_level_bpe(
        vocab,
        [(stored_form(left), stored_form(right)) for left, right in filter(None, merges)],
        tiktoken_cutter(pattern or sidecar.pattern),
        whole_words=None in merges,  # tiktoken looks a whole word up first, which matters only for these
    )
    backend.add_special_tokens(list(sidecar.special_tokens))
    source = backend.to_str(pretty=True)
    return Tokenizer(name, source, values, assumed=() if pattern or known else ("gpt2_pattern",))


def _ranks(text: str, name: str) -> dict[bytes, int]:
    ranks = {}
    for number, line in enumerate(text.split("\n"), 1):
        if fields := line.split():
            try:
                token, rank = fields
                ranks[base64.b64decode(token)] = int(rank)
            except ValueError as error:
                raise InputError("tokenizer.bad_rank", name=name, line=number) from error
    check_vocab_size(name, max(ranks.values(), default=-1) + 1)
    if missing := sum(bytes([byte]) not in ranks for byte in range(256)):
        raise InputError("tokenizer.missing_bytes", name=name, count=missing)
    return ranks
