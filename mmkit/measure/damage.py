"""Finds where encoding and decoding change a text, names the cause, and makes the difference visible."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import tokenizers

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.tokenizer.bytelevel import stored_bytes
from mmkit.tokenizer.core import Tokenizer, steps_of
from mmkit.tokenizer.pieces import pieces

JAMO = re.compile("[\u1100-\u11ff]")  # conjoining jamo, which a screen draws as if they were a syllable
_LOOK_ALIKE = re.compile("[\u0300-\u036f\uf900-\ufaff]")  # combining accents and compatibility Hanja
_EASY_TO_MISS = re.compile(r"\A | \Z|  +")
_EXCERPT_CHARS = 24
_BATCH_TEXTS = 512

Differs = Callable[[str, str], bool]


@dataclass(frozen=True)
class Damage:
    before: str
    after: str

    def __str__(self) -> str:
        return f"{visible(self.before)} → {visible(self.after)}"


def round_trips(tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    """Each text encoded and decoded. One that the tokenizer refuses comes back empty."""
    try:
        return tokenizer.backend.decode_batch(tokenizer.encode_batch(texts), skip_special_tokens=False)
    except InputError:
        return [round_trips(tokenizer, [text])[0] for text in texts] if len(texts) > 1 else [""]


def damaged(tokenizer: Tokenizer, texts: Sequence[str], differs: Differs = str.__ne__) -> list[Damage]:
    pairs = zip(texts, round_trips(tokenizer, texts), strict=True)
    return [Damage(before, after) for before, after in pairs if differs(before, after)]


def beyond_spacing(before: str, after: str) -> bool:
    return "".join(before.split()) != "".join(after.split())


def find_damage(tokenizer: Tokenizer, texts: Iterable[str]) -> Damage | None:
    """A short passage of `texts` that the tokenizer changes. A change of spacing alone is the last choice."""
    spacing, remaining = None, iter(texts)
    while batch := list(islice(remaining, _BATCH_TEXTS)):
        for found in damaged(tokenizer, batch):
            if beyond_spacing(found.before, found.after):
                return _excerpt(tokenizer, found, beyond_spacing)
            spacing = spacing or found
    return spacing and _excerpt(tokenizer, spacing, str.__ne__)


def _excerpt(tokenizer: Tokenizer, whole: Damage, differs: Differs) -> Damage:
    text = whole.before
    words = [word for word in dict.fromkeys(text.split()) if len(word) <= _EXCERPT_CHARS]
    windows = [text[at : at + _EXCERPT_CHARS] for at in range(0, len(text), _EXCERPT_CHARS // 2)]
    # A space at a window's edge is lost only because the window was cut there, so it is tried last.
    for passages in (words, [window.strip() for window in windows], windows):
        if found := damaged(tokenizer, passages, differs):
            return found[0]
    return Damage(text[:_EXCERPT_CHARS], whole.after[:_EXCERPT_CHARS])


def normalised(tokenizer: Tokenizer, text: str) -> str:
    """`text` after the tokenizer's normaliser. Spelling it out as bytes does not count as a change."""
    normalizer = tokenizer.backend.normalizer
    if normalizer is None:
        return text
    text = normalizer.normalize_str(text)
    in_bytes = any(step["type"] == "ByteLevel" for step in steps_of(normalizer))
    return stored_bytes(text).decode(errors="replace") if in_bytes else text


def cause(tokenizer: Tokenizer, text: str, differs: Differs) -> Message:
    """The stage of the tokenizer that damages `text` in the way that `differs` looks for."""
    if tokenizer.backend.decoder is None and not damaged(tokenizer, [text], _shorter):
        return msg("doctor.cause_no_decoder")
    steps = [step for step in steps_of(tokenizer.backend.normalizer) if not _is_undone_by_decoding(step)]
    if names := [_step_name(step, text, differs) for step in steps if differs(text, _apply(step, text))]:
        return msg("doctor.cause_normalizer", steps=", ".join(names))
    try:
        ids = tokenizer.encode(text)
    except InputError:
        return msg("doctor.cause_refused")
    if pieces(tokenizer).unknown_id in ids:
        return msg("doctor.cause_unknown")
    if damaged(tokenizer, [text], beyond_spacing):
        return msg("doctor.cause_dropped")
    return msg("doctor.cause_spacing")


def _shorter(before: str, after: str) -> bool:
    return len(after) < len(before)


def _is_undone_by_decoding(step: dict[str, Any]) -> bool:
    return step["type"] == "ByteLevel" or "▁" in (step.get("prepend"), step.get("content"))


def _apply(step: dict[str, Any], text: str) -> str:
    alone = {"normalizer": step, "model": {"type": "BPE", "vocab": {}, "merges": []}}
    return tokenizers.Tokenizer.from_str(json.dumps(alone)).normalizer.normalize_str(text)


def _step_name(step: dict[str, Any], text: str, differs: Differs) -> str:
    """The step's name. If only its options do the damage, they are named too."""
    name = step.get("type", "?")
    if differs(text, _apply(step | {"lowercase": False, "strip_accents": False}, text)):
        return name
    # Left unset, BERT's accent stripping follows its lowercasing.
    strips = step.get("lowercase") if step.get("strip_accents") is None else step["strip_accents"]
    options = [key for key, on in (("lowercase", step.get("lowercase")), ("strip_accents", strips)) if on]
    return f"{name} ({', '.join(options)})" if options else name


def visible(text: str) -> str:
    """`text` with loose jamo, unusual spaces, control characters and look-alikes spelt out."""
    return "".join(visible_chars(text)) or "∅"


def visible_chars(text: str) -> list[str]:
    return [_visible_char(char) for char in _EASY_TO_MISS.sub(lambda run: "␣" * len(run[0]), text)]


def _visible_char(char: str) -> str:
    if JAMO.match(char):
        try:
            return f"‹{unicodedata.lookup('HANGUL LETTER ' + unicodedata.name(char).split(' ', 2)[2])}›"
        except KeyError:  # an archaic jamo with no letter of its own
            return f"‹U+{ord(char):04X}›"
    if _LOOK_ALIKE.match(char):
        return f"{char}‹U+{ord(char):04X}›"
    if char.isprintable():
        return char
    return {"\n": "\\n", "\t": "\\t", "\r": "\\r"}.get(char, f"‹U+{ord(char):04X}›")
