"""The Languages page: NTREX, the built-in pairs and an uploaded table."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect

from mmkit.languages.parity import Parity
from mmkit.store.results import load_result
from mmkit.store.workspace import Workspace
from mmkit.ui.assets import area
from tests.browser.driver import serve_briefly
from tests.browser.screen import PROJECTOR, in_sight, unfold
from tests.browser.test_split import wait_for_url


def test_choices_are_in_the_url_and_only_a_click_stores_a_result(visit, page, server, expected, tmp_path):
    page.set_viewport_size(PROJECTOR)
    visit("/languages?present=true")
    expect(page.locator(".barlayer .point")).to_have_count(8)
    in_sight(page, ".barlayer .point", ".legend", ".xtitle")
    counts = expected["minimind_tokens_on_ntrex"]
    totals = f"Korean {counts['ko']:,} tokens, English {counts['en']:,}"
    expect(page.get_by_text(totals)).to_be_visible()
    unfold(page, "Sentence by sentence")
    page.get_by_role("radio", name="Japanese").click()
    page.get_by_role("radio", name="512", exact=True).click()
    expect(page.get_by_text(f"and {512 * 1997 // counts['ja']} in Japanese")).to_be_visible()
    wait_for_url(page, language="ja", window="512")

    page.get_by_role("radio", name="Your table").click()
    content = "한국어;영어\r\n**똠**방각하;Hi\r\n좋은 아침;Good morning\r\n".encode("cp949")
    upload = page.locator("input[type=file]")
    upload.set_input_files({"name": "내 표.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_text("내 표.csv (rows: 2)")).to_be_visible()
    page.wait_for_function("() => location.search.includes('table=')")
    page.reload()
    expect(page.get_by_text("With minimind, 512 tokens hold")).to_be_visible()
    assert load_result(Workspace(server.home), "parity", Parity) is None

    page.get_by_role("button", name="Keep for the export").click()
    expect(page.get_by_role("button", name="Kept for the export")).to_be_disabled()
    kept = load_result(Workspace(server.home), "parity", Parity)
    worst = page.locator(f"{area('languages-other')} [data-tokenizer=minimind]")
    expect(worst.locator("[data-token-id]")).to_have_count(kept.costs["minimind"]["ko"].worst[0].tokens)
    assert "".join(worst.locator(".tv-char").all_text_contents()) == "**똠**방각하"

    # The table in use is named beside its result, and no other is.
    uploaded = page.get_by_role("button", name="내 표.csv")
    page.get_by_role("radio", name="NTREX").click()
    expect(page.get_by_text(totals)).to_be_visible()
    page.get_by_role("radio", name="Your table").click()
    expect(uploaded).to_be_visible()
    upload.set_input_files({"name": "둘째.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_text("둘째.csv (rows: 2)")).to_be_visible()
    (other := tmp_path / "other.csv").write_text("ko,en\n안녕하세요,Hello\n", encoding="utf-8")
    page.get_by_label("Or its path").fill(str(other))
    page.keyboard.press("Enter")
    expect(page.get_by_text("other.csv (rows: 1)")).to_be_visible()
    expect(page.get_by_text("둘째.csv")).to_have_count(0)
    expect(page.get_by_role("button", name="Keep for the export")).to_be_enabled()


def test_one_click_downloads_ntrex(new_page, shared_data, tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=shared_data)
    ) as mirror:
        Thread(target=mirror.serve_forever, daemon=True).start()
        with serve_briefly(tmp_path, {"MMKIT_DATA": f"http://127.0.0.1:{mirror.server_port}"}) as server:
            page = new_page()
            page.goto(f"{server.url}/languages")
            expect(page.get_by_text("100 built-in Korean and English pairs")).to_be_visible()
            page.get_by_role("button", name="Download NTREX").click()
            expect(page.get_by_text("NTREX-128, 1,997")).to_be_visible()
            expect(page.get_by_role("button", name="Download NTREX")).to_have_count(0)
        mirror.shutdown()
