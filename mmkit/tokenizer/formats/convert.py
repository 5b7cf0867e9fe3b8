"""Writes a tokenizer as a .tiktoken file or a GGUF vocabulary, and keeps it only if it gives the same ids.

Neither format can store every step of a tokenizer.json, so a tokenizer with such a step is refused.
"""

import base64
import random
import re
import tempfile
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Regex, models, pre_tokenizers

from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.store.atomic import json_bytes
from mmkit.store.outputs import guard_file
from mmkit.store.paths import without_path
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_bytes, stored_form
from mmkit.tokenizer.core import Tokenizer, steps_of
from mmkit.tokenizer.formats.files import guard_tokenizer, read_tokenizer, save_tokenizer
from mmkit.tokenizer.formats.gguf_pre import GGUF_PRE
from mmkit.tokenizer.formats.patterns import PATTERNS, TELLING_TEXTS, word_cutter
from mmkit.tokenizer.formats.sentencepiece_copy import BYTE_TOKEN, adds_word_mark
from mmkit.tokenizer.formats.tiktoken_ranks import SIDECAR_VERSION, sidecar_of
from mmkit.tokenizer.pieces import pieces

FILE_SUFFIXES = (".tiktoken", ".gguf")
_TOKEN_TEXTS = 3000
_TIKTOKEN = "tiktoken"
_WHOLE_TEXT = r"[\s\S]+"
_GGUF = "GGUF"
# This `pre` cuts out nothing but numbers. It serves any pattern whose other cuts no merge reaches across.
_ONLY_NUMBERS = "superbpe"
_ROLES = ("bos", "eos", "unk", "pad", "sep", "mask")


def convert(
    tokenizer: Tokenizer, out: Path, texts: Sequence[str] = (), *, force: bool = False
) -> list[Message]:
    """Write the format that the ending of `out` names, and return what the user should know about it."""
    if (suffix := out.suffix.lower()) not in FILE_SUFFIXES:
        output = guard_tokenizer(out, inputs=[tokenizer], force=force)
        save_tokenizer(tokenizer, output)
        return output.findings
    # The main file comes last, so that it never stands without its sidecar.
    paths = [sidecar_of(out), out] if suffix == ".tiktoken" else [out]
    outputs = [guard_file(path, inputs=[tokenizer], force=force) for path in paths]
    files, findings = converted_files(tokenizer, out.name, texts)
    for each in outputs:
        each.write(files[each.path.name])
        findings += each.findings
    return findings


def converted_files(
    tokenizer: Tokenizer, file_name: str, texts: Sequence[str] = ()
) -> tuple[dict[str, bytes], list[Message]]:
    """The .tiktoken or .gguf file of this name with any sidecar, and what the user should know about it.

    The ids are checked on `texts`, on texts that tell word patterns apart, and on the tokens themselves.
    """
    file_format = file_name.rpartition(".")[2].lower()
    write = _write_tiktoken if file_format == "tiktoken" else _write_gguf
    sample = [unicodedata.normalize("NFC", text) for text in (*TELLING_TEXTS, *texts, *_of_tokens(tokenizer))]
    with explained(), tempfile.TemporaryDirectory() as folder:
        written_ids, notes = write(tokenizer, Path(folder, file_name), sample)
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    for text, ours, theirs in zip(sample, tokenizer.encode_batch(sample), written_ids, strict=True):
        if ours != theirs:
            reason = msg("convert.other_ids", text=text[:60], ours=ours[:12], theirs=theirs[:12])
            raise _refusal(tokenizer, file_format, reason)
    return files, notes


def _of_tokens(tokenizer: Tokenizer) -> list[str]:
    """Each text joins a few tokens that were drawn at random, so that all parts of the vocabulary are tried."""
    table, draw = pieces(tokenizer), random.Random(0)
    ids = sorted(set(tokenizer.backend.get_vocab().values()) - set(table.added))
    joined = (b"".join(table[id_] for id_ in draw.choices(ids, k=4)) for _ in range(_TOKEN_TEXTS))
    return [text.decode(errors="ignore").lstrip(" ") for text in joined]


