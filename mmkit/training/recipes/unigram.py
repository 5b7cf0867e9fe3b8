"""A Unigram model over bytes: expectation-maximisation, with the least used pieces pruned after each round.

It holds all 256 bytes and needs no unknown token. Over Metaspace with byte fallback, the usual way, the texts
"▁" and "<0x41>" would not come back. The UnigramTrainer of `tokenizers` is not used: it takes gigabytes for a
few megabytes of text, cannot be cancelled, and gives another file each time.
"""

import re
from collections.abc import Sequence
from math import log

import numpy as np
import tokenizers
from numpy.typing import NDArray
from tokenizers import Regex, decoders, models, normalizers, pre_tokenizers

from mmkit.i18n import msg
from mmkit.progress import Step
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, stored_form
from mmkit.training import compiled
from mmkit.training.compiled import Array
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.memory import MIB
from mmkit.training.patterns import ascii_digit_groups
from mmkit.training.recipes import minimind
from mmkit.training.recipes.candidates import LOOSE, MAX_TOKEN_CHARS, Candidates, Lines, find_candidates
from mmkit.training.recipes.request import Request, Trained

Floats = NDArray[np.float64]

MAX_WORD_BYTES = 16 * MIB  # of distinct words
ROUNDS = 24
_KEPT_SHARE = 0.75  # each round keeps this share of the pieces that exceed the size asked for
_DISCOUNT = 1.5  # subtracted from the uses of a longer piece, so that rare ones lose to characters
_CREDIT = 0.1  # added to a character's uses for each of its occurrences, even inside a longer piece
_MEMORY_PER_WORD_BYTE = 128
_RUN_CHARS = 16  # a longer word is cut into parts, so that its probability does not underflow
_RUN = re.compile(rf"[^\n]{{1,{_RUN_CHARS}}}|\n{{1,8}}")

_NEVER = -1e6  # the score of a special token, which the model itself must not find in ordinary text


