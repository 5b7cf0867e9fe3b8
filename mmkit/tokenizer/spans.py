"""Which characters each token came from, for any tokenizer.

A span is the shortest run of characters that no token crosses: one token and its text, or a syllable and its
byte tokens. Spans cover the text and the ids once each, in order.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from mmkit.i18n import Message, msg
from mmkit.tokenizer.core import Encoding, Tokenizer
from mmkit.tokenizer.pieces import WHITESPACE_SIGNS, Pieces, label, pieces, readable

# special: the span is an added token.
# unknown: the vocabulary cannot spell the text, and gives its unknown token instead.
# changed: the tokens spell another text, because the tokenizer normalised this one.
# dropped: the text has no token at all.
# broken:  the tokens' bytes make no character. Only ids that were given directly can do this.
Mark = Literal["special", "unknown", "changed", "dropped", "broken"]
_Bounds = tuple[list[int], list[int], dict[int, Mark]]

_DAMAGE = ("unknown", "changed", "dropped")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# When only the start of a text gets spans, this much more is encoded, so that its last word is cut as usual.
_LOOKAHEAD_CHARS = 1_000
_NOTEBOOK_SPANS = 2_000  # The drawing is saved inside the notebook, so it is kept small.


@dataclass(frozen=True)
class Span:
    text: str
    ids: list[int]
    mark: Mark | None

    @property
    def is_one_token(self) -> bool:
        """Whether the span can be drawn as one box. Otherwise its tokens are drawn beneath its text."""
        return len(self.ids) == 1 and self.mark in (None, "special")


@dataclass(frozen=True, repr=False)
class Split:
    """A text and its tokens. In a notebook it draws itself."""

    name: str
    text: str
    ids: list[int]
    pieces: Mapping[int, bytes]
    char_ends: list[int]  # where each span ends in the text
    token_ends: list[int]  # where each span ends in the ids
    marks: dict[int, Mark] = field(default_factory=dict)  # by the span's index
    lossless: bool = True  # the ids decode to exactly the text
    tokenizer: Tokenizer | None = None

    @property
    def chars_per_token(self) -> float:
        return len(self.text) / len(self.ids) if self.ids else 0.0

    @property
    def count(self) -> Message:
        return msg("split.tokens", count=len(self.ids))

    @property
    def damage(self) -> list[Message]:
        """The ways in which the split loses text. The list is empty if it is lossless."""
        if self.lossless:
            return []
        counts: Counter[str] = Counter(self.marks.values())
        return [msg("split.lossy"), *(msg(f"split.count_{m}", count=counts[m]) for m in _DAMAGE if counts[m])]

    @property
    def spanned_chars(self) -> int:
        return self.char_ends[-1] if self.char_ends else 0

    @property
    def tokens(self) -> list[str]:
        """Each token in readable form."""
        return [readable(self.pieces[id_]) for id_ in self.ids]

    @property
    def spans(self) -> list[Span]:
        ends = pairwise([(0, 0), *zip(self.char_ends, self.token_ends, strict=True)])
        return [
            Span(self.text[start:end], self.ids[first:last], self.marks.get(index))
            for index, ((start, first), (end, last)) in enumerate(ends)
        ]

    def __repr__(self) -> str:
        return f"<Split by {self.name!r}: {len(self.text):,} characters, {len(self.ids):,} tokens>"

    def _repr_html_(self) -> str:
        return _split_html(self)


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which is no character and which no tokenizer takes."""
    return _LONE_SURROGATE.sub("\ufffd", text)


def split(
    tokenizer: Tokenizer, text: str, *, literal_special: bool = False, max_span_chars: int | None = None
) -> Split:
    """Cut `text`. No special tokens are added; one in the text is one id, unless `literal_special`.

    With `max_span_chars`, the ids are still those of the whole text but the spans end there.
    """
    text, table = well_formed(text), pieces(tokenizer)
    head = text if max_span_chars is None else text[: max_span_chars + _LOOKAHEAD_CHARS]
    encode = partial(tokenizer.encodings, literal_special=literal_special)
    ids = encode([text])[0].ids
    head_ids = ids if head == text else encode([head])[0].ids
    parts = [table[id_] for id_ in head_ids]
    if all(parts) and b"".join(parts) == head.encode():
        char_ends, token_ends, marks = _bounds_by_bytes(parts, head_ids, table)
    else:
        encoding = encode([head], offsets=True)[0]
        char_ends, token_ends, marks = _bounds_by_offsets(head, encoding, table)
    if max_span_chars is not None and len(text) > max_span_chars:
        agreed = next((n for n, (a, b) in enumerate(zip(ids, head_ids, strict=False)) if a != b), len(ids))
        kept = min(bisect_right(char_ends, max_span_chars), bisect_right(token_ends, agreed))
        char_ends, token_ends = char_ends[:kept], token_ends[:kept]
        marks = {index: mark for index, mark in marks.items() if index < kept}
    lossless = tokenizer.backend.decode(ids, skip_special_tokens=False) == text
    return Split(tokenizer.name, text, ids, table, char_ends, token_ends, marks, lossless, tokenizer)


def from_pieces(
    name: str,
    ids: Sequence[int],
    table: Mapping[int, bytes] | Sequence[bytes],
    *,
    tokenizer: Tokenizer | None = None,
) -> Split:
    """The split that these ids spell, given the bytes of each id. Stray bytes stand in its text as hex."""
    parts = [table[id_] for id_ in ids]
    starts = [index for index, part in enumerate(parts) if not (index and _continues(part))]
    token_ends = [*starts[1:], len(parts)] if parts else []
    groups = [b"".join(parts[first:last]) for first, last in zip(starts, token_ends, strict=True)]
    texts = [readable(group) for group in groups]
    marks: dict[int, Mark] = {n: "broken" for n, text in enumerate(texts) if text.encode() != groups[n]}
    char_ends, used = list(accumulate(map(len, texts))), dict(zip(ids, parts, strict=True))
    return Split(name, "".join(texts), list(ids), used, char_ends, token_ends, marks, tokenizer=tokenizer)


