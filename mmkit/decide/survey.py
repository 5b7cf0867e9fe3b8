"""How well keeping, extending and retraining a tokenizer compress a corpus, whatever the model."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from mmkit.i18n import Message

Option = Literal["keep", "extend", "retrain"]
OPTIONS: tuple[Option, ...] = ("keep", "extend", "retrain")

# Tokens that recur less often than this in a corpus's worth of new text fit only the text they came from.
MIN_RECURRENCES = 10


@dataclass(frozen=True)
class Candidate:
    option: Option
    name: str
    vocab_size: int
    korean_chars_per_token: float  # on the corpus's held-out text
    english_chars_per_token: float


@dataclass(frozen=True)
class Survey:
    key: str  # changes with the base and the text, and so with any candidate
    corpus: str
    english: str  # where the English text is from
    training_chars: int
    base: Candidate
    extensions: tuple[Candidate, ...]  # smallest first; none if the base cannot be extended
    retrainings: tuple[Candidate, ...]
    lossy: bool = False  # whether the base changes text, and so its extensions too
    not_extendable: Message | None = None
    warnings: tuple[Message, ...] = ()

    def tokens_in_corpus(self, candidate: Candidate) -> float:
        """The training text's length at the held-out rate, which a vocabulary learnt from it cannot flatter."""
        return self.training_chars / candidate.korean_chars_per_token

    def supported(self, sizes: tuple[Candidate, ...]) -> tuple[Candidate, ...]:
        """The sizes up to the first step whose new tokens recur too seldom. Each use of one saves a token."""
        for count, (smaller, larger) in enumerate(pairwise(sizes), 1):
            uses = self.tokens_in_corpus(smaller) - self.tokens_in_corpus(larger)
            if uses < MIN_RECURRENCES * (larger.vocab_size - smaller.vocab_size):
                return sizes[:count]
        return sizes
