"""Adding a tokenizer from the Hub, which a server on loopback plays."""

import os
import threading

from playwright.sync_api import expect

from tests.browser.driver import ROOT, open_link, serve_briefly, settle
from tests.mirror import mirror
from tests.tokenizer.test_hub import FakeHub

REFUSALS = {
    "gated": (403, {"X-Error-Code": "GatedRepo"}, "is gated"),
    "missing": (404, {"X-Error-Code": "RepoNotFound"}, "Check the spelling"),
    "busy": (429, {}, "HTTP 429"),
}
# The client waits for half a minute between its retries. Python runs this file at start, in the workers too.
IMPATIENT = "import time\nsleep = time.sleep\ntime.sleep = lambda seconds: sleep(min(seconds, 0.1))\n"


def test_each_answer_of_the_hub_is_explained_and_a_download_outlives_a_click(page, tmp_path, shared_data):
    hub, may_answer, is_cut = FakeHub(), threading.Event(), {"cut"}

    def answer(path):
        model = path.split("/")[2]
        if model in REFUSALS:
            return REFUSALS[model][0], b"", REFUSALS[model][1]
        if model == "slow":
            may_answer.wait(300)
        status, body, headers = hub.answer(path)
        if model in is_cut and body:
            return status, body[: len(body) // 2], {**headers, "Content-Length": len(body)}
        return status, body, headers

    def add(model):
        page.get_by_role("button", name="Add", exact=True).click()
        page.get_by_placeholder("openai-community/gpt2").fill(f"some/{model}")
        page.get_by_role("button", name="Load", exact=True).click()

    (tmp_path / "sitecustomize.py").write_text(IMPATIENT)
    with mirror(answer) as (url, hub.asked):
        settings = {
            "MMKIT_DATA": str(shared_data),
            "HF_ENDPOINT": url,
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)]),
        }
        with serve_briefly(tmp_path, settings) as app:
            page.goto(f"{app.url}/?tok=bytes")
            errors = {model: row[2] for model, row in REFUSALS.items()} | {"cut": "did not deliver"}
            for model, words in errors.items():
                add(model)
                expect(page.locator(".mm-error", has_text=f"some/{model}")).to_contain_text(words)
                expect(page.locator("[data-tokenizer]")).to_have_count(1)

            is_cut.clear()
            add("cut")
            expect(page.locator('[data-tokenizer="some/cut"]')).to_be_visible()
            expect(page.locator(".mm-error")).to_have_count(0)

            add("slow")
            page.get_by_role("radio", name="Chat").click()
            expect(page.get_by_label("Turn 2")).to_be_visible()
            open_link(page, "How BPE works")
            may_answer.set()
            open_link(page, "Split")
            expect(page.locator('[data-tokenizer="some/slow"]')).to_be_visible()
            settle(page)
            assert "mode=chat" in page.url