def train(request: Request) -> Trained:
    limit = min(MAX_WORD_BYTES, request.spare_bytes // _MEMORY_PER_WORD_BYTE)
    words = request.most_frequent(minimind.count(request), limit)
    pieces, byte_chances = _fit(*_lines(words), request) if len(words) else ({}, np.full(256, 1 / 256))
    chances = {bytes([byte]): byte_chances[byte] for byte in BYTES_IN_ID_ORDER} | pieces
    scored = [(stored_form(piece), round(log(chance), 6)) for piece, chance in chances.items()]
    return Trained.from_words(unigram_backend(scored, request), words)


def _lines(words: WordCounts) -> tuple[Lines, Floats]:
    """A line and a weight for each word. A frequent word is spread over several lines, because only
    strings that occur in more than one place become candidates.
    """
    runs, weights = [], []
    for word, count in words.items():
        copies, parts = count.bit_length(), _RUN.findall(word.decode())
        runs += parts * copies
        weights += [count / copies] * (copies * len(parts))
    return Lines.of(runs), np.array(weights)


def _fit(lines: Lines, weights: Floats, request: Request) -> tuple[dict[bytes, float], Floats]:
    """The probabilities of the pieces, the likeliest first, and of the single bytes."""
    compiled.load(_add_uses, progress=request.progress)
    size = request.learnt_size
    found = find_candidates(lines, max(8 * size, 200_000), 0, lambda _: request.progress(_step(0)))
    # Each character's bytes in reverse. A piece that holds only its first bytes leaves the last as single tokens.
    tails = np.array([list(char.encode()[::-1].ljust(LOOSE, b"\0")) for char in lines.alphabet], np.uint8)
    chances, byte_chances = found.count / max(found.count.sum(), 1), np.full(256, 1e-4)
    chances[_rows_of(request.added.names, found, lines)] = 0
    for done in range(ROUNDS):
        request.progress(_step(done))
        chances[:LOOSE] = 1
        uses, byte_uses = np.zeros(len(found)), np.ones(256)  # every byte must stay possible
        table = np.column_stack([found.parent, found.chars, found.tokens - (np.arange(len(found)) >= LOOSE)])
        text = (found.heads, lines.letters, lines.offsets, weights, tails)
        paths = np.empty((2, _RUN_CHARS + 1))
        _add_uses.run(table.astype(np.int32), *text, chances, byte_chances, uses, byte_uses, paths)
        whole = found.tokens == 1
        # Left alone, EM learns the rare words whole and forgets the characters that new words are made of.
        merit = np.where(
            found.chars > 1, np.maximum(uses - _DISCOUNT, uses / 100), uses + _CREDIT * whole * found.count
        )
        spare = int(max(len(found) - LOOSE - size, 0) * _KEPT_SHARE * (done < ROUNDS - 3))
        best = LOOSE + np.argsort(-merit[LOOSE:], kind="stable")[: size + spare]
        keep = np.arange(len(found)) < LOOSE
        # In early rounds many pieces share the uses, so the minimum frequency applies only in the last rounds.
        keep[best[uses[best] >= (request.min_frequency - 0.5) * (done >= ROUNDS - 6)]] = True
        keep[LOOSE:] &= chances[LOOSE:] > 0
        found, uses = found.only(keep), merit[keep] + 1e-6
        total = uses[LOOSE:].sum() + byte_uses.sum()
        chances, byte_chances = uses / total, byte_uses / total
    rows = LOOSE + np.argsort(-chances[LOOSE:], kind="stable")
    return {found.spelt(row, lines.text): chances[row] for row in rows.tolist()}, byte_chances


def _step(done: int) -> Step:
    return Step(msg("recipes.fitting_unigram"), done, ROUNDS)


def _rows_of(tokens: Sequence[str], found: Candidates, lines: Lines) -> list[int]:
    """The rows of the candidates that spell one of these special tokens, which must not be learnt as pieces."""
    spelt = {token.encode() for token in tokens if len(token) <= MAX_TOKEN_CHARS and token in lines.text}
    return [row for row in range(LOOSE, len(found)) if spelt and found.spelt(row, lines.text) in spelt]


@compiled.kernel(
    "void(i4[:, ::1], i4[::1], i4[::1], i8[::1], f8[::1], u1[:, ::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[:, ::1])"
)
def _add_uses(
    table: Array,
    heads: Array,
    letters: Array,
    offsets: Array,
    weights: Array,
    tails: Array,
    chances: Array,
    byte_chances: Array,
    uses: Array,
    byte_uses: Array,
    paths: Array,
) -> None:
    """Forward-backward over each line. A row of `table` is a piece's parent, characters and loose bytes."""
    before, after = paths[0], paths[1]
    for line in range(len(weights)):
        start, size = offsets[line], offsets[line + 1] - offsets[line]
        for at in range(size + 1):
            before[at], after[at] = 0.0, 0.0
        before[0] = after[size] = 1.0
        for turn in range(2 * size):
            forward = turn < size
            at = turn if forward else 2 * size - 1 - turn
            row, tail = heads[start + at], tails[letters[start + at]]
            while row >= 0:
                chance, to = chances[row], at + table[row, 1]
                for loose in range(table[row, 2]):
                    chance *= byte_chances[tail[loose]]
                if forward:
                    before[to] += before[at] * chance
                elif before[size] > 0:
                    after[at] += chance * after[to]
                    used = weights[line] * before[at] * chance * after[to] / before[size]
                    uses[row] += used
                    for loose in range(table[row, 2]):
                        byte_uses[tail[loose]] += used
                row = table[row, 0]


def unigram_backend(scored: Sequence[tuple[str, float]], request: Request) -> tokenizers.Tokenizer:
    """A Unigram model of the special tokens and these stored forms.

    `tokenizers` 1.0 takes the ByteLevel pre-tokenizer only before a BPE model, so the text is spelt in bytes
    by the normaliser of that name. The file needs no word pattern, because no piece reaches across one of its
    cuts in the training text.
    """
    special = request.added.names
    backend = tokenizers.Tokenizer(models.Unigram([*((token, _NEVER) for token in special), *scored], None))
    chosen, in_bytes = request.normalizer(), normalizers.ByteLevel()
    backend.normalizer = normalizers.Sequence([chosen, in_bytes]) if chosen else in_bytes
    if groups := ascii_digit_groups(request.digits):
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(groups), "isolated")
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(list(special))
    return request.added.placed(backend)
