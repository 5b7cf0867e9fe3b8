"""What an adaptation was asked to do and what it measured. The model's folder keeps it as adaptation.json."""

import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from mmkit import limits
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.measure.verdict import MIN_CHARS, MIN_MARGIN, Contender, Verdict, judge
from mmkit.options import option
from mmkit.store.atomic import recover
from mmkit.store.json_files import read_json
from mmkit.training.sizes import parse_tokens

RECORD, CARD, STATE = "adaptation.json", "README.md", "adaptation_state.pt"
USUAL_ADD = 1024
ENGLISH_TOLERANCE = 0.01  # the share by which English may get worse
CHAT_TOLERANCE = 0.05  # wider, since a few short replies are a noisier measure
OtherKind = Literal["news", "sample"]
Kind = Literal["own", OtherKind]  # of the Korean that is reported

_MIN_HANGUL_SHARE = 0.5
_MIN_CONTROL_SHARE = 0.8  # of the tokens that the adapted model trained on
_VERSION_1_MIN_BYTES = 4000  # format 1 did not count the held-out characters, and asked for this much


@dataclass(frozen=True)
class AdaptOptions:
    add: int | None = option(
        None, f"How many tokens to add. Default: {USUAL_ADD}.", metavar="N", parse=parse_tokens
    )
    minutes: float = option(10.0, "The training time. Measuring comes on top.")
    prompt: str = option("한국에서 가장 큰 도시는", "What both models continue.", metavar="TEXT")
    control: bool = option(
        False, "Also train the model with its original tokens for the same time, and compare the two."
    )
    swap: bool = option(False, "Remove as many unused tokens as are added, so the model keeps its size.")

    def __post_init__(self) -> None:
        if not 0 < self.minutes <= limits.MAX_ADAPT_MINUTES:
            raise InputError("adaptation.bad_minutes", minutes=self.minutes, limit=limits.MAX_ADAPT_MINUTES)
        if not self.prompt.strip() or len(self.prompt) > limits.MAX_PROMPT_CHARS:
            raise InputError("adaptation.bad_prompt", limit=limits.MAX_PROMPT_CHARS)


@dataclass(frozen=True)
class Scores:
    """One model's column of the table. Those with a default are measured once the training has ended."""

    korean_tokens: int
    korean_bits_per_byte: float
    english_bits_per_byte: float
    parameters: int
    korean_chars_per_second: float | None = None
    continuation: str | None = None
    other_korean_tokens: int | None = None
    other_korean_bits_per_byte: float | None = None
    chat_bits_per_byte: float | None = None  # of model-written replies in the chat template
    replies_ended: int | None = None  # how many of its own replies stopped at an end token

    def bits_per_byte(self, kind: Kind) -> float:
        return self.korean_bits_per_byte if kind == "own" else self.other_korean_bits_per_byte or math.nan


@dataclass(frozen=True)
class Checkpoint:
    """Its scores are on the text that chooses the checkpoint, which the final report does not use."""

    seconds: float  # of training, without the time spent on scoring and saving
    tokens: int
    korean_bits_per_byte: float
    english_bits_per_byte: float


