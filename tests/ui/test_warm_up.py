"""What the server prepares at start is just what the pages ask for."""

import runpy

import pytest

from mmkit.jobs.queue import ASKED, FOR_PAGES
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.saved import save_named
from mmkit.training.train import train
from mmkit.ui import jobs, warm_up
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
