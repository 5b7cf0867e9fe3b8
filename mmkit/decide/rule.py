"""The rule that recommends keeping, extending or retraining, and at what size; see docs/decide.md."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from mmkit import limits
from mmkit.decide.survey import USUAL_OTHER_SHARE, Candidate, Option, Survey
from mmkit.errors import InputError
from mmkit.measure.verdict import MIN_CHARS, Contender, Verdict, judge
from mmkit.model.config import (
    CONTEXT_TOKENS,
    MAX_SPARE_ROWS,
    MINIMIND3,
    Parameters,
    count_parameters,
    flops_per_token,
    has_rows_for,
)
from mmkit.model.pretrained import Model, ModelShape
from mmkit.race.outcome import Entrant, Race
from mmkit.store.paths import without_path

# Each threshold is a share of the compute per character. They are judgements, not measurements.
FLAT = 0.02  # a larger vocabulary that saves less is not worth its parameters
WORTH_A_CHANGE = 0.10  # a smaller saving does not pay for giving up a known tokenizer and its tools
WORTH_NEW_ROWS = 0.20  # higher, because a pretrained model needs further training to learn new tokens
RACE_MAY_COST = 0.25  # a race of tiny models is too weak a reason to spend more than this
WORTH_A_RECIPE = (
    0.03  # a smaller saving does not pay for trailing spaces, or for a format that fewer tools read
)

# Less training text than this supports no extension of even a thousand tokens, so the options cannot differ.
MIN_TRAINING_CHARS = 20_000

SizeLimit = Literal["given", "flat", "corpus", "largest"]
Bar = Literal["weights", "lossy"]
RaceRole = Literal[
    "none",
    "alone",
    "too_short",
    "leaked",
    "too_little_text",
    "agrees",
    "tie",
    "overrules",
    "too_costly",
    "blind_to_weights",
    "blind_to_others",
]


@dataclass(frozen=True)
class Needs:
    """The user's model, and what it needs of a tokenizer."""

    model: Model = MINIMIND3
    keep_weights: bool = False
    other_share: float = USUAL_OTHER_SHARE  # the share of the model's text in other languages
    context_tokens: int = CONTEXT_TOKENS
    bpe_only: bool = False  # whether the tokenizer must run in tools that read only BPE

    def __post_init__(self) -> None:
        if not 0 <= self.other_share <= 1:
            raise InputError("decide.bad_share", value=self.other_share)
        if not 1 <= self.context_tokens <= limits.MAX_CONTEXT_TOKENS:
            raise InputError("decide.bad_context", value=self.context_tokens, limit=limits.MAX_CONTEXT_TOKENS)

    def is_built_for(self, base: Candidate) -> bool:
        """Whether the user's own model has a row for each of this tokenizer's tokens, and few more."""
        return isinstance(self.model, ModelShape) and has_rows_for(self.model.vocab_size, base.vocab_size)

    def came_with(self, base: Candidate) -> bool:
        """Whether the tokenizer is from the model's own folder or repository, whatever their sizes are."""
        place = isinstance(self.model, ModelShape) and self.model.location
        return bool(place) and without_path(str(place)) == without_path(base.name)

    def rows_for(self, candidate: Candidate) -> int:
        """The rows of the embedding. A model that keeps its own tokenizer also keeps its spare rows."""
        kept = candidate.option == "keep" and self.is_built_for(candidate)
        return self.model.vocab_size if kept else candidate.vocab_size

    @property
    def recipes(self) -> tuple[str, ...]:
        """What retraining may use in place of `minimind`, the more usual first."""
        return () if self.keep_weights else ("korean",) if self.bpe_only else ("korean", "compact")

    @property
    def worth_a_change(self) -> float:
        return WORTH_NEW_ROWS if self.keep_weights else WORTH_A_CHANGE


@dataclass(frozen=True)
class Offer:
    """One option at its best size, in the user's model."""

    candidate: Candidate
    size_limit: SizeLimit  # why the vocabulary is not larger
    parameters: Parameters
    flops_per_char: float  # for training, on the user's mix of languages
    pass_flops: float  # for training once over the corpus
    chars_per_context: float
    barred: Bar | None
    bits_per_byte: float | None = None
    spread: float | None = None


