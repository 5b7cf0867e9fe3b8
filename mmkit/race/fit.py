"""What is done to a network in a race: optimise it, score it on held-out tokens, and sample from it."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mmkit.errors import needs
from mmkit.model.network import IGNORE, MiniMind
from mmkit.race.text import Ids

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
TEMPERATURE = 0.7
_LOGITS_AT_ONCE = 2**22  # bounds the memory that scoring takes with a large vocabulary


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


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
    """Inputs and targets in rows, in which every id but the first is a target exactly once."""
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
    """The model's summed loss in bits on every id but the first. `tick` is called often, and may cancel."""
    weight, nats = model.lm_head.weight, 0.0
    at_once = max(_LOGITS_AT_ONCE // (WINDOW_TOKENS * len(weight)), 1)
    rows = (each.to(weight.device).split(at_once) for each in windows(ids, LEAD_IN_TOKENS))
    for inputs, targets in zip(*rows, strict=True):
        nats += model.loss(inputs, targets).item() * int((targets != IGNORE).sum())
        tick()
    return nats / math.log(2)


@torch.no_grad()
def generate(model: MiniMind, first_id: int, seed: int) -> Iterator[int]:
    """Sampled ids without end. Ids with less than a fiftieth of the likeliest one's chance are left out."""
    weight, ids = model.lm_head.weight, [first_id]
    generator = torch.Generator().manual_seed(seed % 2**63)
    while True:
        hidden = model.model(torch.tensor([ids[-WINDOW_TOKENS // 2 :]], device=weight.device))
        chances = (weight @ hidden[0, -1] / TEMPERATURE).softmax(0).cpu()
        chances[chances < chances.max() / 50] = 0
        ids.append(int(torch.multinomial(chances, 1, generator=generator)))
        yield ids[-1]
