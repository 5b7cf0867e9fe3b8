"""The two older layouts of transformers: BERT's vocab.txt, and GPT-2's vocab.json with merges.txt."""

import json
from pathlib import Path
from typing import Any

import tokenizers
from pydantic import StrictInt
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from mmkit.errors import InputError
from mmkit.store.json_files import validated
from mmkit.tokenizer.core import Tokenizer, token_text
from mmkit.tokenizer.formats.classes import FAMILY
from mmkit.tokenizer.formats.config import Config
from mmkit.tokenizer.formats.patterns import GPT2, PATTERNS, word_cutter
from mmkit.tokenizer.formats.reading import byte_level_bpe, check_vocab_size, read_text

# The names of the two files of a pair. Both may have the same prefix, as in ko-vocab.json and ko-merges.txt.
_PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))


def read_wordpiece(file: Path, name: str, config: Config) -> Tokenizer:
    lines = read_text(file, name).removesuffix("\n").split("\n")
    check_vocab_size(name, len(lines))
    vocab = {line.rstrip(): id_ for id_, line in enumerate(lines)}
    values = _with_roles(config, vocab, "bert", "mpnet")
    unknown, cls, sep = (token_text(values.get(f"{role}_token")) for role in ("unk", "cls", "sep"))
    if unknown not in vocab:
        raise InputError("tokenizer.no_unknown_token", name=name, token=unknown or "[UNK]")
    # BERT's class lowercases unless told otherwise, and that takes each Hangul syllable apart.
    values.setdefault("do_lower_case", bool(config.values))
    backend = tokenizers.Tokenizer(models.WordPiece(vocab, unk_token=unknown))
    backend.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=values.get("tokenize_chinese_chars") is not False,
        strip_accents=values.get("strip_accents"),
        lowercase=bool(values["do_lower_case"]),
    )
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    if cls in vocab and sep in vocab:
        backend.post_processor = processors.BertProcessing((sep, vocab[sep]), (cls, vocab[cls]))
    return Tokenizer(name, backend.to_str(pretty=True), values, assumed=() if config.values else ("cased",))


def read_vocab_and_merges(file: Path, name: str, config: Config) -> Tokenizer:
    """`file` may be the vocabulary or the merges; the other is found beside it."""
    vocab_file, merges_file = _pair(file, name)
    vocab = validated(
        json.loads(read_text(vocab_file, name)), dict[str, StrictInt], f"{name}: {vocab_file.name}"
    )
    check_vocab_size(name, len(vocab))
    merges = []
    for number, line in enumerate(read_text(merges_file, name).split("\n"), 1):
        if line.strip() and not line.startswith("#version"):
            left, _, right = line.strip(" ").partition(" ")
            if not (left in vocab and right in vocab and left + right in vocab):
                raise InputError("tokenizer.bad_merge", name=name, file=merges_file.name, line=number)
            merges.append((left, right))
    alphabet = set(pre_tokenizers.ByteLevel.alphabet())
    if "Ġ" not in vocab or any(
        right.endswith("</w>") or set(left + right) - alphabet for left, right in merges
    ):
        raise InputError("tokenizer.not_byte_level", name=name)

    values = _with_roles(config, vocab, "roberta", "gpt2")
    is_qwen, prefix_space = config.family is FAMILY["qwen2"], bool(values.get("add_prefix_space"))
    cutter = word_cutter([PATTERNS["qwen2"] if is_qwen else GPT2], prefix_space=prefix_space)
    backend = byte_level_bpe(vocab, merges, cutter)
    if is_qwen:
        backend.normalizer = normalizers.NFC()
    cls, sep = (token_text(values.get(f"{role}_token")) for role in ("cls", "sep"))
    if cls in vocab and sep in vocab:
        ends = (sep, vocab[sep]), (cls, vocab[cls])
        backend.post_processor = processors.RobertaProcessing(*ends, add_prefix_space=prefix_space)
    return Tokenizer(name, backend.to_str(pretty=True), values)


def _pair(file: Path, name: str) -> tuple[Path, Path]:
    beside = {path.name.lower(): path for path in file.parent.iterdir()}
    for pair in _PAIRS:
        for ending in pair:
            prefix = file.name.lower().removesuffix(ending)
            if prefix != file.name.lower() and all(prefix + part in beside for part in pair):
                return beside[prefix + pair[0]], beside[prefix + pair[1]]
    raise InputError("tokenizer.half_a_pair", name=name)


def _with_roles(config: Config, vocab: dict[str, int], *usual_families: str) -> dict[str, Any]:
    """The config with its roles. If it names no class, they are guessed from tokens such as [CLS] or <s>."""
    if config.family is not None:
        return config.completed
    found = (
        {role: token for role, token in FAMILY[family].roles.items() if token in vocab}
        for family in usual_families
    )
    return {f"{role}_token": token for role, token in max(found, key=len).items()} | config.completed
