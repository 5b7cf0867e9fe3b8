"""Runs chat templates in a process of their own, which is killed if one takes too much time or memory.

Jinja's sandbox keeps a template away from files and from Python, but it sets no limits. One expression such
as `9 ** 9 ** 9` cannot be interrupted inside the process that evaluates it.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer

_CHECK_SECONDS = 0.02
_ONE_AT_A_TIME = threading.Lock()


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
