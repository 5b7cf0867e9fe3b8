import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.jobs import queue as queue_module
from mmkit.jobs.queue import Job, JobQueue
from mmkit.store.workspace import guest_workspace
from tests.jobs import tasks

GUEST = guest_workspace(Path("room"), "one")


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).resolve().parents[2]))
    queue = JobQueue(workers=1)
    yield queue
    queue.close()


def finish(queue, task, **arguments):
    job = queue.submit(task.__name__, Job(task, arguments))
    assert job.finished.wait(120)
    return job


def lingering(queue, key, **options):
    job = queue.submit(key, Job(tasks.linger, {}, **options))
    while job.step is None and not job.finished.is_set():
        time.sleep(0.01)
    return job


def test_results_and_errors_come_back_typed(queue):
    corpus = Corpus(train="말뭉치.txt", seed=3)
    assert list(finish(queue, tasks.echo, corpus=corpus).result.values()) == [corpus]
    assert finish(queue, tasks.refuse).error.render("ko").startswith("여기: ")
    assert "ZeroDivisionError" in str(finish(queue, tasks.crash).error)


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script plays the launcher")
def test_priority_memory_and_cancel_reach_the_worker_behind_a_launcher(queue, tmp_path, monkeypatch):
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    monkeypatch.setattr(
        queue_module, "_RETIRE_ABOVE_BYTES", 15 * 2**20
    )  # more than a shell, less than Python
    first = queue.submit("echo", Job(tasks.echo, {"corpus": Corpus()}, owner=GUEST))
    assert first.finished.wait(120)
    [retired], job = first.result, lingering(queue, "slow", owner=GUEST)
    worker = psutil.Process(job.step.detail)
    assert (job.state, str(job.amount)) == ("running", "1 of 4")
    assert (worker.pid != retired, worker.parent().pid != psutil.Process().pid) == (True, True)
    assert worker.nice() >= 15
    assert os.getpgid(worker.pid) != os.getpgrp()  # so the terminal's Ctrl-C does not reach it
    job.cancel()
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() - job.started_at < 60
    assert job.state == "cancelled"


def test_a_killed_worker_is_one_message_and_the_next_job_runs(queue):
    job = lingering(queue, "slow")
    psutil.Process(job.step.detail).kill()
    assert job.finished.wait(120)
    assert "was killed" in str(job.error)
    assert finish(queue, tasks.echo, corpus=Corpus()).state == "done"


def test_guests_wait_in_a_bounded_queue_and_the_presenter_does_not(queue, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING_JOBS", 2)
    lingering(queue, "first", owner=GUEST)
    waiting = [queue.submit(key, Job(tasks.linger, {}, owner=GUEST)) for key in "ab"]
    with pytest.raises(InputError, match="already waiting"):
        queue.submit("c", Job(tasks.linger, {}, owner=GUEST))
    monkeypatch.setattr(queue, "_patience_seconds", 10)
    left = lingering(queue, "left behind")
    left.watched_at -= 60
    assert finish(queue, tasks.echo, corpus=Corpus()).state == "done"
    assert queue.get("echo") and left.state == "running"
    assert psutil.Process(left.step.detail).nice() == psutil.Process().nice()
    assert [(job.state, queue.ahead_of(job)) for job in waiting] == [("waiting", 0), ("waiting", 1)]


def test_a_guests_long_job_gives_way_only_when_others_wait(queue, monkeypatch):
    monkeypatch.setattr(limits, "GUEST_JOB_SECONDS", 0)
    first = lingering(queue, "first", owner=GUEST)
    assert queue.get("first").state == "running"
    queue.submit("second", Job(tasks.linger, {}, owner=GUEST))
    queue.get("second")
    assert "others are waiting" in str(first.error)


def test_guests_push_out_neither_the_presenters_results_nor_their_unwatched_job(queue, monkeypatch):
    monkeypatch.setattr(queue_module, "_KEPT_JOBS", 1)
    curve = finish(queue, tasks.echo, corpus=Corpus())
    for key in range(4):
        assert queue.submit(key, Job(tasks.refuse, {}, owner=GUEST)).finished.wait(120)
    assert (queue.get("echo"), queue.get(0)) == (curve, None)

    monkeypatch.setattr(queue, "_patience_seconds", 1e-9)
    unwatched = lingering(queue, "slow")
    queue.submit("waits", Job(tasks.linger, {}, owner=GUEST))
    queue.get("waits")
    assert unwatched.state == "running"
