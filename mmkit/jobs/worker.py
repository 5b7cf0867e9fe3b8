"""A worker process: reads one task a line from stdin, and answers with lines of JSON.

A task is a top-level function, which gets a `progress` callback if it has that keyword. Its annotations say how
JSON becomes its arguments. An argument that is a tokenizer, or a list of them, is sent by name and loaded again.
"""

import inspect
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, get_type_hints

import psutil
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from mmkit.corpus.run import corpus_run
from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.jobs.inputs import checksum
from mmkit.progress import Progress, Step
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer

_REPORT_EVERY_SECONDS = 0.1


def to_line(value: object) -> bytes:
    return json.dumps(to_jsonable_python(value)).encode() + b"\n"


def request_line(task: Callable[..., Any], arguments: Mapping[str, Any], workspace: Workspace) -> bytes:
    plain, tokenizers = {}, {}
    for name, value in arguments.items():
        given = value if isinstance(value, list | tuple) else [value]
        if given and all(isinstance(each, Tokenizer) for each in given):
            tokenizers[name] = given is value, [(each.name, checksum(each)) for each in given]
        else:
            plain[name] = value
    function = {"module": task.__module__, "function": task.__name__}
    return to_line({**function, "arguments": plain, "tokenizers": tokenizers, "workspace": workspace})


def _arguments(task: Callable[..., Any], request: dict[str, Any], progress: Progress) -> dict[str, Any]:
    types, workspace = get_type_hints(task), TypeAdapter(Workspace).validate_python(request["workspace"])
    arguments = {name: _typed(value, types[name]) for name, value in request["arguments"].items()}
    for name, (is_list, sent) in request["tokenizers"].items():
        loaded = [_unchanged_tokenizer(ref, expected, workspace) for ref, expected in sent]
        arguments[name] = loaded if is_list else loaded[0]
    return arguments | ({"progress": progress} if "progress" in inspect.signature(task).parameters else {})


def _typed(value: Any, annotation: Any) -> Any:
    if value in (None, []) and Tokenizer.__name__ in str(
        annotation
    ):  # pydantic has no schema for a tokenizer
        return value
    return TypeAdapter(annotation).validate_python(value)


def _unchanged_tokenizer(name: str, expected_checksum: str, workspace: Workspace) -> Tokenizer:
    tokenizer = load_tokenizer(name, workspace=workspace)
    if checksum(tokenizer) != expected_checksum:
        raise InputError("jobs.tokenizer_changed", name=name)
    return tokenizer


def _throttled(send: Callable[[object], None]) -> Progress:
    stage, sent_at = "", 0.0

    def report(step: Step) -> None:
        nonlocal stage, sent_at
        if step.stage.key != stage or time.monotonic() - sent_at > _REPORT_EVERY_SECONDS:
            stage, sent_at = step.stage.key, time.monotonic()
            send({"step": step})

    return report


def _answer(request: dict[str, Any], progress: Progress) -> dict[str, object]:
    try:
        with explained():
            task = getattr(import_module(request["module"]), request["function"])
            with corpus_run() as read:
                result = task(**_arguments(task, request, progress))
                return {"result": to_jsonable_python(result), "findings": read.findings()}
    except InputError as error:
        return {"error": error.message}
    except Exception as error:  # this is a bug, so the page gets a sentence and the terminal the details
        traceback.print_exc()
        return {"error": msg("jobs.crashed", cause=type(error).__name__)}


def _exit_with_server(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        server = psutil.Process(pid)
        while server.is_running():
            time.sleep(1)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no such process group as `Worker` asks for
    threading.Thread(target=_exit_with_server, args=(int(sys.argv[1]),), daemon=True).start()
    if "low" in sys.argv[2:]:
        with suppress(psutil.Error):
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 15))
    # The pipe breaks if the server has ended meanwhile.
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # what a library prints must not get among the answers
        sending = threading.Lock()

        def send(value: object) -> None:
            with sending:
                answers.write(to_line(value))
                answers.flush()

        for line in sys.stdin.buffer:
            answer = _answer(json.loads(line), _throttled(send))
            send({**answer, "memory_bytes": psutil.Process().memory_info().rss})


if __name__ == "__main__":
    main()
