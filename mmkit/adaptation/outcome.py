"""What an adaptation was asked to do and what it measured. The model's folder keeps it as adaptation.json."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from mmkit.store.atomic import json_bytes, recover
from mmkit.store.json_files import read_json
from mmkit.store.paths import user_path

RECORD = "adaptation.json"
USUAL_ADD, USUAL_MINUTES, USUAL_PROMPT = 1024, 10.0, "한국에서 가장 큰 도시는"
ENGLISH_TOLERANCE = 0.01  # the share by which English may get worse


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
    seen_share: float  # of the held-out records, which the training text or the extension's text also holds
    hangul_share: float  # of the letters of the held-out text
    keeps_other_text: bool  # whether every new token holds part of a Hangul syllable
    before: Scores
    after: Scores  # of the best checkpoint, which is the model in the folder
    checkpoints: tuple[Checkpoint, ...]
    finished: bool = False
    format_version: Literal[1] = 1

    @property
    def korean_ratio(self) -> float:
        return self.after.korean_bits_per_byte / self.before.korean_bits_per_byte

    @property
    def english_ratio(self) -> float:
        return self.after.english_bits_per_byte / self.before.english_bits_per_byte

    @property
    def best(self) -> Checkpoint:
        """The lowest Korean score. A checkpoint that learnt and kept its English beats any that did not."""
        most_english = self.before.english_bits_per_byte * (1 + ENGLISH_TOLERANCE)

        def rank(each: Checkpoint) -> tuple[bool, bool, float]:
            learnt = each.korean_bits_per_byte < self.checkpoints[0].korean_bits_per_byte
            return not learnt, each.english_bits_per_byte > most_english, each.korean_bits_per_byte

        return min(self.checkpoints, key=rank)

    def is_done(self, minutes: float, prompt: str) -> bool:
        """Whether a run with these choices would have nothing left to do."""
        return self.finished and self.minutes >= minutes and self.prompt == prompt

    def looks_like(self, model: str, corpus: str, add: int | None) -> bool:
        """A guess from the names whether these are its inputs. Only a run can compare their contents."""
        return (self.model, self.corpus) == (model_label(model), corpus) and add in (None, self.new_tokens)

    def to_bytes(self) -> bytes:
        return json_bytes(asdict(self))


def model_label(model: str) -> str:
    """A Hub id, or a folder's name without its path, since the record is passed on with the model."""
    is_folder = os.path.isdir(user_path(model))  # noqa: PTH112 (Path.is_dir raises for too long a name)
    return user_path(model).resolve().name if is_folder else model


def read_adaptation(folder: Path) -> Adaptation | None:
    recover(folder)
    return read_json(folder / RECORD, Adaptation, versions=(1,)) if (folder / RECORD).is_file() else None
