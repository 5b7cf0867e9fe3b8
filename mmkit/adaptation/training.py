"""Train for the minutes that were given, and now and then score the model and save a checkpoint."""

import copy
import io
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmkit.adaptation import scoring
from mmkit.adaptation.chats import rehearsal
from mmkit.adaptation.figures import model_card
from mmkit.adaptation.learner import WINDOW_TOKENS, Changes, Learner
from mmkit.adaptation.outcome import CARD, ENGLISH_TOLERANCE, RECORD, STATE, Adaptation, Checkpoint, Scores
from mmkit.adaptation.texts import ScoredText, favouring_long, korean_ids, token_ids
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.model.checkpoints import load_model, save_model
from mmkit.model.grow import grow_for
from mmkit.model.inference import sample_tokens, seeded
from mmkit.progress import Progress, Step
from mmkit.store.atomic import json_bytes
from mmkit.store.outputs import FolderOutput
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import token_bytes
from mmkit.trimming.planning import TrimPlan
from mmkit.trimming.running import remove_rows

_STATE_VERSION = 1

_OWN_TEXT_SHARE = 0.04  # of the time, in which the original model writes the text that it will rehearse
_ENGLISH_AIM = 0.75 * ENGLISH_TOLERANCE  # stricter than the tolerance, to protect English of other kinds
_LONGEST_GAP_SECONDS = 120  # between checkpoints, so a killed run loses no more than this
_WINDOWS_AT_ONCE = 64


