"""How well keeping, extending and retraining a tokenizer compress a corpus, whatever the model."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from mmkit.i18n import Message

Option = Literal["keep", "extend", "retrain"]
OPTIONS: tuple[Option, ...] = ("keep", "extend", "retrain")

# A token must be used this often in new text as long as the training text. Rarer ones only fit the training text.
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
    key: str  # a checksum of the base tokenizer and the corpus, which ties a race to this survey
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
        """How many tokens new text as long as the training text needs, going by the held-out chars/token."""
        return self.training_chars / candidate.korean_chars_per_token

    def supported(self, sizes: tuple[Candidate, ...]) -> tuple[Candidate, ...]:
        """The sizes up to the first step whose new tokens are used too seldom.

        Each use of a new token shortens the text by one token, so the tokens saved are the number of uses.
        """
        for count, (smaller, larger) in enumerate(pairwise(sizes), 1):
            uses = self.tokens_in_corpus(smaller) - self.tokens_in_corpus(larger)
            if uses < MIN_RECURRENCES * (larger.vocab_size - smaller.vocab_size):
                return sizes[:count]
        return sizes
