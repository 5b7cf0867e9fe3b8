"""How a page gets a result: kept under the content of its inputs, and computed inline or by a worker.

A page never gets a result that other inputs made, unless it asks for one that is marked as out of date.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

import orjson
import streamlit as st
from streamlit.runtime.scriptrunner_utils.exceptions import ScriptControlException

from mmkit.errors import InputError
from mmkit.i18n import Message, msg
from mmkit.jobs.inputs import are_small, key_of
from mmkit.jobs.queue import ASKED, FOR_PAGES, Job, JobQueue
from mmkit.store.workspace import Workspace, check_room
from mmkit.ui import assets, session
from mmkit.ui.live import offer
from mmkit.ui.text import md, notice, rendered, safe

Result = TypeVar("Result")
Live = Callable[[Any], None]  # draws `Step.detail` while the job runs

_QUICK_SECONDS = 0.15  # a job that ends this soon is drawn as a result, with no bar in between
_KEPT_INLINE = 64  # results of each task, so that one that runs on every keystroke pushes out only its own
_POLL_MS, _GUEST_POLL_MS = 150, 500
_RERUN_SECONDS, _LIVE_RERUN_SECONDS = 4, 1.5
_poller = assets.component("job_progress", __file__, "static/job_progress.js")


def computed(
    task: Callable[..., Result], /, *, quick: bool = False, depends_on: object = None, **arguments: object
) -> Result | None:
    """The task's result for these arguments, or None while its progress or its error is drawn here.

    A `quick` task makes one pass over its text. On the sample or on a little typed text it ends sooner than a
    worker could start, so it runs inline. `depends_on` holds inputs that the task reads without being given them.
    """
    if quick and are_small(arguments):
        try:
            return inline(task, depends_on=depends_on, **arguments)
        except InputError as error:
            notice(error.message, "error")
            return None
    inputs_key = key_of(task, {**arguments, "depends_on": depends_on})
    key, name = (session.workspace().root, inputs_key), f"{task.__name__}-{inputs_key}"
    job = FOR_PAGES.get(key) or _submit(FOR_PAGES, key, task, arguments, inputs_key)
    result = _draw(FOR_PAGES, key, job, name, None)
    if job.state in ("failed", "cancelled"):
        st.button(md("jobs.retry"), key=f"retry-{name}", on_click=FOR_PAGES.forget, args=(key,))
    return result


def ahead(task: Callable[..., object], /, *, depends_on: object = None, **arguments: object) -> None:
    """Compute what `computed` will be asked for in the owner's workspace, and wait for it. This needs no session."""
    inputs_key = key_of(task, {**arguments, "depends_on": depends_on})
    if not FOR_PAGES.get(key := (Workspace().root, inputs_key)):
        FOR_PAGES.submit(key, Job(task, arguments, inputs_key=inputs_key)).finished.wait()


def inline(task: Callable[..., Result], /, *, depends_on: object = None, **arguments: object) -> Result:
    """The result of a task that is always quick. All visitors share it, so callers must not change it."""
    kept = _kept_for(task)(key_of(task, {**arguments, "depends_on": depends_on}))
    if not kept:
        kept.append(task(**arguments))
    return kept[0]


@cache
def _kept_for(task: Callable[..., object]) -> Callable[[str], list[Any]]:
    """Gives the list that holds a key's result, which is empty at first."""
    return lru_cache(_KEPT_INLINE)(lambda key: [])


