"""The lab's byte-level BPE: its alphabet, its special tokens, and how a list of merges becomes a tokenizer."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import tokenizers
from tokenizers import decoders, models, pre_tokenizers

from mmkit.tokenizer.core import Tokenizer

SPECIAL_TOKENS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
MIN_VOCAB_SIZE = 256 + len(SPECIAL_TOKENS)
CHATML_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
LAB_CONFIG: dict[str, Any] = {
    # A model's own class would replace parts of tokenizer.json. This class loads the file as it is.
    "tokenizer_class": "PreTrainedTokenizerFast",
    "bos_token": "<|im_start|>",
    "eos_token": "<|im_end|>",
    "pad_token": "<|endoftext|>",
    "clean_up_tokenization_spaces": False,
    "chat_template": CHATML_TEMPLATE,
}

# A vocabulary stores each byte as a printable character. Bytes that are not printable take U+0100 and up.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = sorted(set(range(256)) - set(_PRINTABLE))
_CHAR_OF_BYTE = {b: b for b in _PRINTABLE} | {b: 0x100 + n for n, b in enumerate(_SHIFTED)}
_BYTE_OF_CHAR = {chr(char): byte for byte, char in _CHAR_OF_BYTE.items()}

BYTES_IN_ID_ORDER = bytes(_PRINTABLE + _SHIFTED)  # BpeTrainer sorts the alphabet by its printable character


def stored_form(token: bytes) -> str:
    """`b" \\xec"` as a vocabulary spells it: "Ġì"."""
    return token.decode("latin-1").translate(_CHAR_OF_BYTE)


def stored_bytes(stored: str) -> bytes:
    """The reverse of `stored_form`. A character outside the alphabet raises KeyError."""
    return bytes(_BYTE_OF_CHAR[char] for char in stored)


def byte_level_backend(
    merges: Iterable[tuple[bytes, bytes]], special_tokens: Sequence[str] = SPECIAL_TOKENS
) -> tokenizers.Tokenizer:
    """The tokenizer that BpeTrainer leaves after learning these merges."""
    pairs = [(stored_form(left), stored_form(right)) for left, right in merges]
    tokens = dict.fromkeys([*special_tokens, *stored_form(BYTES_IN_ID_ORDER), *map("".join, pairs)])
    backend = tokenizers.Tokenizer(models.BPE({token: id_ for id_, token in enumerate(tokens)}, pairs))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(list(special_tokens))
    return backend


def lab_tokenizer(name: str, merges: Iterable[tuple[bytes, bytes]]) -> Tokenizer:
    """The lab's tokenizer with these merges; its `source` is what `tokenizers` would save."""
    return Tokenizer(name, byte_level_backend(merges).to_str(pretty=True), LAB_CONFIG)


@cache
def bytes_tokenizer() -> Tokenizer:
    """A tokenizer without merges. It stands in for MiniMind's when that cannot be downloaded."""
    return lab_tokenizer("bytes", [])
