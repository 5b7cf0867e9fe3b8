"""The part of a model that an adaptation trains, and a cheap way to run the model with it.

Two things are trained: the rows of the Korean tokens, and a small low-rank correction of each layer's
feed-forward output.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

from mmkit.model.inference import seeded

RANK = 16


def token_tables(model: Any) -> dict[str, Tensor]:
    """The embedding's and output layer's weights, by name. If the two are tied, they are listed once."""
    by_token = {*model.get_input_embeddings().parameters(), *model.get_output_embeddings().parameters()}
    return {name: weight for name, weight in model.named_parameters() if weight in by_token}


def _matrix(layer: Any) -> Tensor:
    """A layer's weight as (outputs, inputs). GPT-2 stores its weights the other way round."""
    return layer.weight.T if isinstance(layer, Conv1D) else layer.weight


def _narrowing_layers(model: Any) -> list[nn.Module]:
    """The layers that project from a wider size down to the hidden size, which end each feed-forward block."""
    hidden = model.config.get_text_config().hidden_size
    layers = (layer for layer in model.modules() if isinstance(layer, nn.Linear | Conv1D))
    return [layer for layer in layers if hidden == len(_matrix(layer)) < _matrix(layer).shape[1]]


class Changes(nn.Module):
    """The trained rows and low-rank corrections, in float32. At first they leave the model unchanged."""

    def __init__(self, model: Any, trained_ids: Sequence[int], seed: int) -> None:
        super().__init__()
        generator = seeded(seed)
        self.ids = torch.tensor(trained_ids, device=model.device)
        self.rows = nn.ParameterList(table[self.ids].float() for table in token_tables(model).values())
        shapes = [_matrix(layer).shape for layer in _narrowing_layers(model)]
        self.downs = nn.ParameterList(
            torch.randn(RANK, wide, generator=generator) / wide**0.5 for _, wide in shapes
        )
        self.ups = nn.ParameterList(torch.zeros(narrow, RANK) for narrow, _ in shapes)
        self.to(model.device)

    @torch.no_grad()
    def put_rows(self, model: Any) -> None:
        for table, rows in zip(token_tables(model).values(), self.rows, strict=True):
            table[self.ids.to(table.device)] = rows.to(table)

    @torch.no_grad()
    def scale_corrections(self, factor: float) -> None:
        for up in self.ups:
            up *= factor

    @torch.no_grad()
    def apply_to(self, model: Any) -> None:
        """Write all the changes into a fresh copy of the model, which then needs no code of ours."""
        self.put_rows(model)
        for layer, down, up in zip(_narrowing_layers(model), self.downs, self.ups, strict=True):
            matrix = _matrix(layer)
            matrix.copy_(matrix.float() + (up @ down).to(matrix.device))

    @contextmanager
    def correcting(self, model: Any) -> Iterator[None]:
        """Inside the block, the model's layers add the low-rank corrections to their outputs."""

        def correct(down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
            return output + linear(linear(inputs[0], down.to(output.dtype)), up.to(output.dtype))

        layers = zip(_narrowing_layers(model), self.downs, self.ups, strict=True)
        hooks = [layer.register_forward_hook(partial(correct, down, up)) for layer, down, up in layers]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()


class SmallVocabulary:
    """Runs a model as if it knew only some of its tokens, numbered in order from 0.

    Korean text uses a few thousand of a model's tokens. Leaving the others out of the output layer saves a
    small model a third of its work.
    """

    def __init__(self, model: Any, changes: Changes, ids: Tensor) -> None:
        self._model, self._changes = model, changes
        self._tables = {name: table[ids] for name, table in token_tables(model).items()}
        self._trained_places = torch.searchsorted(ids, changes.ids)
        model.get_input_embeddings().padding_idx = None  # it may lie beyond the small table

    def typical_sizes(self) -> list[float]:
        """The root mean square of each table's values."""
        return [table.float().square().mean().sqrt().item() for table in self._tables.values()]

    def original_logits(self, places: Tensor) -> Tensor:
        with torch.no_grad():
            return self._logits(self._tables, places)

    def logits(self, places: Tensor) -> Tensor:
        tables = {
            name: table.index_copy(0, self._trained_places, rows.to(table.dtype))
            for (name, table), rows in zip(self._tables.items(), self._changes.rows, strict=True)
        }
        with self._changes.correcting(self._model):
            return self._logits(tables, places)

    def _logits(self, tables: dict[str, Tensor], places: Tensor) -> Tensor:
        return functional_call(self._model, tables, (places,), {"use_cache": False}).logits.float()
