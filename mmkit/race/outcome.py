"""A race's budget and results as plain data, and who won. Needs no torch."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from mmkit.i18n import Message, msg

BudgetKind = Literal["seconds", "compute", "text"]
# Seconds, TFLOP and MB. Each is about half a minute for a vocabulary of 6,400 on two cores.
USUAL_AMOUNTS: dict[BudgetKind, float] = {"seconds": 30.0, "compute": 2.5, "text": 0.5}
# What `mm race` calls each amount. The Decide page's address uses the same names.
BUDGET_FLAGS: dict[BudgetKind, str] = {"seconds": "seconds", "compute": "tflop", "text": "megabytes"}
# One seed gives no spread, so two scores that differ by less than this share count as a tie.
ONE_SEED_MARGIN = 0.02
FEW_TOKENS = 20_000  # about forty steps; a model that has trained on fewer is still mostly guessing
_SPARE = 1.25  # a suggested budget has room to spare, since a token's cost varies


@dataclass(frozen=True)
class Budget:
    """What each model may spend on training, for each seed."""

    kind: BudgetKind = "seconds"
    amount: float = USUAL_AMOUNTS["seconds"]

    def in_words(self) -> Message:
        return msg(f"race.budget_{self.kind}", amount=self.amount)


@dataclass(frozen=True)
class Score:
    """What a model had spent when it was scored."""

    seconds: float
    tokens: int
    text_bytes: int
    flops: int
    bits_per_byte: float = math.nan

    def spent(self, kind: BudgetKind) -> float:
        return {"seconds": self.seconds, "compute": self.flops / 1e12, "text": self.text_bytes / 1e6}[kind]


@dataclass(frozen=True)
class Run:
    seed: int
    points: tuple[Score, ...]

    @property
    def best(self) -> Score:
        """The last point, unless the model went on to learn its training text by heart."""
        return min(self.points, key=lambda point: point.bits_per_byte)


@dataclass(frozen=True)
class Entrant:
    tokenizer: str
    sha256: str
    vocab_size: int
    parameters: int
    held_out_tokens: int
    bytes_per_token: float
    training_share: float  # of the held-out records, those that the tokenizer was trained on
    runs: tuple[Run, ...] = ()
    sample: str = ""

    @property
    def scores(self) -> list[float]:
        return [run.best.bits_per_byte for run in self.runs]

    @property
    def bits_per_byte(self) -> float:
        return fmean(self.scores)

    @property
    def spread(self) -> float | None:
        """The highest seed's score less the lowest's."""
        return max(self.scores) - min(self.scores) if len(self.runs) > 1 else None

    @property
    def loss_per_token(self) -> float:
        """The same score in nats per token, as training logs give it."""
        return self.bits_per_byte * self.bytes_per_token * math.log(2)


@dataclass(frozen=True)
class Race:
    corpus: str
    budget: Budget
    seeds: int
    device: str
    training_bytes: int
    held_out_bytes: int
    overlap_share: float  # of the held-out records, those that are also training records
    entrants: tuple[Entrant, ...]
    survey: str = ""  # set when the entrants are the options of a decision: the key of its survey

    @property
    def ranking(self) -> list[Entrant]:
        return sorted((each for each in self.entrants if each.runs), key=lambda each: each.bits_per_byte)

    @property
    def fewest_tokens(self) -> int:
        """What the shortest run trained on."""
        return min(run.points[-1].tokens for each in self.entrants for run in each.runs)

    @property
    def too_short(self) -> bool:
        return self.fewest_tokens < FEW_TOKENS

    @property
    def leaked(self) -> bool:
        """Whether a model or a tokenizer was trained on some of the held-out text."""
        return bool(self.overlap_share) or any(each.training_share for each in self.entrants)

    @property
    def counts(self) -> bool:
        """Whether the scores may name a winner."""
        return not self.too_short and not self.leaked

    @property
    def sufficient_budget(self) -> Budget:
        """A budget with which every model would train on enough tokens, going by what a token cost here."""
        ends = [run.points[-1] for each in self.entrants for run in each.runs]
        amount = _SPARE * FEW_TOKENS * max(end.spent(self.budget.kind) / end.tokens for end in ends)
        return Budget(self.budget.kind, float(f"{amount:.2g}"))

    @property
    def leaders(self) -> list[Entrant]:
        """The winner, or all that tie for first."""
        ranking = self.ranking
        return [each for each in ranking if not beats(ranking[0], each)]


def margin(one: Entrant, other: Entrant) -> float:
    """The difference in bits per byte that chance could explain: the wider of the two spreads."""
    if one.spread is None or other.spread is None:
        return ONE_SEED_MARGIN * min(one.bits_per_byte, other.bits_per_byte)
    return max(one.spread, other.spread)


def beats(one: Entrant, other: Entrant) -> bool:
    return other.bits_per_byte - one.bits_per_byte > margin(one, other)
