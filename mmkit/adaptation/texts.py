"""The text of an adaptation: what it learns from, the tokens that it adds, and what it is scored on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, compress
from pathlib import Path

import numpy as np

from mmkit.adaptation.outcome import OtherKind
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.passages import Passages, sample_for_learning, sample_passages
from mmkit.corpus.scripts import ScriptCounter
from mmkit.errors import InputError
from mmkit.languages.parallel_text import ENGLISH, KOREAN, usual_text
from mmkit.measure.verdict import MAX_OVERLAP
from mmkit.progress import Progress
from mmkit.store.textset import TextSet
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import token_bytes
from mmkit.training.extension import extend

_TRAINING_BYTES = 30_000_000  # more than a GPU reads in an hour, and its trigrams take about 1 GiB to count
HELD_OUT_BYTES = 16_000  # of each kind of Korean; even at three bytes a character, enough for a verdict
_CHOICE_SHARE = (
    0.25  # of the held-out sample; every checkpoint is scored on it, which takes a CPU some seconds
)
_ENGLISH_SHARE = 0.6  # of HELD_OUT_BYTES, which gives about as many tokens as the adapted model's Korean
_FULL_SENTENCE_CHARS = 60
_PIECE_BYTES = 1000  # both models get the same context in bytes, and it fits GPT-2's 1,024 positions
_PASSAGES_AT_ONCE = 64

_FIRST_BYTE_OF_A_SYLLABLE = re.compile(b"[\xea-\xed]")


@dataclass(frozen=True)
class ScoredText:
    """Text in pieces that fit the model's context."""

    korean: list[str]
    english: list[str]
    other_korean: Sequence[str] = ()


@dataclass(frozen=True)
class AdaptationTexts:
    training: Passages
    held_out: Passages  # only Korean
    seen: TextSet  # the records that the model or its new tokens learn from
    choice: ScoredText  # steers the training and chooses the checkpoint
    report: ScoredText  # is scored once, when the checkpoint has been chosen
    other_kind: OtherKind | None

    def hangul_share(self) -> float:
        counter = ScriptCounter()
        counter.add(self.held_out.texts)
        letters = {name: n for name, n in counter.chars().items() if name not in ("space", "digit", "symbol")}
        return letters.get("hangul", 0) / max(sum(letters.values()), 1)


def read_texts(
    corpus: Corpus, extended: Tokenizer, context_tokens: int, progress: Progress, format_version: int = 3
) -> AdaptationTexts:
    """A run that began in format 1 keeps its one held-out sample, so that its scores stay comparable."""
    most_bytes = int(HELD_OUT_BYTES / (1 - _CHOICE_SHARE)) if format_version > 1 else 12_000
    held_out = sample_passages(corpus, "val", most_bytes, progress, korean_only=format_version > 1)
    if not held_out.texts:
        raise InputError("adaptation.no_korean", corpus=corpus.name)
    choice, report = _two_parts(held_out.texts) if format_version > 1 else (held_out.texts, held_out.texts)
    training = sample_for_learning(corpus, _TRAINING_BYTES, progress)
    seen = training.records.union(*([extended.trained_on] if extended.trained_on else []))
    parallel = usual_text(progress=progress)
    kinds: dict[OtherKind, list[str]] = {"sample": list(Corpus("sample").texts("val"))}
    if parallel.kind == "ntrex":
        kinds = {"news": parallel.sentences[KOREAN], **kinds}
    other_kind, other = _first_unseen(kinds, seen.union(held_out.records))
    paragraphs = Path(__file__).with_name("english.txt").read_text(encoding="utf-8").splitlines()
    english = _spread(parallel.sentences[ENGLISH], HELD_OUT_BYTES * _ENGLISH_SHARE)

    def scored(*texts: Sequence[str]) -> ScoredText:
        return ScoredText(*(pieces_to_score(each, context_tokens) for each in texts if each))

    return AdaptationTexts(
        training, held_out, seen, scored(choice, paragraphs), scored(report, english, other), other_kind
    )


def _two_parts(passages: list[str]) -> tuple[list[str], list[str]]:
    """The passages that choose the checkpoint, and the others. A single passage is too short for any verdict."""
    distinct = list(dict.fromkeys(passages))
    ends = list(accumulate(map(len, distinct)))
    count = max(sum(end <= ends[-1] * _CHOICE_SHARE for end in ends), 1)
    return distinct[:count], distinct[count:] or distinct


def _first_unseen(kinds: dict[OtherKind, list[str]], own: TextSet) -> tuple[OtherKind | None, list[str]]:
    """A sample of the first kind of Korean that is no part of the user's own text."""
    for kind, sentences in kinds.items():
        if own.share_of(TextSet.of(sample := _spread(sentences, HELD_OUT_BYTES))) <= MAX_OVERLAP:
            return kind, sample
    return None, []


def _spread(sentences: list[str], about_bytes: float) -> list[str]:
    """Sentences at even steps, so that they come from many articles."""
    step = max(int(len("".join(sentences).encode()) / about_bytes), 1)
    return [sentence.strip() for sentence in sentences[::step]]


def favouring_long(passages: Sequence[str]) -> list[str]:
    """Every passage as long as a full sentence, and a share of the others that falls with their length.

    Short lines repeat a few patterns, which a model soon knows. Most of the language is in the long ones.
    """
    chances = (np.fromiter(map(len, passages), float) / _FULL_SENTENCE_CHARS) ** 1.5
    is_kept = np.random.default_rng(0).random(len(passages)) < chances
    return list(compress(passages, is_kept)) or list(passages)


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
