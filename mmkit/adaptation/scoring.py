"""What is measured on the original model and on the adapted one, in the same way."""

import inspect
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from mmkit.adaptation.outcome import Scores
from mmkit.adaptation.texts import ScoredText
from mmkit.model.inference import sample_tokens, seeded
from mmkit.tokenizer.core import Tokenizer

Tick = Callable[[], None]  # reports progress, and raises if the user has cancelled

_TIMED_CHARS = 120
_CONTINUED_CHARS = 60


def start_id(tokenizer: Tokenizer) -> int:
    """The token that a model reads before a text."""
    known = (tokenizer.role_id(role) for role in ("bos", "eos"))
    return next((id_ for id_ in known if id_ is not None), tokenizer.encode("\n")[-1])


def context_tokens(model: Any) -> int:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None) or 1024


def all_scores(
    model: Any, tokenizer: Tokenizer, text: ScoredText, prompt: str, seed: int, tick: Tick
) -> Scores:
    return Scores(
        korean_tokens=tokenizer.count_tokens(text.korean),
        korean_bits_per_byte=bits_per_byte(model, tokenizer, text.korean, tick),
        english_bits_per_byte=bits_per_byte(model, tokenizer, text.english, tick),
        parameters=model.num_parameters(),
        continuation=continuation(model, tokenizer, prompt, seed, tick),
        korean_chars_per_second=chars_per_second(model, tokenizer, text.korean[0], tick),
    )


class Reader:
    """Feeds a model a few tokens at a time with a key-value cache, as generation does."""

    def __init__(self, model: Any) -> None:
        # Newer releases of transformers have renamed the argument.
        self._name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._model, self._cache = model, None

    def next_logits(self, ids: Tensor | Sequence[Sequence[int]]) -> Tensor:
        """Read more ids of each text, and return for each text the logits of the token that follows."""
        inputs = torch.as_tensor(ids, device=self._model.device)
        output = self._model(inputs, use_cache=True, **{self._name: self._cache})
        self._cache = output[self._name]
        return output.logits[:, -1].float()


@torch.no_grad()
def bits_per_byte(model: Any, tokenizer: Tokenizer, pieces: Sequence[str], tick: Tick) -> float:
    """Every token of every piece is scored, over the whole vocabulary."""
    nats = 0.0
    for ids in tokenizer.encode_batch(pieces):
        inputs = torch.tensor([[start_id(tokenizer), *ids[:-1]]], device=model.device)
        logits = model(inputs, use_cache=False).logits[0].float()
        nats += cross_entropy(logits, torch.tensor(ids, device=model.device), reduction="sum").item()
        tick()
    return nats / math.log(2) / sum(len(piece.encode()) for piece in pieces)


@torch.no_grad()
def chars_per_second(model: Any, tokenizer: Tokenizer, text: str, tick: Tick) -> float:
    """The model produces the start of `text` a token at a time, as it does in generating.

    Each token is given instead of drawn, so that both models are timed on the same Korean.
    """
    text = text[:_TIMED_CHARS]
    reader = Reader(model)
    reader.next_logits([[start_id(tokenizer)]])
    started = time.perf_counter()
    for id_ in tokenizer.encode(text):
        reader.next_logits([[id_]]).argmax().item()  # this waits for a GPU
        tick()
    return len(text) / (time.perf_counter() - started)


@torch.no_grad()
def continuation(model: Any, tokenizer: Tokenizer, prompt: str, seed: int, tick: Tick) -> str:
    """A sample of what follows the prompt."""
    generator = seeded(seed)
    ids = tokenizer.encode(prompt)[-context_tokens(model) // 2 :]
    given = len(tokenizer.decode(ids))
    reader, unread, written = Reader(model), [start_id(tokenizer), *ids], ""
    for _ in range(min(4 * _CONTINUED_CHARS, context_tokens(model) - len(unread))):
        unread = [int(sample_tokens(reader.next_logits([unread])[:, : tokenizer.vocab_size], generator))]
        if unread[0] == tokenizer.role_id("eos") or len(written) >= _CONTINUED_CHARS:
            break
        ids += unread
        written = tokenizer.decode(ids)[given:].rstrip("\ufffd")  # a token may end inside a character
        tick()
    return written
