"""A step of the Size page's slider in Chromium, from the pointer to the paint, beside a bare Streamlit fragment.

python -m benchmarks.slider [--steps 100] [--train FILE --val FILE]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from mmkit.cli.output import print_table, say
from mmkit.corpus.corpus import Corpus
from mmkit.store.workspace import Workspace
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import PATIENCE_MS, ROOT, free_port, launch, serve, settle

TARGET_MS = 150
QUIET_MS = 300  # without a paint, after which a step counts as drawn
FRAME_MS = 16  # between the moves of a drag
HERE = Path(__file__).parent
_DRAWN = f"""log.paints.length && performance.now() - log.paints.at(-1)[0] > {QUIET_MS}
    && !(log.paints.at(-1)[1] < log.inputs.at(-1)[1])
    && document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'"""

Log = dict[str, list[tuple[float, int]]]


def _watch(page: Page, selector: str) -> None:
    page.evaluate((HERE / "slider.js").read_text(encoding="utf-8"), selector)


def _logged(page: Page, act: Callable[..., object], *arguments: object) -> Log:
    page.evaluate("log.inputs.length = log.paints.length = 0")
    act(*arguments)
    page.wait_for_function(_DRAWN, polling=100, timeout=PATIENCE_MS)
    return page.evaluate("log")


def _step_ms(log: Log) -> float:
    """Until the last of the parts that follow is painted."""
    return log["paints"][-1][0] - log["inputs"][0][0]


def _lags_ms(log: Log) -> list[float]:
    """For each move of a drag to the right, until its size or a later one is painted."""
    return [next(at for at, shown in log["paints"] if shown >= size) - start for start, size in log["inputs"]]


def _measure(page: Page, bare: Page, steps: int) -> dict[str, list[float]]:
    box = page.get_by_role("slider").bounding_box()
    assert box is not None

    def point(across: float) -> None:
        page.mouse.move(box["x"] + across * box["width"], box["y"] + box["height"] / 2)

    def drag() -> None:
        for step in range(1, 3 * steps):
            point(step / (3 * steps))
            page.wait_for_timeout(FRAME_MS)

    point(0.5)
    page.mouse.down()
    times: dict[str, list[float]] = {"bare fragment": [], "slider, one step": []}
    for step in range(steps):  # the two take turns, so that a busy moment slows both
        times["bare fragment"].append(_step_ms(_logged(bare, bare.keyboard.insert_text, "가")))
        times["slider, one step"].append(
            _step_ms(_logged(page, point, step * 0.618 % 1))
        )  # all over the track
    _logged(page, point, 0)
    return times | {"slider, lag in a drag": _lags_ms(_logged(page, drag))}


def _opening_seconds(page: Page, url: str) -> float:
    started = time.perf_counter()
    page.goto(f"{url}/size")
    page.locator(".size-marker").first.wait_for(state="attached", timeout=10 * PATIENCE_MS)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    for name in ("--train", "--val"):
        parser.add_argument(name, type=os.path.abspath, nargs="+", default=[], help="instead of the sample")
    options, port = parser.parse_args(), free_port()
    settings = {name: os.environ[name] for name in ("MMKIT_DATA", "MMKIT_OFFLINE") if name in os.environ}
    # Started in the repository, the bare app has the same Streamlit settings.
    command = [
        "streamlit",
        "run",
        str(HERE / "keystrokes_bare.py"),
        f"--server.port={port}",
        "--server.headless=true",
    ]
    peer = subprocess.Popen([sys.executable, "-m", *command], cwd=ROOT, stdout=subprocess.DEVNULL)
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            serve(Path(folder), settings) as app,
            sync_playwright() as driver,
        ):
            write_preferences(Workspace(app.home), Preferences(Corpus(train=options.train, val=options.val)))
            browser = launch(driver)
            page, bare = (browser.new_page(viewport={"width": 1400, "height": 1000}) for _ in range(2))
            first, second = (_opening_seconds(page, app.url) for _ in range(2))
            settle(page)
            largest = page.get_by_role("slider").get_attribute("aria-valuemax")
            say(
                f"Sizes up to {largest}. The page opened in {first:.1f} s, and from the cache in {second:.1f} s."
            )
            bare.goto(f"http://127.0.0.1:{port}")
            bare.locator("textarea").focus()
            _watch(bare, "body")
            _watch(page, ".mm-card, .st-key-size-split")
            times = _measure(page, bare, max(options.steps, 2))
    finally:
        peer.kill()
        peer.wait()
    p95 = {name: statistics.quantiles(values, n=20, method="inclusive")[-1] for name, values in times.items()}
    rows = (
        (
            name,
            f"{statistics.median(values):.0f}",
            f"{p95[name]:.0f}",
            f"{p95[name] / p95['bare fragment']:.2f}",
        )
        for name, values in times.items()
    )
    print_table((f"Input to paint, ms (target {TARGET_MS})", "p50", "p95", "p95 over bare"), rows)


if __name__ == "__main__":
    main()
