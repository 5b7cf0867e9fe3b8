"""A shared room: simulated visitors type on the Split page while one more trains in Chromium.

python -m benchmarks.room [--visitors 30] [--seconds 60]

Each visitor opens the page over a WebSocket of its own, and then sends keystrokes as a browser does: by direct
request, or by the fragment rerun that the box falls back on.
A keystroke's time runs from when it was due until the server has sent the whole answer to it.
"""

import argparse
import json
import os
import random
import re
import secrets
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from benchmarks.harness import Bench, Line
from mmkit.cli.output import print_table, warn
from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.store.workspace import guest_workspace
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import Server, choose, launch, serve, settle

KEYS_PER_SECOND = 2
MARK = "MARK"  # typed in the real browser, and replaced by each visitor's text
TIMEOUT_SECONDS = 30
ROW_SECONDS = 60


@dataclass
class Crowd:
    visitors: int
    seconds: int
    by_rerun: bool = False
    milliseconds: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    training: list[bool] = field(default_factory=list)  # for each second, whether the guest's training ran

    def percentile(self, percent: int) -> float:
        return statistics.quantiles(self.milliseconds, n=100)[percent - 1]


def _record(browser: Browser, url: str) -> tuple[bytes, bytes]:
    """What a browser sends to open the Split page, and for a rerun with new text."""
    page, sent = browser.new_page(), list[bytes]()

    def keep(frame: bytes | str) -> None:
        if isinstance(frame, bytes):
            sent.append(frame)

    page.on("websocket", lambda socket: socket.on("framesent", keep))
    page.goto(url)
    settle(page)
    page.route("**/_live/*", lambda route: route.abort())  # so that the box falls back on a rerun
    page.locator("textarea").fill(MARK)
    settle(page)
    page.close()
    reruns = [frame for frame in sent if BackMsg.FromString(frame).HasField("rerun_script")]
    return reruns[0], next(frame for frame in reruns if MARK.encode() in frame)


def _keystroke(recorded: bytes, text: str) -> bytes:
    message = BackMsg.FromString(recorded)
    for widget in message.rerun_script.widget_states.widgets:
        if MARK in widget.json_value:
            widget.json_value = widget.json_value.replace(f'"{MARK}"', json.dumps(text))
    return message.SerializeToString()


def _rerun(socket: ClientConnection, request: bytes) -> bytes:
    socket.send(request)
    answer = b""
    while True:
        answer += (frame := socket.recv(TIMEOUT_SECONDS, decode=False))
        message = ForwardMsg.FromString(frame)
        if message.delta.new_element.HasField("exception"):
            raise RuntimeError(message.delta.new_element.exception.message)
        if message.HasField("script_finished"):
            return answer


def _visit(url: str, recorded: tuple[bytes, bytes], crowd: Crowd, prose: str, seed: int) -> None:
    chance, cookie = random.Random(seed), {"Cookie": f"mmkit_visitor={secrets.token_hex(16)}"}
    address = url.replace("http", "ws") + "/_stcore/stream"
    time.sleep(chance.uniform(0, 5))
    try:
        with (
            connect(address, subprotocols=[Subprotocol("streamlit")], additional_headers=cookie) as socket,
            closing(HTTPConnection(url.removeprefix("http://"), timeout=TIMEOUT_SECONDS)) as http,
        ):
            route = re.findall(rb"_live/[\w-]+", _rerun(socket, recorded[0]))[0].decode()
            start, due = chance.randrange(len(prose) - 300), time.monotonic() + chance.random()
            for key in range(crowd.seconds * KEYS_PER_SECOND):
                time.sleep(max(due - time.monotonic(), 0))
                text = f"{seed}x{key} {prose[start : start + 60 + key % 140]}"
                if crowd.by_rerun:
                    answer = _rerun(socket, _keystroke(recorded[1], text))
                else:
                    http.request("POST", f"/{route}", text.encode(), cookie)
                    answer = http.getresponse().read()
                if f"{seed}x{key} ".encode() not in answer:
                    raise RuntimeError("The answer was not to this keystroke.")
                crowd.milliseconds.append(1000 * (time.monotonic() - due))
                due += 1 / KEYS_PER_SECOND
    except Exception as error:  # whatever fails a visitor is counted
        crowd.errors.append(repr(error))


