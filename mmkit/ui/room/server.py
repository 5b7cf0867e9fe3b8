"""What the server does at start and stop, and whether it is a shared room."""

import asyncio
import gc
import logging
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib import import_module

import psutil
import streamlit as st
from starlette.middleware import Middleware

from mmkit.i18n import msg
from mmkit.jobs.queue import ASKED, FOR_PAGES, Job
from mmkit.store import settings
from mmkit.store.workspace import guest_workspace, remove_idle_guests
from mmkit.ui import minimind, warm_up
from mmkit.ui.room import visitors

_CLEAN_EVERY_SECONDS, _WATCH_EVERY_SECONDS = 3600, 15
# An open page takes up to ten files, and macOS allows a process only 256 unless it asks for more.
_WANTED_OPEN_FILES = 4096


def is_shared() -> bool:
    return settings.shared() or not visitors.is_loopback(st.get_option("server.address"))


def has_guests() -> bool:
    """Whether the room is shared, or a guest has come through a proxy."""
    return _open_room.cache_info().currsize > 0


def _url(host: str) -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}/{base}{base and '/'}"


def _own_url() -> str:
    address = st.get_option("server.address")
    return _url("127.0.0.1" if address in (None, "", "0.0.0.0", "::") else address)


def network_urls() -> list[str]:
    if st.get_option("server.address") not in (None, "", "0.0.0.0", "::"):
        return [_own_url()]
    addresses = (address for card in psutil.net_if_addrs().values() for address in card)
    return [
        _url(a.address)
        for a in addresses
        if a.family == socket.AF_INET and not visitors.is_loopback(a.address)
    ]


@cache
def _open_room() -> None:
    """Runs once: at start if the address is known to be shared, else when the first guest comes."""
    print(f"  Shared room. Visitors open: {'  '.join(network_urls())}")
    print(f"  Presenter's link, keep it secret: {_own_url()}?presenter={visitors.SECRET}\n", flush=True)


async def _clean_up() -> None:
    while True:
        await asyncio.to_thread(remove_idle_guests, settings.home())
        await asyncio.sleep(_CLEAN_EVERY_SECONDS)


def stop_jobs_of_absent(present: Iterable[str]) -> None:
    here = {guest_workspace(settings.home(), visitor) for visitor in present}

    def is_absent(job: Job) -> bool:
        return not job.goes_first and not job.finished.is_set() and job.owner not in here

    ASKED.cancel_where(is_absent, msg("jobs.left"))
    FOR_PAGES.forget_where(is_absent)  # a page starts these again by itself


async def _watch_guests() -> None:
    while True:
        await asyncio.sleep(_WATCH_EVERY_SECONDS)
        await asyncio.to_thread(stop_jobs_of_absent, visitors.PRESENCE.present())


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    _allow_more_open_files()
    minimind.attempt()
    print(f"\n  Korean Tokenizer Lab: {_own_url()}\n  Workspace: {settings.home()}\n", flush=True)
    if is_shared():
        _open_room()
    if not st.get_option("server.headless"):
        url = _own_url() + (f"?presenter={visitors.SECRET}" if is_shared() else "")
        threading.Timer(0.3, webbrowser.open, [url]).start()
    # Streamlit would import pandas in a page's thread, and a Plotly figure in another thread fails on the half of it.
    import_module("pandas")
    # A full collection stops every visitor's typing, so it skips the libraries loaded so far, and comes seldom.
    gc.freeze()
    gc.set_threshold(20_000)
    warm_up.start(for_guests=is_shared())
    chores = [asyncio.create_task(chore()) for chore in (_clean_up, _watch_guests)]
    try:
        yield
    finally:
        for chore in chores:
            chore.cancel()
        ASKED.close()
        FOR_PAGES.close()


def _allow_more_open_files() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(_WANTED_OPEN_FILES, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


@st.cache_resource(scope="session", on_release=lambda loop: loop.close(), show_spinner=False)
def close_loop_with_page() -> asyncio.AbstractEventLoop:
    """Streamlit gives each page load an event loop with three open files, and keeps it after the page is gone.

    Nothing here uses that loop, so it is closed when the page disconnects.
    """
    return asyncio.get_event_loop()


# A page that connects again gets a new loop, and Streamlit would warn about that each time.
logging.getLogger("streamlit.runtime.app_session").addFilter(
    lambda record: "event loop is closed" not in record.getMessage()
)

MIDDLEWARE = [Middleware(visitors.IdentifyVisitor, is_shared=is_shared, on_guest=_open_room)]
