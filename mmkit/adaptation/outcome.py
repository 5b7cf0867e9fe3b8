"""What an adaptation was asked to do and what it measured. The model's folder keeps it as adaptation.json."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from mmkit import limits
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import msg
from mmkit.measure.verdict import MIN_CHARS, Contender, Verdict, judge
from mmkit.options import option
from mmkit.store.atomic import recover
from mmkit.store.json_files import read_json
from mmkit.store.paths import user_path, without_path
from mmkit.training.sizes import parse_tokens

RECORD, CARD, STATE = "adaptation.json", "README.md", "adaptation_state.pt"
USUAL_ADD = 1024
ENGLISH_TOLERANCE = 0.01  # the share by which English may get worse
_MIN_HANGUL_SHARE = 0.5
_VERSION_1_MIN_BYTES = 4000  # format 1 did not count the held-out characters, and asked for this much


@dataclass(frozen=True)
class AdaptOptions:
    add: int | None = option(
        None, f"How many tokens to add. Default: {USUAL_ADD}.", metavar="N", parse=parse_tokens
    )
    minutes: float = option(10.0, "The training time. Measuring comes on top.")
    prompt: str = option("한국에서 가장 큰 도시는", "What both models continue.", metavar="TEXT")

    def __post_init__(self) -> None:
        if not 0 < self.minutes <= limits.MAX_ADAPT_MINUTES:
            raise InputError("adaptation.bad_minutes", minutes=self.minutes, limit=limits.MAX_ADAPT_MINUTES)
        if not self.prompt.strip() or len(self.prompt) > limits.MAX_PROMPT_CHARS:
            raise InputError("adaptation.bad_prompt", limit=limits.MAX_PROMPT_CHARS)


@dataclass(frozen=True)
class Scores:
    """One model's column of the table. The last two are measured once the training has ended."""

    korean_tokens: int
    korean_bits_per_byte: float
    english_bits_per_byte: float
    parameters: int
    korean_chars_per_second: float | None = None
    continuation: str | None = None


@dataclass(frozen=True)
class Checkpoint:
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
    before: Scores
    after: Scores  # of the best checkpoint, which is the model in the folder
    checkpoints: tuple[Checkpoint, ...]
    finished: bool = False
    format_version: Literal[1, 2] = 2
    held_out_chars: int | None = None  # from format 2 on
    findings: Findings = field(
        default=(), compare=False
    )  # of the run that returned this; they are not stored

    @property
    def verdict(self) -> Verdict:
        """Which of the two models predicts the held-out Korean better."""
        original = Contender(msg("adaptation.column_before"), self.before.korean_bits_per_byte)
        adapted = Contender(
            msg("adaptation.column_after"), self.after.korean_bits_per_byte, overlap=self.seen_share
        )
        chars = self.held_out_chars or self.held_out_bytes * MIN_CHARS // _VERSION_1_MIN_BYTES
        is_korean = self.hangul_share >= _MIN_HANGUL_SHARE
        doubt = None if is_korean else msg("adaptation.little_korean", share=self.hangul_share)
        return judge([original, adapted], chars, doubt)

    @property
    def korean_ratio(self) -> float:
        return self.after.korean_bits_per_byte / self.before.korean_bits_per_byte

    @property
    def english_ratio(self) -> float:
        return self.after.english_bits_per_byte / self.before.english_bits_per_byte

    @property
    def best(self) -> Checkpoint:
        """The checkpoint with the lowest Korean score, among those that kept their English if any of them learnt."""
        most_english = self.before.english_bits_per_byte * (1 + ENGLISH_TOLERANCE)

        def rank(each: Checkpoint) -> tuple[bool, bool, float]:
            learnt = each.korean_bits_per_byte < self.checkpoints[0].korean_bits_per_byte
            return not learnt, each.english_bits_per_byte > most_english, each.korean_bits_per_byte

        return min(self.checkpoints, key=rank)

    def is_done(self, options: AdaptOptions) -> bool:
        """Whether a run with these options would have nothing left to do."""
        return self.finished and self.minutes >= options.minutes and self.prompt == options.prompt

    def looks_like(self, model: str, corpus: str, add: int | None) -> bool:
        """Whether the names and the number of new tokens match. The contents may still differ."""
        return (self.model, self.corpus) == (model_label(model), corpus) and add in (None, self.new_tokens)

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "findings"}


def model_label(model: str) -> str:
    """A Hub id, or a folder's name without its path, since the record is passed on with the model."""
    is_folder = os.path.isdir(user_path(model))  # noqa: PTH112 (Path.is_dir raises for too long a name)
    return user_path(model).resolve().name if is_folder else without_path(model)


def read_adaptation(folder: Path) -> Adaptation | None:
    recover(folder)
    return read_json(folder / RECORD, Adaptation, versions=(1, 2)) if (folder / RECORD).is_file() else None
