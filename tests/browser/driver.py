"""Starts the app and Chromium, for browser tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, Playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

ROOT = Path(__file__).resolve().parents[2]
# Never a measure of speed: only how long a broken page may hold up the run.
PATIENCE_MS = 1000 * float(os.environ.get("BROWSER_PATIENCE_SECONDS", 90))
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# One run often starts the next, so the page must stay idle for a few checks in a row.
_IDLE = """(checks) => {
    const idle = document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
        && (document.documentElement.dataset.url === 'current'
            || document.querySelector('[data-testid=stException]'))
        && !document.querySelector('.mm-job, [data-testid=stSkeleton], .tv[data-chars]:not([data-drawn-chars])');
    window.idleChecks = idle ? (window.idleChecks ?? 0) + 1 : 0;
    if (window.idleChecks < checks) return false;
    window.idleChecks = 0;
    return true;
}"""


@dataclass(frozen=True)
class Server:
    url: str
    home: Path
    log: Path
    pid: int


def patience_ms() -> float:
    """PATIENCE_MS, stretched where more processes are running than there are cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return PATIENCE_MS * min(max(psutil.getloadavg()[0] / cores, 1), 5)


def chromium_path() -> str | None:
    """A system Chromium, or None for Playwright's own."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the lightest first
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright: Playwright, *flags: str) -> Browser:
    # A machine without a GPU would emulate one, at several times the cost of plain software drawing.
    return playwright.chromium.launch(
        executable_path=chromium_path(), args=[*_QUIET, "--disable-gpu", *flags]
    )


def settle(page: Page) -> None:
    """Wait until the page has run, none of its jobs is still going, and its URL is up to date."""
    page.wait_for_function(_IDLE, arg=6, polling=30, timeout=patience_ms())


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve(
    folder: Path,
    settings: Mapping[str, str],
    command: Sequence[str] = (sys.executable, "-m", "mmkit"),
    port: int = 0,
) -> Iterator[Server]:
    """`mm app` with its workspace and cache in `folder`, and no MMKIT settings but these."""
    port, log = port or free_port(), folder / "server.log"
    env = {name: value for name, value in os.environ.items() if not name.startswith("MMKIT_")}
    env |= {"MMKIT_HOME": str(folder / "home"), "MMKIT_CACHE": str(folder / "cache"), **settings}
    if "MMKIT_DATA" in env and Path(env["MMKIT_DATA"]).is_dir():
        env["MMKIT_DATA"] = str(Path(env["MMKIT_DATA"]).resolve())
    with log.open("wb") as sink:
        arguments = [*command, "app", "--port", str(port), "--no-browser"]
        process = subprocess.Popen(arguments, cwd=folder, env=env, stdout=sink, stderr=sink)
    try:
        deadline = time.monotonic() + patience_ms() / 1000
        while not listens(port) or b"Workspace:" not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The app did not start:\n{log.read_text(encoding='utf-8')}")
            time.sleep(0.05)
        yield Server(f"http://127.0.0.1:{port}", folder / "home", log, process.pid)
    finally:
        process.kill()
        process.wait()


def serve_briefly(folder: Path, settings: Mapping[str, str], port: int = 0) -> AbstractContextManager[Server]:
    """A server for one test, which leaves out the warm-up: that costs more than the test's own work."""
    code = "from mmkit.ui import warm_up; warm_up.start = lambda **_: None; from mmkit.cli.main import main; main()"
    return serve(folder, settings, (sys.executable, "-c", code), port)


def train_on_page(page: Page, size: int, *, wait: bool = True) -> None:
    """On the Train page, in English."""
    field = page.get_by_role("textbox", name="Vocabulary size")
    field.fill(str(size))
    field.press("Enter")
    page.locator(".st-key-train-start button").click()
    if wait:
        page.get_by_text(f"with {size:,} tokens. Every page").wait_for()
        settle(page)


def choose(page: Page, label: str, option: str) -> None:
    """Pick from a select box. Scrolling to a box can close its list again, hence the retries."""
    deadline = time.monotonic() + patience_ms() / 1000
    while time.monotonic() < deadline:
        page.get_by_role("combobox", name=label).click()
        with suppress(PlaywrightTimeout):
            page.get_by_role("option", name=option, exact=True).click(
                timeout=3000 * patience_ms() / PATIENCE_MS
            )
            return
    raise AssertionError(f"{label} never offered {option}")


def open_link(page: Page, name: str) -> None:
    """Go to a page by the sidebar."""
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
    page.locator(".mm-header h1", has_text=name).wait_for()
    settle(page)
