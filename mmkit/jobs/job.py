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
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.jobs.worker import request_line
from mmkit.progress import Clock, Step
from mmkit.store.workspace import Workspace

State = Literal["waiting", "running", "done", "failed", "cancelled"]
# A worker that has grown past this is replaced after its job, which hands the memory back.
_RETIRE_ABOVE_BYTES = 700 * 2**20
_STEP, _MESSAGE = TypeAdapter(Step), TypeAdapter(Message)


class Job:
    def __init__(
        self,
        task: Callable[..., Any],
        arguments: Mapping[str, object],
        *,
        owner: Workspace | None = None,
        inputs_key: str = "",
    ) -> None:
        self.task, self.owner, self.inputs_key = task, owner or Workspace(), inputs_key
        self.request = request_line(task, arguments, self.owner)
        self.goes_first = self.owner.rights.jobs_go_first
        self.state: State = "waiting"
        self.step: Step | None = None
        self.amount: Message | None = None  # the step in words, with the time left
        self.result: Any = None
        self.findings: Findings = ()  # what reading the corpus found, such as skipped records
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
        worker.memory_bytes = answer.get("memory_bytes", 0)
        if "result" in answer:
            self.result = TypeAdapter(get_type_hints(self.task)["return"]).validate_python(answer["result"])
            self.findings = tuple(map(_MESSAGE.validate_python, answer["findings"]))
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
    """A fresh interpreter, never a fork, kept between jobs so that its libraries are loaded once.

    In a virtual environment on Windows, the process that is started is only a launcher of the real worker.
    So the worker lowers its own priority and reports its own memory, and `kill` ends the children too.
    """

    def __init__(self, *, low_priority: bool) -> None:
        search_path = [str(Path(mmkit.__file__).parent.parent), os.environ.get("PYTHONPATH")]
        self.memory_bytes = 0
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "mmkit.jobs.worker", str(os.getpid()), *["low"] * low_priority],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
        )

    def send(self, line: bytes) -> None:
        self._process.stdin.write(line)
        self._process.stdin.flush()

    def receive(self) -> bytes:
        return self._process.stdout.readline()

    def is_reusable(self) -> bool:
        return self._process.poll() is None and self.memory_bytes < _RETIRE_ABOVE_BYTES

    def kill(self) -> None:
        with suppress(psutil.Error):
            for process in [*self._process.children(recursive=True), self._process]:
                with suppress(psutil.NoSuchProcess):  # a launcher ends as soon as its child has
                    process.kill()
            self._process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
