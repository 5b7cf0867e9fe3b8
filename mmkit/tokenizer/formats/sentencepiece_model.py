"""A SentencePiece .model file. Its own library encodes; all else uses a conversion to tokenizer.json."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers import AddedToken, Regex, models, normalizers

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.classes import FAMILY
from mmkit.tokenizer.formats.config import Config
from mmkit.tokenizer.formats.reading import (
    add_ends,
    check_vocab_size,
    merges_from_ranks,
    read_bytes,
    word_mark_decoder,
)

# The types of piece. GGUF files use the same numbers.
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
_T5_EXTRA_IDS = 100


def read_sentencepiece(file: Path, name: str, config: Config) -> Tokenizer:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model, values = ModelProto.FromString(read_bytes(file, name)), config.completed
    if config.family in (FAMILY["llama"], FAMILY["gemma"]):
        values.setdefault("add_bos_token", True)
    if values.get("add_prefix_space") is False:
        model.normalizer_spec.add_dummy_prefix = False
    if config.family is FAMILY["t5"]:
        values.setdefault("add_eos_token", True)
        _add_extra_ids(values, len(model.pieces), name)
    added = added_tokens((piece.piece, piece.type) for piece in model.pieces)
    return from_model(model, name, values, added)


def added_tokens(typed_pieces: Iterable[tuple[str, int]]) -> list[AddedToken]:
    """The pieces whose type makes them one id wherever they stand in a text."""
    return [
        AddedToken(piece, normalized=False, special=type_ != USER_DEFINED)
        for piece, type_ in typed_pieces
        if type_ in (UNKNOWN, CONTROL, USER_DEFINED)
    ]


def from_model(model: Any, name: str, config: dict[str, Any], added: list[AddedToken]) -> Tokenizer:
    """`model` is a ModelProto. A role that `config` leaves open comes from the model."""
    from sentencepiece import SentencePieceProcessor

    check_vocab_size(name, len(model.pieces))
    content = model.SerializeToString()
    processor = SentencePieceProcessor(model_proto=content)
    ids = {
        "bos": processor.bos_id(),
        "eos": processor.eos_id(),
        "unk": processor.unk_id(),
        "pad": processor.pad_id(),
    }
    config = {f"{role}_token": model.pieces[id_].piece for role, id_ in ids.items() if id_ >= 0} | config

    backend = tokenizers.Tokenizer(_pieces_model(model, ids["unk"]))
    backend.normalizer = _normalizer(model.normalizer_spec)
    backend.decoder = word_mark_decoder(prefix_space=model.normalizer_spec.add_dummy_prefix)
    backend.add_tokens(added)
    add_ends(backend, config)
    return Tokenizer(name, backend.to_str(pretty=True), config, sentencepiece=content)


def without_training_files(content: bytes) -> bytes:
    """The model without the paths and sample sentences that SentencePiece's trainer leaves in it."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(content)
    model.DiscardUnknownFields()  # Older trainers kept the sentences in `self_test_data`, a field that is gone now.
    for spec in (model.trainer_spec, model.normalizer_spec, model.denormalizer_spec):
        for field, _ in spec.ListFields():
            if field.name in ("input", "model_prefix", "seed_sentencepieces_file", "normalization_rule_tsv"):
                spec.ClearField(field.name)
    return model.SerializeToString()


def _pieces_model(model: Any, unknown_id: int) -> models.Model:
    trainer, pieces = model.trainer_spec, model.pieces
    if trainer.model_type != trainer.BPE:
        return models.Unigram(
            [(piece.piece, piece.score) for piece in pieces], unknown_id, trainer.byte_fallback
        )
    # Of equal scores SentencePiece takes the leftmost, which in a run of spaces is the longest.
    normal = sorted((p for p in pieces if p.type == NORMAL), key=lambda p: (-p.score, -len(p.piece)))
    vocab = {piece.piece: id_ for id_, piece in enumerate(pieces)}
    merges = merges_from_ranks({piece.piece: rank for rank, piece in enumerate(normal)}).values()
    return models.BPE(
        vocab,
        [merge for merge in merges if merge and merge[0] in vocab and merge[1] in vocab],
        unk_token=pieces[unknown_id].piece,
        fuse_unk=True,
        byte_fallback=trainer.byte_fallback,
    )


def _normalizer(spec: Any) -> normalizers.Normalizer:
    steps: list[normalizers.Normalizer] = []
    if spec.precompiled_charsmap:
        steps.append(normalizers.Precompiled(spec.precompiled_charsmap))
    if spec.precompiled_charsmap and "nfkc" in spec.name:
        steps.append(normalizers.NFC())  # Precompiled alone leaves decomposed Hangul as it is
    if spec.remove_extra_whitespaces:
        steps.append(normalizers.Replace(Regex(r"\A +| +\z| (?= )"), ""))
    if spec.add_dummy_prefix:
        steps.append(normalizers.Prepend("▁"))
    return normalizers.Sequence([*steps, normalizers.Replace(" ", "▁")])


def _add_extra_ids(config: dict[str, Any], size: int, name: str) -> None:
    """T5's class puts its sentinel tokens after the model's pieces, counting down."""
    count = config.get("extra_ids", _T5_EXTRA_IDS) or 0
    check_vocab_size(name, size + count)
    sentinels = {
        str(size + index): {"content": f"<extra_id_{count - 1 - index}>", "special": True}
        for index in range(count)
    }
    config["added_tokens_decoder"] = sentinels | config.get("added_tokens_decoder", {})
