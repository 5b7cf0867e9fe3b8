"""Texts into words, as a tokenizer's normaliser and pre-tokenizer cut them, or into the `korean` recipe's phrases."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray
from tokenizers import Regex, normalizers

from mmkit.tokenizer.bytelevel import stored_bytes
from mmkit.tokenizer.stretches import stretches
from mmkit.training.compiled import Array, Kernel, helper, kernel
from mmkit.training.counting.word_counts import WordCounts, char_lengths, packed, record_weights

_UNKNOWN, _LETTER, _NUMBER, _SPACE, _OTHER = 0, *b"LNSO"
_WORDS_A_CALL = 2**18  # bounds the memory for one huge record
_PIECES_A_CALL = 2**15
_PADDING = bytes(3)
_BLOCK_BITS = 10
_CLASSES = np.zeros(0x110000, np.uint8)  # by code point; a block is filled when text first uses it
# Python's Unicode tables are of another version than those of `tokenizers`, so its regex engine is asked.
_CLASSIFIER = normalizers.Sequence(
    [
        normalizers.Replace(Regex(pattern), name)
        for pattern, name in ((r"\p{L}", "L"), (r"\p{N}", "N"), (r"\s", "S"), ("[^LNS]", "O"))
    ]
)
_BLANK, _APOSTROPHE, _S, _T, _M, _D, _R, _V, _E, _L = b" 'stmdrvel"
_LINE_END, _DIGIT = b"ED"  # two more classes, which only phrases tell apart

_PHRASE_WORDS = 3
# Bound nouns and auxiliaries begin with these syllables. Such a word leans on the one before: 할 수 있다, 에 대한.
LEANING = "것수있없않때위대등같한할하했된되될말밝중및못싶따통"
_FIRST_SYLLABLE, _LAST_SYLLABLE = map(ord, "가힣")
_LEANS = np.isin(np.arange(_FIRST_SYLLABLE, _LAST_SYLLABLE + 1), list(map(ord, LEANING)))


# These helpers take no array: Numba would count references to it for every character, which is most of the time.
@helper
def _code_point(lead: int, second: int, third: int, fourth: int) -> tuple[int, int]:
    """The UTF-8 character that begins with these bytes, and its size."""
    if lead < 0xC0:
        return lead, 1
    if lead < 0xE0:
        return (lead & 31) << 6 | second & 63, 2
    if lead < 0xF0:
        return (lead & 15) << 12 | (second & 63) << 6 | third & 63, 3
    return (lead & 7) << 18 | (second & 63) << 12 | (third & 63) << 6 | fourth & 63, 4


@helper
def _contraction_size(first: int, second: int, room: int) -> int:
    """The size of the contraction whose apostrophe stands before these bytes, or 0."""
    if (first == _S) | (first == _T) | (first == _M) | (first == _D):
        return 2 * (room >= 2)
    is_long = (((first == _R) | (first == _V)) & (second == _E)) | ((first == _L) & (second == _L))
    return 3 * (is_long & (room >= 3))


@kernel("i8(u1[::1], i8[::1], u1[::1], b1[::1], i8[::1])")
def find_words(text: Array, records: Array, classes: Array, unknown_blocks: Array, offsets: Array) -> int:
    r"""From offsets[0] on, fill `offsets` with the ends of ByteLevel's matches in each record; return their number.

    's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+

    `text` has `_PADDING` after its last record, since four bytes are read for every character.
    """
    found, start = 0, offsets[0]
    for record in range(1, len(records)):
        stop = records[record]
        while start < stop and found + 1 < len(offsets):
            end = start
            if text[start] == _APOSTROPHE:
                end += _contraction_size(text[start + 1], text[start + 2], stop - start)
            if end == start:
                # A leading blank belongs to whatever follows it, and that sets the class of the word.
                first = last = end = start + ((text[start] == _BLANK) & (start + 1 < stop))
                kind = _UNKNOWN
                while end < stop:
                    code, size = _code_point(text[end], text[end + 1], text[end + 2], text[end + 3])
                    next_kind = classes[code]
                    if next_kind == _UNKNOWN:
                        unknown_blocks[code >> _BLOCK_BITS] = True
                    if (next_kind != kind) & (end > first):
                        break
                    kind, last, end = next_kind, end, end + size
                if kind == _SPACE and end < stop and last > start:
                    end = last
            found += 1
            start = offsets[found] = end
    return found


@helper
def _is_digit(byte: int) -> bool:
    return (byte >= 0x30) & (byte <= 0x39)


@helper
def _is_small_letter(byte: int) -> bool:
    return (byte >= 0x61) & (byte <= 0x7A)


@helper
def _leans(first: int, second: int, third: int, fourth: int, room: int) -> bool:
    """Whether a word that begins with these bytes joins the one before it. In English, "of" and "the" do."""
    if _is_small_letter(first):
        if not _is_small_letter(second):
            return (second == _BLANK) & (room >= 2)
        return ((third == _BLANK) & (room >= 3)) | (
            _is_small_letter(third) & (fourth == _BLANK) & (room >= 4)
        )
    code = _code_point(first, second, third, fourth)[0]
    return _FIRST_SYLLABLE <= code <= _LAST_SYLLABLE and _LEANS[code - _FIRST_SYLLABLE]


@kernel("i8(u1[::1], i8[::1], u1[::1], b1[::1], i8[::1])")
def find_phrases(text: Array, records: Array, classes: Array, unknown_blocks: Array, offsets: Array) -> int:
    """As `find_words`, for phrases: a word with its punctuation, the blank after it, and the words that lean on it.

    Digits stand apart in threes from the right, as do any other numeral, line breaks and other white space.
    """
    found, start = 0, offsets[0]
    for record in range(1, len(records)):
        stop = records[record]
        while start < stop and found + 1 < len(offsets):
            end, kind, words = start, _UNKNOWN, 1
            while end < stop:
                code, size = _code_point(text[end], text[end + 1], text[end + 2], text[end + 3])
                next_kind = classes[code]
                if next_kind == _UNKNOWN:
                    unknown_blocks[code >> _BLOCK_BITS] = True
                if (next_kind == _LETTER) | (next_kind == _OTHER):
                    next_kind = _LETTER
                elif code == _BLANK and kind == _LETTER:
                    end, words = end + 1, words + 1
                    if end == stop or words > _PHRASE_WORDS:
                        break
                    if _leans(text[end], text[end + 1], text[end + 2], text[end + 3], stop - end):
                        continue
                    break
                elif code == 10 or code == 13:
                    next_kind = _LINE_END
                elif _is_digit(code):
                    next_kind = _DIGIT
                if end > start and (next_kind != kind or kind == _NUMBER):
                    break
                kind, end = next_kind, end + size
                if (
                    kind == _DIGIT
                    and end == start + 3
                    and start > records[record - 1]
                    and _is_digit(text[start - 1])
                ):
                    break
            if kind == _DIGIT:
                end = start + (end - start - 1) % 3 + 1
            found += 1
            start = offsets[found] = end
    return found


def _word_offsets(
    finder: Kernel, text: NDArray[np.uint8], records: NDArray[np.int64]
) -> Iterator[NDArray[np.int64]]:
    start = 0
    while start < records[-1]:
        offsets = np.empty(min(len(text), _WORDS_A_CALL) + 1, np.int64)
        offsets[0], unknown_blocks = start, np.zeros(len(_CLASSES) >> _BLOCK_BITS, bool)
        found = finder.run(text, records, _CLASSES, unknown_blocks, offsets)
        if not unknown_blocks.any():
            start = offsets[found]
            yield offsets[: found + 1]
        for first in (np.flatnonzero(unknown_blocks) << _BLOCK_BITS).tolist():
            characters = "".join(map(chr, range(first, first + 2**_BLOCK_BITS)))
            names = _CLASSIFIER.normalize_str(characters).encode()
            _CLASSES[first : first + len(names)] = np.frombuffer(names, np.uint8)


def _stages(pre_tokenizer: dict[str, Any] | None) -> list[dict[str, Any]]:
    if pre_tokenizer and pre_tokenizer["type"] == "Sequence":
        return [stage for inner in pre_tokenizer["pretokenizers"] for stage in _stages(inner)]
    return [pre_tokenizer] if pre_tokenizer else []


class Cutter:
    """Runs a final ByteLevel stage in compiled code, and leaves whatever comes before it to `tokenizers`.

    With `phrases`, that last stage is `find_phrases`, and a short text weighs less than a long one.
    """

    def __init__(
        self, splitter: tokenizers.Tokenizer | None, skip: Sequence[str] = (), phrases: bool = False
    ) -> None:
        lab = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
        spec = json.loads(splitter.to_str()) if splitter else {"normalizer": None, "pre_tokenizer": lab}
        stages = _stages(spec["pre_tokenizer"])
        last = stages.pop() if stages and stages[-1]["type"] == "ByteLevel" else {}
        self.finder = find_phrases if phrases else find_words if last.get("use_regex") else None
        self._encode = stored_bytes if any(stage["type"] == "ByteLevel" for stage in stages) else str.encode
        self._adds_space = last.get("add_prefix_space", False)
        self._skip = re.compile("|".join(map(re.escape, sorted(skip, key=len)[::-1]))) if skip else None
        self._normalizer = splitter.normalizer if splitter else None
        self._earlier_stages = None
        if stages:
            sequence = {"type": "Sequence", "pretokenizers": stages}
            model = {"type": "BPE", "vocab": {}, "merges": []}
            head = tokenizers.Tokenizer.from_str(json.dumps({"model": model, "pre_tokenizer": sequence}))
            self._earlier_stages = head.pre_tokenizer

    def cut(self, texts: Sequence[bytes], weights: NDArray[np.int64]) -> Iterator[WordCounts]:
        """Every word of the UTF-8 texts in order, repeats too, each with the weight of its text."""
        if not (self._skip or self._normalizer or self._earlier_stages or self._adds_space):
            yield from self._last_stage(texts, weights)
            return
        pieces: list[bytes] = []
        piece_weights: list[int] = []
        for text, weight in zip(texts, weights.tolist(), strict=True):
            for group in self._pieces(text.decode()):
                pieces += map(self._encode, group)
                piece_weights += [weight] * len(group)
                if len(pieces) >= _PIECES_A_CALL:
                    yield from self._last_stage(pieces, np.array(piece_weights, np.int64))
                    pieces, piece_weights = [], []
        yield from self._last_stage(pieces, np.array(piece_weights, np.int64))

    def _pieces(self, text: str) -> Iterator[list[str]]:
        """What the last stage is given for one text, in groups that are small however long the text is."""
        for part in filter(None, self._skip.split(text) if self._skip else [text]):
            part = normalised(part, self._normalizer)
            groups = map(self._split, stretches(part, self._split)) if self._earlier_stages else [[part]]
            for group in groups:
                yield [f" {p}" if p and p[0] != " " else p for p in group] if self._adds_space else group

    def _split(self, text: str) -> list[str]:
        assert self._earlier_stages
        return [piece for piece, _ in self._earlier_stages.pre_tokenize_str(text)] if text else []

    def _last_stage(self, texts: Sequence[bytes], weights: NDArray[np.int64]) -> Iterator[WordCounts]:
        data, ends = packed([*texts, _PADDING])
        records = ends[:-1]
        if self.finder is find_phrases:
            weights = weights * record_weights(char_lengths(data, records))
        for offsets in _word_offsets(self.finder, data, records) if self.finder else [np.unique(records)]:
            words_by_record = np.diff(np.searchsorted(offsets[:-1], records))
            yield WordCounts(
                data[offsets[0] : offsets[-1]], offsets - offsets[0], np.repeat(weights, words_by_record)
            )


def normalised(text: str, normalizer: normalizers.Normalizer | None) -> str:
    """A long text goes through the normaliser in stretches, which bounds the memory and changes nothing."""
    if normalizer is None:
        return text
    return "".join(
        map(normalizer.normalize_str, stretches(text, lambda part: [*normalizer.normalize_str(part)]))
    )
