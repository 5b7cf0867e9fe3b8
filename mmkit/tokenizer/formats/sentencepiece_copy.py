"""Writes a tokenizer.json in SentencePiece's style as a tokenizer.model with the same ids.

llama.cpp's converter takes the scores of Llama's and Gemma's tokens from that file. Without it, Gemma's
conversion fails and Llama's gives every token the same score.
"""

import re
from itertools import pairwise
from typing import Any

import numpy as np
from tokenizers import models

from mmkit.tokenizer.core import Tokenizer, steps_of
from mmkit.tokenizer.formats.sentencepiece_model import BYTE, CONTROL, NORMAL, UNKNOWN, USER_DEFINED

BYTE_TOKEN = re.compile("<0x[0-9A-F]{2}>")


def sentencepiece_copy(tokenizer: Tokenizer, earlier: bytes | None) -> bytes | None:
    """The model's bytes, or None for a tokenizer that SentencePiece cannot express.

    `earlier` is the model that the tokenizer came from, perhaps with other tokens. Its normaliser is kept, and so
    are the types and scores of the tokens that remain.
    """
    backend = tokenizer.backend
    if not isinstance(backend.model, models.BPE) or not (earlier or _needs_no_more_settings(tokenizer)):
        return None
    from google.protobuf.message import DecodeError
    from sentencepiece import SentencePieceProcessor
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    try:
        model = ModelProto.FromString(earlier) if earlier else _with_settings(ModelProto(), tokenizer)
    except DecodeError:
        return sentencepiece_copy(tokenizer, None)
    tokens = [backend.id_to_token(id_) or "" for id_ in range(tokenizer.vocab_size)]
    if backend.model.byte_fallback and "<0x09>" not in tokens and "\t" in tokens:
        tokens[tokens.index("\t")] = "<0x09>"  # Gemma's tokenizer.json spells this one byte as a character.
    old = {piece.piece: (piece.score, piece.type) for piece in model.pieces}
    added = {token.content: token.special for token in backend.get_added_tokens_decoder().values()}

    def type_of(token: str) -> int:
        if token == backend.model.unk_token:
            return UNKNOWN
        if token in old:
            return old[token][1]
        if backend.model.byte_fallback and BYTE_TOKEN.fullmatch(token):
            return BYTE
        return NORMAL if token not in added else CONTROL if added[token] else USER_DEFINED

    types = {token: type_of(token) for token in tokens}
    scores = _scores(tokenizer, [token for token in tokens if types[token] == NORMAL], old)
    model.ClearField("pieces")
    for token in tokens:
        model.pieces.add(piece=token, score=scores.get(token, 0.0), type=types[token])
    model.trainer_spec.vocab_size = len(tokens)
    model.normalizer_spec.add_dummy_prefix = adds_word_mark(tokenizer)
    content = model.SerializeToString()
    try:
        SentencePieceProcessor(model_proto=content)
    except (RuntimeError, ValueError):  # It needs an unknown token, ids without gaps, and all bytes or none.
        return None
    return content


def adds_word_mark(tokenizer: Tokenizer) -> bool:
    """Whether a text gets a "▁" before its first word."""
    steps = [*steps_of(tokenizer.backend.normalizer), *steps_of(tokenizer.backend.pre_tokenizer)]
    return any(step["type"] == "Prepend" or step.get("prepend_scheme", "never") != "never" for step in steps)


def _needs_no_more_settings(tokenizer: Tokenizer) -> bool:
    """Whether it is as Llama's and Gemma's are: it falls back on bytes, and changes nothing but spaces."""
    backend = tokenizer.backend
    steps = [*steps_of(backend.normalizer), *steps_of(backend.pre_tokenizer)]
    return (
        backend.model.byte_fallback
        and backend.token_to_id("▁") is not None
        and all(
            step["type"] in ("Prepend", "Metaspace") or step.get("pattern") == {"String": " "}
            for step in steps
        )
    )


def _with_settings(model: Any, tokenizer: Tokenizer) -> Any:
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    trainer.model_type, trainer.byte_fallback = trainer.BPE, True
    for role in ("bos", "eos", "unk", "pad"):
        if (id_ := tokenizer.role_id(role)) is not None:
            setattr(trainer, f"{role}_id", id_)
            setattr(trainer, f"{role}_piece", tokenizer.role(role))
    normalizer.name, normalizer.remove_extra_whitespaces = "identity", False
    return model


def _scores(tokenizer: Tokenizer, tokens: list[str], old: dict[str, tuple[float, int]]) -> dict[str, float]:
    """SentencePiece first joins the pair whose token has the highest score, so scores fall as merges go on."""
    ordinary = set(tokens)
    merged = [token for token in dict.fromkeys(map("".join, tokenizer.merges)) if token in ordinary]
    scores = {token: old[token][0] for token in tokens if token in old}
    if any(first < second for first, second in pairwise(scores.get(token, -np.inf) for token in merged)):
        scores = {}  # The earlier model is not the one that these merges came from.
    lowest = min(scores.values(), default=0.0)
    # Llama scores its runs of spaces -1e9, where the 32-bit floats of the file are 64 apart.
    step = max(1.0, 2 * float(np.spacing(np.float32(abs(lowest)))))
    new = [token for token in dict.fromkeys([*merged, *tokens]) if token not in scores]
    return scores | {token: lowest - step * number for number, token in enumerate(new, 1)}
