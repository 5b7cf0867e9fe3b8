"""The whole lab in a browser, as a newcomer does it."""

import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from mmkit.corpus.corpus import Corpus
from mmkit.lab.steps import STEP_FILES
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import ROOT, choose, free_port, serve_briefly, settle, train_on_page

TITLES = ("Train", "Split", "Size", "Corpus", "Vocabulary", "How BPE works", "Languages", "Decide", "Export")


def export_zip(page, button="Export artifacts"):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    with zipfile.ZipFile(download.value.path()) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def go_to(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
    expect(page.locator(".mm-header h1")).to_have_text(title)
    settle(page)


def drawn_ids(page, name):
    tokens = page.locator(f'[data-tokenizer="{name}"] [data-token-id]')
    return tokens.evaluate_all("(tokens) => tokens.map((token) => +token.dataset.tokenId)")


def test_type_train_and_export(shared_data, visit, server, new_page, tmp_path):
    page = visit("/?text=")
    page.locator("textarea").focus()
    keyboard = page.context.new_cdp_session(page)
    for step in "ㅇ아안":
        keyboard.send("Input.imeSetComposition", {"text": step, "selectionStart": 1, "selectionEnd": 1})
        expect(page.locator('[data-tokenizer="minimind"] .tv-char')).to_have_text([step])
    keyboard.send("Input.insertText", {"text": "안"})

    go_to(page, "Train")
    train_on_page(page, 700)
    go_to(page, "Split")
    ours = load_tokenizer(server.home / "tokenizers" / "ours-700")
    assert (ours.vocab_size, drawn_ids(page, "ours-700")) == (700, ours.encode("안"))

    go_to(page, "Export")
    files = export_zip(page)
    example = ROOT / "artifacts" / "example"
    assert [name for name in STEP_FILES if files[name] != (example / name).read_bytes()] == []
    assert files["last_trained/tokenizer.json"].decode() == ours.source
    assert files == {name: (server.home / "export" / name).read_bytes() for name in files}

    (tmp_path / "report.html").write_bytes(files["report.html"])
    report = new_page()
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.locator("article:visible .cartesianlayer")).to_have_count(2)


def test_every_page_works_without_minimind_and_an_uploaded_copy_outlives_a_restart(
    shared_data, page, tmp_path
):
    port = free_port()  # one port, so that the browser keeps the app's scripts
    with serve_briefly(tmp_path, {"MMKIT_OFFLINE": "1"}, port) as cold:
        page.goto(f"{cold.url}/train")  # a deep link as the server's first visit
        for title in TITLES:
            go_to(page, title)
            expect(page.locator("[data-corpus]")).to_have_text("Corpus: sample")
            expect(page.locator(".st-key-stand-in")).to_contain_text("“bytes”")
            assert page.locator(".mm-error, [data-testid=stException]").all_inner_texts() == []
        files = export_zip(page)
        left_out = json.loads(files["manifest.json"])["left_out"]
        assert [name for name in STEP_FILES if name not in files] == left_out

        page.get_by_role("button", name="Upload a copy").click()
        form = page.get_by_test_id("stPopoverBody")
        form.locator("input[type=file]").set_input_files(
            list(shared_data.glob("jingyaogong/minimind/model/*"))
        )
        expect(form.get_by_role("button", name="Remove tokenizer_config.json")).to_be_visible()
        settle(page)
        form.get_by_role("button", name="Load", exact=True).click()
        expect(page.locator(".st-key-stand-in")).to_have_count(0)
        page.goto("about:blank")
    with serve_briefly(tmp_path, {"MMKIT_OFFLINE": "1"}, port) as second:
        page.goto(f"{second.url}/export")
        expect(page.locator(".mm-header h1")).to_have_text("Export")
        settle(page)
        assert json.loads(export_zip(page)["minimind_vocab.json"])["bos_id"] == 1


def test_a_refused_size_names_the_floor_and_a_job_survives_a_reload_until_cancelled(
    shared_data, visit, server
):
    page = visit("/train")
    train_on_page(page, 100, wait=False)
    expect(page.locator(".mm-error")).to_contain_text("259")
    write_preferences(Workspace(server.home), Preferences(Corpus("open-korean")))
    choose(page, "Recipe", "compact")
    train_on_page(page, 32_000, wait=False)
    expect(page.locator(".st-key-job-train")).to_be_visible()
    with page.expect_response(lambda answer: "/_live/" in answer.url and answer.ok):
        page.reload()  # the bar asks for its progress without a rerun
    page.locator(".st-key-job-train").get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled. Nothing was changed.")).to_be_visible()
    assert not list(server.home.glob("tokenizers/*"))


def test_extending_on_the_page_draws_the_gain(visit, server):
    page = visit("/train")
    page.get_by_text("Extend a tokenizer").click()
    page.get_by_role("button", name=re.compile("Extend$")).click()
    expect(page.get_by_text("1,024 added tokens take the held-out text from")).to_be_visible()
    [saved] = server.home.glob("tokenizers/*")
    assert len(json.loads((saved / "extension.json").read_bytes())["new_tokens"]) == 1024


@pytest.mark.parametrize(
    ("locale", "title", "other"), [("ko-KR", "내보내기", "Export"), ("de-DE", "Export", "내보내기")]
)
def test_the_language_follows_the_browser_and_the_switch(server, new_page, locale, title, other):
    page = new_page(locale=locale)
    page.goto(f"{server.url}/export")
    expect(page.locator(".mm-header h1")).to_have_text(title)
    settle(page)
    page.get_by_text("English" if other == "Export" else "한국어", exact=True).click()
    expect(page.locator(".mm-header h1")).to_have_text(other)
    settle(page)
    page.reload()
    expect(page.locator(".mm-header h1")).to_have_text(other)