@dataclass(frozen=True)
class Decision:
    survey: Survey
    needs: Needs
    offers: dict[Option, Offer]
    choice: Option
    race_role: RaceRole = "none"
    race_rival: Option | None = None  # the option whose score is set against the choice's

    @property
    def chosen(self) -> Offer:
        return self.offers[self.choice]

    @property
    def added_tokens(self) -> int:
        return self.chosen.candidate.vocab_size - self.survey.base.vocab_size

    @property
    def fits_weights(self) -> bool:
        """False if the weights to keep were trained with a tokenizer of quite another size."""
        model = self.needs.model
        if not (self.needs.keep_weights and isinstance(model, ModelShape)):
            return True
        if self.needs.came_with(self.survey.base):
            return True
        # A tokenizer may also have a few special tokens more than its model has rows, as Gemma 3's does.
        return abs(model.vocab_size - self.survey.base.vocab_size) <= MAX_SPARE_ROWS

    @property
    def verdict(self) -> Verdict:
        return _judged(self.survey, self.needs, self.offers)

    @property
    def too_small(self) -> bool:
        """Whether the corpus has too little text to choose by. Keeping, as the only option, needs none."""
        if self.choice == "keep" and self.verdict.outcome == "alone":
            return False
        held_out = self.survey.held_out_chars or MIN_CHARS
        return self.survey.korean_training_chars < MIN_TRAINING_CHARS or held_out < MIN_CHARS

    @property
    def trusted(self) -> bool:
        """Whether the choice is recommended. Otherwise it is only the option that comes out ahead."""
        return self.fits_weights and not self.too_small and not self.verdict.withheld

    def without_paths(self) -> "Decision":
        """The decision as it is stored, since an export hands it on."""
        if not isinstance(model := self.needs.model, ModelShape):
            return self
        named = replace(model, source=without_path(model.location or model.source))
        return replace(self, needs=replace(self.needs, model=named))

    @property
    def racers(self) -> list[Candidate]:
        """The options that can race. A base that changes text cannot, and neither can its extension."""
        return [o.candidate for name, o in self.offers.items() if name == "retrain" or not self.survey.lossy]


def recommend(survey: Survey, needs: Needs, race: Race | None = None) -> Decision:
    """The cheapest option that is allowed, if it saves enough over keeping and no race speaks against it."""
    ladders = ((survey.base,), survey.extensions, survey.retrainings)
    offers = {sizes[0].option: _offer(survey, sizes, needs) for sizes in ladders if sizes}
    # A tie goes to the smaller change, which comes first in OPTIONS. A withheld verdict has no leaders.
    leaders = [each.name for each in _judged(survey, needs, offers).leaders]
    scores = _scores(needs, offers)
    choice = next(
        (option for option in scores if option in leaders),
        min(scores, key=scores.__getitem__),
    )
    decision = Decision(survey, needs, offers, choice)
    return _after_race(decision, race) if race and is_race_of(decision, race) else decision


def _scores(needs: Needs, offers: dict[Option, Offer]) -> dict[Option, float]:
    """The compute of each allowed option. Keeping gets a discount: the saving that a change has to beat."""
    return {
        option: offer.flops_per_char * (1 - needs.worth_a_change if option == "keep" else 1)
        for option, offer in offers.items()
        if not offer.barred
    }


def _judged(survey: Survey, needs: Needs, offers: dict[Option, Offer]) -> Verdict:
    contenders = [
        Contender(option, score, overlap=survey.overlap(option))
        for option, score in _scores(needs, offers).items()
    ]
    return judge(contenders, survey.held_out_chars or MIN_CHARS)


def saving(offer: Offer, against: Offer) -> float:
    """The share of compute saved; negative where `offer` costs more."""
    return 1 - offer.flops_per_char / against.flops_per_char


def is_race_of(decision: Decision, race: Race) -> bool:
    """Whether the race was between exactly this decision's options, on its corpus."""
    ran = [(entrant.tokenizer, entrant.vocab_size) for entrant in race.entrants]
    return race.survey == decision.survey.key and ran == [(c.name, c.vocab_size) for c in decision.racers]


