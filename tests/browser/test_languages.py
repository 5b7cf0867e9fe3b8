"""The Languages page: NTREX, the built-in pairs and an uploaded table."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect

from mmkit.languages.parity import Parity
from mmkit.store.results import load_result
from mmkit.store.workspace import Workspace
from tests.browser.driver import serve, settle


def test_it_opens_on_ntrex_with_minimind(visit, expected):
    page, counts = visit("/languages"), expected["minimind_tokens_on_ntrex"]
    expect(page.locator(".mm-card").first).to_contain_text(
        f"Korean {counts['ko']:,} tokens, English {counts['en']:,}"
    )
    expect(page.get_by_text("NTREX-128, 1,997")).to_be_visible()
    page.get_by_text("Japanese", exact=True).and_(page.locator("p")).click()
    page.get_by_text("512", exact=True).click()
    fitting = 512 * 1997 // counts["ja"]
    expect(page.get_by_text(f"and {fitting} in Japanese")).to_be_visible()


def test_an_uploaded_table_is_counted_drawn_and_kept(visit, server):
    page = visit("/languages", "ko")
    page.get_by_text("내장 문장 쌍", exact=True).click()
    expect(page.get_by_text("모델이 작성한")).to_be_visible()
    page.get_by_text("내 표", exact=True).click()
    content = "한국어;영어\r\n**똠**방각하;Hi\r\n좋은 아침;Good morning\r\n".encode("cp949")
    upload = page.locator(".st-key-languages-upload input[type=file]")
    upload.set_input_files({"name": "내 표.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_text("내 표.csv(내 표, 2행)")).to_be_visible()
    settle(page)
    kept = load_result(Workspace(server.home), "parity", Parity)
    name, costs = next(iter(kept.costs.items()))
    worst = page.locator(f".st-key-languages-other [data-tokenizer={name}]")
    expect(worst.locator("[data-token-id]")).to_have_count(costs["ko"].worst[0].tokens)
    assert "".join(worst.locator(".tv-char").all_text_contents()) == "**똠**방각하"


def test_one_click_downloads_ntrex(new_page, shared_data, tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=shared_data)
    ) as mirror:
        Thread(target=mirror.serve_forever, daemon=True).start()
        with serve(tmp_path, {"MMKIT_DATA": f"http://127.0.0.1:{mirror.server_port}"}) as server:
            page = new_page()
            page.goto(f"{server.url}/languages")
            expect(page.get_by_text("100 built-in Korean and English pairs")).to_be_visible()
            page.get_by_role("button", name="Download NTREX").click()
            expect(page.get_by_text("NTREX-128, 1,997")).to_be_visible()
            expect(page.get_by_role("button", name="Download NTREX")).to_have_count(0)
        mirror.shutdown()