@dataclass(frozen=True)
class Adaptation:
    model: str
    corpus: str
    # A checksum of the model, the new tokens, the text and the seed. Only the same inputs go on from a folder.
    inputs: str
    new_tokens: int
    minutes: float
    device: str
    prompt: str
    held_out_bytes: int
    seen_share: float  # the share of the held-out records that the model or its new tokens learn from
    hangul_share: float  # the share of the held-out letters that are Hangul
    keeps_other_text: bool  # whether every new token holds part of a Hangul syllable
    # Until the run has finished, these two are on the text that chooses the checkpoint.
    before: Scores
    after: Scores  # of the best checkpoint, which is the model in the folder
    checkpoints: tuple[Checkpoint, ...]
    finished: bool = False
    format_version: Literal[1, 3] = 3
    # The fields from here on are new in format 3. No release wrote a format 2.
    held_out_chars: int | None = None
    start: Checkpoint | None = None  # the original, scored as the checkpoints are
    other_kind: OtherKind | None = None
    other_chars: int = 0
    control: Scores | None = None  # the original tokenizer, trained in the same way for the same time
    control_share: float = 1  # the tokens that the control trained on, over those of the adapted model
    swapped: bool = False  # whether as many unused tokens were removed as were added
    choices: str = ""  # a checksum of what was asked for, by which a page finds the run again
    findings: Findings = field(
        default=(), compare=False
    )  # of the run that returned this; they are not stored

    @property
    def original(self) -> Checkpoint:
        """What the checkpoints are compared with."""
        return self.start or Checkpoint(
            0, 0, self.before.korean_bits_per_byte, self.before.english_bits_per_byte
        )

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The kinds of Korean that have been scored."""
        return ("own", self.other_kind) if self.other_kind and self.finished else ("own",)

    def ratio(self, kind: Kind, rival: Scores) -> float:
        return self.after.bits_per_byte(kind) / rival.bits_per_byte(kind)

    def worse_kind(self, rival: Scores) -> Kind:
        return max(self.kinds, key=lambda kind: self.ratio(kind, rival))

    def verdict_against(self, rival: Scores) -> Verdict:
        """Which predicts Korean better, on the kind where the adapted model does worse.

        A loss needs only that kind to be sound, while a win or a tie claims something about both.
        """
        worse = self.worse_kind(rival)
        judged = self._judged(worse, rival)
        if judged.winner and self.ratio(worse, rival) > 1:
            return judged
        withheld = (each for kind in self.kinds if (each := self._judged(kind, rival)).withheld)
        return next(withheld, judged)

    def _judged(self, kind: Kind, rival: Scores) -> Verdict:
        other = Contender(msg("adaptation.column_before"), rival.bits_per_byte(kind))
        overlap = self.seen_share if kind == "own" else 0
        adapted = Contender(msg("adaptation.column_after"), self.after.bits_per_byte(kind), overlap=overlap)
        if kind != "own":
            return judge([other, adapted], self.other_chars)
        chars = self.held_out_chars or self.held_out_bytes * MIN_CHARS // _VERSION_1_MIN_BYTES
        doubt = None
        if self.hangul_share < _MIN_HANGUL_SHARE:
            doubt = msg("adaptation.little_korean", share=self.hangul_share)
        elif not self.finished:
            doubt = msg("adaptation.not_yet_scored")
        elif self.lost_chat and self.ratio(kind, rival) <= 1 + MIN_MARGIN:
            doubt = self.lost_chat
        return judge([other, adapted], chars, doubt)

    @property
    def verdict(self) -> Verdict:
        return self.verdict_against(self.before)

    @property
    def lost_chat(self) -> Message | None:
        """Says so if an instruct model no longer ends its replies, or predicts replies much worse."""
        before, after = self.before, self.after
        if (after.replies_ended or 0) < (before.replies_ended or 0):
            return msg("adaptation.ends_fewer", before=before.replies_ended, after=after.replies_ended)
        loss = (after.chat_bits_per_byte or 1) / (before.chat_bits_per_byte or 1) - 1
        return msg("adaptation.chat_worse", share=loss) if loss > CHAT_TOLERANCE else None

    @property
    def has_fair_control(self) -> bool:
        """The same time is not the same training if the machine was busier while the control had its turn."""
        return bool(self.control) and self.control_share >= _MIN_CONTROL_SHARE

    @property
    def trained_minutes(self) -> float:
        """Up to the last checkpoint that was written. It is 0 while the folder holds only the untrained rows."""
        return self.checkpoints[-1].seconds / 60

    @property
    def english_ratio(self) -> float:
        return self.after.english_bits_per_byte / self.before.english_bits_per_byte

    @property
    def best(self) -> Checkpoint:
        """The checkpoint with the lowest Korean score, among those that kept their English if any of them learnt."""
        most_english = self.original.english_bits_per_byte * (1 + ENGLISH_TOLERANCE)

        def rank(each: Checkpoint) -> tuple[bool, bool, float]:
            learnt = each.korean_bits_per_byte < self.checkpoints[0].korean_bits_per_byte
            return not learnt, each.english_bits_per_byte > most_english, each.korean_bits_per_byte

        return min(self.checkpoints, key=rank)

    def is_done(self, options: AdaptOptions) -> bool:
        """Whether a run with these options would have nothing left to do."""
        is_measured = self.finished and self.prompt == options.prompt
        return (
            is_measured and self.minutes >= options.minutes and (self.has_fair_control or not options.control)
        )

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "findings"}


def read_adaptation(folder: Path) -> Adaptation | None:
    recover(folder)
    return read_json(folder / RECORD, Adaptation, versions=(1, 3)) if (folder / RECORD).is_file() else None
