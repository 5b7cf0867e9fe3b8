"""What a visitor has started is finished, whatever they click next."""

from playwright.sync_api import expect

from mmkit.store.workspace import Workspace
from mmkit.ui.preferences import read_preferences
from tests.browser.driver import open_link, settle

# Each click is sent by itself, sooner than the app can answer the one before.
QUICK_CLICKS = """async (names) => {
    for (const name of names) {
        document.querySelector(`[class*=st-key-corpus-${name}] input`).click();
        await new Promise((done) => setTimeout(done, 15));
    }
}"""


def test_a_corpus_is_taken_on_another_page_and_quick_changes_all_count(server, visit, tmp_path):
    lines = "".join(f"{number}번째 줄에는 {number % 97}가지 이야기가 있습니다.\n" for number in range(20_000))
    (path := tmp_path / "이야기.txt").write_text(lines, encoding="utf-8")
    page = visit("/corpus?files=true&options=true")
    page.get_by_placeholder("data/train/*.jsonl").fill(str(path))
    page.get_by_role("button", name="Use these files").click()
    expect(page.get_by_text("stays in use").or_(page.get_by_text("Corpus: 이야기")).first).to_be_attached()
    open_link(page, "How BPE works")
    expect(page.locator("[data-corpus]")).to_contain_text("이야기")

    open_link(page, "Corpus")
    page.evaluate(QUICK_CLICKS, ["skip_bad", "raw", "keep_personal"])
    settle(page)
    corpus = read_preferences(Workspace(server.home)).corpus
    assert (corpus.skip_bad, corpus.raw, corpus.keep_personal) == (True, True, True)
