"""A race's training step beside transformers' Qwen3: the same shape, weights, batches and optimiser.

python -m benchmarks.step [--steps N] [--threads N] [--profile]
"""

import argparse
import statistics
import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from transformers import Qwen3Config, Qwen3ForCausalLM

from mmkit.model.config import SMALL
from mmkit.model.network import MiniMind, new_model
from mmkit.race import fit

VOCAB_SIZES = (1024, 6400, 32000)


def qwen3_like(model: MiniMind) -> Any:
    """transformers' Qwen3 with a copy of the model's weights."""
    fields = asdict(model.config)
    rope = {"rope_type": "default", "rope_theta": fields.pop("rope_theta")}
    qwen = Qwen3ForCausalLM(
        Qwen3Config(**fields, rope_parameters=rope, tie_word_embeddings=True, use_cache=False)
    )
    qwen.load_state_dict(model.state_dict())
    return qwen


def compare(vocab_size: int, steps: int, profile: bool) -> str:
    ours = new_model(replace(SMALL, vocab_size=vocab_size), seed=0)
    qwen = qwen3_like(ours)
    our_optimiser, qwen_optimiser = fit.new_optimiser(ours), fit.new_optimiser(qwen)

    def our_step(ids: Any, rate: float) -> float:
        return fit.train_step(ours, our_optimiser, ids, rate)

    def qwen_step(ids: Any, rate: float) -> float:
        inputs, targets = fit.windows(ids)
        return fit.descend(qwen_optimiser, qwen(inputs, labels=targets, shift_labels=targets).loss, rate)

    # Ids as unevenly frequent as words are, so that there is something to learn.
    batches = np.random.default_rng(0).zipf(1.2, (steps, fit.BATCH_TOKENS + 1)) % vocab_size
    seconds: list[list[float]] = [[], []]
    losses: list[list[float]] = [[], []]
    for index, ids in enumerate(batches):
        for side, step in enumerate((our_step, qwen_step)):  # in turn, so that both meet the same machine
            started = time.perf_counter()
            losses[side].append(step(ids, fit.learning_rate(index / steps)))
            seconds[side].append(time.perf_counter() - started)
    if profile:
        for step in (our_step, qwen_step):
            with torch.profiler.profile() as profiler:
                for ids in batches[:10]:
                    step(ids, 0.0)
            print(profiler.key_averages().table(sort_by="self_cpu_time_total", row_limit=14))
    our_speed, qwen_speed = (fit.BATCH_TOKENS / statistics.median(each) for each in seconds)
    gap = np.abs(np.subtract(losses[0], losses[1])).max()
    return (
        f"| {vocab_size:,} | {our_speed:,.0f} | {qwen_speed:,.0f} | {our_speed / qwen_speed:.2f}x "
        f"| {losses[0][-1]:.5f} | {losses[1][-1]:.5f} | {gap:.0e} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--profile", action="store_true", help="also list the costliest operations")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print("| Vocabulary | Tokens/s | Qwen3's | Ratio | Last loss | Qwen3's | Largest gap in loss |")
    print("|---:" * 7 + "|")
    for vocab_size in VOCAB_SIZES:
        print(compare(vocab_size, options.steps, options.profile), flush=True)


if __name__ == "__main__":
    main()
