"""One model's run in a race: training until the budget is spent, scoring on the way, and a sample."""

import codecs
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from mmkit.errors import needs
from mmkit.model.config import MiniMindConfig, flops_per_token
from mmkit.model.inference import sample_tokens, seeded
from mmkit.model.network import IGNORE, MiniMind, new_model
from mmkit.race import text
from mmkit.race.outcome import Budget, Score
from mmkit.race.text import Ids
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import readable, token_bytes

with needs("torch"):
    import torch
    from torch import Tensor, nn

WINDOW_TOKENS = 128  # a few sentences; a longer window would slow a short race and teach it little
BATCH_TOKENS = 4 * WINDOW_TOKENS  # small batches give a short race more updates
# Each scored window first rereads this many tokens as context. Without them, a tokenizer that needs more windows
# for the same text would more often have to guess with no context.
LEAD_IN_TOKENS = 16
PEAK_RATE = 1.5e-3  # from 3e-3 up, a short run often learns nothing but how frequent each token is
WARM_UP_SHARE, COOL_DOWN_SHARE = 0.1, 0.6
_LOGITS_AT_ONCE = 2**22  # bounds the memory that scoring takes with a large vocabulary

SAMPLE_BYTES = 200  # two or three short sentences
# Scoring a token costs a third of training on one, so this adds about a ninth to the time of a race.
_TRAINED_PER_SCORED_TOKEN = 3
_CLOSEST_SHARE, _FARTHEST_SHARE = 0.07, 0.34  # the least and most of the budget spent between two scores


