"""A race's options and results as plain data, and who won. Needs no torch."""

import math
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.measure.verdict import Contender, Verdict, beats, judge
from mmkit.options import option
from mmkit.store.paths import without_path

BudgetKind = Literal["seconds", "compute", "text"]
# Seconds, TFLOP and MB. Each is about half a minute for a vocabulary of 6,400 on two cores.
USUAL_AMOUNTS: dict[BudgetKind, float] = {"seconds": 30.0, "compute": 2.5, "text": 0.5}
# The field of RaceOptions for each kind, which is also its flag and its name in the Decide page's URL.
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
class RaceOptions:
    seconds: float | None = option(None, "Race for this long, for each tokenizer. Default: 30.")
    tflop: float | None = option(None, "Race on equal compute instead, which a seed repeats exactly.")
    megabytes: float | None = option(None, "Race on equal text instead, which a seed repeats exactly.")
    seeds: int = option(1, "How many seeds to race, from --seed up. Several give a spread.")

    def __post_init__(self) -> None:
        if not 1 <= self.seeds <= limits.MAX_RACE_SEEDS:
            raise InputError("race.bad_seeds", count=self.seeds, limit=limits.MAX_RACE_SEEDS)
        budget = self.budget
        most = Budget(budget.kind, limits.MAX_RACE_BUDGETS * USUAL_AMOUNTS[budget.kind])
        if not 0 < budget.amount <= most.amount:
            raise InputError("race.bad_budget", amount=budget.amount, limit=most.in_words())

    @property
    def budget(self) -> Budget:
        amounts = {kind: getattr(self, name) for kind, name in BUDGET_FLAGS.items()}
        given = [Budget(kind, amount) for kind, amount in amounts.items() if amount is not None]
        if len(given) > 1:
            raise InputError("race.two_budgets")
        return given[0] if given else Budget()


@dataclass(frozen=True)
class Score:
    """One point of a run: the budget spent so far, and the held-out score at that moment."""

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
    training_share: float  # the share of the held-out records that the tokenizer was trained on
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
    overlap_share: float  # the share of the held-out records that are training records, or nearly the same
    entrants: tuple[Entrant, ...]
    survey: str = ""  # set when the entrants are the options of a decision: the key of its survey
    held_out_chars: int | None = None  # None in the races that released versions stored
    notes: tuple[Message, ...] = ()  # what was left out of the training text

    @property
    def ranking(self) -> list[Entrant]:
        return sorted((each for each in self.entrants if each.runs), key=lambda each: each.bits_per_byte)

    @property
    def fewest_tokens(self) -> int:
        """The number of tokens that the shortest run trained on."""
        return min(run.points[-1].tokens for each in self.entrants for run in each.runs)

    @property
    def too_short(self) -> bool:
        return self.fewest_tokens < FEW_TOKENS

    @property
    def sufficient_budget(self) -> Budget:
        """A budget with which every model would train on enough tokens, going by what a token cost here."""
        ends = [run.points[-1] for each in self.entrants for run in each.runs]
        amount = _SPARE * FEW_TOKENS * max(end.spent(self.budget.kind) / end.tokens for end in ends)
        return Budget(self.budget.kind, float(f"{amount:.2g}"))

    def contender(self, entrant: Entrant) -> Contender:
        noise = ONE_SEED_MARGIN * entrant.bits_per_byte if entrant.spread is None else entrant.spread
        overlap = max(self.overlap_share, entrant.training_share)
        return Contender(entrant.tokenizer, entrant.bits_per_byte, overlap=overlap, noise=noise)

    def beats(self, one: Entrant, other: Entrant) -> bool:
        return beats(self.contender(one), self.contender(other))

    @property
    def verdict(self) -> Verdict:
        doubt = msg("race.no_winner_short") if self.too_short else None
        chars = self.held_out_chars or self.held_out_bytes // 3  # a Hangul syllable has three bytes
        return judge(list(map(self.contender, self.ranking)), chars, doubt)

    def without_paths(self) -> "Race":
        """The race as it is stored, since an export hands it on. If two names become the same, all are numbered."""
        given = [each.tokenizer for each in self.entrants]
        names = list(map(without_path, given))
        if len(set(names)) < len(set(given)):
            names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
        renamed = (replace(each, tokenizer=name) for each, name in zip(self.entrants, names, strict=True))
        return replace(self, entrants=tuple(renamed))
