"""One app and one Chromium for the browser tests. Each test gets a new visitor and an empty workspace."""

import json
import re
import shutil
from contextlib import suppress
from functools import cache

import psutil
import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.driver import ROOT, launch, patience_ms, serve, settle

SHARED_DATA = ROOT.parent / "shared" / "data"
# These halve the processor time of a page load. Benchmarks measure a browser without them.
THRIFTY = (
    "--process-per-site",
    "--fake-vsync-rate=20",
    "--disable-smooth-scrolling",
    "--js-flags=--no-maglev --no-opt --min-semi-space-size=64 --initial-old-space-size=512 --single-threaded-gc",
)
# An animation that runs while a test waits would take processor time from the work that it waits for.
NO_ENDLESS_ANIMATIONS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`* { animation-iteration-count: 1 !important }
        progress:indeterminate { visibility: hidden }`);
    document.adoptedStyleSheets = [sheet];
}"""
# A page then loads the chart library only if it has a chart.
SAVES_DATA = "Object.defineProperty(navigator.connection, 'saveData', { value: true, configurable: true })"


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright, *THRIFTY)
        except Error:
            if SHARED_DATA.is_dir():
                raise
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def running_server(browser, tmp_path_factory):
    data = {"MMKIT_DATA": str(SHARED_DATA)} if SHARED_DATA.is_dir() else {}
    with serve(tmp_path_factory.mktemp("app"), {"MMKIT_OFFLINE": "1", **data}) as server:
        yield server


@pytest.fixture
def server(running_server, request):
    """Without the reference data it runs on the stand-in, so a test that needs MiniMind asks for `shared_data`."""
    shutil.rmtree(running_server.home, ignore_errors=True)
    failed_before = request.session.testsfailed
    yield running_server
    if (
        request.session.testsfailed > failed_before
    ):  # a job that it left running would fail the next tests too
        for worker in psutil.Process(running_server.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                worker.kill()


@pytest.fixture(scope="session")
def profile(browser):
    """Browser profiles that outlive a test, because a page loads in half the time once its scripts are compiled."""

    @cache
    def of(number, options):
        usual = {"viewport": {"width": 1400, "height": 1000}, "locale": "en-US", "reduced_motion": "reduce"}
        context = browser.new_context(**usual | json.loads(options))
        context.add_init_script(NO_ENDLESS_ANIMATIONS)
        context.add_init_script(SAVES_DATA)
        # This page keeps the site's process alive between tests. It never reaches a socket.
        blank = context.new_page()
        blank.route("**", lambda route: route.fulfill(body=""))
        blank.goto("http://127.0.0.1/")
        return context

    return of


@pytest.fixture
def new_page(profile):
    """Opens pages of separate visitors. No page may crash, or ask anything of another machine.

    Put routes, listeners and scripts on the page. Its context is used again, without cookies and storage.
    """
    contexts, outside = [], []
    expect.set_options(timeout=patience_ms())

    def note(request):
        if request.url.startswith("http") and not re.match(r"\w+://(127.0.0.1|lab.localhost):", request.url):
            outside.append(request.url)

    def open_page(**options):
        viewport = options.pop("viewport", None)
        contexts.append(context := profile(len(contexts), json.dumps(options)))
        context.set_default_timeout(patience_ms())
        context.on("request", note)
        page = context.new_page()
        if viewport:
            page.set_viewport_size(viewport)
        return page

    yield open_page
    crashes = []
    for context in contexts:
        context.remove_listener("request", note)
        context.clear_cookies()
        context.clear_permissions()
        for page in context.pages[1:]:
            crashes += page.get_by_test_id("stException").all_inner_texts()
            with suppress(Error):  # a blank page has no storage
                page.evaluate("localStorage.clear()")
            page.close()
    assert (crashes, outside) == ([], [])


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def visit(server, page):
    def go(path="/", lang="en"):
        page.goto(f"{server.url}{path}{'&' if '?' in path else '?'}lang={lang}")
        settle(page)
        return page

    return go
