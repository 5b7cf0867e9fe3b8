"""The two operations whose plain versions spend most of a small model's step on memory traffic.

Both are ordinary torch calls with a hand-written gradient, so they need no compiler and run on any device.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

IGNORE = -100  # a target that is not scored, as in transformers
_LOGITS_AT_ONCE = 2**20  # 4 MB stays in the processor's cache
_FEWEST_ROWS = 128  # with fewer, reading the output layer costs more than multiplying by it


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, eps: float) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        scale = length.mul_(length).div_(x.shape[-1]).add_(eps).rsqrt_()
        unit = x * scale
        ctx.save_for_backward(unit, scale, weight)
        return unit * weight

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        unit, scale, weight = ctx.saved_tensors
        product = (grad * unit).reshape(-1, len(weight))
        along = (product @ weight).view_as(scale)
        grad_x = (grad * weight).addcmul_(unit, along, value=-1 / len(weight)).mul_(scale)
        return grad_x, product.sum(0), None


def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    if x.device.type != "cpu" or x.dtype != torch.float32:  # torch fuses it on a GPU, and widens half floats
        return torch.nn.functional.rms_norm(x, weight.shape, weight, eps)
    return _RmsNorm.apply(x, weight, eps)


def _blocks(rows: int, vocab_size: int) -> Iterator[slice]:
    step = max(_FEWEST_ROWS, _LOGITS_AT_ONCE // vocab_size)
    return (slice(start, start + step) for start in range(0, rows, step))


class _OutputLoss(torch.autograd.Function):
    """Takes each block's gradient while its logits are at hand, so that no batch of logits is ever held."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
        grad_hidden, grad_weight = torch.empty_like(hidden), torch.zeros_like(weight)
        total = hidden.new_zeros(())
        for rows in _blocks(len(hidden), len(weight)):
            logits, wanted = hidden[rows] @ weight.T, targets[rows, None]
            grad = logits.softmax(1)
            chance = grad.gather(1, wanted)
            nats = -chance.log()
            if not chance.all():  # too small for a float; the logits still tell how small
                nats = logits.logsumexp(1, keepdim=True) - logits.gather(1, wanted)
            total += nats.sum()
            grad.scatter_(1, wanted, chance - 1)
            torch.mm(grad, weight, out=grad_hidden[rows])
            grad_weight.addmm_(grad.T, hidden[rows])
        ctx.save_for_backward(grad_hidden, grad_weight)
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        grad_hidden, grad_weight = ctx.saved_tensors
        return grad_hidden * grad, grad_weight * grad, None


def summed_loss(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy of `hidden @ weight.T` in nats, summed over the targets other than IGNORE."""
    scored = targets != IGNORE
    hidden, targets = (hidden.flatten(0, -2) if scored.all() else hidden[scored]), targets[scored]
    if torch.is_grad_enabled():
        return _OutputLoss.apply(hidden, weight, targets)
    total = hidden.new_zeros(())
    for rows in _blocks(len(hidden), len(weight)):
        total += torch.nn.functional.cross_entropy(hidden[rows] @ weight.T, targets[rows], reduction="sum")
    return total
