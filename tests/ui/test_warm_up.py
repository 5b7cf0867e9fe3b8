"""What the server prepares at start is just what the pages ask for."""

import asyncio
import gc
import runpy
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from mmkit.jobs.queue import ASKED, FOR_PAGES
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.saved import save_named
from mmkit.training.train import train
from mmkit.ui import jobs, warm_up
from mmkit.ui.room import server
from tests.browser.driver import ROOT
from tests.ui.test_jobs import run


@pytest.fixture
def prepared(monkeypatch):
    monkeypatch.setattr(warm_up, "_compile", lambda: None)  # The first worker then compiles, if it has to.
    warm_up._warm_up(for_guests=False)
    yield
    ASKED.close()
    FOR_PAGES.close()


def test_no_page_computes_its_first_figure_after_the_warm_up(prepared, monkeypatch):
    asked, found, computed = [], [], jobs.computed

    class Asked(BaseException):
        """Ends a page at its first request."""

    def first_request(task, **arguments):
        asked.append(task.__name__)
        kept = jobs._kept_for(task).cache_info().misses
        found.append(
            computed(task, **arguments) is not None and jobs._kept_for(task).cache_info().misses == kept
        )
        raise Asked

    def draw(name):
        with pytest.raises(Asked):
            runpy.run_path(f"{ROOT}/pages/{name}.py")

    monkeypatch.setattr(jobs, "computed", first_request)
    monkeypatch.setattr(jobs, "_submit", lambda *_: pytest.fail(f"{asked[-1]} was not prepared"))
    for name in ("lesson", "size", "export", "languages", "decide"):
        run(lambda name=name: draw(name))
    assert found == [True] * 5, asked


def test_the_preview_is_kept_under_a_tokenizer_that_was_trained_meanwhile(monkeypatch):
    depended_on = []
    monkeypatch.setattr(warm_up, "_compile", lambda: None)
    monkeypatch.setattr(warm_up, "_in_server", lambda *_: save_named(train(300), "early", Workspace()))
    monkeypatch.setattr(ASKED, "warm_up", lambda job: None)
    monkeypatch.setattr(jobs, "ahead", lambda task, depends_on=None, **_: depended_on.append(depends_on))
    warm_up._warm_up(for_guests=False)
    assert depended_on[0].name == "early"


def test_pandas_is_whole_before_any_thread_draws_and_the_server_ends_its_chores(monkeypatch):
    order = []
    monkeypatch.setattr(server, "gc", Mock())
    monkeypatch.setattr(server, "minimind", Mock())
    monkeypatch.setattr(server.st, "get_option", {"server.headless": True}.get)
    monkeypatch.setattr(server, "_own_url", str)
    monkeypatch.setattr(server, "is_shared", lambda: False)
    monkeypatch.setattr(server, "_allow_more_open_files", Mock())
    monkeypatch.setattr(server, "import_module", order.append)
    monkeypatch.setattr(warm_up, "start", lambda **_: order.append("warm-up"))

    async def serve():
        asyncio.get_running_loop().set_exception_handler(lambda _, found: order.append(found["message"]))
        async with server.lifespan(None):
            await asyncio.sleep(0)

    with ThreadPoolExecutor(1) as thread:  # After a browser test, this thread has an event loop already.
        thread.submit(asyncio.run, serve()).result()
    gc.collect()  # A future tells of its unseen exception when it is freed.
    assert order == ["pandas", "warm-up"]
