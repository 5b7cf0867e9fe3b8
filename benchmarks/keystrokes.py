"""Typing on the Split page in Chromium, beside a bare Streamlit fragment: latency, a long paste, and memory.

python -m benchmarks.keystrokes [--keys 200] [--soak 5000]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.harness import Bench, Line
from mmkit import limits
from mmkit.cli.output import note, print_table
from mmkit.corpus.corpus import Corpus
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.saved import save_named
from mmkit.training.train import train
from tests.browser.driver import PATIENCE_MS, ROOT, free_port, launch, listens, serve

TYPED_CHARS = 200
LONG_CHARS = 1_000
KEYS, FIRST_KEYS = 200, 60
ROUND_KEYS = 20  # the two pages take turns, so that a busy moment slows both
PAUSE_MS = 60  # between keys: a very fast typist
PASTES = 5
BARE_SHOWS = "document.querySelector('[data-testid=stText]')?.textContent"
SPLIT_SHOWS = "document.querySelector('.tv')?.dataset.chars"
SPLIT_HAS_DRAWN = "document.querySelector('.tv')?.dataset.drawnChars"  # the lines out of sight too
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Target:
    page: Page
    server: psutil.Process

    def wait_for(self, shown: str) -> None:
        """Choose the expression that tells when an edit has been painted."""
        self.page.evaluate(f"() => {{ window.shownChars = () => {shown} }}")

    def insert(self, text: str) -> float:
        """Milliseconds from the input event to the paint."""
        self.page.keyboard.insert_text(text)
        return self.page.evaluate("window.paintedAfterMs")

    def select(self, start: int, end: int) -> None:
        self.page.locator("textarea").evaluate(
            "(box, range) => box.setSelectionRange(...range)", [start, end]
        )

    def replace(self, text: str) -> float:
        self.select(0, limits.MAX_TYPED_CHARS)
        return self.insert(text)

    def type_round(self, text: str, caret: int, pause_ms: int) -> list[float]:
        """Type the text's last keys at `caret` in its beginning."""
        self.replace(text[: -ROUND_KEYS * 3 // 2])
        self.select(caret, caret)
        times = []
        for char in text[-ROUND_KEYS:]:
            self.page.wait_for_timeout(pause_ms)
            times.append(self.insert(char))
        return times


def _open(browser: Browser, url: str, pid: int, shown: str) -> Target:
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.goto(url)
    page.wait_for_function(shown, timeout=PATIENCE_MS)
    page.evaluate((HERE / "keystrokes.js").read_text(encoding="utf-8"))
    page.locator("textarea").focus()
    target = Target(page, psutil.Process(pid))
    target.wait_for(shown)
    return target


@contextmanager
def bare_app() -> Iterator[tuple[str, int]]:
    """The peer's address and process id. Started in the repository, it has the same Streamlit settings as the app."""
    port = free_port()
    command = [
        "streamlit",
        "run",
        HERE / "keystrokes_bare.py",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    bare = subprocess.Popen([sys.executable, "-m", *map(str, command)], cwd=ROOT, stdout=subprocess.DEVNULL)
    try:
        while not listens(port) and bare.poll() is None:
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", bare.pid
    finally:
        bare.kill()
        bare.wait()


@contextmanager
def _targets(folder: Path) -> Iterator[dict[str, Target]]:
    save_named(train(6400), "sample-6400", Workspace(folder / "home"))
    settings = {name: os.environ[name] for name in ("MMKIT_DATA", "MMKIT_OFFLINE") if name in os.environ}
    settings["NUMBA_CACHE_DIR"] = str(folder / "compiled")  # The server starts by compiling the engine.
    with bare_app() as bare, serve(folder, settings) as app, sync_playwright() as playwright:
        browser = launch(playwright)
        split = _open(browser, app.url, app.pid, SPLIT_SHOWS)
        layers = split.page.locator("[data-tokenizer]").all()
        note("Tokenizers: " + ", ".join(str(layer.get_attribute("data-tokenizer")) for layer in layers))
        yield {"bare": _open(browser, *bare, BARE_SHOWS), "Split": split}


def _window(prose: str, number: int, chars: int = TYPED_CHARS) -> str:
    start = number * 251 % (len(prose) - 2 * chars)
    return prose[start : start + chars + ROUND_KEYS]


def _prose() -> str:
    return " ".join(" ".join(Corpus().texts("val")).split())


def _percentiles(
    targets: dict[str, Target], prose: str, keys: int, caret: int, chars: int = TYPED_CHARS
) -> tuple[dict[str, float], dict[str, float]]:
    """Each page's p50 and p95 in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in targets}
    for number in range(1 + keys // ROUND_KEYS):
        for name, target in targets.items():
            round_ms = target.type_round(_window(prose, number, chars), caret, PAUSE_MS)
            times[name] += round_ms if number else []  # the first round warms up
    p50 = {name: statistics.median(values) for name, values in times.items()}
    return p50, {name: statistics.quantiles(values, n=20)[-1] for name, values in times.items()}


def keystroke(bench: Bench) -> Iterator[Line]:
    """A row of `benchmarks.speed`."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder, _targets(Path(folder)) as targets:
        cases = {
            "The first keystrokes, while the engine compiles": (TYPED_CHARS, FIRST_KEYS),
            f"A keystroke at the start of {TYPED_CHARS:,} characters": (TYPED_CHARS, KEYS * bench.repeat),
            f"A keystroke at the start of {LONG_CHARS:,} characters": (LONG_CHARS, KEYS * bench.repeat),
        }
        for work, (chars, keys) in cases.items():
            p50, p95 = _percentiles(targets, _prose(), keys, 0, chars)
            ours, bare = (f"{p50[name]:.0f} / {p95[name]:.0f} ms" for name in ("Split", "bare"))
            ratio = p95["Split"] / p95["bare"]
            outcome = f"{ratio:.2f}x at p95 (at most 1.2x)"
            yield f"{work}, p50 / p95", ours, f"a bare fragment: {bare}", outcome, ratio <= 1.2


def _latency(targets: dict[str, Target], prose: str, keys: int) -> None:
    rows = []
    for place, caret in (("at the end", TYPED_CHARS), ("at the start", 0)):
        p50, p95 = _percentiles(targets, prose, keys, caret)
        figures = [f"{by_name[name]:.0f}" for name in targets for by_name in (p50, p95)]
        rows.append([place, *figures, f"{p95['Split'] / p95['bare']:.2f}"])
    print_table(("Keystroke, ms", "bare p50", "bare p95", "Split p50", "Split p95", "p95 ratio"), rows)


def _paste(targets: dict[str, Target], prose: str) -> None:
    cases = {
        "bare": (targets["bare"], BARE_SHOWS),
        "Split, painted": (targets["Split"], SPLIT_SHOWS),
        "Split, every token in the page": (targets["Split"], SPLIT_HAS_DRAWN),
    }
    rows = []
    for name, (target, shown) in cases.items():
        target.wait_for(shown)
        times = []
        for number in range(PASTES):
            target.replace("가")
            target.page.wait_for_timeout(500)
            times.append(target.replace((prose[number * 997 :] * 2)[: limits.MAX_DRAWN_CHARS]))
            target.page.wait_for_timeout(500)
        rows.append((name, f"{statistics.median(times):.0f}", f"{max(times):.0f}"))
    print_table((f"Paste of {limits.MAX_DRAWN_CHARS:,} characters, ms", "median", "slowest"), rows)


def _memory(targets: dict[str, Target], prose: str, keys: int) -> None:
    rounds = max(keys // ROUND_KEYS // 5, 1)
    rows = []
    for name, target in targets.items():
        resident, cpu_before = [target.server.memory_info().rss], sum(target.server.cpu_times()[:2])
        for number in range(5 * rounds):
            target.type_round(_window(prose, number), TYPED_CHARS, 0)
            if (number + 1) % rounds == 0:
                resident.append(target.server.memory_info().rss)
        cpu_ms = 1000 * (sum(target.server.cpu_times()[:2]) - cpu_before) / (5 * rounds * (ROUND_KEYS + 1))
        rows.append((name, *(f"{size / 2**20:.1f}" for size in resident), f"{cpu_ms:.1f}"))
    after = (f"{step * rounds * ROUND_KEYS:,}" for step in range(6))
    print_table(("Server MiB after keys", *after, "CPU ms/key"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=KEYS, help="timed keystrokes for each page and caret")
    parser.add_argument("--soak", type=int, default=5000, help="keystrokes while memory is watched")
    options = parser.parse_args()
    prose = _prose()
    with tempfile.TemporaryDirectory() as folder, _targets(Path(folder)) as targets:
        _latency(targets, prose, max(options.keys, ROUND_KEYS))
        _memory(targets, prose, options.soak)
        _paste(targets, prose)


if __name__ == "__main__":
    main()
