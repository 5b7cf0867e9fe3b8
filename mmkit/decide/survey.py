"""How well keeping, extending and retraining a tokenizer compress a corpus, whatever the model."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from mmkit.i18n import Message
from mmkit.size.korean_share import ShareStudy

Option = Literal["keep", "extend", "retrain"]
OPTIONS: tuple[Option, ...] = ("keep", "extend", "retrain")

# A token must be used this often in new text as long as the training text. Rarer ones only fit the training text.
MIN_RECURRENCES = 10
USUAL_OTHER_SHARE = 0.1


@dataclass(frozen=True)
class Candidate:
    option: Option
    name: str
    vocab_size: int
    korean_chars_per_token: float  # on the corpus's held-out text
    english_chars_per_token: float
    compact: bool = False  # whether it is retrained by the compact recipe, and so is no BPE

    def tokens_per_char(self, other_share: float) -> float:
        """On text of which this share is in other languages."""
        return (1 - other_share) / self.korean_chars_per_token + other_share / self.english_chars_per_token


@dataclass(frozen=True)
class Trials:
    """What is trained at one size only: the size that retraining would take for the user's model."""

    compact: Candidate | None = None
    shares: ShareStudy | None = None
    notes: tuple[Message, ...] = ()  # why one of the two is missing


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
    mixed_share: float | None = None  # of other languages, if the corpus is a mix of Korean with them
    base_unchecked: bool = False  # whether it is unknown what text the base was trained on
    trials: Trials = Trials()

    @property
    def usual_share(self) -> float:
        """The share of other languages where the user names none."""
        return USUAL_OTHER_SHARE if self.mixed_share is None else round(self.mixed_share, 2)

    def leak(self, key: Literal["race.trained_on_held_out", "race.overlap"]) -> float:
        """The share of the held-out records that this warning is about, or 0 without it."""
        shares = [warning.params["share"] for warning in self.warnings if warning.key == key]
        return next((share for share in shares if isinstance(share, int | float)), 0.0)

    def tokens_in_corpus(self, candidate: Candidate) -> float:
        """How many tokens new text as long as the training text needs, going by the held-out chars/token."""
        return self.training_chars * candidate.tokens_per_char(self.mixed_share or 0.0)

    def supported(self, sizes: tuple[Candidate, ...]) -> tuple[Candidate, ...]:
        """The sizes up to the first step whose new tokens are used too seldom.

        Each use of a new token shortens the text by one token, so the tokens saved are the number of uses.
        """
        for count, (smaller, larger) in enumerate(pairwise(sizes), 1):
            uses = self.tokens_in_corpus(smaller) - self.tokens_in_corpus(larger)
            if uses < MIN_RECURRENCES * (larger.vocab_size - smaller.vocab_size):
                return sizes[:count]
        return sizes
