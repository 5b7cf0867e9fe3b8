"""What the server does at start and stop, and whether it is a shared room."""

import asyncio
import gc
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache

import streamlit as st
from starlette.middleware import Middleware

from mmkit.i18n import msg
from mmkit.jobs.job import Job
from mmkit.jobs.queue import ASKED, FOR_PAGES
from mmkit.store import settings
from mmkit.store.guests import guest_workspace, remove_idle_guests
from mmkit.ui import minimind
from mmkit.ui.room import open_files, visitors

_CLEAN_EVERY_SECONDS, _WATCH_EVERY_SECONDS = 3600, 15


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
    import psutil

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
    ASKED.low_priority = FOR_PAGES.low_priority = True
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
    open_files.allow_more()
    minimind.attempt()
    print(f"\n  Korean Tokenizer Lab: {_own_url()}\n  Workspace: {settings.home()}\n", flush=True)
    if is_shared():
        _open_room()
    if not st.get_option("server.headless"):
        url = _own_url() + (f"?presenter={visitors.SECRET}" if is_shared() else "")
        threading.Timer(0.3, webbrowser.open, [url]).start()
    FOR_PAGES.warm_up()
    gc.freeze()  # the collector now skips the libraries loaded so far, which keeps its pauses short
    chores = asyncio.gather(_clean_up(), _watch_guests(), return_exceptions=True)
    try:
        yield
    finally:
        chores.cancel()
        ASKED.close()
        FOR_PAGES.close()


MIDDLEWARE = [Middleware(visitors.IdentifyVisitor, is_shared=is_shared, on_guest=_open_room)]