class Action(Generic[Result]):
    """Work that a button starts. Build it on every run from the inputs that the page shows.

    A slot names a place on a page. It holds one job at a time, which outlives a reload.
    """

    def __init__(
        self, slot: str, task: Callable[..., Result], /, *, depends_on: object = None, **arguments: object
    ) -> None:
        self._slot, self._task, self._arguments = slot, task, arguments
        self._seen_running = False
        self._key = session.workspace().root, slot
        self._inputs_key = key_of(task, {**arguments, "depends_on": depends_on})

    @property
    def running(self) -> bool:
        """Whether the slot is busy, with these inputs or with others."""
        job = ASKED.get(self._key)
        self._seen_running = job is not None and not job.finished.is_set()
        return self._seen_running

    @property
    def is_outdated(self) -> bool:
        """Whether the slot's job was started with other inputs."""
        job = ASKED.get(self._key)
        return job is not None and job.inputs_key != self._inputs_key

    @property
    def kept(self) -> Result | None:
        """The result that these inputs have already made, if any. Unlike `result`, it draws nothing."""
        job = ASKED.get(self._key)
        return job.result if job and job.state == "done" and job.inputs_key == self._inputs_key else None

    def button(self, label: str, *, is_valid: bool = True, **more: Any) -> None:
        """Draw the button that starts the work with this run's inputs, so one click also takes text just typed.

        A rerun that cuts this run short would lose the button's own value, so the click is kept until it is served.
        """
        clicks, name = st.session_state.setdefault("jobs/clicks", set()), (self._slot, label)
        st.button(label, on_click=clicks.add, args=(name,), **more)
        if not is_valid:
            clicks.discard(name)
        elif name in clicks:
            clicks.discard(name)
            try:
                self.start()
            except ScriptControlException:  # another rerun came first, and will serve the click
                clicks.add(name)
                raise
            st.rerun()  # The button is then drawn disabled.

    def start(self) -> None:
        """Replace the slot's job. A second click on the same inputs leaves the first job running."""
        if not self.running or self.is_outdated:
            _submit(ASKED, self._key, self._task, self._arguments, self._inputs_key)

    def result(
        self, live: Live | None = None, *, or_outdated: bool = False, cancelled: Message | None = None
    ) -> Result | None:
        """Draw the job's progress or error, and return its result if these inputs made it.

        With `or_outdated`, the result of other inputs is returned too, below a notice that it is out of date.
        `cancelled` is what to say after a cancel, for work that has saved something by then.
        """
        if (job := ASKED.get(self._key)) is None:
            return None
        if self._seen_running and job.finished.is_set():
            st.rerun()  # the job ended during this run, after its button was drawn disabled
        if job.inputs_key == self._inputs_key:
            return _draw(ASKED, self._key, job, self._slot, live, cancelled)
        if not job.finished.is_set():
            _progress(ASKED, self._key, self._slot, live)
        elif job.state == "done" and or_outdated:
            notice(msg("jobs.outdated"), "warning")
            return job.result
        return None


def forget_those_using(name: str) -> None:
    """Stop this person's jobs whose arguments hold `name`, and drop their results."""
    for queue in (ASKED, FOR_PAGES):
        queue.forget_where(lambda job: job.owner == session.workspace() and name.encode() in job.request)


def _submit(
    queue: JobQueue,
    key: Hashable,
    task: Callable[..., object],
    arguments: Mapping[str, object],
    inputs_key: str,
) -> Job:
    check_room(session.workspace())
    job = queue.submit(key, Job(task, arguments, owner=session.workspace(), inputs_key=inputs_key))
    job.finished.wait(_QUICK_SECONDS)
    return job


def _draw(
    queue: JobQueue, key: Hashable, job: Job, name: str, live: Live | None, cancelled: Message | None = None
) -> Any:
    if not job.finished.is_set():
        _progress(queue, key, name, live)
        return None
    if job.error:
        notice(job.error, "error")
    elif job.state == "cancelled":
        notice(cancelled or msg("jobs.cancelled"))
    session.add_findings(job.findings)
    return job.result if job.state == "done" else None


def _progress(queue: JobQueue, key: Hashable, name: str, live: Live | None) -> None:
    """Draw the job under `key` until it ends, and then rerun the page.

    Each rerun makes the browser render the whole app, which would take a core from the job. So the browser asks for
    the progress by plain requests. The fragment reruns seldom, to draw the live view and in case those requests fail.
    """
    with st.container(key=f"job-{name}"):
        st.fragment(_bar, run_every=_LIVE_RERUN_SECONDS if live else _RERUN_SECONDS)(queue, key, name, live)


def _bar(queue: JobQueue, key: Hashable, name: str, live: Live | None) -> None:
    job = queue.get(key)
    if job is None or job.finished.is_set():
        st.rerun()
    language, workspace = session.language(), session.workspace()

    def progress(job: Job) -> dict[str, Any]:
        step = job.step
        stage = step.stage if step else msg("jobs.starting")
        if job.state == "waiting":
            stage = msg("jobs.waiting", place=queue.ahead_of(job) + 1)
        return {
            "stage": rendered(stage, language, workspace),
            "amount": rendered(job.amount, language, workspace) if job.amount else "",
            "share": min(step.done / step.total, 1) if step and step.total else None,
        }

    def answer(_body: str) -> bytes:
        job = queue.get(key)
        return orjson.dumps({"ended": True} if job is None or job.finished.is_set() else progress(job))

    now, url = progress(job), offer(f"job-{name}", answer)
    value = "" if now["share"] is None else f' value="{now["share"]:.4f}"'
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(
            f'<label class="mm-job" data-url="{url}"><span>{safe(now["stage"])}</span>'
            f"<small>{safe(now['amount'])}</small><progress{value}></progress></label>"
        )
        st.button(md("jobs.cancel"), key=f"cancel-{name}", on_click=job.cancel)
    data = {"url": url, "pollMs": _POLL_MS if job.goes_first else _GUEST_POLL_MS, "job": id(job)}
    _poller(key=f"unseen-poller-{name}", data=data, on_ended_change=lambda: None)
    if live and (step := job.step) and step.detail is not None:
        live(step.detail)
