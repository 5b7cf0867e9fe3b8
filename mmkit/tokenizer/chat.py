"""A conversation as a tokenizer's chat template writes it, and the tokens that a fine-tuning loss counts.

A template runs in a process of its own, which is killed if it takes too much time or memory. Jinja's sandbox
keeps it away from files, but cannot interrupt an expression such as `9 ** 9 ** 9`.
"""

import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import CHATML_TEMPLATE
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.pieces import pieces
from mmkit.tokenizer.spans import well_formed

START, END = "<|im_start|>", "<|im_end|>"
ROLES = ("system", "user", "assistant")
Turn = tuple[str, str]  # a role and its content
Range = tuple[int, int]

_CHATML_REPLY = re.compile(r"<\|im_start\|>assistant\n(.*?(?:<\|im_end\|>|(?=<\|im_start\|>)|\Z))", re.DOTALL)
_GENERATION_TAG = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")
_MARK = "\ufdd0\ufdef\ufdd0"  # Unicode reserves these for a program's own use, so no real chat has them
_CHECK_SECONDS = 0.02
_ONE_AT_A_TIME = threading.Lock()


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


def render_template(
    tokenizer: Tokenizer, turns: Sequence[tuple[str, str]], *, generation_mark: str = ""
) -> str:
    """What the tokenizer's template writes. `generation_mark` is put around each {% generation %} block."""
    template, name = tokenizer.chat_template or "", tokenizer.name
    if len(template) > limits.MAX_TEMPLATE_CHARS:
        raise InputError("tokenizer.template_too_long", name=name, limit=limits.MAX_TEMPLATE_CHARS)
    variables = {
        **{f"{role}_token": token for role, token in tokenizer.roles.items()},
        "messages": [{"role": role, "content": content} for role, content in turns],
        "tools": None,
        "documents": None,
        "add_generation_prompt": False,
        "generation_mark": generation_mark,
    }
    answer = _ask({"template": template, "variables": variables, "max_chars": limits.MAX_CHAT_CHARS})
    if "error" in answer:
        raise InputError("tokenizer.template_failed", name=name, cause=answer["error"])
    if "too_slow" in answer:
        raise InputError("tokenizer.template_too_slow", name=name, limit=limits.MAX_TEMPLATE_SECONDS)
    if "too_large" in answer:
        raise InputError("tokenizer.template_too_large", name=name, limit=limits.MAX_CHAT_CHARS)
    return answer["text"]


def _ask(request: dict[str, Any]) -> dict[str, Any]:
    with _ONE_AT_A_TIME, ThreadPoolExecutor(1) as thread:
        if _sandbox().poll() is not None:
            _sandbox.cache_clear()
        process, answer = _sandbox(), dict[str, Any]()
        try:
            used_before, _ = _usage(process)
            line = thread.submit(_exchange, process, json.dumps(request))
            while not answer and not wait([line], _CHECK_SECONDS).done:
                seconds, memory_bytes = _usage(process)
                if seconds - used_before > limits.MAX_TEMPLATE_SECONDS:
                    answer = {"too_slow": True}
                elif memory_bytes > limits.MAX_TEMPLATE_MEMORY_BYTES:
                    answer = {"too_large": True}
            answer = answer or json.loads(line.result())
        except (
            psutil.Error,
            OSError,
            ValueError,
        ):  # The system ended the process, most likely for its memory.
            answer = {"too_large": True}
        finally:
            if "text" not in answer and "error" not in answer:
                _stop(process)
        return answer


@cache
def _sandbox() -> psutil.Popen:
    """The process stays for later chats, and ends when this one closes its input by exiting."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("template_sandbox.py"))]
    pipe = subprocess.PIPE
    return psutil.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, encoding="ascii")


def _exchange(process: psutil.Popen, line: str) -> str:
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()


def _family(process: psutil.Popen) -> list[psutil.Process]:
    """In a virtual environment on Windows, the process is a launcher and Python is its child."""
    return [*process.children(), process] if sys.platform == "win32" else [process]


def _usage(process: psutil.Popen) -> tuple[float, int]:
    """Processor seconds and bytes of memory. Unlike the clock, neither grows when the computer is busy."""
    family = _family(process)
    return sum(sum(one.cpu_times()[:2]) for one in family), sum(one.memory_info().rss for one in family)


def _stop(process: psutil.Popen) -> None:
    _sandbox.cache_clear()
    with suppress(psutil.Error):
        for one in _family(process):
            one.kill()
        process.wait()
