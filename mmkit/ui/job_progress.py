"""The progress bar of a running job, with its Cancel button.

Each rerun makes the browser render the whole app, which would take a core from the job. So the browser asks for the
progress by plain requests, and the fragment reruns only seldom, in case those fail or there is a live view to draw.
"""

from collections.abc import Callable, Hashable
from typing import Any

import orjson
import streamlit as st

from mmkit.i18n import msg
from mmkit.jobs.job import Job
from mmkit.jobs.queue import JobQueue
from mmkit.ui import assets, session
from mmkit.ui.live import offer
from mmkit.ui.text import md, rendered, safe

Live = Callable[[Any], None]  # draws `Step.detail` while the job runs

_POLL_MS, _GUEST_POLL_MS = 150, 500
_RERUN_SECONDS, _LIVE_RERUN_SECONDS = 4, 1.5
_poller = assets.component("job_progress", __file__, "static/job_progress.js")


def job_progress(queue: JobQueue, key: Hashable, name: str, live: Live | None) -> None:
    """Draw the job under `key` until it ends, and then rerun the page."""
    with st.container(key=f"job-{name}"):
        st.fragment(_draw, run_every=_LIVE_RERUN_SECONDS if live else _RERUN_SECONDS)(queue, key, name, live)


def _draw(queue: JobQueue, key: Hashable, name: str, live: Live | None) -> None:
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
