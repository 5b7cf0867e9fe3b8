"""A page's first visit with empty caches against its second, and the server's open files after many loads.

python -m benchmarks.visits [--repeats 3] [--loads 1000] [PAGE ...]

Each page gets a new server, workspace and cache, and each visit a new browser profile. A visit lasts until the page
has run and none of its jobs is going. Processor time is that of the server, its workers and the browser together.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Browser, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect
from websockets.typing import Origin, Subprotocol

from mmkit.cli.output import print_table
from tests.browser.driver import Server, launch, serve, settle

_IDLE_CPU_SECONDS = 0.05


@contextmanager
def _new_server() -> Iterator[Server]:
    data = {"MMKIT_DATA": os.environ["MMKIT_DATA"]} if "MMKIT_DATA" in os.environ else {}
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder), {"NUMBA_CACHE_DIR": f"{folder}/numba", **data}) as server,
    ):
        yield server


def _cpu_seconds() -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # with that of its children that have ended
    return total


def _wait_until_idle() -> None:
    before = -1.0
    while (now := _cpu_seconds()) - before > _IDLE_CPU_SECONDS:
        before = now
        time.sleep(1)


def _visit(browser: Browser, url: str) -> tuple[float, float]:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    _wait_until_idle()
    started, cpu_before = time.monotonic(), _cpu_seconds()
    page.goto(url)
    settle(page)
    taken = time.monotonic() - started, _cpu_seconds() - cpu_before
    page.close()
    return taken


def _first_and_second(browser: Browser, name: str, repeats: int) -> list[str]:
    runs = []
    for _ in range(repeats):
        with _new_server() as server:
            runs.append([*_visit(browser, f"{server.url}/{name}"), *_visit(browser, f"{server.url}/{name}")])
    first, first_cpu, second, second_cpu = map(statistics.median, zip(*runs, strict=True))
    figures = (first, second, first / second, first_cpu, second_cpu, first_cpu / second_cpu)
    return [name, *(f"{figure:.1f}" for figure in figures)]


def _load(server: Server) -> None:
    """What a page load asks of the server: connect, run the first page, and leave."""
    address = server.url.replace("http", "ws") + "/_stcore/stream"
    with connect(address, origin=Origin(server.url), subprotocols=[Subprotocol("streamlit")]) as socket:
        socket.send(BackMsg(rerun_script=ClientState()).SerializeToString())
        while not ForwardMsg.FromString(socket.recv(60, decode=False)).HasField("script_finished"):
            pass


def _open_files(loads: int) -> Iterator[tuple[int, int]]:
    with _new_server() as server:
        for done in range(1, loads + 1):
            _load(server)
            if done in (1, loads // 10, loads):
                _wait_until_idle()
                yield done, psutil.Process(server.pid).num_fds()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", default=["size", "vocabulary", "languages"], metavar="PAGE")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--loads", type=int, default=1000)
    options = parser.parse_args()
    if options.repeats:
        with sync_playwright() as playwright:
            browser = launch(playwright)
            rows = [_first_and_second(browser, name, options.repeats) for name in options.pages]
        print_table(("Page", "First s", "Second s", "Ratio", "First CPU s", "Second CPU s", "Ratio"), rows)
    if options.loads:
        print_table(("Loads", "Open files"), list(_open_files(options.loads)))


if __name__ == "__main__":
    main()
