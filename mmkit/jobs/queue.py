"""A bounded queue of jobs that a few workers serve. Jobs belong to the server, so they outlive a reload."""

import logging
import threading
import time
from collections.abc import Callable, Hashable

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.jobs.job import Job, Worker

# These limits count the presenter's results and the guests' apart, so that guests never push out the presenter's.
_KEPT_JOBS = 1024
_KEPT_RESULT_BYTES = 64 * 2**20


class JobQueue:
    """Jobs by key. A job that nobody has watched for `patience_seconds` is dropped if others are waiting."""

    def __init__(self, workers: int, *, patience_seconds: float | None = None) -> None:
        self.low_priority = False  # set in a shared room, so that keystrokes are answered before jobs run
        self._size, self._patience_seconds = workers, patience_seconds
        self._jobs: dict[Hashable, Job] = {}
        self._waiting: list[Job] = []
        self._idle: list[Worker] = []
        self._busy = 0
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> Job | None:
        with self._lock:
            if job := self._jobs.get(key):
                job.watched_at = time.monotonic()
            self._make_way()
            return self._jobs.get(key)

    def submit(self, key: Hashable, job: Job) -> Job:
        """Queue `job` in place of any other under `key`. The presenter's go before guests'."""
        with self._lock:
            self._make_way()
            if not job.goes_first and len(self._waiting) >= limits.MAX_WAITING_JOBS:
                raise InputError("jobs.queue_full", limit=limits.MAX_WAITING_JOBS)
            self.forget(key)
            self._jobs[key] = job
            self._waiting = sorted([*self._waiting, job], key=lambda waiting: not waiting.goes_first)
            self._trim(job.goes_first)
            # The presenter has a worker in reserve, so that a talk never waits for the audience.
            if self._busy < self._size + job.goes_first:
                self._busy += 1
                threading.Thread(target=self._serve, daemon=True).start()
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
            return self._waiting.index(job) if job in self._waiting else 0

    def warm_up(self) -> None:
        """Start a worker before its first job."""
        with self._lock:
            self._idle.append(Worker(low_priority=self.low_priority))

    def close(self) -> None:
        with self._lock:
            self.forget_where(lambda job: True)
            while self._idle:
                self._idle.pop().close()

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting or (self._busy > self._size and not self._waiting[0].goes_first):
                    self._busy -= 1
                    return
                job = self._waiting.pop(0)
            try:
                self._run(job)
            except Exception as error:  # the queue must outlive any one job
                logging.getLogger(__name__).exception("A job could not be run")
                job.cancel(msg("jobs.crashed", cause=type(error).__name__))

    def _run(self, job: Job) -> None:
        with self._lock:
            worker = self._idle.pop() if self._idle else None
        if worker and not worker.is_reusable():
            worker.close()
            worker = None
        worker = worker or Worker(low_priority=self.low_priority)
        job.run(worker)
        with self._lock:
            if worker.is_reusable():
                self._idle.append(worker)
            else:
                worker.close()

    def _make_way(self) -> None:
        """While jobs are waiting, drop those that nobody watches, and stop a guest's that has run too long."""
        now = time.monotonic()
        self._waiting = [job for job in self._waiting if not job.finished.is_set()]
        if not self._waiting:
            return
        for key, job in list(self._jobs.items()):
            if job.finished.is_set() or (job.goes_first and not self._waiting[0].goes_first):
                continue
            ran_seconds = now - job.started_at if job.state == "running" else -1
            if self._patience_seconds and now - job.watched_at > self._patience_seconds:
                self.forget(key)
            elif not job.goes_first and ran_seconds > limits.GUEST_JOB_SECONDS:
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
