"""The one rule that names a winner, or says why it names none; see docs/measures.md.

The thresholds are judgements, not measurements.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mmkit.i18n import Message, msg
from mmkit.store import textset

MIN_CHARS = 5_000  # in less text, a few words decide which of two similar tokenizers comes first
MAX_OVERLAP = textset.MAX_OVERLAP
MIN_MARGIN = 0.005  # scores that differ by no more than this share are a tie

Outcome = Literal["winner", "tie", "alone", "too_little_text", "doubt", "lossy", "overlap"]


@dataclass(frozen=True, eq=False)
class Contender:
    name: str | Message
    score: float  # lower is better: tokens, cost, compute or bits per byte
    lossless: bool = True
    overlap: float = 0.0  # the share of the measured records that it was trained on, near-duplicates included
    noise: float = 0.0  # how far chance moves the score, in the score's unit, such as the spread over seeds


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    leaders: tuple[Contender, ...] = ()  # the winner, or all that tie for first; otherwise none
    reason: Message | None = None  # the sentence that says why there is no winner; None if there is one

    @property
    def winner(self) -> Contender | None:
        return self.leaders[0] if self.outcome == "winner" else None

    @property
    def withheld(self) -> bool:
        """Whether the scores cannot be trusted to rank anything. A tie is a result, so it is not withheld."""
        return self.outcome not in ("winner", "tie", "alone")


def judge(contenders: Sequence[Contender], chars: int, doubt: Message | None = None) -> Verdict:
    """Rank contenders that were scored on the same `chars` characters of text.

    `doubt` is a reason of the caller's own to name no winner, such as models that trained too briefly.
    """
    if len(contenders) < 2:
        return Verdict("alone", reason=msg("verdict.alone"))
    if chars < MIN_CHARS:
        return Verdict("too_little_text", reason=msg("verdict.too_little_text", chars=chars, least=MIN_CHARS))
    if doubt:
        return Verdict("doubt", reason=doubt)
    lossless = [each for each in contenders if each.lossless]
    if not lossless:
        return Verdict("lossy", reason=msg("verdict.lossy"))
    # Overlap only flatters a score. It undoes a first place, but one that loses in spite of it has lost.
    first = min(lossless, key=lambda each: each.score)
    if first.overlap > MAX_OVERLAP:
        return Verdict("overlap", reason=msg("verdict.overlap", name=first.name, share=first.overlap))
    ahead = leaders([each for each in lossless if each.overlap <= MAX_OVERLAP])
    if len(ahead) == 1:
        return Verdict("winner", ahead)
    key = "verdict.equal" if ahead[0].score == ahead[-1].score else "verdict.tie"
    return Verdict("tie", ahead, msg(key, names=_listed(ahead)))


def leaders(contenders: Sequence[Contender]) -> tuple[Contender, ...]:
    """The lossless contender with the lowest score and all that tie with it, lowest first.

    This is a plain fact about the text that was scored. Only `judge` says whether it holds for other text.
    """
    ranked = sorted((each for each in contenders if each.lossless), key=lambda each: each.score)
    return tuple(each for each in ranked if not beats(ranked[0], each))


def beats(one: Contender, other: Contender) -> bool:
    """Whether `one` leads by more than chance, or its larger overlap, could explain."""
    chance = max(one.noise, other.noise, MIN_MARGIN * one.score)
    # At best, the records that only `one` was trained on cost it nothing.
    head_start = max(one.overlap - other.overlap, 0) * other.score
    return other.score - one.score > chance + head_start


def _listed(contenders: Sequence[Contender]) -> Message | str:
    first, *others = contenders
    return msg("verdict.list", first=first.name, others=_listed(others)) if others else first.name
