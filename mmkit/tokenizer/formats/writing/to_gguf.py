"""A BPE as a GGUF file that holds a vocabulary and no weights, as llama.cpp's own test files do."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Regex, pre_tokenizers

from mmkit.i18n import Message, msg
from mmkit.store.paths import without_path
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import read_tokenizer
from mmkit.tokenizer.formats.patterns import GGUF_PRE
from mmkit.tokenizer.formats.writing import stages

NAME = "GGUF"
_BYTE_TOKEN = re.compile("<0x[0-9A-F]{2}>")
_ROLES = ("bos", "eos", "unk", "pad", "sep", "mask")


def write(tokenizer: Tokenizer, path: Path, sample: Sequence[str]) -> tuple[list[list[int]], list[Message]]:
    """Returns the ids that the file gives the sample when it is read again, and what the user should know."""
    import gguf

    writer = gguf.GGUFWriter(path, "llama")  # llama.cpp asks for an architecture even without weights
    writer.add_name(without_path(tokenizer.name))
    notes = add_vocabulary(writer, tokenizer, sample)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return read_tokenizer(path, tokenizer.name).encode_batch(sample), notes


def add_vocabulary(writer: Any, tokenizer: Tokenizer, sample: Sequence[str]) -> list[Message]:
    from gguf import TokenType

    stages.check_bpe(tokenizer, NAME)
    backend, added = tokenizer.backend, tokenizer.backend.get_added_tokens_decoder()
    byte_level = stages.is_byte_level(tokenizer)
    tokens = [backend.id_to_token(id_) for id_ in range(max(backend.get_vocab().values()) + 1)]

    def kind(id_: int, token: str | None) -> TokenType:
        if token is None:
            return TokenType.UNUSED
        if not byte_level and token == backend.model.unk_token:
            return TokenType.UNKNOWN
        if id_ in added:
            return TokenType.CONTROL if added[id_].special else TokenType.USER_DEFINED
        return TokenType.BYTE if not byte_level and _BYTE_TOKEN.fullmatch(token) else TokenType.NORMAL

    names = [f"[PAD{id_}]" if token is None else token for id_, token in enumerate(tokens)]
    merges = [
        merge.split(" ", 1) if isinstance(merge, str) else merge
        for merge in tokenizer.spec["model"]["merges"]
    ]
    if byte_level:
        notes = _add_merges(writer, tokenizer, merges, sample)
    else:
        notes = _add_scores(writer, tokenizer, merges, names)
    writer.add_token_list(names)
    writer.add_token_types([kind(id_, token) for id_, token in enumerate(tokens)])
    for role in _ROLES:
        if (id_ := tokenizer.role_id(role)) is not None:
            getattr(writer, f"add_{role}_token_id")(id_)
    around = backend.encode("a").ids
    writer.add_add_bos_token(around[0] == tokenizer.role_id("bos"))
    writer.add_add_eos_token(around[-1] == tokenizer.role_id("eos"))
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)
    return notes


def _add_merges(
    writer: Any, tokenizer: Tokenizer, merges: list[list[str]], sample: Sequence[str]
) -> list[Message]:
    """GGUF stores only the name of a word pattern, so one that llama.cpp knows must cut as ours does."""
    notes = stages.normaliser_notes(tokenizer, NAME)
    ours = stages.word_patterns(tokenizer, NAME)
    whole_words = tokenizer.backend.model.ignore_merges
    names = sorted(GGUF_PRE, key=lambda name: GGUF_PRE[name].whole_words != whole_words)
    alike = (name for name in names if _cut_alike(ours, GGUF_PRE[name].patterns, sample))
    if (name := next(alike, None)) is None:
        raise stages.refusal(tokenizer, NAME, msg("convert.unknown_pattern"))
    if not merges:
        raise stages.refusal(tokenizer, NAME, msg("convert.no_merges"))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(name)
    writer.add_token_merges([" ".join(merge) for merge in merges])
    return notes


def _cut_alike(ours: Sequence[str], theirs: Sequence[str], sample: Sequence[str]) -> bool:
    one, other = (
        pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns])
        for patterns in (ours, theirs)
    )
    return all(one.pre_tokenize_str(text) == other.pre_tokenize_str(text) for text in sample)


def _add_scores(
    writer: Any, tokenizer: Tokenizer, merges: list[list[str]], tokens: Sequence[str]
) -> list[Message]:
    """As in SentencePiece, the pair whose token has the highest score is merged first."""
    notes = stages.normaliser_notes(tokenizer, NAME, kept=("Prepend", "Replace"))
    if not tokenizer.backend.model.byte_fallback:
        raise stages.refusal(tokenizer, NAME, msg("convert.no_byte_fallback"))
    made = dict.fromkeys(map("".join, merges))
    scores = {token: -float(rank) for rank, token in enumerate(made)}
    steps = [*stages.stages(tokenizer, "normalizer"), *stages.stages(tokenizer, "pre_tokenizer")]
    by_metaspace = any(
        step["type"] == "Metaspace" and step.get("prepend_scheme") != "never" for step in steps
    )
    writer.add_tokenizer_model("llama")
    writer.add_tokenizer_pre("default")
    writer.add_token_scores([scores.get(token, -float(len(made))) for token in tokens])
    writer.add_add_space_prefix(by_metaspace or any(step["type"] == "Prepend" for step in steps))
    return [*notes, msg("convert.leading_space")] if by_metaspace else notes
