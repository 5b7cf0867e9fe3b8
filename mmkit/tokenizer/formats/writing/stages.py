"""What the writers need to know about a tokenizer's pipeline, which other formats cannot store as it is."""

from typing import Any

from tokenizers import models

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.patterns import PATTERNS


def refusal(tokenizer: Tokenizer, file_format: str, reason: Message) -> InputError:
    return InputError("convert.refused", name=tokenizer.name, format=file_format, reason=reason)


def stages(tokenizer: Tokenizer, part: str) -> list[dict[str, Any]]:
    """The steps of the "normalizer" or the "pre_tokenizer", in order."""

    def flat(step: dict[str, Any] | None) -> list[dict[str, Any]]:
        if step and step["type"] == "Sequence":
            inner = step.get("normalizers") or step.get("pretokenizers") or []
            return [stage for each in inner for stage in flat(each)]
        return [step] if step else []

    return flat(tokenizer.spec.get(part))


def check_bpe(tokenizer: Tokenizer, file_format: str) -> None:
    model = tokenizer.backend.model
    if not isinstance(model, models.BPE):
        raise refusal(tokenizer, file_format, msg("convert.not_bpe", kind=type(model).__name__))
    if model.continuing_subword_prefix or model.end_of_word_suffix:
        raise refusal(tokenizer, file_format, msg("convert.marks_words"))


def is_byte_level(tokenizer: Tokenizer) -> bool:
    return any(stage["type"] == "ByteLevel" for stage in stages(tokenizer, "pre_tokenizer"))


def lacking_bytes(tokenizer: Tokenizer) -> int:
    return sum(tokenizer.backend.token_to_id(char) is None for char in stored_form(BYTES_IN_ID_ORDER))


def word_patterns(tokenizer: Tokenizer, file_format: str) -> list[str]:
    """The regular expressions that cut a byte-level BPE's text into words, one after another."""
    patterns = []
    for stage in stages(tokenizer, "pre_tokenizer"):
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
                raise refusal(tokenizer, file_format, msg("convert.adds_space"))
            case _:
                raise refusal(tokenizer, file_format, msg("convert.other_stage", stage=stage["type"]))
    return patterns


def normaliser_notes(tokenizer: Tokenizer, file_format: str, kept: tuple[str, ...] = ()) -> list[Message]:
    """Refuses a normaliser that the format would lose. NFC changes no ordinary text, so it is only noted."""
    kinds = [stage["type"] for stage in stages(tokenizer, "normalizer") if stage["type"] not in kept]
    if others := [kind for kind in kinds if kind != "NFC"]:
        raise refusal(tokenizer, file_format, msg("convert.normalises", stage=others[0]))
    return [msg("convert.compose_first", format=file_format)] if kinds else []