def new_optimiser(model: nn.Module) -> torch.optim.Optimizer:
    matrices, norms = ([w for w in model.parameters() if w.dim() == rank] for rank in (2, 1))
    groups = [{"params": matrices, "weight_decay": 0.1}, {"params": norms, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True)


def learning_rate(share: float) -> float:
    """The rate follows the share of the budget spent, so fast and slow models go through the same schedule."""
    return PEAK_RATE * max(0.02, min(share / WARM_UP_SHARE, 1, (1 - share) / COOL_DOWN_SHARE))


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> float:
    """Make one update and return the loss. Reading the loss waits for a GPU, so the step can be timed."""
    loss.backward()
    nn.utils.clip_grad_norm_([w for group in optimiser.param_groups for w in group["params"]], 1.0)
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.step()
    optimiser.zero_grad()
    return loss.item()


def windows(ids: Ids, lead_in: int = 0) -> tuple[Tensor, Tensor]:
    """The ids cut into rows of inputs and targets. Every id but the first is a target exactly once."""
    starts = np.arange(0, max(len(ids) - 1 - lead_in, 1), WINDOW_TOKENS - lead_in)
    places = starts[:, None] + np.arange(WINDOW_TOKENS)
    padded = np.concatenate([ids, np.full(WINDOW_TOKENS, IGNORE)]).astype(np.int64)
    targets = padded[places + 1]
    targets[1:, :lead_in] = IGNORE
    return torch.from_numpy(padded[places].clip(0)), torch.from_numpy(targets)


def train_step(model: MiniMind, optimiser: torch.optim.Optimizer, ids: Ids, rate: float) -> float:
    inputs, targets = (each.to(model.lm_head.weight.device) for each in windows(ids))
    return descend(optimiser, model.loss(inputs, targets), rate)


@torch.no_grad()
def total_bits(model: MiniMind, ids: Ids, tick: Callable[[], None] = lambda: None) -> float:
    """The model's summed loss in bits on every id but the first. `tick` is called often, and raises to cancel."""
    weight, nats = model.lm_head.weight, 0.0
    at_once = max(_LOGITS_AT_ONCE // (WINDOW_TOKENS * len(weight)), 1)
    rows = (each.to(weight.device).split(at_once) for each in windows(ids, LEAD_IN_TOKENS))
    for inputs, targets in zip(*rows, strict=True):
        nats += model.loss(inputs, targets).item() * int((targets != IGNORE).sum())
        tick()
    return nats / math.log(2)


@torch.no_grad()
def generate(model: MiniMind, first_id: int, seed: int) -> Iterator[int]:
    """Sampled ids without end."""
    weight, ids, generator = model.lm_head.weight, [first_id], seeded(seed)
    while True:
        hidden = model.model(torch.tensor([ids[-WINDOW_TOKENS // 2 :]], device=weight.device))
        ids.append(int(sample_tokens(model.lm_head(hidden[:, -1]), generator)))
        yield ids[-1]


def warm_up(config: MiniMindConfig, device: str) -> None:
    """Take one throwaway step. torch's first step is slow, and must not count against the first entrant's time."""
    model = new_model(config, seed=0).to(device)
    train_step(model, new_optimiser(model), np.zeros(BATCH_TOKENS + 1, np.int64), 0.0)


def train_and_score(
    model: MiniMind,
    tokenizer: Tokenizer,
    training: Sequence[str],
    held_out: Sequence[str],
    budget: Budget,
    seed: int,
    report: Callable[[float], None],
) -> Iterator[Score]:
    """Yields each score as it is taken, and leaves the model with the weights of the best.

    `report` is given the share of the budget that is spent. Only training steps count as time spent.
    """
    scored_ids = np.concatenate([[text.first_id(tokenizer)], text.encode(tokenizer, held_out)])
    lengths = np.fromiter(map(len, token_bytes(tokenizer)), np.int64)
    flops = flops_per_token(model.config, WINDOW_TOKENS, training=True)
    # What training on each id takes from the budget, so that the last batch can be cut to fit. Time has no
    # such price, since it is known only after the step.
    prices = {"seconds": 0 * lengths, "compute": np.full(len(lengths), flops / 1e12), "text": lengths / 1e6}
    optimiser, best_weights, best_bits = new_optimiser(model), None, np.inf
    now = scored = Score(0.0, 0, 0, 0)
    share = 0.0
    for batch in text.training_batches(tokenizer, training, BATCH_TOKENS, seed):
        left = budget.amount - now.spent(budget.kind)
        last = int(np.searchsorted(prices[budget.kind][batch[1:]].cumsum(), left))
        ids = batch[: last + 2]
        started = time.perf_counter()
        train_step(model, optimiser, ids, learning_rate(share))
        seconds, tokens = now.seconds + time.perf_counter() - started, now.tokens + len(ids) - 1
        now = Score(seconds, tokens, now.text_bytes + int(lengths[ids[1:]].sum()), tokens * flops)
        share = 1.0 if last < BATCH_TOKENS else min(now.spent(budget.kind) / budget.amount, 1.0)
        report(share)
        gap = share - scored.spent(budget.kind) / budget.amount
        affordable = now.tokens - scored.tokens >= _TRAINED_PER_SCORED_TOKEN * len(scored_ids)
        due = gap >= (_CLOSEST_SHARE if affordable else _FARTHEST_SHARE) and share <= 1 - _CLOSEST_SHARE
        if due or share == 1:
            bits = total_bits(model, scored_ids, lambda: report(share))  # noqa: B023 (called at once)
            if bits < best_bits:
                best_bits, best_weights = bits, {k: v.clone() for k, v in model.state_dict().items()}
            scored = replace(now, bits_per_byte=bits / text.size_bytes(held_out))
            yield scored
        if share == 1:
            break
    if best_weights:
        model.load_state_dict(best_weights)


def write_sample(model: MiniMind, tokenizer: Tokenizer, seed: int) -> str:
    """What the model writes after a line break. Bytes that make no character are shown in hex."""
    pieces, written = token_bytes(tokenizer), b""
    for id_ in islice(generate(model, text.first_id(tokenizer), seed), SAMPLE_BYTES):
        written += pieces[id_]
        if len(written) >= SAMPLE_BYTES:
            break
    # A character that only the length limit cut short is no error of the model's.
    _, whole = codecs.utf_8_decode(written, "surrogateescape", False)
    return readable(written[:whole]).strip()
