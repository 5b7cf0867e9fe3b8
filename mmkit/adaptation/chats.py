"""Chats in an instruct model's own template: those that it rehearses, and those that it is measured on.

The questions and replies in chats.tsv are model-written.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from mmkit.errors import InputError
from mmkit.tokenizer.chat import render_template
from mmkit.tokenizer.core import Tokenizer

_QUESTION, _REPLY = "QUESTIONMARKER", "REPLYMARKER"
_KOREAN_CHATS = 256
_MOST_PASSAGES = 4  # in a Korean reply
_MOST_PASSAGE_CHARS = 120


@dataclass(frozen=True)
class Exchange:
    prompt: list[int]  # the template's ids up to the reply
    reply: list[int]  # ends with the end token

    @property
    def ids(self) -> list[int]:
        return self.prompt + self.reply


@dataclass(frozen=True)
class ChatFrame:
    """What a template writes around one question and its reply."""

    tokenizer: Tokenizer
    before: str
    between: str
    ending: list[int]  # up to the end token

    def exchange(self, question: str, reply: str) -> Exchange:
        prompt = self.tokenizer.encode(self.before + question + self.between)
        return Exchange(prompt, self.tokenizer.encode(reply) + self.ending)


def chat_frame(tokenizer: Tokenizer) -> ChatFrame | None:
    """None unless the tokenizer has a working template that ends a reply with a special token."""
    if not tokenizer.chat_template:
        return None
    try:
        text = render_template(tokenizer, [("user", _QUESTION), ("assistant", _REPLY)])
    except InputError:
        return None
    before, _, rest = text.partition(_QUESTION)
    between, _, after = rest.partition(_REPLY)
    ending, special = tokenizer.encode(after), tokenizer.backend.get_added_tokens_decoder()
    length = next((at + 1 for at, id_ in enumerate(ending) if id_ in special), 0)
    return ChatFrame(tokenizer, before, between, ending[:length]) if length else None


def written_chats(use: Literal["measure", "rehearse"]) -> list[tuple[str, str]]:
    """Questions with their replies. The Korean questions have none."""
    lines = Path(__file__).with_name("chats.tsv").read_text(encoding="utf-8").splitlines()
    rows = ([*line.replace("\\n", "\n").split("\t"), ""] for line in lines)
    return [(row[1], row[2]) for row in rows if row[0] == use]


@dataclass(frozen=True)
class Rehearsal:
    """On the English chats a model keeps the original's predictions. From the Korean it learns only where to end."""

    english: Sequence[Exchange] = ()
    korean: Sequence[Exchange] = ()


def rehearsal(tokenizer: Tokenizer, passages: Sequence[str], context_tokens: int) -> Rehearsal:
    """The Korean chats are made of training passages, since plain text never shows an end token after new tokens."""
    if not (frame := chat_frame(tokenizer)):
        return Rehearsal()
    random, korean = np.random.default_rng(0), []
    for count in random.integers(1, _MOST_PASSAGES + 1, _KOREAN_CHATS):
        question, *reply = (
            _last_words(passages[at]) for at in random.integers(len(passages), size=count + 1)
        )
        korean.append(frame.exchange(question, " ".join(reply)))
    english = [frame.exchange(*each) for each in written_chats("rehearse")]
    return Rehearsal(
        *([each for each in chats if len(each.ids) <= context_tokens] for chats in (english, korean))
    )


def _last_words(passage: str) -> str:
    """The end of a long passage, which is likelier than its start to end a sentence."""
    return (
        passage if len(passage) <= _MOST_PASSAGE_CHARS else passage[-_MOST_PASSAGE_CHARS:].split(" ", 1)[-1]
    )
