"""What is measured on the original model and on the adapted one, in the same way."""

import inspect
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from mmkit.adaptation.chats import ChatFrame, chat_frame, written_chats
from mmkit.adaptation.outcome import Scores
from mmkit.adaptation.texts import ScoredText
from mmkit.model.inference import sample_tokens, seeded
from mmkit.tokenizer.core import Tokenizer

Tick = Callable[[], None]  # reports progress, and raises if the user has cancelled

_TIMED_CHARS = 120
_CONTINUED_CHARS = 60
_REPLY_BYTES = 240  # The questions ask for one sentence, so a longer reply has failed to stop.


def start_id(tokenizer: Tokenizer) -> int:
    """The token that a model reads before a text."""
    known = (tokenizer.role_id(role) for role in ("bos", "eos"))
    return next((id_ for id_ in known if id_ is not None), tokenizer.encode("\n")[-1])


def context_tokens(model: Any) -> int:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None) or 1024


def all_scores(
    model: Any, tokenizer: Tokenizer, text: ScoredText, prompt: str, seed: int, tick: Tick
) -> Scores:
    other, frame = text.other_korean, chat_frame(tokenizer)
    return Scores(
        korean_tokens=tokenizer.count_tokens(text.korean),
        korean_bits_per_byte=bits_per_byte(model, tokenizer, text.korean, tick),
        english_bits_per_byte=bits_per_byte(model, tokenizer, text.english, tick),
        parameters=model.num_parameters(),
        continuation=continuation(model, tokenizer, prompt, seed, tick),
        korean_chars_per_second=chars_per_second(model, tokenizer, text.korean[0], tick),
        other_korean_tokens=tokenizer.count_tokens(other) if other else None,
        other_korean_bits_per_byte=bits_per_byte(model, tokenizer, other, tick) if other else None,
        chat_bits_per_byte=chat_bits_per_byte(model, frame, tick) if frame else None,
        replies_ended=replies_ended(model, frame, tick) if frame else None,
    )


def choice_scores(model: Any, tokenizer: Tokenizer, text: ScoredText, tick: Tick) -> Scores:
    """The few scores that each checkpoint needs."""
    korean, english = (bits_per_byte(model, tokenizer, each, tick) for each in (text.korean, text.english))
    return Scores(tokenizer.count_tokens(text.korean), korean, english, model.num_parameters())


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
    bits = sum(_bits(model, [start_id(tokenizer)], ids, tick) for ids in tokenizer.encode_batch(pieces))
    return bits / len("".join(pieces).encode())


def _bits(model: Any, given: list[int], ids: list[int], tick: Tick) -> float:
    inputs = torch.tensor([[*given, *ids[:-1]]], device=model.device)
    logits = model(inputs, use_cache=False).logits[0, -len(ids) :].float()
    tick()
    return cross_entropy(logits, torch.tensor(ids, device=model.device), reduction="sum").item() / math.log(2)


@torch.no_grad()
def chat_bits_per_byte(model: Any, frame: ChatFrame, tick: Tick) -> float:
    """How well the model predicts English replies and their end token, given the template and the question."""
    chats = [(question, reply) for question, reply in written_chats("measure") if reply]
    exchanges = (frame.exchange(*each) for each in chats)
    bits = sum(
        _bits(model, each.prompt[-context_tokens(model) // 2 :], each.reply, tick) for each in exchanges
    )
    return bits / sum(len(reply.encode()) for _, reply in chats)


def replies_ended(model: Any, frame: ChatFrame, tick: Tick) -> int:
    """How many greedy replies, to questions in English and Korean, stop at the template's end token."""
    prompts = (frame.exchange(question, "").prompt for question, _ in written_chats("measure"))
    tokenizer, end = frame.tokenizer, frame.ending[-1]

    def ends(prompt: list[int]) -> bool:
        reply: list[int] = []
        for id_ in islice(_generated(model, tokenizer, prompt, torch.argmax, tick), _REPLY_BYTES):
            if id_ == end or len(tokenizer.decode(reply).encode()) > _REPLY_BYTES:
                return id_ == end
            reply.append(id_)
        return False

    return sum(map(ends, prompts))


@torch.no_grad()
def _generated(
    model: Any, tokenizer: Tokenizer, prompt: list[int], pick: Callable[[Tensor], Tensor], tick: Tick
) -> Iterator[int]:
    """The ids that the model writes after the prompt, until its context is full."""
    reader, unread = Reader(model), prompt[-context_tokens(model) // 2 :]
    for _ in range(context_tokens(model) - len(unread)):
        unread = [int(pick(reader.next_logits([unread])[:, : tokenizer.vocab_size]))]
        tick()
        yield unread[0]


@torch.no_grad()
def chars_per_second(model: Any, tokenizer: Tokenizer, text: str, tick: Tick) -> float:
    """The model produces the start of `text` a token at a time, as it does in generating.

    Each token is given instead of drawn, so that both models are timed on the same Korean. The median time
    of a token counts, so that a moment in which the machine is busy does not.
    """
    text = text[:_TIMED_CHARS]
    reader = Reader(model)
    reader.next_logits([[start_id(tokenizer)]])
    seconds = []
    for id_ in tokenizer.encode(text):
        started = time.perf_counter()
        reader.next_logits([[id_]]).argmax().item()  # this waits for a GPU
        seconds.append(time.perf_counter() - started)
        tick()
    return len(text) / (len(seconds) * median(seconds))


@torch.no_grad()
def continuation(model: Any, tokenizer: Tokenizer, prompt: str, seed: int, tick: Tick) -> str:
    """A sample of what follows the prompt."""
    ids, written = tokenizer.encode(prompt), ""
    given, pick = len(tokenizer.decode(ids)), partial(sample_tokens, generator=seeded(seed))
    for id_ in islice(
        _generated(model, tokenizer, [start_id(tokenizer), *ids], pick, tick), 4 * _CONTINUED_CHARS
    ):
        if id_ == tokenizer.role_id("eos") or len(written) >= _CONTINUED_CHARS:
            break
        ids.append(id_)
        written = tokenizer.decode(ids)[given:].rstrip("\ufffd")  # a token may end inside a character
    return written