def _write_tiktoken(
    tokenizer: Tokenizer, path: Path, sample: Sequence[str]
) -> tuple[list[list[int]], list[Message]]:
    """Returns the ids that tiktoken itself gives the sample, and what the user should know."""
    import tiktoken

    _check_bpe(tokenizer, _TIKTOKEN)
    if not _is_byte_level(tokenizer):
        raise _refusal(tokenizer, _TIKTOKEN, msg("convert.not_byte_level"))
    notes = _normaliser_notes(tokenizer, _TIKTOKEN)
    pattern, *more = _word_patterns(tokenizer, _TIKTOKEN) or [_WHOLE_TEXT]
    if more:
        raise _refusal(tokenizer, _TIKTOKEN, msg("convert.several_patterns"))
    if lacking := _lacking_bytes(tokenizer):
        raise _refusal(tokenizer, _TIKTOKEN, msg("convert.lacks_bytes", count=lacking))

    added = sorted(tokenizer.backend.get_added_tokens_decoder().items())
    special = {token.content: id_ for id_, token in added}
    by_id = sorted(
        (id_, token) for token, id_ in tokenizer.backend.get_vocab().items() if token not in special
    )
    try:
        ranks = {stored_bytes(token): id_ for id_, token in by_id}
        encoding = tiktoken.Encoding(
            path.stem, pat_str=pattern, mergeable_ranks=ranks, special_tokens=special
        )
    except KeyError as error:
        raise _refusal(tokenizer, _TIKTOKEN, msg("convert.not_byte_level")) from error
    except ValueError as error:
        raise _refusal(tokenizer, _TIKTOKEN, msg("convert.bad_pattern", cause=error)) from error

    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), id_) for token, id_ in ranks.items()))
    settings = {f"{role}_token": token for role, token in tokenizer.roles.items()}
    settings |= {"chat_template": tokenizer.chat_template} if tokenizer.chat_template else {}
    sidecar = {
        "format_version": SIDECAR_VERSION,
        "pattern": pattern,
        "special_tokens": special,
        "tokenizer_config": settings,
    }
    sidecar_of(path).write_bytes(json_bytes(sidecar))
    return [encoding.encode(text, allowed_special="all") for text in sample], notes


def _write_gguf(
    tokenizer: Tokenizer, path: Path, sample: Sequence[str]
) -> tuple[list[list[int]], list[Message]]:
    """Returns the ids that the file gives the sample when it is read again, and what the user should know."""
    import gguf

    writer = gguf.GGUFWriter(path, "llama")  # llama.cpp asks for an architecture even without weights
    writer.add_name(without_path(tokenizer.name))
    notes = _add_vocabulary(writer, tokenizer, sample)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return read_tokenizer(path, tokenizer.name).encode_batch(sample), notes


def _add_vocabulary(writer: Any, tokenizer: Tokenizer, sample: Sequence[str]) -> list[Message]:
    from gguf import TokenType

    _check_bpe(tokenizer, _GGUF)
    backend, added = tokenizer.backend, tokenizer.backend.get_added_tokens_decoder()
    byte_level = _is_byte_level(tokenizer)
    tokens = [backend.id_to_token(id_) for id_ in range(max(backend.get_vocab().values()) + 1)]

    def kind(id_: int, token: str | None) -> TokenType:
        if token is None:
            return TokenType.UNUSED
        if not byte_level and token == backend.model.unk_token:
            return TokenType.UNKNOWN
        if id_ in added:
            return TokenType.CONTROL if added[id_].special else TokenType.USER_DEFINED
        return TokenType.BYTE if not byte_level and BYTE_TOKEN.fullmatch(token) else TokenType.NORMAL

    names = [f"[PAD{id_}]" if token is None else token for id_, token in enumerate(tokens)]
    merges = tokenizer.merges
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
    notes = _normaliser_notes(tokenizer, _GGUF)
    ours = _word_patterns(tokenizer, _GGUF)
    whole_words = tokenizer.backend.model.ignore_merges
    names = sorted(GGUF_PRE, key=lambda name: GGUF_PRE[name].whole_words != whole_words)
    rules = {name: GGUF_PRE[name].patterns for name in names if GGUF_PRE[name].byte_level}
    name = next((name for name in rules if _cut_alike(ours, rules[name], sample)), None)
    if not name:
        # llama.cpp's copy of a pattern, such as tekken's, may differ from it only in scripts that no token spans.
        usual = [re.sub(r"[^\0-~가-힣]", "", text) for text in sample]
        near = (name for name in rules if _cut_alike(ours, rules[name], usual))
        tried = (next(near, _ONLY_NUMBERS), _ONLY_NUMBERS)
        name = next((name for name in tried if _same_ids(tokenizer, rules[name], sample)), None)
    if not name:
        raise _refusal(tokenizer, _GGUF, msg("convert.unknown_pattern"))
    if not merges:
        raise _refusal(tokenizer, _GGUF, msg("convert.no_merges"))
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


