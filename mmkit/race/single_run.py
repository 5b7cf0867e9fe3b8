"""One model's run in a race: training until the budget is spent, and scoring on the way."""

import codecs
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from mmkit.model.config import MiniMindConfig, flops_per_token
from mmkit.model.network import MiniMind, new_model
from mmkit.race import fit, text
from mmkit.race.outcome import Budget, Score
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import readable, token_bytes

SAMPLE_BYTES = 200  # two or three short sentences
# Scoring a token costs a third of training on one, so this adds about a ninth to the time of a race.
_TRAINED_PER_SCORED_TOKEN = 3
_CLOSEST_SHARE, _FARTHEST_SHARE = 0.07, 0.34  # the least and most of the budget spent between two scores


def warm_up(config: MiniMindConfig, device: str) -> None:
    """Take one throwaway step. torch's first step is slow, and must not count against the first entrant's time."""
    model = new_model(config, seed=0).to(device)
    fit.train_step(model, fit.new_optimiser(model), np.zeros(fit.BATCH_TOKENS + 1, np.int64), 0.0)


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
    flops = flops_per_token(model.config, fit.WINDOW_TOKENS, training=True)
    # What training on each id takes from the budget, so that the last batch can be cut to fit. Time has no
    # such price, since it is known only after the step.
    prices = {"seconds": 0 * lengths, "compute": np.full(len(lengths), flops / 1e12), "text": lengths / 1e6}
    optimiser, best_weights, best_bits = fit.new_optimiser(model), None, np.inf
    now = scored = Score(0.0, 0, 0, 0)
    share = 0.0
    for batch in text.training_batches(tokenizer, training, fit.BATCH_TOKENS, seed):
        left = budget.amount - now.spent(budget.kind)
        last = int(np.searchsorted(prices[budget.kind][batch[1:]].cumsum(), left))
        ids = batch[: last + 2]
        started = time.perf_counter()
        fit.train_step(model, optimiser, ids, fit.learning_rate(share))
        seconds, tokens = now.seconds + time.perf_counter() - started, now.tokens + len(ids) - 1
        now = Score(seconds, tokens, now.text_bytes + int(lengths[ids[1:]].sum()), tokens * flops)
        share = 1.0 if last < fit.BATCH_TOKENS else min(now.spent(budget.kind) / budget.amount, 1.0)
        report(share)
        gap = share - scored.spent(budget.kind) / budget.amount
        affordable = now.tokens - scored.tokens >= _TRAINED_PER_SCORED_TOKEN * len(scored_ids)
        due = gap >= (_CLOSEST_SHARE if affordable else _FARTHEST_SHARE) and share <= 1 - _CLOSEST_SHARE
        if due or share == 1:
            bits = fit.total_bits(model, scored_ids, lambda: report(share))  # noqa: B023 (called at once)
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
    for id_ in islice(fit.generate(model, text.first_id(tokenizer), seed), SAMPLE_BYTES):
        written += pieces[id_]
        if len(written) >= SAMPLE_BYTES:
            break
    # A character that only the length limit cut short is not the model's fault.
    _, whole = codecs.utf_8_decode(written, "surrogateescape", False)
    return readable(written[:whole]).strip()
