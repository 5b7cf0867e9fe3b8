"""Where a model will run and in what precision, and whether it fits there. No weight is loaded to find out."""

import time
from dataclasses import dataclass
from typing import Any

import psutil
import torch
import transformers

from mmkit.adaptation.learner import WINDOW_TOKENS
from mmkit.errors import InputError
from mmkit.model.inference import best_device
from mmkit.training.memory import default_memory_bytes

_GIB = 2**30
_SCORED_TOKENS = 1000
_ACTIVATIONS = 40  # numbers kept for the backward pass, for each token, layer and hidden unit


@dataclass(frozen=True)
class Hardware:
    device: str
    dtype: torch.dtype

    @property
    def batch_windows(self) -> int:
        """The batch size. A CPU learns most from many small updates, while a GPU needs a large batch to be busy."""
        return {"cpu": 2, "mps": 8}.get(self.device, 32)


def choose_hardware(config: Any) -> Hardware:
    """Use a GPU if there is one, and the weights' own precision unless float32 is faster on this CPU."""
    device = best_device()
    stored = config.dtype if config.dtype in (torch.float16, torch.bfloat16) else torch.float32
    if device == "mps" and not _mps_trains_in(stored):
        return Hardware(device, torch.float32)
    if device == "cpu" and stored != torch.float32:
        return Hardware(device, min((stored, torch.float32), key=_seconds_to_multiply))
    return Hardware(device, stored)


def _mps_trains_in(dtype: torch.dtype) -> bool:
    """On Apple's GPUs, bfloat16 needs macOS 14, and the gradient scaler that float16 uses needs torch 2.8."""
    if dtype == torch.bfloat16:
        return bool(torch.backends.mps.is_macos_or_newer(14, 0))
    return dtype != torch.float16 or torch.__version__ >= "2.8"  # torch compares its version by number


def _seconds_to_multiply(dtype: torch.dtype) -> float:
    """Half precision is several times faster than float32 on some CPUs, and far slower on others."""
    left, right, times = torch.ones(128, 512, dtype=dtype), torch.ones(512, 512, dtype=dtype), []
    for _ in range(9):
        started = time.perf_counter()
        torch.mm(left, right)
        times.append(time.perf_counter() - started)
    return min(times)


def check_memory(name: str, config: Any, hardware: Hardware) -> None:
    """Refuse a model whose weights, activations and saved copy would not fit in the free memory."""
    with torch.device("meta"):
        parameters = transformers.AutoModelForCausalLM.from_config(config).num_parameters()
    text = config.get_text_config()
    step = hardware.batch_windows * WINDOW_TOKENS * text.num_hidden_layers * text.hidden_size * _ACTIVATIONS
    logits_bytes = 3 * 4 * _SCORED_TOKENS * text.vocab_size
    working = (parameters + step) * hardware.dtype.itemsize + logits_bytes
    saving = parameters * (config.dtype or torch.float32).itemsize  # a second copy, in the main memory
    main = min(psutil.virtual_memory().available, 2 * default_memory_bytes())
    wanted = [("main", working + saving, main)]
    if hardware.device == "cuda":
        wanted = [("gpu", working, torch.cuda.mem_get_info()[0]), ("main", saving, main)]
    for kind, needed, free in wanted:
        if needed > free:
            amounts = {"billions": parameters / 1e9, "needed_gib": needed / _GIB, "free_gib": free / _GIB}
            raise InputError(f"adaptation.too_large_for_{kind}", model=name, **amounts)