def _same_ids(tokenizer: Tokenizer, patterns: Sequence[str], sample: Sequence[str]) -> bool:
    other = tokenizer.changed(source=tokenizer.source)
    other.backend.pre_tokenizer = word_cutter(patterns)
    return other.encode_batch(sample) == tokenizer.encode_batch(sample)


def _add_scores(
    writer: Any, tokenizer: Tokenizer, merges: list[list[str]], tokens: Sequence[str]
) -> list[Message]:
    """As in SentencePiece, the pair whose token has the highest score is merged first."""
    notes = _normaliser_notes(tokenizer, _GGUF, kept=("Prepend", "Replace"))
    if not tokenizer.backend.model.byte_fallback:
        raise _refusal(tokenizer, _GGUF, msg("convert.no_byte_fallback"))
    made = dict.fromkeys(map("".join, merges))
    scores = {token: -float(rank) for rank, token in enumerate(made)}
    by_metaspace = any(
        step.get("prepend_scheme", "never") != "never" for step in _stages(tokenizer, "pre_tokenizer")
    )
    writer.add_tokenizer_model("llama")
    writer.add_tokenizer_pre("default")
    writer.add_token_scores([scores.get(token, -float(len(made))) for token in tokens])
    writer.add_add_space_prefix(adds_word_mark(tokenizer))
    return [*notes, msg("convert.leading_space")] if by_metaspace else notes


def _refusal(tokenizer: Tokenizer, file_format: str, reason: Message) -> InputError:
    return InputError("convert.refused", name=tokenizer.name, format=file_format, reason=reason)


def _stages(tokenizer: Tokenizer, part: str) -> list[dict[str, Any]]:
    """The steps of the "normalizer" or the "pre_tokenizer", in order."""
    return steps_of(getattr(tokenizer.backend, part))


def _check_bpe(tokenizer: Tokenizer, file_format: str) -> None:
    model = tokenizer.backend.model
    if not isinstance(model, models.BPE):
        raise _refusal(tokenizer, file_format, msg("convert.not_bpe", kind=type(model).__name__))
    if model.continuing_subword_prefix or model.end_of_word_suffix:
        raise _refusal(tokenizer, file_format, msg("convert.marks_words"))


def _is_byte_level(tokenizer: Tokenizer) -> bool:
    return any(stage["type"] == "ByteLevel" for stage in _stages(tokenizer, "pre_tokenizer"))


def _lacking_bytes(tokenizer: Tokenizer) -> int:
    return sum(tokenizer.backend.token_to_id(char) is None for char in stored_form(BYTES_IN_ID_ORDER))


def _word_patterns(tokenizer: Tokenizer, file_format: str) -> list[str]:
    """The regular expressions that cut a byte-level BPE's text into words, one after another."""
    patterns = []
    for stage in _stages(tokenizer, "pre_tokenizer"):
        match stage:
            case {"type": "ByteLevel", "add_prefix_space": False}:
                patterns += [PATTERNS["gpt2"]] if stage.get("use_regex", True) else []
            case {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated"}:
                patterns.append(regex)
            case {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Removed", "invert": True}:
                patterns.append(regex)
            case {"type": "Digits"}:
                patterns.append(r"\p{N}" if stage["individual_digits"] else r"\p{N}+")
            case {"type": "ByteLevel"}:
                raise _refusal(tokenizer, file_format, msg("convert.adds_space"))
            case _:
                raise _refusal(tokenizer, file_format, msg("convert.other_stage", stage=stage["type"]))
    return patterns


def _normaliser_notes(tokenizer: Tokenizer, file_format: str, kept: tuple[str, ...] = ()) -> list[Message]:
    """Refuses a normaliser that the format would lose. NFC changes no ordinary text, so it is only noted."""
    kinds = [stage["type"] for stage in _stages(tokenizer, "normalizer") if stage["type"] not in kept]
    if others := [kind for kind in kinds if kind != "NFC"]:
        raise _refusal(tokenizer, file_format, msg("convert.normalises", stage=others[0]))
    return [msg("convert.compose_first", format=file_format)] if kinds else []
