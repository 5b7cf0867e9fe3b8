"""Background work on a page: start it, draw its progress, cancel it, and get its result."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import streamlit as st

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.jobs.job import Job, request_line
from mmkit.jobs.queue import ASKED, FOR_PAGES, JobQueue
from mmkit.store.guests import check_room
from mmkit.tokenizer.saved import saved_tokenizers
from mmkit.ui import session
from mmkit.ui.text import md, notice, safe

Result = TypeVar("Result")
Live = Callable[[Any], None]

_QUICK_SECONDS = 0.15  # a job that ends this soon is drawn as a result, with no bar in between
_POLL_SECONDS, _LIVE_POLL_SECONDS, _GUEST_POLL_SECONDS = 0.25, 0.6, 1.0


def start(slot: str, task: Callable[..., object], /, **arguments: object) -> None:
    """Start the job that a button asked for. A slot names a place on a page, and holds one job at a time."""
    _submit(ASKED, _slot_key(slot), task, arguments)


def running(slot: str) -> bool:
    job = ASKED.get(_slot_key(slot))
    return job is not None and not job.finished.is_set()


def dismiss(slot: str) -> None:
    ASKED.forget(_slot_key(slot))


def panel(slot: str, live: Live | None = None) -> Any:
    """Draw the slot's progress or fault. Returns its result once there is one."""
    job = ASKED.get(_slot_key(slot))
    return None if job is None else _draw(ASKED, _slot_key(slot), job, slot, live)


def computed(task: Callable[..., Result], /, **arguments: object) -> Result | None:
    """The task's result if it is there. If not, the task is started and its progress drawn here."""
    key = (session.workspace().root, request_line(task, arguments), tuple(_stamps(arguments)))
    job = FOR_PAGES.get(key) or _submit(FOR_PAGES, key, task, arguments)
    name = f"{task.__name__}-{hash(key)}"
    result = _draw(FOR_PAGES, key, job, name, None)
    if job.state in ("failed", "cancelled"):
        st.button(md("jobs.retry"), key=f"retry-{name}", on_click=FOR_PAGES.forget, args=(key,))
    return result


def forget_those_using(name: str) -> None:
    """Stop this person's jobs whose arguments hold `name`, and drop their results."""
    for queue in (ASKED, FOR_PAGES):
        queue.forget_where(lambda job: job.owner == session.workspace() and name.encode() in job.request)


def _slot_key(slot: str) -> Hashable:
    return session.workspace().root, slot


def _submit(queue: JobQueue, key: Hashable, task: Callable[..., object], arguments: dict[str, object]) -> Job:
    check_room(session.workspace())
    job = queue.submit(key, Job(task, arguments, owner=session.workspace()))
    job.finished.wait(_QUICK_SECONDS)
    return job


def _stamps(value: object) -> Iterator[object]:
    """Times and sizes of the corpora and saved tokenizers among the arguments, so that a change is noticed."""
    if isinstance(value, Corpus):
        with suppress(InputError, OSError):  # the job itself will name the fault
            for file in (*value.files("all"), *value.files("val")) if value.train or value.val else ():
                yield file, file.stat().st_mtime_ns, file.stat().st_size
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _stamps(item)
    elif isinstance(value, str) and (saved := saved_tokenizers(session.workspace()).get(value)):
        yield saved.saved_at


def _draw(queue: JobQueue, key: Hashable, job: Job, name: str, live: Live | None) -> Any:
    if not job.finished.is_set():
        own_pace = _LIVE_POLL_SECONDS if live else _POLL_SECONDS
        with st.container(key=f"job-{name}"):
            st.fragment(_watch, run_every=own_pace if job.goes_first else _GUEST_POLL_SECONDS)(
                queue, key, name, live
            )
        return None
    if job.error:
        notice(job.error, "error")
    elif job.state == "cancelled":
        notice(msg("jobs.cancelled"))
    return job.result if job.state == "done" else None


def _watch(queue: JobQueue, key: Hashable, name: str, live: Live | None) -> None:
    job = queue.get(key)
    if job is None or job.finished.is_set():
        st.rerun()
    step = job.step
    stage = step.stage if step else msg("jobs.starting")
    if job.state == "waiting":
        stage = msg("jobs.waiting", place=queue.ahead_of(job) + 1)
    value = f' value="{min(step.done / step.total, 1):.4f}"' if step and step.total else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(
            f'<label class="mm-job"><span>{safe(stage)}</span><small>{safe(job.amount or "")}</small>'
            f"<progress{value}></progress></label>"
        )
        st.button(md("jobs.cancel"), key=f"cancel-{name}", on_click=job.cancel)
    if live and step and step.detail is not None:
        live(step.detail)
