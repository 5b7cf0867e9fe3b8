"""A shared room: simulated visitors type on the Split page while one more trains in Chromium.

python -m benchmarks.room [--visitors 30] [--seconds 60]

Each visitor replays, over a WebSocket of its own, the messages that a real browser sent for a keystroke.
A keystroke's time runs from when it was due until the server has sent the whole answer to it.
"""

import argparse
import asyncio
import json
import os
import random
import secrets
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

from mmkit.cli.output import print_table, say
from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.store.guests import guest_workspace
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import Server, launch, serve, settle

KEYS_PER_SECOND = 2
MARK = "MARK"  # typed in the real browser, and replaced by each visitor's text
TIMEOUT_SECONDS = 30


@dataclass
class Tally:
    milliseconds: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def _record(browser: Browser, url: str) -> tuple[bytes, bytes]:
    """What a browser sends to open the Split page, and for one keystroke."""
    page, sent = browser.new_page(), list[bytes]()
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(bytes(frame))))
    page.goto(url)
    settle(page)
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


async def _ask(socket: ClientConnection, request: bytes) -> bytes:
    await socket.send(request)
    answer = b""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while True:
            answer += (frame := await socket.recv(decode=False))
            message = ForwardMsg.FromString(frame)
            if message.delta.new_element.HasField("exception"):
                raise RuntimeError(message.delta.new_element.exception.message)
            if message.HasField("script_finished"):
                return answer


async def _visit(
    url: str, recorded: tuple[bytes, bytes], prose: str, seconds: int, seed: int, tally: Tally
) -> None:
    chance, cookie = random.Random(seed), {"Cookie": f"mmkit_visitor={secrets.token_hex(16)}"}
    address = url.replace("http", "ws") + "/_stcore/stream"
    try:
        await asyncio.sleep(chance.uniform(0, 5))
        async with connect(
            address, subprotocols=[Subprotocol("streamlit")], additional_headers=cookie
        ) as socket:
            await _ask(socket, recorded[0])
            start, due = chance.randrange(len(prose) - 300), time.monotonic() + chance.random()
            for key in range(seconds * KEYS_PER_SECOND):
                await asyncio.sleep(max(due - time.monotonic(), 0))
                text = f"{seed}x{key} {prose[start : start + 60 + key % 140]}"
                if f"{seed}x{key} ".encode() not in await _ask(socket, _keystroke(recorded[1], text)):
                    raise RuntimeError("The answer was not to this keystroke.")
                tally.milliseconds.append(1000 * (time.monotonic() - due))
                due += 1 / KEYS_PER_SECOND
    except Exception as error:  # whatever fails a visitor is counted
        tally.errors.append(repr(error))


async def _room(url: str, recorded: tuple[bytes, bytes], visitors: int, seconds: int) -> Tally:
    tally, prose = Tally(), " ".join(Corpus().texts("val"))
    await asyncio.gather(*(_visit(url, recorded, prose, seconds, seed, tally) for seed in range(visitors)))
    return tally


def _trainer(browser: Browser, server: Server, corpus: Corpus) -> Page:
    """A guest on the Train page, with the slowest recipe chosen."""
    visitor, page = secrets.token_hex(16), browser.new_page(locale="en-US")
    write_preferences(guest_workspace(server.home, visitor), Preferences(corpus))
    page.context.add_cookies([{"name": "mmkit_visitor", "value": visitor, "url": server.url}])
    page.goto(f"{server.url}/train")
    settle(page)
    page.locator(".st-key-train-recipe").get_by_role("combobox").click()
    page.get_by_role("option", name="compact").click()
    settle(page)
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    data = {"MMKIT_DATA": os.environ["MMKIT_DATA"]} if "MMKIT_DATA" in os.environ else {}
    corpus = Corpus(open_korean.NAME if data else "sample")
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder), {"MMKIT_SHARED": "1", **data}) as server,
        sync_playwright() as playwright,
        ThreadPoolExecutor(1) as thread,
    ):
        browser, process = launch(playwright), psutil.Process(server.pid)
        recorded, page = _record(browser, server.url), _trainer(browser, server, corpus)
        alone = thread.submit(asyncio.run, _room(server.url, recorded, 1, 10)).result()
        crowd = thread.submit(asyncio.run, _room(server.url, recorded, options.visitors, options.seconds))
        button, resident, training = page.locator(".st-key-train-start button"), [], []
        while not crowd.done():
            training.append(button.is_disabled())
            if not training[-1]:
                button.click()
            resident.append(process.memory_info().rss / 2**20)
            page.wait_for_timeout(1000)
        rows = []
        for visitors, tally in ((1, alone), (options.visitors, crowd.result())):
            cuts = statistics.quantiles(tally.milliseconds, n=100)
            rows.append(
                (
                    visitors,
                    len(tally.milliseconds),
                    len(tally.errors),
                    *(f"{cuts[p]:.0f}" for p in (49, 94, 98)),
                )
            )
        print_table(("Visitors", "Keystrokes", "Errors", "p50 ms", "p95 ms", "p99 ms"), rows)
        quarters = ", ".join(f"{resident[(len(resident) - 1) * n // 4]:.0f}" for n in range(5))
        say(f"Server MiB, at the start and after each quarter: {quarters}")
        say(f"A guest was training on {corpus.name} for {statistics.fmean(training):.0%} of the time.")
        for error in {*alone.errors, *crowd.result().errors}:
            say(error)


if __name__ == "__main__":
    main()
