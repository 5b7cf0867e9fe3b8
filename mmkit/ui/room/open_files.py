"""Keeps the number of the server's open files flat, however many pages are loaded."""

import asyncio
import logging
import sys
from contextlib import suppress

import streamlit as st

_WANTED_FILES = 4096  # an open page takes up to ten, and macOS allows a process only 256 unless it asks


def allow_more() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(_WANTED_FILES, hard)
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
