"""A shortcut for keystrokes, slider steps and progress bars: one HTTP request in place of a rerun.

Even a fragment's rerun makes the browser render the whole app several times, which costs far more than cutting
and drawing a sentence. Without this route, or when a request fails, each falls back on its fragment.
The URL holds a secret that only its own session knows, and the script never learns what was sent.
"""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import streamlit as st
import xxhash
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from mmkit.errors import InputError
from mmkit.store.workspace import Workspace
from mmkit.ui.room.visitors import HEADER, OWNER

MAX_LIVE_CHARS = 2_000  # for a longer text, drawing costs more than the rerun that this route saves
_QUICK_SECONDS = 0.02
_PAUSE_SECONDS = 3
_SHARED = "live/shared"
_asked_at = [time.monotonic() - _PAUSE_SECONDS]  # when the last request came


def shared_now() -> str:
    """A text that changes whenever the presenter shares something, or stops sharing it."""
    folder = Workspace().shared
    marks = [path.name for pattern in ("[!.]*", ".hub/*") for path in folder.glob(pattern)]
    return xxhash.xxh3_64_hexdigest(ascii(sorted(marks)).encode())


def start_run() -> None:
    st.session_state[_SHARED] = shared_now()


def shared_at_start() -> str:
    """What was shared as this run started. The browser asks for a rerun when `_room` answers anything else."""
    return st.session_state[_SHARED]


def rerun_if_outdated() -> None:
    """A fragment keeps the tokenizers of the last full run, which a guest may since have lost the right to."""
    if _SHARED in st.session_state and st.session_state[_SHARED] != shared_now():
        st.rerun()


@dataclass
class _Painter:
    paint: Callable[[str], bytes]
    shared: str | None  # what the room shared when `paint` was made
    ticket: str = field(default_factory=secrets.token_urlsafe)  # known only to its own session's browser
    was_quick: bool = False  # of the last drawing; the first is slow, since it builds tables

    async def drawing(self, text: str) -> bytes:
        """Draw on the event loop while drawings are quick: under load, a thread costs more than the drawing."""
        started = time.perf_counter()
        drawing = self.paint(text) if self.was_quick else await run_in_threadpool(self.paint, text)
        self.was_quick = time.perf_counter() - started < _QUICK_SECONDS
        return drawing


_PAINTERS: WeakValueDictionary[str, _Painter] = WeakValueDictionary()  # an entry ends with its session


def offer(key: str, paint: Callable[[str], bytes]) -> str:
    """The relative URL at which `paint` answers this session. It runs outside the script, without `st`."""
    painter, shared = st.session_state.get(f"{key}:painter"), st.session_state.get(_SHARED)
    if painter is None or painter.shared != shared:
        painter = st.session_state[f"{key}:painter"] = _Painter(paint, shared)
    painter.paint, painter.was_quick, _PAINTERS[painter.ticket] = paint, False, painter
    return f"_live/{painter.ticket}"


def wait_for_pause() -> None:
    """Return once nobody has typed, dragged or watched a job for a while."""
    while (left := _asked_at[0] + _PAUSE_SECONDS - time.monotonic()) > 0:
        time.sleep(left)


async def _answer(request: Request) -> Response:
    painter = _PAINTERS.get(request.path_params["ticket"])
    if painter is None or painter.shared not in (None, shared_now()):
        return Response(status_code=404)
    body, _asked_at[0] = b"", time.monotonic()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > 3 * MAX_LIVE_CHARS:  # the browser counts UTF-16 units, each at most three bytes
                return Response(status_code=413)
        drawing = await painter.drawing(body.decode(errors="replace"))
    except (InputError, ClientDisconnect):
        return Response(status_code=422)  # the fragment will run into the same error, and explain it
    # Compressing takes a quarter of the time, and gains nothing for a browser on this machine.
    headers = {"content-encoding": "identity"} if request.headers.get(HEADER) == OWNER else {}
    return Response(drawing, media_type="application/json", headers=headers)


async def _room(request: Request) -> Response:
    return Response(shared_now(), media_type="text/plain", headers={"cache-control": "no-store"})


ROUTES = [
    Route("/{base_path:path}_live/{ticket}", _answer, methods=["POST"]),
    Route("/{base_path:path}_room", _room),
]