@dataclass
class Folder:
    """The folder that an adaptation writes: the best model so far, its card, and the state to go on from."""

    output: FolderOutput
    model: str
    base: Tokenizer
    extended: Tokenizer
    swap: TrimPlan | None = None  # If there is one, `base` is its trimmed tokenizer.

    @property
    def path(self) -> Path:
        return self.output.path

    def save_checkpoint(
        self, adaptation: Adaptation, steps: int, changes: Changes, optimiser: torch.optim.Optimizer
    ) -> None:
        """Save the training state to go on from. The weights are replaced only if this checkpoint is the best."""
        state = {"changes": changes.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save({"format_version": _STATE_VERSION, "steps": steps, **state}, buffer := io.BytesIO())
        if adaptation.best is not adaptation.checkpoints[-1]:
            self.output.write({STATE: buffer.getvalue(), **_reports(adaptation)}, partial=True)
            return
        # A fresh copy is in the precision that the model came in, whatever precision it is trained in.
        fresh = load_model(self.model, causal=True)
        grow_for(remove_rows(fresh, self.swap) if self.swap else fresh, self.extended, self.base)
        changes.apply_to(fresh)
        save_model(fresh, self.extended, self.output, {STATE: buffer.getvalue(), **_reports(adaptation)})

    def save_record(self, adaptation: Adaptation) -> None:
        self.output.write(_reports(adaptation), partial=True)

    def restore(self, changes: Changes, optimiser: torch.optim.Optimizer) -> int:
        """Load the latest checkpoint's values, and return how many steps it had made."""
        try:
            state: dict[str, Any] = torch.load(self.path / STATE, map_location="cpu", weights_only=True)
            if state["format_version"] != _STATE_VERSION:
                raise InputError(
                    "store.newer_format", path=self.path / STATE, version=state["format_version"]
                )
            changes.load_state_dict(state["changes"])
            optimiser.load_state_dict(state["optimiser"])
            return int(state["steps"])
        except InputError:
            raise
        except Exception as error:  # torch raises many kinds for a missing or damaged file
            raise InputError("adaptation.cannot_go_on", path=self.path / STATE) from error


class Control(Folder):
    """Stands in for the folder while the control trains. It writes nothing, and remembers the best checkpoint."""

    best: Changes

    def save_checkpoint(
        self, adaptation: Adaptation, steps: int, changes: Changes, optimiser: torch.optim.Optimizer
    ) -> None:
        if adaptation.best is adaptation.checkpoints[-1]:
            self.best = copy.deepcopy(changes)


def _reports(adaptation: Adaptation) -> dict[str, bytes]:
    return {CARD: model_card(adaptation).encode(), RECORD: json_bytes(adaptation.as_json())}


@dataclass
class Training:
    """One run of training. `model` is the original, which is grown and changed in place."""

    adaptation: Adaptation
    model: Any
    folder: Folder
    scored: ScoredText
    progress: Progress
    seconds: float = 0.0
    tokens: int = 0
    steps: int = 0

    def run(self, passages: list[str], batch_windows: int, seed: int) -> Adaptation:
        total, earlier = self.adaptation.minutes * 60, self.adaptation.checkpoints
        if earlier:
            self.seconds, self.tokens = earlier[-1].seconds, earlier[-1].tokens
        changes, learner = self._prepare(passages, batch_windows, seed)
        trigram_bits = learner.trigram_bits(token_ids(self.folder.extended, self.scored.korean))
        if earlier:
            self.steps = self.folder.restore(changes, learner.optimiser)
        scoring_seconds = 0.0 if earlier else self._checkpoint(changes, learner)
        while self.seconds < total or not self.tokens:
            self._adjust(learner, trigram_bits)
            # Scores fall fastest at first, so the gaps grow. Scoring may take a quarter of the time at most.
            gap = max(min(max(0.6 * self.seconds, total / 20), _LONGEST_GAP_SECONDS), 3 * scoring_seconds)
            self._learn(learner, total if self.seconds + 1.3 * gap > total else self.seconds + gap, seed)
            scoring_seconds = self._checkpoint(changes, learner)
        return self.adaptation

    def _prepare(self, passages: list[str], batch_windows: int, seed: int) -> tuple[Changes, Learner]:
        base, extended = self.folder.base, self.folder.extended
        old_korean, started = korean_ids(base), time.monotonic()
        own = write_windows(
            self.model,
            scoring.start_id(base),
            WINDOW_TOKENS,
            [*old_korean, *range(base.vocab_size, len(self.model.get_input_embeddings().weight))],
            seconds=(self.adaptation.minutes * 60 - self.seconds) * _OWN_TEXT_SHARE,
            seed=seed + self.tokens,
            tick=lambda: self._report("adaptation.stage_own_text"),
        )
        # On a slow machine one batch outlasts its share, and must not use up the time for learning.
        self.seconds += min(time.monotonic() - started, (self.adaptation.minutes * 60 - self.seconds) / 10)
        korean = token_ids(extended, passages)
        grow_for(self.model.requires_grad_(False), extended, base)
        # The old Korean tokens that are still in use now follow and precede other tokens, so they learn too.
        trained = np.union1d(np.intersect1d(old_korean, korean), range(base.vocab_size, extended.vocab_size))
        if extended is base:  # The control spells syllables with bytes, so the rows of all those bytes learn.
            spelling = token_bytes(base)
            trained = np.array([id_ for id_ in np.unique(korean) if not spelling[id_].isascii()])
        changes = Changes(self.model, trained.astype(int).tolist(), seed)
        long_korean = token_ids(extended, favouring_long(passages))
        chats = rehearsal(extended, passages, scoring.context_tokens(self.model))
        return changes, Learner(
            self.model, changes, korean, long_korean, own, chats, base.vocab_size, batch_windows
        )

    def _adjust(self, learner: Learner, trigram_bits: float) -> None:
        """Fade the trigrams as the model catches up, and rehearse harder for each checkpoint that lost English."""
        checkpoints, before = self.adaptation.checkpoints, self.adaptation.original
        model_bits = checkpoints[-1].korean_bits_per_byte * len("".join(self.scored.korean).encode())
        learner.compare_with_trigrams(model_bits, trigram_bits)
        worrying = before.english_bits_per_byte * (1 + ENGLISH_TOLERANCE)
        learner.rehearse_harder(sum(each.english_bits_per_byte > worrying for each in checkpoints))

    def _learn(self, learner: Learner, until_seconds: float, seed: int) -> None:
        while True:
            started = time.monotonic()
            learner.step(self.steps, self.seconds / (self.adaptation.minutes * 60), seed)
            self.seconds += time.monotonic() - started
            self.steps, self.tokens = self.steps + 1, self.tokens + learner.step_tokens
            self._report("adaptation.stage_training")
            if self.seconds >= until_seconds:
                return

    def _checkpoint(self, changes: Changes, learner: Learner) -> float:
        """Score and save, and return how many seconds that took."""
        started = time.monotonic()
        changes.put_rows(self.model)
        with changes.correcting(self.model):
            english = self._score(self.scored.english)
            if self._limit_english_loss(changes, english):
                english = self._score(self.scored.english)  # the corrections have changed
            korean = self._score(self.scored.korean)
        tokens = self.folder.extended.count_tokens(self.scored.korean)
        scores = Scores(tokens, korean, english, self.model.num_parameters())
        if not math.isfinite(korean + english):
            raise InputError("adaptation.diverged", path=self.folder.path)
        seconds = self.seconds if self.tokens else 0.0
        latest = Checkpoint(seconds, self.tokens, korean, english)
        self.adaptation = replace(self.adaptation, checkpoints=(*self.adaptation.checkpoints, latest))
        if self.adaptation.best is latest:
            self.adaptation = replace(self.adaptation, after=scores)
        self.folder.save_checkpoint(self.adaptation, self.steps, changes, learner.optimiser)
        return time.monotonic() - started

    def _limit_english_loss(self, changes: Changes, english_bits_per_byte: float) -> bool:
        """Scale the corrections down if they make English too much worse, and return whether that was needed.

        Halving the corrections at least halves the loss, so one scaling is enough.
        """
        if not self.adaptation.checkpoints:
            return False
        untrained = self.adaptation.checkpoints[0].english_bits_per_byte
        allowed = self.adaptation.original.english_bits_per_byte * (1 + _ENGLISH_AIM) - untrained
        if is_too_much := 0 < allowed < english_bits_per_byte - untrained:
            changes.scale_corrections(allowed / (english_bits_per_byte - untrained))
        return is_too_much

    def _score(self, pieces: Sequence[str]) -> float:
        return scoring.bits_per_byte(
            self.model, self.folder.extended, pieces, lambda: self._report("adaptation.stage_scoring")
        )

    def _report(self, key: str) -> None:
        so_far, total = self.adaptation, self.adaptation.minutes * 60
        stage = msg(key)
        if so_far.checkpoints:
            latest, original = (
                so_far.checkpoints[-1].korean_bits_per_byte,
                so_far.original.korean_bits_per_byte,
            )
            stage = msg("adaptation.stage_with_score", stage=stage, latest=latest, original=original)
        self.progress(
            Step(stage, min(self.seconds, total), total, "seconds", so_far if so_far.checkpoints else None)
        )


@torch.no_grad()
def write_windows(
    model: Any,
    start_id: int,
    tokens: int,
    banned_ids: Sequence[int],
    seconds: float,
    seed: int,
    tick: scoring.Tick,
) -> Tensor:
    """Text that the original model writes by itself. Rehearsing it keeps what the model knew before.

    Each row has `tokens` ids and begins with `start_id`. One batch is written, and more while time is left.
    """
    generator = seeded(seed)
    banned = torch.tensor(banned_ids, dtype=torch.long, device=model.device)
    deadline, batches = time.monotonic() + seconds, list[Tensor]()
    while not batches or time.monotonic() < deadline:
        columns, reader = [torch.full((_WINDOWS_AT_ONCE, 1), start_id)], scoring.Reader(model)
        while len(columns) < tokens:
            logits = reader.next_logits(columns[-1])
            logits[:, banned] = -torch.inf
            columns.append(sample_tokens(logits, generator, temperature=1, min_p=0))
            tick()
        batches.append(torch.cat(columns, 1))
    return torch.cat(batches)
