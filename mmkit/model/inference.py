"""Running any language model: the device that it runs on, and how its next token is sampled."""

from mmkit.errors import needs

with needs("torch"):
    import torch
    from torch import Tensor

_TOP_K = 100  # sampling among the likeliest tokens is faster than among all


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def seeded(seed: int) -> torch.Generator:
    """A random generator for any integer, since torch takes only seeds that fit in 64 bits."""
    return torch.Generator().manual_seed(seed % 2**63)


def sample_tokens(
    logits: Tensor, generator: torch.Generator, *, temperature: float = 0.7, min_p: float = 0.03
) -> Tensor:
    """One id for each row of logits, as a column on the CPU. The defaults make a small model readable.

    A token is left out if its probability is less than `min_p` times that of the likeliest token.
    """
    best, ids = logits.topk(min(_TOP_K, logits.shape[1]))
    probabilities = (best / temperature).softmax(1).cpu()
    probabilities[probabilities < min_p * probabilities[:, :1]] = 0
    return ids.cpu().gather(1, torch.multinomial(probabilities, 1, generator=generator))
