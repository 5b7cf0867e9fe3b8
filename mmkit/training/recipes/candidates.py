"""The strings that could become tokens, and where each of them occurs.

A candidate is a run of whole characters, or the first bytes of one character. Those that begin at one place
form a chain, longest first: "했다. ", "했다.", "했다", "했", its first two bytes, its loose bytes.
So the text needs one number a character, the head of that chain, to know every way in which it can be cut.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_LINE_CHARS = 512
# No token is learnt across a line's end, so a chat template's header never joins the text that follows it.
_LINE = re.compile(rf"[^\n]{{1,{MAX_LINE_CHARS - 8}}}\n{{0,8}}|\n{{1,8}}")

MAX_TOKEN_CHARS = 12
LOOSE = 4  # the first rows end every chain: a character of 1, 2, 3 or 4 bytes as single bytes
_MAX_CHARS_SEEN_ONCE = 3  # a longer string that occurs only once is hardly ever met again


@dataclass(frozen=True, eq=False)
class Lines:
    """Line i is text[offsets[i]:offsets[i + 1]]."""

    text: str
    offsets: NDArray[np.int64]
    alphabet: str  # sorted
    letters: NDArray[np.int32]  # each character of the text, by its place in the alphabet

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Lines":
        lines = [line for text in texts for line in _LINE.findall(text)]
        text = "".join(lines)
        codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
        present = np.bincount(codes) > 0
        places = np.cumsum(present, dtype=np.int32) - np.int32(1)
        offsets = np.cumsum([0, *map(len, lines)], dtype=np.int64)
        return cls(text, offsets, "".join(map(chr, np.flatnonzero(present).tolist())), places[codes])

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)


@dataclass(frozen=True, eq=False)
class Candidates:
    """One row a candidate; a row's parent always stands before it."""

    parent: NDArray[np.int32]  # the next in its chain, or -1
    chars: NDArray[np.int32]  # how many characters it covers
    tokens: NDArray[np.int32]  # with how many tokens: 1, and one more for each byte that it leaves loose
    count: NDArray[np.int64]
    first_at: NDArray[np.int64]  # a place in the text where it occurs
    heads: NDArray[np.int32]  # by place in the text

    def __len__(self) -> int:
        return len(self.parent)

    def spelt(self, row: int, text: str) -> bytes:
        whole = text[self.first_at[row] : self.first_at[row] + self.chars[row]].encode()
        return whole[: len(whole) + 1 - self.tokens[row]]

    def only(self, keep: NDArray[np.bool_]) -> "Candidates":
        """These rows, with the chains closed over the gaps. `keep` must hold the loose rows."""
        nearest = np.where(keep, np.arange(len(self)), self.parent)
        while not keep[nearest].all():
            nearest = nearest[nearest]
        renumbered = np.append((np.cumsum(keep) - 1)[nearest], -1).astype(np.int32)
        return Candidates(
            renumbered[self.parent[keep]],
            self.chars[keep],
            self.tokens[keep],
            self.count[keep],
            self.first_at[keep],
            renumbered[self.heads],
        )


def find_candidates(lines: Lines, limit: int, min_count: int, pulse: Callable[[int], None]) -> Candidates:
    """Every character with its first bytes, and the `limit` most frequent longer strings."""
    table, heads = _characters(lines)
    levels, size = [table], table.shape[1]
    frequent = np.empty(0, np.int64)
    room = (np.repeat(lines.offsets[1:], lines.lengths) - np.arange(len(heads))).astype(np.int16)
    # A string is no more frequent than its start, so only the places of the last level's survivors go on.
    places = np.arange(len(heads), dtype=np.int32)
    prefixes = lines.letters
    for chars in range(2, MAX_TOKEN_CHARS + 1):
        pulse(chars)
        fits = room[places] >= chars
        places = places[fits]
        keys = prefixes[fits].astype(np.int64) * len(lines.alphabet) + lines.letters[places + (chars - 1)]
        order = keys.argsort()
        places, keys = places[order], keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        del order, keys
        counts = np.diff(starts, append=len(places))
        bar = max(min_count, 1 if chars <= _MAX_CHARS_SEEN_ONCE else 2)
        frequent = np.sort(np.concatenate([frequent, counts[counts >= bar]]))[-limit:]
        kept = counts >= (max(bar, frequent[0]) if len(frequent) == limit else bar)
        first_at, ones = places[starts[kept]], np.ones(kept.sum(), np.int64)
        levels.append(np.stack([heads[first_at], chars * ones, ones, counts[kept], first_at]))
        places = places[np.repeat(kept, counts)]
        prefixes = heads[places] = np.repeat(np.arange(size, size + len(ones), dtype=np.int32), counts[kept])
        size += len(ones)
    parent, length, tokens, count, first_at = np.concatenate(levels, axis=1)
    found = Candidates(
        parent.astype(np.int32), length.astype(np.int32), tokens.astype(np.int32), count, first_at, heads
    )
    keep = (length == 1) & (count >= min_count)
    keep[:LOOSE] = True
    keep[table.shape[1] + np.argsort(-count[table.shape[1] :], kind="stable")[:limit]] = True
    return found.only(keep)


def _characters(lines: Lines) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The candidates of a single character or its first bytes, and for each place in the text the longest of them."""
    counts = np.bincount(lines.letters).tolist()
    places = np.empty(len(lines.alphabet), np.int64)
    places[lines.letters] = np.arange(len(lines.letters))
    rows = [[-1, 1, size, 0, 0] for size in range(1, LOOSE + 1)]
    row_of: dict[bytes, int] = {}
    heads = []
    for char, count, place in zip(lines.alphabet, counts, places.tolist(), strict=True):
        spelt = char.encode()
        row = len(spelt) - 1
        for size in range(2, len(spelt) + 1):
            if spelt[:size] not in row_of:
                row_of[spelt[:size]] = len(rows)
                rows.append([row, 1, 1 + len(spelt) - size, 0, place])
            row = row_of[spelt[:size]]
            rows[row][3] += count
        heads.append(row)
    return np.array(rows, np.int64).T, np.array(heads, np.int32)[lines.letters]
