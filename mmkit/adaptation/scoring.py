"""What is measured on the original model and on the adapted one, in the same way."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from mmkit.adaptation.outcome import Scores
from mmkit.adaptation.texts import ScoredText
from mmkit.tokenizer.core import Tokenizer

Tick = Callable[[], None]  # it is called often, and may cancel

_TIMED_CHARS = 120
_CONTINUED_CHARS = 60
_TEMPERATURE = 0.7


def start_id(tokenizer: Tokenizer) -> int:
    """The token that a model reads before a text."""
    known = (tokenizer.role_id(role) for role in ("bos", "eos"))
    return next((id_ for id_ in known if id_ is not None), tokenizer.encode("\n")[-1])


def context_tokens(model: Any) -> int:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None) or 1024


def scores(model: Any, tokenizer: Tokenizer, text: ScoredText, tick: Tick) -> Scores:
    return Scores(
        korean_tokens=tokenizer.count_tokens(text.korean),
        korean_bits_per_byte=bits_per_byte(model, tokenizer, text.korean, tick),
        english_bits_per_byte=bits_per_byte(model, tokenizer, text.english, tick),
        parameters=model.num_parameters(),
    )


def all_scores(
    model: Any, tokenizer: Tokenizer, text: ScoredText, prompt: str, seed: int, tick: Tick
) -> Scores:
    return replace(
        scores(model, tokenizer, text, tick),
        continuation=continuation(model, tokenizer, prompt, seed, tick),
        korean_chars_per_second=chars_per_second(model, tokenizer, text.korean[0], tick),
    )


def _read(model: Any, ids: Sequence[int], cache: Any = None, *, keep: bool = False) -> Any:
    return model(torch.tensor([ids], device=model.device), past_key_values=cache, use_cache=keep)


@torch.no_grad()
def bits_per_byte(model: Any, tokenizer: Tokenizer, pieces: Sequence[str], tick: Tick) -> float:
    """Every token of every piece is scored, over the whole vocabulary."""
    nats = 0.0
    for ids in tokenizer.encode_batch(pieces):
        logits = _read(model, [start_id(tokenizer), *ids[:-1]]).logits[0].float()
        nats += cross_entropy(logits, torch.tensor(ids, device=model.device), reduction="sum").item()
        tick()
    return nats / math.log(2) / sum(len(piece.encode()) for piece in pieces)


@torch.no_grad()
def chars_per_second(model: Any, tokenizer: Tokenizer, text: str, tick: Tick) -> float:
    """The model produces the start of `text` a token at a time, as it does in generating.

    Each token is given instead of drawn, so that both models are timed on the same Korean.
    """
    text = text[:_TIMED_CHARS]
    cache = _read(model, [start_id(tokenizer)], keep=True).past_key_values
    started = time.perf_counter()
    for id_ in tokenizer.encode(text):
        output = _read(model, [id_], cache, keep=True)
        cache = output.past_key_values
        output.logits[0, -1].argmax().item()  # this waits for a GPU
        tick()
    return len(text) / (time.perf_counter() - started)


@torch.no_grad()
def continuation(model: Any, tokenizer: Tokenizer, prompt: str, seed: int, tick: Tick) -> str:
    """A sample of what follows the prompt. Tokens with under a twentieth of the best one's chance are left out."""
    generator = torch.Generator().manual_seed(seed % 2**63)
    ids = tokenizer.encode(prompt)[-context_tokens(model) // 2 :]
    given = len(tokenizer.decode(ids))
    unread, cache, written = [start_id(tokenizer), *ids], None, ""
    for _ in range(min(4 * _CONTINUED_CHARS, context_tokens(model) - len(unread))):
        output = _read(model, unread, cache, keep=True)
        chances = (output.logits[0, -1, : tokenizer.vocab_size].float() / _TEMPERATURE).softmax(0).cpu()
        chances[chances < chances.max() / 20] = 0
        unread, cache = [int(torch.multinomial(chances, 1, generator=generator))], output.past_key_values
        if unread[0] == tokenizer.role_id("eos") or len(written) >= _CONTINUED_CHARS:
            break
        ids += unread
        written = tokenizer.decode(ids)[given:].rstrip("\ufffd")  # a token may end inside a character
        tick()
    return written
