"""The text of an adaptation: what it learns from, the tokens that it adds, and what it is scored on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import Passages, sample_for_learning, sample_passages
from mmkit.corpus.scripts import ScriptCounter
from mmkit.errors import InputError
from mmkit.progress import Progress
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import token_bytes
from mmkit.training.extension import extend

_TRAINING_BYTES = 30_000_000  # more than a GPU reads in an hour, and its trigrams take about 1 GiB to count
# Every checkpoint is scored on these, which takes a CPU some seconds. Even at three bytes a character, they are
# enough for a verdict.
HELD_OUT_BYTES = 16_000
_PIECE_BYTES = 1000  # both models get the same context in bytes, and it fits GPT-2's 1,024 positions
_PASSAGES_AT_ONCE = 64

_FIRST_BYTE_OF_A_SYLLABLE = re.compile(b"[\xea-\xed]")


@dataclass(frozen=True)
class Texts:
    training: Passages
    held_out: Passages  # only Korean

    def seen_share(self, tokenizer: Tokenizer) -> float:
        """The share of the held-out records that the model or its new tokens learn from."""
        seen = self.training.records.union(*([tokenizer.trained_on] if tokenizer.trained_on else []))
        return seen.share_of(self.held_out.records)

    def hangul_share(self) -> float:
        counter = ScriptCounter()
        counter.add(self.held_out.texts)
        letters = {name: n for name, n in counter.chars().items() if name not in ("space", "digit", "symbol")}
        return letters.get("hangul", 0) / max(sum(letters.values()), 1)


def read_texts(corpus: Corpus, progress: Progress, format_version: int = 2) -> Texts:
    """A run that began in format 1 keeps its smaller, unfiltered sample, so that its scores stay comparable."""
    is_new = format_version > 1
    held_out = sample_passages(
        corpus, "val", HELD_OUT_BYTES if is_new else 12_000, progress, korean_only=is_new
    )
    if not held_out.texts:
        raise InputError("adaptation.no_korean", corpus=corpus.name)
    return Texts(sample_for_learning(corpus, _TRAINING_BYTES, progress), held_out)


@dataclass(frozen=True)
class ScoredText:
    korean: list[str]
    english: list[str]


def scored_text(held_out: Sequence[str], context_tokens: int) -> ScoredText:
    """The held-out passages, and twelve model-written English paragraphs of different kinds."""
    english = Path(__file__).with_name("english.txt").read_text(encoding="utf-8").splitlines()
    return ScoredText(pieces_to_score(held_out, context_tokens), pieces_to_score(english, context_tokens))


def pieces_to_score(passages: Sequence[str], context_tokens: int) -> list[str]:
    """The passages as lines, joined into pieces that fit the context even at one token for each byte."""
    most_bytes, pieces = min(_PIECE_BYTES, context_tokens - 2), [""]
    for line in chain.from_iterable(_cut(f"{passage}\n", most_bytes) for passage in passages):
        if len((pieces[-1] + line).encode()) > most_bytes:
            pieces.append("")
        pieces[-1] += line
    return pieces


def _cut(text: str, most_bytes: int) -> Iterator[str]:
    while text:
        part = text.encode()[:most_bytes].decode(errors="ignore")
        if part != text and (space := part.rfind(" ")) > 0:
            part = part[:space]
        yield part
        text = text[len(part) :]


def token_ids(tokenizer: Tokenizer, passages: Sequence[str]) -> np.ndarray:
    """The ids of the passages, with a line break after each."""
    starts = range(0, len(passages), _PASSAGES_AT_ONCE)
    blocks = ("\n".join(passages[start : start + _PASSAGES_AT_ONCE]) + "\n" for start in starts)
    return np.fromiter(chain.from_iterable(map(tokenizer.encode, blocks)), np.int64)


def is_korean(token: bytes) -> bool:
    """Whether a Hangul syllable starts in the token, so that text without Hangul can never use it."""
    return bool(_FIRST_BYTE_OF_A_SYLLABLE.search(token))


def korean_ids(tokenizer: Tokenizer) -> list[int]:
    return [id_ for id_, token in enumerate(token_bytes(tokenizer)) if is_korean(token)]


def korean_extension(base: Tokenizer, add: int, corpus: Corpus, progress: Progress) -> Tokenizer:
    """Only Korean tokens are added, so other text keeps its ids.

    That keeps English as it was. It also keeps the checksum by which llama.cpp's converter recognises a
    tokenizer, which is taken from the ids of a text without Hangul.
    """
    extended = extend(base, add, corpus, part="train", allow=is_korean, progress=progress)
    if extended.vocab_size == base.vocab_size:
        raise InputError("adaptation.nothing_to_add", corpus=corpus.name)
    return extended


def keeps_other_text(extended: Tokenizer, base: Tokenizer) -> bool:
    return all(map(is_korean, token_bytes(extended)[base.vocab_size :]))
