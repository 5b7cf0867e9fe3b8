"""Text that the original model writes by itself. Rehearsing it keeps what the model knew before."""

import time
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mmkit.adaptation.scoring import Reader, Tick

_WINDOWS_AT_ONCE = 64
_CANDIDATES = 100  # each token is drawn from the likeliest ones, which is faster than drawing from all


@torch.no_grad()
def write_windows(
    model: Any, start_id: int, tokens: int, banned_ids: Sequence[int], seconds: float, seed: int, tick: Tick
) -> Tensor:
    """Rows of `tokens` ids that each begin with `start_id`. It writes one batch, and more while time is left."""
    generator = torch.Generator().manual_seed(seed % 2**63)
    banned = torch.tensor(banned_ids, dtype=torch.long, device=model.device)
    deadline, batches = time.monotonic() + seconds, list[Tensor]()
    while not batches or time.monotonic() < deadline:
        columns, reader = [torch.full((_WINDOWS_AT_ONCE, 1), start_id)], Reader(model)
        while len(columns) < tokens:
            logits, ids = reader.next_logits(columns[-1]).index_fill(1, banned, -torch.inf).topk(_CANDIDATES)
            drawn = torch.multinomial(logits.softmax(1).cpu(), 1, generator=generator)
            columns.append(ids.cpu().gather(1, drawn))
            tick()
        batches.append(torch.cat(columns, 1))
    return torch.cat(batches)
