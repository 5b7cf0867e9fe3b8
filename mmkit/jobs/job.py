"""One piece of background work, and the process that does it."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_type_hints

import psutil
from pydantic import TypeAdapter

import mmkit
from mmkit.i18n import Message, msg
from mmkit.jobs.worker import to_line
from mmkit.progress import Clock, Step

State = Literal["waiting", "running", "done", "failed", "cancelled"]
# A worker that has grown past this is replaced after its job, which hands the memory back.
_RETIRE_ABOVE_BYTES = 700 * 2**20
_STEP, _MESSAGE = TypeAdapter(Step), TypeAdapter(Message)


def request_line(task: Callable[..., Any], arguments: Mapping[str, object]) -> bytes:
    return to_line({"module": task.__module__, "function": task.__name__, "arguments": arguments})


class Job:
    def __init__(
        self, task: Callable[..., Any], arguments: Mapping[str, object], *, guest: bool = False
    ) -> None:
        self.task, self.request, self.guest = task, request_line(task, arguments), guest
        self.state: State = "waiting"
        self.step: Step | None = None
        self.amount: Message | None = None  # the step in words, with the time left
        self.result: Any = None
        self.result_bytes = 0
        self.error: Message | None = None
        self.started_at = self.watched_at = time.monotonic()
        self.finished = threading.Event()
        self._worker: Worker | None = None
        self._changing = threading.Lock()

    def cancel(self, reason: Message | None = None) -> None:
        """Stop at once. Every write is atomic, so killing the worker loses nothing that was stored."""
        with self._changing:
            if self._end("failed" if reason else "cancelled", reason) and self._worker:
                self._worker.kill()

    def run(self, worker: "Worker") -> None:
        with self._changing:
            if self.finished.is_set():
                return
            self.state, self._worker, self.started_at = "running", worker, time.monotonic()
        clock, answer = Clock(), {}
        with suppress(OSError, ValueError):  # the pipe of a killed worker breaks, or ends in half a line
            worker.send(self.request)
            while "step" in (answer := json.loads(line := worker.receive())):
                self.step = _STEP.validate_python(answer["step"])
                self.amount = clock.describe(self.step)
        if "result" in answer:
            self.result = TypeAdapter(get_type_hints(self.task)["return"]).validate_python(answer["result"])
            self.result_bytes = len(line)
        elif "error" not in answer:
            worker.kill()
        with self._changing:
            if "result" in answer:
                self._end("done", None)
            else:
                self._end("failed", _MESSAGE.validate_python(answer.get("error", msg("jobs.killed"))))

    def _end(self, state: State, error: Message | None) -> bool:
        if self.finished.is_set():
            return False
        self.state, self.error = state, error
        self.finished.set()
        return True


class Worker:
    """A fresh interpreter, never a fork, kept between jobs so that its libraries are loaded once."""

    def __init__(self, *, low_priority: bool) -> None:
        search_path = [str(Path(mmkit.__file__).parent.parent), os.environ.get("PYTHONPATH")]
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "mmkit.jobs.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
        )
        if low_priority:
            with suppress(psutil.Error):
                self._process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 15))

    def send(self, line: bytes) -> None:
        self._process.stdin.write(line)
        self._process.stdin.flush()

    def receive(self) -> bytes:
        return self._process.stdout.readline()

    def is_fit(self) -> bool:
        try:
            return self._process.poll() is None and self._process.memory_info().rss < _RETIRE_ABOVE_BYTES
        except psutil.Error:
            return False

    def kill(self) -> None:
        with suppress(psutil.Error):
            for process in [*self._process.children(recursive=True), self._process]:
                process.kill()
            self._process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
