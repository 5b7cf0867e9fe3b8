"""How long a visitor waits for a page, for a first training and for an export, and the server's open files.

python -m benchmarks.visits [sidebar] [url] [work] [files] [--repeats 3]

Each repeat has a new server with an empty workspace and cache, and an engine that was never compiled. Before each
timed step the server is left to become idle, as it is while a visitor reads.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect
from websockets.typing import Origin, Subprotocol

from benchmarks.keystrokes import bare_app
from mmkit.cli.output import print_table
from tests.browser.driver import Server, launch, serve, settle

_IDLE_CPU_SECONDS = 0.03
_LOADS = 1000
_CHART = ".js-plotly-plot .trace"
# By each page's name in the sidebar, in the story's order: its path, and its first figure or else its form.
FIGURES = {
    "Lesson": ("lesson", ".lesson-frame"),
    "Train": ("train", ".mm-comparison"),
    "Size": ("size", _CHART),
    "Export": ("export", ".mm-card"),
    "Languages": ("languages", _CHART),
    "Vocabulary": ("vocabulary", ".hm canvas"),
    "BPE": ("bpe", ".bpe-body"),
    "Corpus": ("corpus", ".mm-card"),
    "Compare": ("compare", "[data-figure]"),
    "Decide": ("decide", ".mm-lead"),
    "Adapt": ("adapt", "[data-testid=stMain] input"),
    "Split": ("", ".tv[data-chars]"),
}
_BARE_FIGURE = "[data-testid=stText]"
# The page's own clock runs from the navigation, or from the click, to the end of the frame that shows the figure.
_SHOWN_AFTER = """async ([selector, link]) => {
    const start = link ? performance.now() : 0;
    const old = new Set(link ? document.querySelectorAll(selector) : []);
    const isNew = (figure) => !old.has(figure) && (figure.contentWindow?.mmkitLesson || !figure.contentWindow);
    link?.click();
    while (![...document.querySelectorAll(selector)].some(isNew)) await new Promise((go) => setTimeout(go, 10));
    await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
    return (performance.now() - start) / 1000;
}"""

Times = dict[tuple[str, str], list[float]]  # seconds, by row and column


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
        time.sleep(0.7)


def _new_page(browser: Browser) -> Page:
    return browser.new_page(viewport={"width": 1280, "height": 720}, locale="en-US")


def _visit(page: Page, url: str, figure: str) -> float:
    _wait_until_idle()
    page.goto(url, wait_until="commit")
    return page.evaluate(_SHOWN_AFTER, [figure, None])


def _follow(page: Page, name: str) -> float:
    path, figure = FIGURES[name]
    link = page.locator(f"[data-testid=stSidebarNavLink][href$='/{path}']").element_handle()
    _wait_until_idle()
    seconds = page.evaluate(_SHOWN_AFTER, [figure, link])
    settle(page)
    return seconds


def sidebar(browser: Browser, server: Server, times: Times) -> None:
    """A visitor who arrived on Split opens every page, and then every page again."""
    with _new_page(browser) as page:
        _visit(page, server.url, FIGURES["Split"][1])
        for column in ("From the sidebar", "Again"):
            for name in FIGURES:
                times[name, column].append(_follow(page, name))


def url(browser: Browser, server: Server, times: Times) -> None:
    """The server has shown each page before. One browser has never seen the app, and then comes back."""
    with bare_app() as (bare, _):
        pages = {
            name: (f"{server.url}/{FIGURES[name][0]}", FIGURES[name][1]) for name in ("Size", "Languages")
        }
        for name, target in {"A bare page": (bare, _BARE_FIGURE), **pages}.items():
            with _new_page(browser) as page:
                _visit(page, *target)
            with _new_page(browser) as page:
                for column in ("By URL, in a new browser", "In that browser again"):
                    times[name, column].append(_visit(page, *target))
                    page.goto("about:blank")


def work(browser: Browser, server: Server, times: Times) -> None:
    """From the click until the result's notice, or the download."""
    with _new_page(browser) as page:
        _visit(page, f"{server.url}/train", FIGURES["Train"][1])
        for column, size in (("First", 1000), ("Second", 1001)):
            page.get_by_role("textbox", name="Vocabulary size").fill(str(size))
            page.keyboard.press("Enter")
            _wait_until_idle()
            started = time.monotonic()
            page.locator(".st-key-train-start button").click()
            page.wait_for_function(
                f"document.body.innerText.includes('with {size:,} tokens. Every page')", polling=30
            )
            times["Train", column].append(time.monotonic() - started)
        _follow(page, "Export")
        for column in ("First", "Second"):
            _wait_until_idle()
            started = time.monotonic()
            with page.expect_download():
                page.locator(".st-key-export button").click()
            times["Export artifacts", column].append(time.monotonic() - started)


def _load(server: Server) -> None:
    """What a page load asks of the server: connect, run the first page, and leave."""
    address = server.url.replace("http", "ws") + "/_stcore/stream"
    with connect(address, origin=Origin(server.url), subprotocols=[Subprotocol("streamlit")]) as socket:
        socket.send(BackMsg(rerun_script=ClientState()).SerializeToString())
        while not ForwardMsg.FromString(socket.recv(60, decode=False)).HasField("script_finished"):
            pass


def _open_files() -> Iterator[tuple[int, int]]:
    with _new_server() as server:
        for done in range(1, _LOADS + 1):
            _load(server)
            if done in (1, _LOADS // 10, _LOADS):
                _wait_until_idle()
                yield done, psutil.Process(server.pid).num_fds()


def _print_medians(times: Times) -> None:
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*times, strict=True))
    cells = [[row, *(f"{statistics.median(times[row, column]):.2f}" for column in columns)] for row in rows]
    print_table(("Seconds", *columns), cells)


def main() -> None:
    timed = {each.__name__: each for each in (sidebar, url, work)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=[*timed, "files"], metavar="PART")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for name in options.parts:
        if name == "files":
            print_table(("Loads", "Open files"), list(_open_files()))
            continue
        times: Times = defaultdict(list)
        with sync_playwright() as playwright:
            browser = launch(playwright)
            for _ in range(options.repeats):
                with _new_server() as server:
                    timed[name](browser, server, times)
        _print_medians(times)


if __name__ == "__main__":
    main()
