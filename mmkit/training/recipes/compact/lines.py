"""A corpus as one row of characters, cut into lines: all of a small corpus, an even sample of a large one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mmkit.store.textset import hash_texts

MAX_LINE_CHARS = 512
# No token is learnt across a line's end, so a chat template's header never joins the text that follows it.
_LINE = re.compile(rf"[^\n]{{1,{MAX_LINE_CHARS - 8}}}\n{{0,8}}|\n{{1,8}}")


@dataclass(frozen=True)
class ChosenTexts:
    texts: list[str]  # distinct, in the order of their hashes, so the order of the files does not matter
    share: float  # how many of the corpus's characters they hold; it is 1 if only repeats were left out
    corpus_chars: int


def sample(batches: Iterable[list[str]], max_chars: int) -> ChosenTexts:
    """The records with the smallest hashes, up to `max_chars`."""
    kept: dict[int, str] = {}
    total_chars, held_chars, bar, whole = 0, 0, 2**64 - 1, True
    for batch in batches:
        total_chars += sum(map(len, batch))
        hashes = hash_texts(batch)
        for at in np.flatnonzero(hashes <= np.uint64(bar)).tolist():
            kept[int(hashes[at])] = batch[at]
            held_chars += len(batch[at])
        if held_chars > 2 * max_chars:
            whole &= sum(map(len, kept.values())) <= max_chars
            kept = dict(_first(kept, max_chars))
            held_chars, bar = sum(map(len, kept.values())), bar if whole else max(kept)
    whole &= sum(map(len, kept.values())) <= max_chars
    texts = [text for _, text in _first(kept, max_chars)]
    return ChosenTexts(texts, 1.0 if whole else sum(map(len, texts)) / total_chars, total_chars)


def in_shares(samples: Sequence[ChosenTexts], shares: Sequence[float]) -> list[ChosenTexts]:
    """Shorten the samples until their sizes are in these shares."""
    sizes = [sum(map(len, taken.texts)) for taken in samples]
    total = min(size / share for size, share in zip(sizes, shares, strict=True))
    kept = []
    for taken, size, share in zip(samples, sizes, shares, strict=True):
        chars = max(round(total * share), 1)
        texts = [text for _, text in _first(dict(enumerate(taken.texts)), chars)]
        kept.append(replace(taken, texts=texts, share=chars / taken.corpus_chars) if chars < size else taken)
    return kept


def _first(texts: dict[int, str], max_chars: int) -> Iterator[tuple[int, str]]:
    for key in sorted(texts):
        if max_chars <= 0:
            return
        yield key, texts[key][:max_chars]
        max_chars -= len(texts[key])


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
