"""How an adaptation learns: the values that it trains, the trigrams that give it targets, and each step.

Two things are trained: the rows of the Korean tokens, and a small low-rank correction of each layer's
feed-forward output.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import cross_entropy, kl_div, linear
from transformers.pytorch_utils import Conv1D

from mmkit.adaptation.chats import Exchange, Rehearsal
from mmkit.model.inference import seeded
from mmkit.model.tables import embeddings, token_tables

RANK = 16

Ids = NDArray[np.int64]
# Kneser-Ney's discount, which is taken from each count and given to the estimate from a shorter context.
_DISCOUNT, _LARGEST_DISCOUNT_SHARE = 1.5, 0.85
WINDOW_TOKENS = 64
ROW_RATE = (
    0.04  # a learning rate relative to the embedding's typical value, which differs tenfold between models
)
CORRECTION_RATE = 2e-3
_WARM_UP_STEPS, _COOL_DOWN_SHARE = 10, 0.7
_REHEARSE_EVERY = 3  # steps
_CHAT_EVERY = 6  # steps, for each of the two languages
REHEARSAL_WEIGHT, _LARGEST_REHEARSAL_WEIGHT = 4.0, 64.0
_ENDING_WEIGHT = 0.1  # The Korean loss is a mean over many tokens, and this loss is about a single one.
_COMMON_TOKENS = 1500  # a vocabulary starts with its commonest tokens, and training always predicts these too
_LONG_SHARE = 0.8  # of the windows, which come from the text that favours long sentences
_TRIGRAM_WEIGHT = 0.9
# The trigrams' weight fades as the model's bits per byte come within this share of theirs.
_FADE_WITHIN = 0.15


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
        self._trained_places = torch.searchsorted(ids.cpu(), changes.ids.cpu()).to(ids.device)
        for embedding in embeddings(model):
            embedding.padding_idx = None  # it may lie beyond the small table

    def typical_sizes(self) -> list[float]:
        """The root mean square of each table's values."""
        return [table.float().square().mean().sqrt().item() for table in self._tables.values()]

    def original_logits(self, places: Tensor) -> Tensor:
        with torch.no_grad():
            return self._logits(self._tables, places)

    def logits(self, places: Tensor) -> Tensor:
        # On Apple's GPUs, index_copy is very slow in many releases of torch, so index_put is used.
        tables = {
            name: table.index_put((self._trained_places,), rows.to(table.dtype))
            for (name, table), rows in zip(self._tables.items(), self._changes.rows, strict=True)
        }
        with self._changes.correcting(self._model):
            return self._logits(tables, places)

    def _logits(self, tables: dict[str, Tensor], places: Tensor) -> Tensor:
        return functional_call(self._model, tables, (places,), {"use_cache": False}).logits.float()


class Trigrams:
    """An interpolated Kneser-Ney model of a text whose ids run from 0 to `size` - 1.

    A network that learns from the one token that came next needs millions of examples. These distributions
    sum up the whole corpus, so each example that the network has time to read teaches it far more.
    """

    def __init__(self, ids: Ids, size: int) -> None:
        self._size = size
        self._triples = np.unique((ids[:-2] * size + ids[1:-1]) * size + ids[2:], return_counts=True)
        # For the shorter contexts, Kneser and Ney count after how many different tokens something was seen.
        self._pairs = np.unique(self._triples[0] % size**2, return_counts=True)
        singles = np.bincount(self._pairs[0] % size, minlength=size) + 0.1
        self._singles = (singles / singles.sum()).astype(np.float32)

    def after(self, first: int, second: int) -> NDArray[np.float32]:
        """The probability of each token after these two."""
        chances, size = self._singles.copy(), self._size
        for (keys, counts), context in ((self._pairs, second), (self._triples, first * size + second)):
            start, end = np.searchsorted(keys, [context * size, (context + 1) * size])
            if len(seen := counts[start:end]):
                given_up = np.minimum(seen * _LARGEST_DISCOUNT_SHARE, _DISCOUNT)
                chances *= given_up.sum() / seen.sum()
                chances[keys[start:end] % size] += (seen - given_up) / seen.sum()
        return chances


