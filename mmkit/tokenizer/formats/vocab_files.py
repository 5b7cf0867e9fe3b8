"""The two older layouts of transformers: BERT's vocab.txt, and GPT-2's vocab.json with merges.txt."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import tokenizers
from pydantic import StrictInt
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from mmkit.errors import InputError
from mmkit.store.json_files import validated
from mmkit.tokenizer.core import Assumption, Tokenizer, token_text
from mmkit.tokenizer.formats.classes import FAMILY
from mmkit.tokenizer.formats.config import Config
from mmkit.tokenizer.formats.patterns import GPT2, PATTERNS, word_cutter
from mmkit.tokenizer.formats.reading import byte_level_bpe, check_vocab_size, read_text, word_mark_decoder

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
    # BERT's class lowercases unless told otherwise. That strips accents, which takes each Hangul syllable apart.
    assumed: tuple[Assumption, ...] = () if config.values else ("cased",)
    if _is_of_jamo(vocab) and values.get("strip_accents") is None:
        has_capitals = any(token != token.lower() for token in vocab if not token.startswith(("[", "<")))
        values.setdefault("do_lower_case", bool(config.values) or not has_capitals)
        assumed = () if config.values and values["do_lower_case"] else ("jamo",)
        values["strip_accents"] = True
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
    return Tokenizer(name, backend.to_str(pretty=True), values, assumed=assumed)


def _is_of_jamo(vocab: dict[str, int]) -> bool:
    """Whether Hangul stands in the vocabulary mostly as jamo, as in KR-BERT's, and not as syllables."""
    text = "".join(vocab)
    return len(re.findall("[\u1100-\u11ff]", text)) > len(re.findall("[가-힣]", text))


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
    marks_ends = any(right.endswith("</w>") for _, right in merges)
    if marks_ends or "Ġ" not in vocab or any(set(left + right) - alphabet for left, right in merges):
        if marks_ends or "▁" not in vocab:
            raise InputError("tokenizer.not_byte_level", name=name)
        return _with_word_marks(name, vocab, merges, config)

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


def _with_word_marks(
    name: str, vocab: dict[str, int], merges: list[tuple[str, str]], config: Config
) -> Tokenizer:
    """A BPE that begins words with "▁", built as tokenizers' SentencePieceBPETokenizer unless its tokens forbid it."""
    usual = FAMILY["llama"].defaults | {"pad_token": "<pad>", "mask_token": "<mask>"}
    own = Config(config.values).completed  # GPT-2's or BART's class would read the files as byte-level
    values = {key: token for key, token in usual.items() if token in vocab} | own
    values.pop("tokenizer_class", None)
    unknown = next((t for t in (token_text(values.get("unk_token")), "<unk>", "[UNK]") if t in vocab), None)
    has_bytes = "<0xEA>" in vocab
    backend = tokenizers.Tokenizer(models.BPE(vocab, merges, unk_token=unknown, byte_fallback=has_bytes))
    if all(unicodedata.is_normalized("NFKC", token) for token in vocab):
        backend.normalizer = normalizers.NFKC()
    scheme = "never" if values.get("add_prefix_space") is False else "always"
    within_words = not any("▁" in right for _, right in merges)
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme, split=within_words)
    backend.decoder = word_mark_decoder(prefix_space=scheme == "always")
    return Tokenizer(name, backend.to_str(pretty=True), values, assumed=("word_marks",))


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
