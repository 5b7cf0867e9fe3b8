"""The bytes that each id of a vocabulary stands for, the merges that built them, and how to show them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import tokenizers
from tokenizers import models

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import stored_bytes
from mmkit.tokenizer.core import Tokenizer

WHITESPACE_SIGNS = str.maketrans({" ": "·", "\n": "↵", "\t": "→"})
_BYTE_TOKEN = re.compile("<0x([0-9A-Fa-f]{2})>")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")  # "surrogateescape" turns undecodable bytes into these
_MAX_SYMBOLS = 512  # the replay is quadratic, and no one reads a longer history
_MERGE_NUMBERS: WeakKeyDictionary[Tokenizer, dict[tuple[str, ...], int]] = WeakKeyDictionary()


class Pieces(dict[int, bytes]):
    """The bytes of each id. They are worked out on first use, so a large vocabulary opens at once.

    Word marks are resolved: "▁" and "</w>" are a space and "##" is nothing. An added token is its text.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        backend = self._backend = tokenizer.backend
        model, steps = backend.model, list(_pipeline(backend))
        kinds = {step.get("type") for step in steps}
        # Parsing the file is slow, so it is done only for Unigram, whose object does not expose its settings.
        unigram = tokenizer.spec["model"] if isinstance(model, models.Unigram) else {}
        unknown = getattr(model, "unk_token", None)
        added = backend.get_added_tokens_decoder()
        self.unknown_id: int | None = backend.token_to_id(unknown) if unknown else unigram.get("unk_id")
        self.added = {id_: token.content for id_, token in added.items()}
        self.byte_level = "ByteLevel" in kinds
        self.byte_fallback = bool(getattr(model, "byte_fallback", False) or unigram.get("byte_fallback"))
        self.prefix: str = getattr(model, "continuing_subword_prefix", None) or ""
        self.suffix: str = getattr(model, "end_of_word_suffix", None) or ""
        self.space_mark = next(filter(None, map(_space_mark, steps)), " ")

    def __missing__(self, id_: int) -> bytes:
        piece = self[id_] = self._piece(id_)
        return piece

    def _piece(self, id_: int) -> bytes:
        return self.added[id_].encode() if id_ in self.added else self.bytes_of(self.stored(id_))

    def stored(self, id_: int) -> str:
        """The token as tokenizer.json spells it; empty for an id that is not in the vocabulary."""
        return self._backend.id_to_token(id_) or ""

    def bytes_of(self, stored: str) -> bytes:
        if self.byte_fallback and (byte := _BYTE_TOKEN.fullmatch(stored)):
            return bytes.fromhex(byte[1])
        body = stored.removeprefix(self.prefix) or stored
        word = body.removesuffix(self.suffix)
        ending = b" " * (word != body)
        if self.byte_level:
            try:
                return stored_bytes(word).replace(self.space_mark.encode(), b" ") + ending
            except KeyError:  # the ByteLevel decoder also leaves a token outside its alphabet unchanged
                pass
        return word.replace(self.space_mark, " ").encode() + ending

    @cached_property
    def in_id_order(self) -> Sequence[bytes]:
        size = max(self._backend.get_vocab().values()) + 1
        if size > limits.MAX_VOCAB_SIZE:
            raise InputError("split.id_too_high", id=size - 1, limit=limits.MAX_VOCAB_SIZE)
        return tuple(map(self._piece, range(size)))


_PIECES: WeakKeyDictionary[Tokenizer, Pieces] = WeakKeyDictionary()


def pieces(tokenizer: Tokenizer) -> Pieces:
    """The tokenizer's table of pieces. It is kept for as long as the tokenizer is."""
    if tokenizer not in _PIECES:
        _PIECES[tokenizer] = Pieces(tokenizer)
    return _PIECES[tokenizer]


def token_bytes(tokenizer: Tokenizer) -> Sequence[bytes]:
    """The bytes of every token, by id. An id that the vocabulary skips has none."""
    return pieces(tokenizer).in_id_order


def readable(piece: bytes) -> str:
    """Whole characters as text and fragments in hex: "안⟨EB 85⟩"."""
    return _fragments_in_hex(piece.decode(errors="surrogateescape"), "⟨{}⟩")


def label(piece: bytes, fragment: str = "⟨{}⟩") -> str:
    """`readable` with whitespace made visible, and each run of hex put in the `fragment` format."""
    return _fragments_in_hex(piece.decode(errors="surrogateescape").translate(WHITESPACE_SIGNS), fragment)


def _fragments_in_hex(text: str, fragment: str) -> str:
    return _STRAY_BYTES.sub(
        lambda stray: fragment.format(stray[0].encode(errors="surrogateescape").hex(" ").upper()), text
    )


def _pipeline(backend: tokenizers.Tokenizer) -> Iterator[dict[str, Any]]:
    """The settings of each normaliser, pre-tokenizer and decoder, with sequences flattened."""
    parts = (backend.normalizer, backend.pre_tokenizer, backend.decoder)
    pending = [json.loads(part.__getstate__()) for part in parts if part is not None]
    while pending:
        step = pending.pop()
        pending += step.get("normalizers") or step.get("pretokenizers") or step.get("decoders") or []
        yield step


def _space_mark(step: dict[str, Any]) -> str | None:
    if step.get("type") == "Metaspace":
        return step["replacement"]
    if step.get("type") == "Replace" and "▁" in (step["content"], step["pattern"].get("String")):
        return "▁"  # files converted from SentencePiece use Replace instead of Metaspace
    return None


@dataclass(frozen=True)
class MergeStep:
    number: int  # the merge's place in the file, from 1
    start_byte: int  # where in the token the two parts lie
    left: bytes
    right: bytes


def merge_history(tokenizer: Tokenizer, id_: int) -> list[MergeStep]:
    """The merges that build a token, in the order in which they are applied.

    The list is empty for a single byte, an added token, or a model that has no merges.
    """
    table, numbers = pieces(tokenizer), _merge_numbers(tokenizer)
    stored = table.stored(id_)
    body = stored.removeprefix(table.prefix).removesuffix(table.suffix)
    if id_ in table.added or not numbers or not 1 < len(body) <= _MAX_SYMBOLS:
        return []
    symbols = [stored[: stored.index(body) + 1], *(table.prefix + char for char in body[1:])]
    symbols[-1] += table.suffix * stored.endswith(table.suffix)
    steps = []
    while known := [(numbers[pair], at) for at, pair in enumerate(pairwise(symbols)) if pair in numbers]:
        number, at = min(known)
        *before, left, right = map(table.bytes_of, symbols[: at + 2])
        steps.append(MergeStep(number, sum(map(len, before)), left, right))
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1].removeprefix(table.prefix)]
    return steps if len(symbols) == 1 and steps[-1].left + steps[-1].right == table[id_] else []


def _merge_numbers(tokenizer: Tokenizer) -> dict[tuple[str, ...], int]:
    if tokenizer not in _MERGE_NUMBERS:
        merges = tokenizer.spec["model"].get("merges", [])
        pairs = (tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in merges)
        _MERGE_NUMBERS[tokenizer] = {pair: number for number, pair in enumerate(pairs, 1)}
    return _MERGE_NUMBERS[tokenizer]