class Learner:
    def __init__(
        self,
        model: Any,
        changes: Changes,
        korean: Ids,
        long_korean: Ids,
        own_windows: Tensor,
        chats: Rehearsal,
        old_size: int,
        batch_windows: int,
    ) -> None:
        """`korean` is the training text in the extended ids, `long_korean` the part of it that favours long
        sentences, and `own_windows` the model's own text."""
        common = np.arange(min(_COMMON_TOKENS, old_size))
        used = (
            common,
            np.union1d(korean, long_korean),
            own_windows.flatten().numpy(),
            changes.ids.cpu().numpy(),
        )
        self._ids = np.unique(
            np.concatenate([*used, *(each.ids for each in (*chats.english, *chats.korean))])
        )
        self._chats = chats
        self._korean, self._long = self._places(korean), self._places(long_korean)
        self._own = self._places(own_windows.numpy())
        self._old_places = int(np.searchsorted(self._ids, old_size))
        self._trigrams = [Trigrams(text, len(self._ids)) for text in (self._korean, self._long)]
        self._device, self._batch_windows, self._changes = model.device, batch_windows, changes
        self._network = SmallVocabulary(model, changes, self._tensor(self._ids))
        self._peak_rates = [ROW_RATE * size for size in self._network.typical_sizes()] + [CORRECTION_RATE]
        groups = [*([rows] for rows in changes.rows), [*changes.downs, *changes.ups]]
        self.optimiser = torch.optim.Adam([{"params": group} for group in groups], betas=(0.9, 0.99))
        self._scaler = torch.amp.GradScaler(self._device.type, enabled=model.dtype == torch.float16)
        self._trigram_weight, self._rehearsal_weight = _TRIGRAM_WEIGHT, REHEARSAL_WEIGHT
        self.step_tokens = batch_windows * (WINDOW_TOKENS - 1)

    def _places(self, ids: Ids) -> Ids:
        """The ids as SmallVocabulary numbers them."""
        return np.searchsorted(self._ids, ids).clip(max=len(self._ids) - 1)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)

    def _after(self, first: int, second: int) -> NDArray[np.float32]:
        return np.mean([each.after(first, second) for each in self._trigrams], axis=0)

    def trigram_bits(self, ids: Ids) -> float:
        """The total bits that the trigrams need to predict each id from the two before it."""
        places = self._places(ids).tolist()
        triples = zip(places, places[1:], places[2:], strict=False)
        return -sum(math.log2(self._after(first, second)[third]) for first, second, third in triples)

    def compare_with_trigrams(self, model_bits: float, trigram_bits: float) -> None:
        """The trigrams teach only while they predict held-out text better than the model does."""
        lead = model_bits / max(trigram_bits, 1e-9) - 1
        self._trigram_weight = _TRIGRAM_WEIGHT * min(max(lead / _FADE_WITHIN, 0), 1)

    def rehearse_harder(self, doublings: int) -> None:
        self._rehearsal_weight = min(REHEARSAL_WEIGHT * 2**doublings, _LARGEST_REHEARSAL_WEIGHT)

    def step(self, number: int, share_done: float, seed: int) -> None:
        """One update. Its text depends only on `number` and `seed`, so a run can go on after a stop."""
        random = np.random.default_rng([seed % 2**63, number])
        inputs, targets = self._korean_batch(random)
        rehearsed = max(self._batch_windows // 2, 1) if number % _REHEARSE_EVERY == 0 else 0
        own = self._tensor(self._own[random.integers(len(self._own), size=rehearsed)])
        logits = self._network.logits(torch.cat([inputs, own]))
        loss = cross_entropy(logits[: len(inputs), 1:].flatten(0, 1), targets)
        if rehearsed:
            loss = loss + self._rehearsal_weight * self._drift(own, logits[len(inputs) :])
        if self._chats.english and number % _CHAT_EVERY == 1:
            chat = self._drawn(self._chats.english, random)[0]
            loss = loss + self._rehearsal_weight * self._drift(chat, self._network.logits(chat))
        if self._chats.korean and number % _CHAT_EVERY == 4:
            loss = loss + self._ending_loss(*self._drawn(self._chats.korean, random))
        self._descend(loss, min(1, (number + 1) / _WARM_UP_STEPS, (1 - share_done) / _COOL_DOWN_SHARE))

    def _korean_batch(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Windows of Korean that begin with the start token, and the target distribution at each later position."""
        text = self._long if random.random() < _LONG_SHARE else self._korean
        starts = random.integers(len(text), size=self._batch_windows)
        windows = text.take(starts[:, None] + np.arange(WINDOW_TOKENS + 1), mode="wrap")
        pairs = zip(windows[:, :-2].flatten().tolist(), windows[:, 1:-1].flatten().tolist(), strict=True)
        targets = np.stack([self._after(*pair) for pair in pairs]) * np.float32(self._trigram_weight)
        targets[np.arange(len(targets)), windows[:, 2:].flatten()] += 1 - self._trigram_weight
        windows[:, 0] = self._own[0, 0]
        return self._tensor(windows[:, :-1]), self._tensor(targets)

    def _drawn(self, chats: Sequence[Exchange], random: np.random.Generator) -> tuple[Tensor, int]:
        """One of the chats as a batch, and the length of its reply."""
        chat = chats[int(random.integers(len(chats)))]
        return self._tensor(self._places(np.array([chat.ids]))), len(chat.reply)

    def _ending_loss(self, chat: Tensor, reply_tokens: int) -> Tensor:
        """The end token should come at the end of the reply and not before. Its words are not taught."""
        logits = self._network.logits(chat[:, :-1])[0, -reply_tokens:]
        log_ends = logits.log_softmax(-1)[:, int(chat[0, -1])]
        too_early = -torch.log1p(-log_ends[:-1].exp().clamp(max=0.999)).sum()
        return _ENDING_WEIGHT * (too_early - log_ends[-1])

    def _drift(self, own: Tensor, logits: Tensor) -> Tensor:
        """The KL divergence from the original's predictions on the model's own text, in nats per token."""
        original = self._network.original_logits(own)[..., : self._old_places].log_softmax(-1)
        now = logits.log_softmax(-1)[..., : self._old_places]
        return kl_div(now.flatten(0, 1), original.flatten(0, 1), reduction="batchmean", log_target=True)

    def _descend(self, loss: Tensor, share_of_peak: float) -> None:
        for group, peak in zip(self.optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * share_of_peak
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self._changes.parameters(), 1.0)
        self._scaler.step(self.optimiser)
        self._scaler.update()
        self.optimiser.zero_grad()
        loss.item()  # this waits for a GPU, so that the step can be timed
