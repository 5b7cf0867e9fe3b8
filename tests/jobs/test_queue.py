import time
from pathlib import Path

import psutil
import pytest

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.jobs.job import Job
from mmkit.jobs.queue import JobQueue
from tests.jobs import tasks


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


def test_results_and_faults_come_back_typed(queue):
    corpus = Corpus(train="말뭉치.txt", seed=3)
    assert list(finish(queue, tasks.echo, corpus=corpus).result.values()) == [corpus]
    assert finish(queue, tasks.refuse).error.render("ko").startswith("여기: ")
    assert "ZeroDivisionError" in str(finish(queue, tasks.crash).error)


def test_cancel_ends_the_worker(queue):
    job = lingering(queue, "slow")
    assert (job.state, str(job.amount)) == ("running", "1 of 4")
    job.cancel()
    assert (job.state, psutil.pid_exists(job.step.detail)) == ("cancelled", False)


def test_a_killed_worker_is_one_message_and_the_next_job_runs(queue):
    job = lingering(queue, "slow")
    psutil.Process(job.step.detail).kill()
    assert job.finished.wait(120)
    assert "was killed" in str(job.error)
    assert finish(queue, tasks.echo, corpus=Corpus()).state == "done"


def test_guests_wait_in_a_bounded_queue_and_the_presenter_does_not(queue, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING_JOBS", 2)
    lingering(queue, "first", guest=True)
    waiting = [queue.submit(key, Job(tasks.linger, {}, guest=True)) for key in "ab"]
    with pytest.raises(InputError, match="already waiting"):
        queue.submit("c", Job(tasks.linger, {}, guest=True))
    assert finish(queue, tasks.echo, corpus=Corpus()).state == "done"
    assert [(job.state, queue.ahead_of(job)) for job in waiting] == [("waiting", 0), ("waiting", 1)]


def test_a_guests_long_job_gives_way_only_when_others_wait(queue, monkeypatch):
    monkeypatch.setattr(limits, "GUEST_JOB_SECONDS", 0)
    first = lingering(queue, "first", guest=True)
    assert queue.get("first").state == "running"
    queue.submit("second", Job(tasks.linger, {}, guest=True))
    queue.get("second")
    assert "others are waiting" in str(first.error)
