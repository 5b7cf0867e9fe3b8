"""The plain BPE's work on a short text, recorded merge by merge, and compared with cutting by word and by character."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any, Literal

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import Language, Message, msg
from mmkit.tokenizer.spans import Mark, Split, from_pieces
from mmkit.training import reference
from mmkit.training.reference import BASE, Pair, Word

# A text to train on and one to encode, each model-written to make one point.
EXAMPLES = {
    "syllables": ("학교에 가면 학생이 많다. 학교는 크다. 동생도 학교에 간다.", "학생도 학교에 왔다."),
    "endings": ("먹습니다 읽습니다 웃습니다 먹었습니다 읽었습니다 웃었습니다", "읽었다 걸었습니다"),
    "shared": ("가 각 간 갈 감 갑 강 개", "값 객 갓 거"),
    "runs": ("ㅋㅋㅋ 진짜 웃겨 ㅋㅋㅋㅋㅋ 진짜 ㅋㅋㅋㅋ", "ㅋㅋㅋㅋㅋㅋㅋ 대박 🤣"),
    "english": ("she walks, he talks, they walked and talked, we are walking", "he is talking 한국어"),
}
LEADERS = 6  # how many of the most frequent pairs are shown for each merge
UNKNOWN, UNKNOWN_ID = "[UNK]", 0
_STRAY_BYTES = re.compile("([\udc80-\udcff]+)")  # "surrogateescape" turns stray bytes into these code points
Method = Literal["word", "character", "bpe"]
# For each method: the pattern of one token, and what decoding puts between two tokens.
_UNITS: dict[Method, tuple[str, str]] = {"word": (r"\S+", " "), "character": (r"(?s:.)", "")}


@dataclass(frozen=True)
class Replay:
    """What is needed to draw a text's tokens after any number of merges."""

    text: str
    word_ends: list[int]  # in bytes
    joined_by: list[int]  # for each byte, the merge (from 1) that joins it to the byte before; 0 if none does
    lengths: list[int]  # tokens after each number of merges
    ids: list[int]  # after the last merge


@dataclass(frozen=True)
class Round:
    leaders: list[tuple[int, int, int]]  # left id, right id and count; the winner first
    pairs: int  # how many different pairs there are
    tied: int  # pairs with the winner's count, itself included
    completes: str  # the character whose bytes this merge brings into one token, if any
    part_of: str  # the characters of the text of which the new token holds only some bytes


@dataclass(frozen=True)
class Walkthrough:
    merges: list[Pair]
    tokens: list[bytes]  # by id
    rounds: list[Round]
    replay: Replay

    @property
    def repeated(self) -> int:
        """How many merges joined a pair that occurred more than once. They come first."""
        return sum(round_.leaders[0][2] > 1 for round_ in self.rounds)


def record_training(text: str) -> Walkthrough:
    """Train on `text` until its pairs run out."""
    _check_length(text)
    merges, standings = [], []
    for winner, counts in reference.rounds([text]):
        ranked = heapq.nsmallest(LEADERS, [(-count, pair) for pair, count in counts.items()])
        tied = list(counts.values()).count(counts[winner])
        merges.append(winner)
        standings.append(([(*pair, counts[pair]) for _, pair in ranked], len(counts), tied))
    tokens, replay = reference.vocabulary(merges), record_encoding(text, merges)
    halves = [(tokens[left], tokens[right]) for left, right in merges]
    rounds = [
        Round(*standing, _completed(*half), part_of)
        for standing, half, part_of in zip(standings, halves, _cut_characters(replay, halves), strict=True)
    ]
    return Walkthrough(merges, tokens, rounds, replay)


def record_encoding(text: str, merges: Sequence[Pair]) -> Replay:
    """Encode `text`, noting for each byte which merge joins it to the byte before."""
    _check_length(text)
    tokens, words = reference.vocabulary(merges), reference.words_of(text)
    bounds = [0, *accumulate(map(len, words))]
    joined_by, lengths = [0] * bounds[-1], [bounds[-1]]

    def ends(word: Word) -> set[int]:
        return set(accumulate(len(tokens[id_]) for id_ in word))

    for number, pair in enumerate(merges, 1):
        merged = [reference.merge(word, pair, len(BASE) + number - 1) for word in words]
        for start, before, after in zip(bounds, words, merged, strict=False):
            if before != after:
                for end in ends(before) - ends(after):
                    joined_by[start + end] = number
        words = merged
        lengths.append(sum(map(len, words)))
    return Replay(text, bounds[1:], joined_by, lengths, [id_ for word in words for id_ in word])


