"""A worker process: reads one task a line from stdin, and answers with lines of JSON.

A task is a top-level function with a `progress` keyword. Its annotations say how JSON becomes its arguments.
"""

import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, get_type_hints

import psutil
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from mmkit.errors import InputError, explained
from mmkit.i18n import msg
from mmkit.progress import Progress, Step

_REPORT_EVERY_SECONDS = 0.1


def to_line(value: object) -> bytes:
    return json.dumps(to_jsonable_python(value)).encode() + b"\n"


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
            types = get_type_hints(task)
            arguments = {k: TypeAdapter(types[k]).validate_python(v) for k, v in request["arguments"].items()}
            return {"result": to_jsonable_python(task(**arguments, progress=progress))}
    except InputError as error:
        return {"error": error.message}
    except Exception as error:  # this is a bug, so the page gets a sentence and the terminal the details
        traceback.print_exc()
        return {"error": msg("jobs.crashed", cause=type(error).__name__)}


def _leave_with(server: psutil.Process) -> None:
    while server.is_running():
        time.sleep(1)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends its workers
    threading.Thread(target=_leave_with, args=(psutil.Process(int(sys.argv[1])),), daemon=True).start()
    if "low" in sys.argv[2:]:
        with suppress(psutil.Error):
            psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 15))
    with os.fdopen(os.dup(1), "wb") as answers:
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
