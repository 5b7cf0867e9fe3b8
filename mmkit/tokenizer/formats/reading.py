"""What the readers of all formats share: bounded reading, errors that name the file, and building a BPE."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, AnyStr

import tokenizers
from tokenizers import decoders, models, pre_tokenizers, processors

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer, token_text


def check_bytes(name: str, size_bytes: int) -> None:
    if size_bytes > limits.MAX_TOKENIZER_BYTES:
        raise InputError("tokenizer.too_large", name=name, limit_mib=limits.MAX_TOKENIZER_BYTES // 2**20)


def check_vocab_size(name: str, size: int) -> None:
    if not 0 < size <= limits.MAX_VOCAB_SIZE:
        raise InputError("tokenizer.bad_size", name=name, size=size, limit=limits.MAX_VOCAB_SIZE)


def read_bytes(file: Path, name: str) -> bytes:
    check_bytes(name, file.stat().st_size)
    return file.read_bytes()


def as_text(content: bytes, errors: str = "strict") -> str:
    """Decode UTF-8 or UTF-16, with or without a byte-order mark. These are what tokenizers' files come in."""
    return content.decode(json.detect_encoding(content), errors)


def read_text(file: Path, name: str) -> str:
    try:
        return as_text(read_bytes(file, name)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InputError("tokenizer.not_unicode", name=name, file=file.name) from error


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Report whatever a format's library raises as a damaged file of this kind."""
    try:
        yield
    except (InputError, OSError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # some damaged files make tokenizers panic, which is no Exception
        raise InputError("tokenizer.damaged", name=name, kind=kind, cause=str(error)[:200]) from error


def merges_from_ranks(ranks: Mapping[AnyStr, int]) -> dict[AnyStr, tuple[AnyStr, AnyStr] | None]:
    """The merge that makes each token of two or more units, in rank order. None means that no merge does.

    tiktoken and SentencePiece store no merges: they join whichever neighbours form the token of lowest rank.
    The merges inside a token happen in the same order whatever text surrounds it, so the last one can be
    found by encoding the token alone.
    """
    return {token: _last_merge(token, ranks) for token in sorted(ranks, key=ranks.__getitem__) if token[1:]}


def _last_merge(token: AnyStr, ranks: Mapping[AnyStr, int]) -> tuple[AnyStr, AnyStr] | None:
    if len(token) > limits.MAX_TOKEN_BYTES:
        raise ValueError(f"a token is longer than {limits.MAX_TOKEN_BYTES:,} bytes")
    rank_of, never = ranks.get, math.inf
    parts = [token[at : at + 1] for at in range(len(token))]
    joined = [rank_of(token[at : at + 2], never) for at in range(len(token) - 1)]  # of each two neighbours
    while len(parts) > 2:
        if (lowest := min(joined)) == never:
            return None
        at = joined.index(lowest)
        parts[at] += parts.pop(at + 1)
        del joined[at]
        if at:
            joined[at - 1] = rank_of(parts[at - 1] + parts[at], never)
        if at < len(joined):
            joined[at] = rank_of(parts[at] + parts[at + 1], never)
    return parts[0], parts[1]


def byte_level_bpe(
    vocab: dict[str, int],
    merges: list[tuple[str, str]],
    cutter: pre_tokenizers.PreTokenizer,
    *,
    whole_words: bool = False,
) -> tokenizers.Tokenizer:
    backend = tokenizers.Tokenizer(models.BPE(vocab, merges, ignore_merges=whole_words))
    backend.pre_tokenizer = cutter
    backend.decoder = decoders.ByteLevel()
    return backend


def word_mark_decoder(*, prefix_space: bool) -> decoders.Decoder:
    """The decoder of a vocabulary that spells a space "▁" and a byte "<0xEA>"."""
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    return decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)] if prefix_space else steps)


def add_ends(backend: tokenizers.Tokenizer, config: Mapping[str, Any]) -> None:
    """Have the saved tokenizer.json put bos and eos around a text where `add_bos_token` or `add_eos_token` asks."""
    roles = {role: token_text(config.get(f"{role}_token")) or "" for role in ("bos", "eos")}
    ids = {role: backend.token_to_id(token) for role, token in roles.items()}
    ends = [role for role, id_ in ids.items() if config.get(f"add_{role}_token") and id_ is not None]
    if ends:
        single = [part for part in ("bos", "$A", "eos") if part in (*ends, "$A")]
        pair = single + [f"{part.replace('$A', '$B')}:1" for part in single]
        tokens = [{"id": role, "ids": [ids[role]], "tokens": [roles[role]]} for role in ends]
        backend.post_processor = processors.TemplateProcessing(single, pair, tokens)


def added_ends(tokenizer: Tokenizer) -> dict[str, bool]:
    """Whether tokenizer.json puts bos and eos around a text, under the config's keys for that."""
    ids = tokenizer.backend.encode("").ids
    has_bos = ids[:1] == [tokenizer.role_id("bos")]
    return {"add_bos_token": has_bos, "add_eos_token": ids[has_bos:][-1:] == [tokenizer.role_id("eos")]}