def _continues(piece: bytes) -> bool:
    return b"\x80" <= piece[:1] < b"\xc0"


def _bounds_by_bytes(parts: list[bytes], ids: list[int], table: Pieces) -> _Bounds:
    """For tokens that spell the text exactly: a span ends wherever a token ends on a whole character."""
    data = np.frombuffer(b"".join(parts) + b"\0", np.uint8)
    begins_char = data & 0xC0 != 0x80
    byte_ends = np.fromiter(map(len, parts), np.intp, len(parts)).cumsum()
    last_tokens = np.flatnonzero(begins_char[byte_ends])
    token_ends = (last_tokens + 1).tolist()
    marks: dict[int, Mark] = {}
    if not table.added.keys().isdisjoint(ids):
        marks = {index: "special" for index, end in enumerate(token_ends) if ids[end - 1] in table.added}
    return (begins_char.cumsum()[byte_ends[last_tokens]] - 1).tolist(), token_ends, marks


def _bounds_by_offsets(text: str, encoding: Encoding, table: Pieces) -> _Bounds:
    """For tokens that do not spell the text exactly, the spans come from the tokenizer's offsets.

    Tokens whose offsets overlap share a span. Text that no token covers gets a span without tokens.
    """
    ids = encoding.ids
    char_ends, token_ends = [0], [0]
    for index, (start, end) in enumerate(_widened_offsets(text, encoding, table)):
        if start == end:  # a token that stands for no text joins the next token's span
            continue
        if start > char_ends[-1]:
            char_ends.append(start)
            token_ends.append(token_ends[-1])
        if start == char_ends[-1]:
            char_ends.append(start)
            token_ends.append(index)
        char_ends[-1], token_ends[-1] = max(end, char_ends[-1]), index + 1
    if char_ends[-1] < len(text):
        char_ends.append(len(text))
        token_ends.append(len(ids))
    token_ends[-1] = len(ids)
    spans = enumerate(pairwise(zip(char_ends, token_ends, strict=True)))
    marks = {
        index: mark
        for index, ((start, first), (end, last)) in spans
        if (mark := _mark(text[start:end], ids[first:last], table, 0 < start < end < len(text)))
    }
    return char_ends[1:], token_ends[1:], marks


def _widened_offsets(text: str, encoding: Encoding, table: Pieces) -> Iterator[tuple[int, int]]:
    """Each token's offsets, widened over the spaces that the token holds.

    RoBERTa leaves those spaces out of its offsets, and XLM-R puts a lone space on the next word.
    """
    claimed = 0
    for id_, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
        piece, end = table[id_], min(end, len(text))
        start = min(start, end)
        if start == end or not text[start].isspace():
            leading, lone = len(piece) - len(piece.lstrip(b" ")), piece.isspace()
            origin = start
            while origin - start < leading and start > claimed and text[start - 1].isspace():
                start -= 1
            end = origin if lone and start < origin else end
        if piece.endswith(b" ") and start < end and text[end - 1] != " " and text[end : end + 1] == " ":
            end += not piece.isspace()
        claimed = max(claimed, end)
        yield start, end


def _mark(text: str, ids: list[int], table: Pieces, inside: bool) -> Mark | None:
    if not ids:
        # WordPiece has no token for the space between words, but its decoder puts that space back.
        implied = text == " " and inside and table.prefix
        return None if implied else "dropped"
    spelt, original = b"".join([table[id_] for id_ in ids]), text.encode()
    if len(ids) == 1 and ids[0] in table.added and spelt.strip() == original.strip():
        return "special"
    if table.unknown_id in ids:
        return "unknown"
    return None if spelt in (original, b" " + original, original + b" ") else "changed"


def _split_html(split: Split) -> str:
    """The drawing for a notebook. It has no script, so it also shows where a notebook is only viewed."""
    spans = split.spans[:_NOTEBOOK_SPANS]
    drawn_chars = sum(len(span.text) for span in spans)
    facts = [split.name, split.count, msg("split.rate", rate=split.chars_per_token), *split.damage]
    if drawn_chars < len(split.text):
        facts.append(msg("split.first_chars", drawn=drawn_chars, chars=len(split.text)))
    style = Path(__file__).with_name("notebook.css").read_text(encoding="utf-8")
    return (
        f'<div class="mm-split"><style>{style}</style><p>{escape(" · ".join(map(str, facts)))}</p>'
        f"<div>{''.join(_span_html(span, split) for span in spans)}</div></div>"
    )


def _span_html(span: Span, split: Split) -> str:
    def token(id_: int, tag: str, content: str) -> str:
        title = f"id {id_}: {split.pieces[id_].hex(' ').upper()}"
        return f'<{tag} data-token-id="{id_}" title="{title}">{content}</{tag}>'

    text = escape(span.text.translate(WHITESPACE_SIGNS))
    if span.is_one_token:
        drawn = token(span.ids[0], "b", text)
    else:
        parts = (token(id_, "i", escape(label(split.pieces[id_], " {} ").strip(" "))) for id_ in span.ids)
        drawn = f"<b>{text}</b><span>{''.join(parts)}</span>"
    return f'<span class="mm-{span.mark or "plain"}">{drawn}</span>' + "<br>" * span.text.endswith("\n")