def player_data(training: Walkthrough, encoding: Replay | None = None) -> dict[str, Any]:
    """The recording that bpe_player/player.js plays: the training, or else an encoding with its merges."""
    replay, base = encoding or training.replay, len(BASE)
    byte_ids = sorted({reference.ID_OF_BYTE[byte] for byte in (training.replay.text + replay.text).encode()})
    tokens = {id_: _token(training.tokens[id_]) for id_ in (*byte_ids, *range(base, len(training.tokens)))}
    data = {"replay": asdict(replay), "merges": training.merges, "base": base, "tokens": tokens}
    if encoding:
        return data | {"decoded": reference.decode(encoding.ids, training.merges)}
    return data | {"rounds": [vars(round_) for round_ in training.rounds], "repeated": training.repeated}


def _token(piece: bytes) -> dict[str, Any]:
    """A token for the browser: its bytes, and its parts, in which whole text and stray bytes alternate."""
    parts = _STRAY_BYTES.split(piece.decode(errors="surrogateescape"))
    parts[1::2] = [stray.encode(errors="surrogateescape").hex() for stray in parts[1::2]]
    return {"hex": piece.hex(), "parts": parts}


def summary(training: Walkthrough) -> Message:
    """What training does to this text, in one sentence."""
    lengths, merges = training.replay.lengths, len(training.merges)
    if not merges:
        return msg("bpe.summary_no_pairs" if training.replay.text else "bpe.summary_empty")
    key = "bpe.summary" if 0 < training.repeated < merges else "bpe.summary_short"
    return msg(key, bytes=lengths[0], middle=lengths[training.repeated], merges=merges, last=lengths[-1])


def _check_length(text: str) -> None:
    if len(text) > limits.MAX_WALKTHROUGH_CHARS:
        raise InputError("bpe.too_long", limit=limits.MAX_WALKTHROUGH_CHARS)


def _completed(left: bytes, right: bytes) -> str:
    """The character that neither half holds whole but their merge does: ED 95 and 99 give 학."""
    before, after, whole = (piece.decode(errors="ignore") for piece in (left, right, left + right))
    return whole[len(before) : len(whole) - len(after)]


def _cut_characters(replay: Replay, halves: Sequence[tuple[bytes, bytes]]) -> list[str]:
    """For each merge, the characters that its token begins or ends inside of."""
    inside = [char if at else "" for char in replay.text for at in range(len(char.encode()))] + [""]
    found = [""] * len(halves)
    for at, number in enumerate(replay.joined_by):
        if number:
            left, right = halves[number - 1]
            found[number - 1] += inside[at - len(left)] + inside[at + len(right)]
    return ["".join(dict.fromkeys(chars)) for chars in found]


@dataclass(frozen=True)
class Cut:
    method: Method
    vocab_size: int
    split: Split
    unknown: int
    decoded: str


def compare_cuts(training: Walkthrough, text: str, language: Language = "en") -> list[Cut]:
    """`text` by word, by character and by BPE. The splits are named in `language`."""
    cuts = [_by_unit(method, training.replay.text, text, language) for method in _UNITS]
    ids = reference.encode(text, training.merges)
    split = from_pieces(msg("bpe.cut_bpe").render(language), ids, training.tokens)
    return [*cuts, Cut("bpe", len(training.tokens), split, 0, reference.decode(ids, training.merges))]


def verdict(cuts: list[Cut]) -> Message:
    word, character, bpe = cuts
    return msg(
        "bpe.verdict_lost" if word.unknown or character.unknown else "bpe.verdict_seen",
        unknown_words=word.unknown,
        words=len(word.split.ids),
        unknown_chars=character.unknown,
        chars=len(character.split.ids),
        tokens=len(bpe.split.ids),
    )


def _by_unit(method: Method, training_text: str, text: str, language: Language) -> Cut:
    unit, between = _UNITS[method]
    tokens = [UNKNOWN, *dict.fromkeys(re.findall(unit, training_text))]
    id_of = {token: id_ for id_, token in enumerate(tokens)}
    ids, char_ends, token_ends, marks = list[int](), list[int](), list[int](), dict[int, Mark]()
    for index, span in enumerate(re.finditer(rf"({unit})|\s+", text)):
        if span[1]:
            ids.append(id_of.get(span[1], UNKNOWN_ID))
            if ids[-1] == UNKNOWN_ID:
                marks[index] = "unknown"
        elif span[0] != between or span.start() == 0 or span.end() == len(text):
            marks[index] = "dropped"
        char_ends.append(span.end())
        token_ends.append(len(ids))
    decoded, pieces = between.join(tokens[id_] for id_ in ids), {id_: tokens[id_].encode() for id_ in ids}
    name = msg(f"bpe.cut_{method}").render(language)
    split = Split(name, text, ids, pieces, char_ends, token_ends, marks, lossless=decoded == text)
    return Cut(method, len(tokens), split, ids.count(UNKNOWN_ID), decoded)
