"""A bounded queue of jobs before a few workers. Jobs belong to the server, so they outlive a reload."""

import logging
import threading
import time
from collections.abc import Hashable

from mmkit import limits
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.jobs.job import Job, Worker

_KEPT_JOBS = 1024
_KEPT_RESULT_BYTES = 64 * 2**20


class JobQueue:
    """Jobs by key. With `patience_seconds`, one that nobody has watched that long gives way to those waiting."""

    def __init__(self, workers: int, *, patience_seconds: float | None = None) -> None:
        self.low_priority = False  # in a shared room, typing comes before training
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
            if job.guest and len(self._waiting) >= limits.MAX_WAITING_JOBS:
                raise InputError("jobs.queue_full", limit=limits.MAX_WAITING_JOBS)
            self.forget(key)
            self._jobs[key] = job
            self._waiting = sorted([*self._waiting, job], key=lambda waiting: waiting.guest)
            self._trim()
            # The presenter has a worker in reserve, so that a talk never waits for the audience.
            if self._busy < self._size + (not job.guest):
                self._busy += 1
                threading.Thread(target=self._serve, daemon=True).start()
        return job

    def forget(self, key: Hashable) -> None:
        with self._lock:
            if job := self._jobs.pop(key, None):
                job.cancel()

    def ahead_of(self, job: Job) -> int:
        with self._lock:
            return self._waiting.index(job) if job in self._waiting else 0

    def warm_up(self) -> None:
        """Start a worker before its first job."""
        with self._lock:
            self._idle.append(Worker(low_priority=self.low_priority))

    def close(self) -> None:
        with self._lock:
            for key in list(self._jobs):
                self.forget(key)
            while self._idle:
                self._idle.pop().close()

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting or (self._busy > self._size and self._waiting[0].guest):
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
        if worker and not worker.is_fit():
            worker.close()
            worker = None
        worker = worker or Worker(low_priority=self.low_priority)
        job.run(worker)
        with self._lock:
            if worker.is_fit():
                self._idle.append(worker)
            else:
                worker.close()

    def _make_way(self) -> None:
        now = time.monotonic()
        self._waiting = [job for job in self._waiting if not job.finished.is_set()]
        if not self._waiting:
            return
        for key, job in list(self._jobs.items()):
            if job.finished.is_set():
                continue
            if self._patience_seconds and now - job.watched_at > self._patience_seconds:
                self.forget(key)
            elif job.guest and job.state == "running" and now - job.started_at > limits.GUEST_JOB_SECONDS:
                job.cancel(msg("jobs.too_long", minutes=limits.GUEST_JOB_SECONDS // 60))

    def _trim(self) -> None:
        finished = sorted(
            (key for key, job in self._jobs.items() if job.finished.is_set()),
            key=lambda key: -self._jobs[key].watched_at,
        )
        kept_bytes = 0
        for rank, key in enumerate(finished):
            kept_bytes += self._jobs[key].result_bytes
            if rank >= _KEPT_JOBS or (rank and kept_bytes > _KEPT_RESULT_BYTES):
                del self._jobs[key]


# Apart, so that a page never waits for its figures behind somebody's long training.
ASKED = JobQueue(workers=1)
FOR_PAGES = JobQueue(workers=2, patience_seconds=10)
