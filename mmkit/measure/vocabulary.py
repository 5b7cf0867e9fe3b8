"""Search, filter and sort the tokens of any vocabulary by what they stand for."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces, token_bytes

Ids = NDArray[np.int64]

# A token belongs to every script of which it has a whole character. Later rows overrule earlier ones.
_RANGES = {
    "other": [(0xA1, 0x10FFFF)],
    "symbols": [
        (0x21, 0x7E),
        (0xA1, 0xF7),
        (0x2000, 0x303F),
        (0x3200, 0x33FF),
        (0xFE00, 0xFFEF),
        (0x1F000, 0x1FAFF),
    ],
    "hangul": [(0x1100, 0x11FF), (0x3131, 0x318E), (0xA960, 0xA97F), (0xAC00, 0xD7FF)],
    "hanja": [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF)],
    "kana": [(0x3041, 0x30FF), (0xFF66, 0xFF9F)],
    "latin": [(0x41, 0x5A), (0x61, 0x7A), (0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0x2AF), (0x1E00, 0x1EFF)],
    "cyrillic": [(0x400, 0x52F)],
    "digits": [(0x30, 0x39)],
    "space": [(0x9, 0xD), (0x20, 0x20), (0xA0, 0xA0), (0x3000, 0x3000)],
    "partial": [(0xDC80, 0xDCFF)],  # what "surrogateescape" makes of a byte outside a whole character
}
_BIT = {name: 1 << n for n, name in enumerate([*_RANGES, "special"])}
SCRIPTS = ("hangul", "hanja", "kana", "latin", "cyrillic", "digits", "symbols", "other", "special")
_HEX = r"(?:(?:0x|\\x)?[0-9A-F]{2} ?)+"
# Matches "⟨EC 95⟩", "<0xEC>" or a bare "EC 95". Bare hex must start at 80 or above, so that "10" stays an id.
_FRAGMENT = re.compile(rf"⟨({_HEX})⟩|<(0x[0-9A-F]{{2}})>|\A(?=[89A-F]|0x|\\x)({_HEX})\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Index:
    """A vocabulary as arrays, so that a quarter of a million tokens are searched between two keystrokes."""

    folded: NDArray[np.uint8]  # every token's bytes, end to end, with ASCII in lower case
    ends: Ids  # where each token ends in `folded`; this and the fields below are indexed by id
    scripts: NDArray[np.uint16]
    chars: Ids  # a run of bytes that is part of one character counts as that character
    sizes: Ids  # in bytes; 0 for an id that the vocabulary skips

    def has(self, script: str) -> NDArray[np.bool_]:
        return self.scripts & _BIT[script] != 0

    def containing(self, needle: bytes) -> Ids:
        """The id of the token around each occurrence of `needle`."""
        needle = needle.lower()
        at = np.flatnonzero(self.folded[: max(len(self.folded) - len(needle) + 1, 0)] == needle[0])
        for offset, byte in enumerate(needle[1:], 1):
            at = at[self.folded[at + offset] == byte]
        ids = self.ends.searchsorted(at, "right")
        return ids[at + len(needle) <= self.ends[ids]]


@dataclass(frozen=True)
class Query:
    text: str = ""
    script: str | None = None
    partial: bool | None = None  # only tokens with part of a character, or only those without
    min_chars: int = 0
    max_chars: int | None = None
    order: str = "id"


@dataclass(frozen=True)
class Found:
    ids: Ids
    reasons: dict[int, str]  # why each close match comes first: "id", "exact", "stored" or "spells"


ORDERS: dict[str, Callable[[Index, Ids], Ids]] = {
    "use": lambda index, uses: -uses,
    "id": lambda index, uses: np.arange(len(uses)),
    "length": lambda index, uses: -index.chars,
}
_INDEXES: WeakKeyDictionary[Tokenizer, Index] = WeakKeyDictionary()


def index_of(tokenizer: Tokenizer) -> Index:
    if tokenizer not in _INDEXES:
        _INDEXES[tokenizer] = _build(tokenizer)
    return _INDEXES[tokenizer]


def _build(tokenizer: Tokenizer) -> Index:
    tokens, bit_of = token_bytes(tokenizer), np.zeros(0x110000, np.uint16)
    for name, ranges in _RANGES.items():
        for first, last in ranges:
            bit_of[first : last + 1] = _BIT[name]
    # `reduceat` needs at least one item a token, so each token gets a NUL, which belongs to no script.
    texts = ["\0" + token.decode(errors="surrogateescape") for token in tokens]
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    starts = np.cumsum(lengths) - lengths
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    stray = bit_of[codes] == _BIT["partial"]
    continues = stray & np.roll(stray, 1) & (codes < 0xDCC0)
    scripts = np.bitwise_or.reduceat(bit_of[codes], starts)
    scripts[list(pieces(tokenizer).added)] = _BIT["special"]
    chars = lengths - 1 - np.add.reduceat(continues, starts, dtype=np.int64)
    sizes = np.fromiter(map(len, tokens), np.int64, len(tokens))
    return Index(np.frombuffer(b"".join(tokens).lower(), np.uint8), sizes.cumsum(), scripts, chars, sizes)


def search(tokenizer: Tokenizer, query: Query, uses: Ids | None = None) -> Found:
    """The ids that match, the closest first. The text is literal; `uses` is for the order "use"."""
    index = index_of(tokenizer)
    reasons: dict[int, str] = {}
    keep = (index.sizes > 0) & (index.chars >= query.min_chars)
    if query.max_chars is not None:
        keep &= index.chars <= query.max_chars
    if query.script:
        keep &= index.has(query.script)
    if query.partial is not None:
        keep &= index.has("partial") == query.partial
    rank = ORDERS[query.order](index, np.zeros(len(keep), np.int64) if uses is None else uses)
    if query.text:
        containing, reasons = _matches(tokenizer, query.text)
        reasons = {id_: why for id_, why in reasons.items() if keep[id_]}
        keep &= containing
        keep[list(reasons)] = False
    ids = np.flatnonzero(keep)
    return Found(
        np.concatenate([np.array(list(reasons), np.int64), ids[rank[ids].argsort(kind="stable")]]), reasons
    )


def _matches(tokenizer: Tokenizer, text: str) -> tuple[NDArray[np.bool_], dict[int, str]]:
    """Which tokens contain the text, and the closest matches with the reason for each."""
    tokens, index = token_bytes(tokenizer), index_of(tokenizer)
    spaced = text.replace("␣", " ")
    needles = {text.encode(), _as_bytes(spaced), unicodedata.normalize("NFC", spaced).encode()}
    containing = np.zeros(len(tokens), bool)
    for needle in needles:
        containing[index.containing(needle)] = True
    alike = np.flatnonzero(containing & np.isin(index.sizes, [len(needle) for needle in needles])).tolist()
    number = re.fullmatch(r"\s*#?([0-9]{1,9})\s*", text)
    stored = tokenizer.backend.token_to_id(text)
    # A number, or a word such as "face", can be read as bytes too. It counts so only if some token holds them.
    is_ambiguous = text.isalpha() or text.isdigit()
    is_hex = _FRAGMENT.search(text) and (not is_ambiguous or len(index.containing(_as_bytes(text))))
    groups = {
        "id": [int(number[1])] if number and int(number[1]) < len(tokens) else [],
        "exact": [id_ for id_ in alike if tokens[id_] in needles],
        "stored": [] if stored is None else [stored],  # "é" is also how the byte E9 is stored
        "spells": [] if number or is_hex else _spelling(tokenizer, spaced),
    }
    reasons: dict[int, str] = {}
    for why, ids in groups.items():
        reasons |= {id_: why for id_ in ids if id_ not in reasons}
    return containing, reasons


def _as_bytes(text: str) -> bytes:
    """The bytes that a search stands for. It reverses `pieces.readable`, and takes hex in either case."""

    def decoded(hex_: re.Match[str]) -> str:
        digits = re.sub(r"0x|\\x", "", "".join(hex_.groups("")).lower())
        return bytes.fromhex(digits).decode(errors="surrogateescape")

    return _FRAGMENT.sub(decoded, text).encode(errors="surrogateescape")


def _spelling(tokenizer: Tokenizer, text: str) -> list[int]:
    try:
        ids = tokenizer.encode(text)
    except InputError:
        return []
    return [id_ for id_ in ids if token_bytes(tokenizer)[id_].strip()]
