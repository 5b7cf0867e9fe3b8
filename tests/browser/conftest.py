"""One app and one Chromium for the browser tests. Each test gets a new visitor and an empty workspace."""

import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser.driver import PATIENCE_MS, ROOT, launch, serve, settle

SHARED_DATA = ROOT.parent / "shared" / "data"
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright)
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
def server(running_server):
    """Without the reference data it runs on the stand-in, so a test that needs MiniMind asks for `shared_data`."""
    shutil.rmtree(running_server.home, ignore_errors=True)
    return running_server


@pytest.fixture
def new_page(browser):
    """Opens pages of separate visitors. No page may crash, or ask anything of another machine."""
    contexts, outside = [], []

    def note(request):
        if request.url.startswith("http") and "//127.0.0.1:" not in request.url:
            outside.append(request.url)

    def open_page(**options):
        context = browser.new_context(
            **{"viewport": {"width": 1400, "height": 1000}, "locale": "en-US", **options}
        )
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", note)
        contexts.append(context)
        return context.new_page()

    yield open_page
    pages = [page for context in contexts for page in context.pages]
    crashes = [text for page in pages for text in page.get_by_test_id("stException").all_inner_texts()]
    for context in contexts:
        context.close()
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
