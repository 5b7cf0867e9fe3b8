"""An ordinary byte-level BPE that needs fewer tokens for Korean. Only the choice of its merges is its own.

- A blank trails its word ("에서 "), since Korean words end in few syllables and begin with many.
- Merges may cross the blank before a word that leans on the last one ("수 있다"); see `find_phrases`.
- Characters are made whole first, so no token joins part of one syllable to another.
- Of two pairs that are about as frequent, the one with commoner parts wins, as it is likelier to come again.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np
import tokenizers
from numpy.typing import NDArray

from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import byte_level_backend
from mmkit.tokenizer.formats.patterns import word_cutter
from mmkit.training.counting.word_counts import FULL_WEIGHT, WordCounts, char_lengths
from mmkit.training.merges import GAP, Merge, Spelt, Start, learn_merges
from mmkit.training.recipes.request import Request, Trained

# The file cuts only digits, in threes from the right, other numerals and line breaks. It cuts wherever llama.cpp's
# `superbpe` does, so no merge, not even an extension's, crosses one of that rule's cuts.
# Only a number's first group looks ahead, which keeps the search linear.
PATTERN = r"(?<![0-9])[0-9]{1,2}(?=(?>(?:[0-9]{3})*)(?![0-9]))|[0-9]{3}|[\r\n]+|[^\p{N}\r\n]+|[^\P{N}0-9]+"
MAX_TOKEN_BYTES = 32  # ten syllables; a longer token would only quote the corpus
_CROSSING_WORTH = 0.7  # a phrase comes again in other text less often than a word of the same count
_ASCII_WORTH = 1.25  # English gains nothing from the trailing blank, and this keeps it level in a mix
_WORTH_STEPS = 256  # the engine takes whole numbers
_MAX_TOTAL = 2**46  # of all counts, so that a count times two worths stays within 64 bits


def train(request: Request) -> Trained:
    request.refuse_count_files("korean")
    if request.digits == "any":
        raise InputError("recipes.korean_digits")
    splitter = tokenizers.Tokenizer(tokenizers.models.BPE())
    splitter.normalizer = request.normalizer()
    phrases = request.words(splitter, phrases=True)
    backend = byte_level_backend(_merges(phrases, request), request.added.names)
    backend.normalizer = request.normalizer()
    backend.pre_tokenizer = word_cutter([PATTERN])
    return Trained.from_words(request.added.placed(backend), phrases)


def _merges(phrases: WordCounts, request: Request) -> list[tuple[bytes, bytes]]:
    start = _characters(phrases, {name.encode() for name in request.added.names})
    total, min_count = sum(start.counts), request.min_frequency * FULL_WEIGHT
    if total > _MAX_TOTAL:
        raise InputError("engine.mix_too_uneven")

    def allow(left: bytes, right: bytes) -> bool:
        if left == b" ":  # No word gets a second spelling with the blank in front.
            return right.isspace()
        return len(left) + len(right) <= MAX_TOKEN_BYTES and not (
            request.digits == "single" and left.isdigit()
        )

    def worth(token: bytes, count: int) -> tuple[int, int]:
        # The eighth root is taken as square roots, which every machine rounds alike.
        factor = _WORTH_STEPS * sqrt(sqrt(sqrt(count / total)))
        if token.isascii() and token != b" ":
            factor *= _ASCII_WORTH
        return 1 + int(factor * (_CROSSING_WORTH if token.endswith(b" ") else 1)), 1 + int(factor)

    between = learn_merges(
        phrases,
        request.learnt_size,
        min_frequency=min_count,
        start=start,
        allow=allow,
        worth=worth,
        progress=request.progress,
    )
    within = [merge for merge in _within_characters(start) if merge.count >= min_count]
    return [merge[:2] for merge in _interleaved(within, between)][: request.learnt_size]


def _characters(phrases: WordCounts, taken: set[bytes]) -> Start:
    """A start from whole characters, in the order of their code points."""
    counts: np.ndarray = np.zeros(0)
    for chunk in phrases.chunks():
        weights = np.repeat(chunk.counts, char_lengths(chunk.data, chunk.offsets))
        earlier, counts = counts, np.bincount(_code_points(chunk), weights, len(counts))
        counts[: len(earlier)] += earlier
    ids = np.cumsum(counts > 0, dtype=np.int32) - np.int32(1)

    def spell(chunk: WordCounts) -> Spelt:
        ends = np.cumsum(char_lengths(chunk.data, chunk.offsets))
        return np.insert(ids[_code_points(chunk)], ends, GAP), ends + np.arange(1, len(chunk) + 1)

    present = np.flatnonzero(counts)
    return Start([chr(code).encode() for code in present], spell, taken, list(map(int, counts[present])))


def _code_points(chunk: WordCounts) -> NDArray[np.uint32]:
    return np.frombuffer(chunk.data.tobytes().decode().encode("utf-32-le"), "<u4")


def _within_characters(start: Start) -> list[Merge]:
    """The merges that build each character from its first byte on, the most frequent first."""
    counts: Counter[bytes] = Counter()
    for character, count in zip(start.pieces, start.counts, strict=True):
        for size in range(2, len(character) + 1):
            counts[character[:size]] += count
    pieces = sorted(counts, key=lambda piece: (-counts[piece], piece))
    return [Merge(piece[:-1], piece[-1:], counts[piece]) for piece in pieces]


def _interleaved(within: Sequence[Merge], between: Sequence[Merge]) -> Iterator[Merge]:
    """Both kinds of merges in one order, in which any start is a good smaller vocabulary.

    A pair is never more frequent than its characters, so those are always whole before it comes.
    """
    done = 0
    for merge in between:
        # English keeps its extra worth against the characters too, which fill most of a small vocabulary.
        count = merge.count * (_ASCII_WORTH**2 if b"".join(merge[:2]).isascii() else 1)
        while done < len(within) and within[done].count >= count:
            yield within[done]
            done += 1
        yield merge
    yield from within[done:]
