"""A conversation as a tokenizer's chat template writes it, and the tokens that a fine-tuning loss counts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mmkit.tokenizer.bytelevel import CHATML_TEMPLATE
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces
from mmkit.tokenizer.spans import well_formed
from mmkit.tokenizer.template_process import render_template

START, END = "<|im_start|>", "<|im_end|>"
ROLES = ("system", "user", "assistant")
Turn = tuple[str, str]  # a role and its content
Range = tuple[int, int]

_CHATML_REPLY = re.compile(r"<\|im_start\|>assistant\n(.*?(?:<\|im_end\|>|(?=<\|im_start\|>)|\Z))", re.DOTALL)
_GENERATION_TAG = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")
_MARK = "\ufdd0\ufdef\ufdd0"  # Unicode reserves these for a program's own use, so no real chat has them


@dataclass(frozen=True)
class Chat:
    text: str
    own_template: bool  # False if the tokenizer has no template and ChatML was used
    replies: list[Range]  # the characters that a loss counts


def chatml(turns: Iterable[Turn]) -> str:
    """The turns in ChatML, as the lab's template writes them."""
    return "".join(f"{START}{role}\n{content}{END}\n" for role, content in turns)


def render_chat(tokenizer: Tokenizer, turns: Iterable[Turn]) -> Chat:
    """The text that `apply_chat_template` gives, or ChatML for a tokenizer without a template."""
    turns, template = list(turns), tokenizer.chat_template or CHATML_TEMPLATE
    text = well_formed(chatml(turns) if template == CHATML_TEMPLATE else render_template(tokenizer, turns))
    if _GENERATION_TAG.search(template):
        replies = _marked_replies(tokenizer, turns)
    elif START in template and f"{START}assistant\n" in text:
        replies = (reply.span(1) for reply in _CHATML_REPLY.finditer(text))
    else:
        replies = _found_replies(tokenizer, turns, text)
    return Chat(text, tokenizer.chat_template is not None, list(replies))


def reply_mask(tokenizer: Tokenizer, chat: Chat, *, literal_special: bool = False) -> list[bool] | None:
    """For each token of the chat, whether a loss counts it.

    The result is None if the chat is in ChatML and the tokenizer lacks its markers, since no model with that
    tokenizer could find the turns.
    """
    if not chat.own_template and not {START, END} <= set(pieces(tokenizer).added.values()):
        return None
    encoding = tokenizer.encodings([chat.text], offsets=True, literal_special=literal_special)[0]
    # A token that stands for no text, such as a word mark, goes with the character after it.
    return [
        any(start < last and max(end, start + 1) > first for first, last in chat.replies)
        for start, end in encoding.offsets
    ]


def _marked_replies(tokenizer: Tokenizer, turns: Sequence[Turn]) -> Iterator[Range]:
    """The text inside the template's own {% generation %} blocks."""
    position = 0
    for index, part in enumerate(render_template(tokenizer, turns, generation_mark=_MARK).split(_MARK)):
        if index % 2:
            yield position, position + len(part)
        position += len(part)


def _found_replies(tokenizer: Tokenizer, turns: Sequence[Turn], text: str) -> Iterator[Range]:
    """Find each reply by rendering the chat with a marker in its place. The token that ends it is included."""
    added = sorted(pieces(tokenizer).added.values(), key=len, reverse=True)
    for index in (index for index, (role, _) in enumerate(turns) if role == "assistant"):
        marked = [*turns[:index], ("assistant", _MARK)]
        before, found, after = render_template(tokenizer, [*marked, *turns[index + 1 :]]).partition(_MARK)
        if not found:
            continue
        start = _shared_chars(before, text)
        end = len(text) - _shared_chars(after[::-1], text[start:][::-1])
        # With no later turn, a token that follows the reply can only be there to end it.
        ending = render_template(tokenizer, marked).partition(_MARK)[2].lstrip()
        closer = next((token for token in added if ending.startswith(token)), None)
        if closer and text[end:].lstrip().startswith(closer):
            end = text.index(closer, end) + len(closer)
        yield start, end


def _shared_chars(one: str, other: str) -> int:
    """The length of the start that two texts have in common."""
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