def _trainer(browser: Browser, server: Server, corpus: Corpus) -> Page:
    """A guest on the Train page, with the slowest recipe chosen."""
    visitor, page = secrets.token_hex(16), browser.new_page(locale="en-US")
    write_preferences(guest_workspace(server.home, visitor), Preferences(corpus))
    page.context.add_cookies([{"name": "mmkit_visitor", "value": visitor, "url": server.url}])
    page.goto(f"{server.url}/train")
    settle(page)
    choose(page, "Recipe", "compact")
    settle(page)
    return page


def _run(server: Server, recorded: tuple[bytes, bytes], trainer: Page, crowd: Crowd) -> Sequence[object]:
    prose, process = " ".join(Corpus().texts("val")), psutil.Process(server.pid)
    button, resident, training = trainer.locator(".st-key-train-start button"), [], crowd.training
    with ThreadPoolExecutor(crowd.visitors) as threads:
        visits = [
            threads.submit(_visit, server.url, recorded, crowd, prose, n) for n in range(crowd.visitors)
        ]
        while not all(visit.done() for visit in visits):
            training.append(button.is_disabled())
            if not training[-1]:
                button.click()
            resident.append(process.memory_info().rss / 2**20)
            trainer.wait_for_timeout(1000)
    for error in set(crowd.errors):
        warn(error)
    return (
        "fragment rerun" if crowd.by_rerun else "direct request",
        crowd.visitors,
        len(crowd.milliseconds),
        len(crowd.errors),
        *(f"{crowd.percentile(percent):.0f}" for percent in (50, 95)),
        ", ".join(f"{resident[(len(resident) - 1) * half // 2]:.0f}" for half in range(3)),
        f"{statistics.fmean(training):.0%}",
    )


def _run_all(crowds: Sequence[Crowd]) -> list[Sequence[object]]:
    """The crowds come in turn to one server."""
    data = {"MMKIT_DATA": os.environ["MMKIT_DATA"]} if "MMKIT_DATA" in os.environ else {}
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder), {"MMKIT_SHARED": "1", **data}) as server,
        sync_playwright() as playwright,
    ):
        browser = launch(playwright)
        recorded = _record(browser, server.url)
        trainer = _trainer(browser, server, Corpus(open_korean.NAME if data else "sample"))
        return [_run(server, recorded, trainer, crowd) for crowd in crowds]


def room(bench: Bench) -> Iterator[Line]:
    """A row of `benchmarks.speed`."""
    few, many = (Crowd(visitors, ROW_SECONDS * bench.repeat) for visitors in (30, 100))
    _run_all([Crowd(1, 5), few, many])  # the first visitor warms the server up
    ratio, errors = many.percentile(95) / few.percentile(95), len(few.errors + many.errors)
    ours, beside = (
        f"{c.percentile(50):.0f} / {c.percentile(95):.0f} ms, training {statistics.fmean(c.training):.0%} of the time"
        for c in (many, few)
    )
    outcome = f"{ratio:.1f}x at p95 (at most 2x); {errors} errors"
    yield "A room of 100 typing, p50 / p95", ours, f"30: {beside}", outcome, ratio <= 2 and not errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    crowds = [
        Crowd(1, 10),
        *(Crowd(options.visitors, options.seconds, by_rerun) for by_rerun in (False, True)),
    ]
    rows = _run_all(crowds)
    memory = "Server MiB: start, middle, end"
    print_table(("Path", "Visitors", "Keys", "Errors", "p50 ms", "p95 ms", memory, "Time training"), rows)


if __name__ == "__main__":
    main()
