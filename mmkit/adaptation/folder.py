"""The folder that an adaptation writes: the best model so far, its card, and the state to go on from."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from mmkit.adaptation.network import Changes
from mmkit.adaptation.outcome import CARD, RECORD, STATE, Adaptation
from mmkit.adaptation.wording import model_card
from mmkit.errors import InputError
from mmkit.model.checkpoints import load_model, save_model
from mmkit.model.grow import grow_for
from mmkit.store.atomic import json_bytes
from mmkit.store.outputs import FolderOutput
from mmkit.tokenizer.core import Tokenizer

_STATE_VERSION = 1


@dataclass(frozen=True)
class Folder:
    output: FolderOutput
    model: str
    base: Tokenizer
    extended: Tokenizer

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
        fresh = grow_for(load_model(self.model, causal=True), self.extended, self.base)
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


def _reports(adaptation: Adaptation) -> dict[str, bytes]:
    return {CARD: model_card(adaptation).encode(), RECORD: json_bytes(adaptation.as_json())}