def flops_per_char(candidate: Candidate, needs: Needs) -> float:
    """Training compute for a character of the user's mix, with English standing for the other languages."""
    return _token_flops(candidate, needs) * candidate.tokens_per_char(needs.other_share)


class RecipeStep(NamedTuple):
    tried: Candidate
    against: Candidate
    saving: float  # a share of the compute

    @property
    def taken(self) -> bool:
        return self.saving >= WORTH_A_RECIPE


def recipe_steps(survey: Survey, size: int, needs: Needs) -> list[RecipeStep]:
    """Each recipe that was tried at this size, against the last one that was taken, or else `minimind`."""
    steps, best = [], next(each for each in survey.retrainings if each.vocab_size == size)
    for tried in (survey.trials.korean, survey.trials.compact):
        if tried and tried.vocab_size == size and tried.recipe in needs.recipes:
            steps.append(
                RecipeStep(tried, best, 1 - flops_per_char(tried, needs) / flops_per_char(best, needs))
            )
            best = tried if steps[-1].taken else best
    return steps


def _token_flops(candidate: Candidate, needs: Needs) -> int:
    return flops_per_token(
        needs.model, needs.context_tokens, training=True, vocab_size=needs.rows_for(candidate)
    )


def _offer(survey: Survey, sizes: tuple[Candidate, ...], needs: Needs) -> Offer:
    costs = {candidate: flops_per_char(candidate, needs) for candidate in survey.supported(sizes)}
    candidate = next(each for each, cost in costs.items() if min(costs.values()) >= (1 - FLAT) * cost)
    limit: SizeLimit = "flat" if candidate != list(costs)[-1] else "corpus"
    if candidate == sizes[-1]:
        limit = "given" if candidate.option == "keep" else "largest"
    if candidate.option == "retrain":
        taken = (step.tried for step in recipe_steps(survey, candidate.vocab_size, needs) if step.taken)
        candidate = [candidate, *taken][-1]
    barred: Bar | None = None
    if candidate.option == "retrain" and needs.keep_weights:
        barred = "weights"
    elif candidate.option != "retrain" and survey.lossy and not needs.keep_weights:
        barred = "lossy"
    return Offer(
        candidate,
        limit,
        count_parameters(needs.model, needs.rows_for(candidate)),
        flops_per_char(candidate, needs),
        _token_flops(candidate, needs) * survey.tokens_in_corpus(candidate),
        needs.context_tokens * candidate.korean_chars_per_token,
        barred,
    )


def _after_race(decision: Decision, race: Race) -> Decision:
    """The decision with the race's scores. Its choice changes if a rival won and costs little more."""
    ran: dict[Option, Entrant] = {c.option: e for c, e in zip(decision.racers, race.entrants, strict=True)}
    offers = decision.offers | {
        option: replace(decision.offers[option], bits_per_byte=entrant.bits_per_byte, spread=entrant.spread)
        for option, entrant in ran.items()
    }
    decision, choice = replace(decision, offers=offers), decision.choice
    rivals = sorted(
        (o for o in ran if o != choice and not offers[o].barred), key=lambda o: ran[o].bits_per_byte
    )
    if choice not in ran or not rivals:
        return replace(decision, race_role="alone")
    if race.too_short:
        return replace(decision, race_role="too_short")
    if race.verdict.withheld:
        return replace(
            decision, race_role="leaked" if race.verdict.outcome == "overlap" else "too_little_text"
        )
    winners = [option for option in rivals if race.beats(ran[option], ran[choice])]
    if not winners:
        role: RaceRole = "agrees" if race.beats(ran[choice], ran[rivals[0]]) else "tie"
        return replace(decision, race_role=role, race_rival=rivals[0])
    if decision.needs.keep_weights and choice == "keep":
        return replace(decision, race_role="blind_to_weights", race_rival=winners[0])
    if decision.needs.other_share >= 0.5:  # the race read only the corpus, which is then the smaller part
        return replace(decision, race_role="blind_to_others", race_rival=winners[0])
    for option in winners:
        if -saving(offers[option], offers[choice]) <= RACE_MAY_COST:
            return replace(decision, choice=option, race_role="overrules", race_rival=choice)
    return replace(decision, race_role="too_costly", race_rival=winners[0])
