"""Jobs, the worker processes that run them, and their queues. Jobs belong to the server, so they outlive a reload."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_type_hints

import psutil
from pydantic import TypeAdapter

import mmkit
from mmkit import limits
from mmkit.errors import InputError
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.jobs.worker import request_line
from mmkit.progress import Clock, Step
from mmkit.store.workspace import Workspace

State = Literal["waiting", "running", "done", "failed", "cancelled"]
# A worker that has grown past this is replaced after its job, which hands the memory back.
_RETIRE_ABOVE_BYTES = 700 * 2**20
_STEP, _MESSAGE = TypeAdapter(Step), TypeAdapter(Message)
# These limits count the presenter's results and the guests' apart, so that guests never push out the presenter's.
_KEPT_JOBS = 1024
_KEPT_RESULT_BYTES = 64 * 2**20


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
            process_group=0,  # Ctrl-C is for the server, also while the worker is still starting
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


@dataclass
class _Lane:
    """The workers and the waiting jobs of either the presenter or the guests. Neither ever waits for the other."""

    size: int
    low_priority: bool  # so that keystrokes and the presenter's work come before guests' jobs
    waiting: list[Job] = field(default_factory=list)
    idle: list[Worker] = field(default_factory=list)
    busy: int = 0


class JobQueue:
    """Jobs by key. A job that nobody has watched for `patience_seconds` is dropped if others wait in its lane."""

    def __init__(self, workers: int, *, patience_seconds: float | None = None) -> None:
        self._patience_seconds = patience_seconds
        self._jobs: dict[Hashable, Job] = {}
        # By `Job.goes_first`. The presenter has one more worker, so that a talk can go on beside a long job.
        self._lanes = {True: _Lane(workers + 1, low_priority=False), False: _Lane(workers, low_priority=True)}
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> Job | None:
        with self._lock:
            if job := self._jobs.get(key):
                job.watched_at = time.monotonic()
            self._make_way()
            return self._jobs.get(key)

    def submit(self, key: Hashable, job: Job) -> Job:
        """Queue `job` in place of any other under `key`."""
        with self._lock:
            self._make_way()
            lane = self._lanes[job.goes_first]
            if not job.goes_first and len(lane.waiting) >= limits.MAX_WAITING_JOBS:
                raise InputError("jobs.queue_full", limit=limits.MAX_WAITING_JOBS)
            self.forget(key)
            self._jobs[key] = job
            lane.waiting.append(job)
            self._trim(job.goes_first)
            if lane.busy < lane.size:
                lane.busy += 1
                threading.Thread(target=self._serve, args=(lane,), daemon=True).start()
        return job

    def forget(self, key: Hashable) -> None:
        with self._lock:
            if job := self._jobs.pop(key, None):
                job.cancel()

    def forget_where(self, condition: Callable[[Job], bool]) -> None:
        with self._lock:
            for key in [key for key, job in self._jobs.items() if condition(job)]:
                self.forget(key)

    def cancel_where(self, condition: Callable[[Job], bool], reason: Message) -> None:
        """Unfinished jobs end with `reason`, which their owner sees on coming back."""
        with self._lock:
            for job in filter(condition, self._jobs.values()):
                job.cancel(reason)

    def ahead_of(self, job: Job) -> int:
        with self._lock:
            waiting = self._lanes[job.goes_first].waiting
            return waiting.index(job) if job in waiting else 0

    def warm_up(self, job: Job, *, for_guests: bool = False) -> None:
        """Run a job in this thread, only to leave a worker that has loaded its libraries."""
        self._run(job, self._lanes[not for_guests])

    def close(self) -> None:
        with self._lock:
            self.forget_where(lambda job: True)
            for lane in self._lanes.values():
                while lane.idle:
                    lane.idle.pop().close()

    def _serve(self, lane: _Lane) -> None:
        while True:
            with self._lock:
                if not lane.waiting:
                    lane.busy -= 1
                    return
                job = lane.waiting.pop(0)
            try:
                self._run(job, lane)
            except Exception as error:  # the queue must outlive any one job
                logging.getLogger(__name__).exception("A job could not be run")
                job.cancel(msg("jobs.crashed", cause=type(error).__name__))

    def _run(self, job: Job, lane: _Lane) -> None:
        with self._lock:
            worker = lane.idle.pop() if lane.idle else None
        if worker and not worker.is_reusable():
            worker.close()
            worker = None
        worker = worker or Worker(low_priority=lane.low_priority)
        job.run(worker)
        with self._lock:
            if worker.is_reusable():
                lane.idle.append(worker)
            else:
                worker.close()

    def _make_way(self) -> None:
        """Where a lane is full, drop its jobs that nobody watches, and stop a guest's that has run too long."""
        now = time.monotonic()
        for lane in self._lanes.values():
            lane.waiting = [job for job in lane.waiting if not job.finished.is_set()]
        if not any(lane.waiting for lane in self._lanes.values()):
            return
        for goes_first, lane in self._lanes.items():
            jobs = {
                key: job
                for key, job in self._jobs.items()
                if job.goes_first == goes_first and not job.finished.is_set()
            }
            for key, job in jobs.items() if len(jobs) > lane.size else ():
                ran_seconds = now - job.started_at if job.state == "running" else -1
                if self._patience_seconds and now - job.watched_at > self._patience_seconds:
                    self.forget(key)
                elif not goes_first and ran_seconds > limits.GUEST_JOB_SECONDS:
                    job.cancel(msg("jobs.too_long", minutes=limits.GUEST_JOB_SECONDS // 60))

    def _trim(self, goes_first: bool) -> None:
        """Drop the results that were looked at longest ago."""
        finished = sorted(
            (
                key
                for key, job in self._jobs.items()
                if job.finished.is_set() and job.goes_first == goes_first
            ),
            key=lambda key: -self._jobs[key].watched_at,
        )
        kept_bytes = 0
        for rank, key in enumerate(finished):
            kept_bytes += self._jobs[key].result_bytes
            if rank >= _KEPT_JOBS or (rank and kept_bytes > _KEPT_RESULT_BYTES):
                del self._jobs[key]


# There are two queues, so that a page never waits for its figures behind somebody's long training.
ASKED = JobQueue(workers=1)
FOR_PAGES = JobQueue(workers=2, patience_seconds=10)
