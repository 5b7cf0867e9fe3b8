"""The Export page: one click gives a true zip, and uploaded zips are graded."""

import csv
import io
import zipfile

from playwright.sync_api import expect

from mmkit.corpus.corpus import Corpus
from mmkit.lab.steps import STEP_FILES
from mmkit.store.workspace import Workspace
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import settle
from tests.browser.test_lab import export_zip


def as_upload(name, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return {"name": name, "mimeType": "application/zip", "buffer": buffer.getvalue()}


def test_each_zip_matches_the_page_and_a_class_is_graded(shared_data, server, visit, tmp_path):
    page = visit("/export")
    whole = export_zip(page)
    assert {*STEP_FILES, "data/pretrain.jsonl"} <= set(whole)

    page.get_by_role("checkbox", name="Include the corpus").evaluate("(box) => box.click()")
    assert [name for name in export_zip(page) if name.startswith("data/")] == []  # with no wait in between

    handout = export_zip(page, "Download the handout")
    assert {"TASK.ko.md", "borrowed/tokenizer.json", "data/pretrain.jsonl"} <= set(handout)
    assert set(handout).isdisjoint(STEP_FILES)

    page.get_by_role("tab", name="Check and grade").click()
    box, wrong = page.locator(".stFileUploader input[type=file]").last, whole | {"own.json": "{}"}
    expect(page.get_by_text("Upload your own zip")).to_be_visible()
    settle(page)
    box.set_input_files(as_upload("<b>나</b>.zip", wrong))
    expect(page.get_by_text("passes 7 of the eight steps")).to_be_visible()
    expect(page.locator('.mm-grades tr:has([data-verdict="False"])')).to_contain_text("5. own.json")

    settle(page)
    box.set_input_files([as_upload("가.zip", whole), as_upload("=나.zip", wrong)])
    expect(page.get_by_text("1 of 2 submissions passed")).to_be_visible()
    settle(page)
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the table").click()
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert {row["Submission"]: row["Passed"] for row in rows} == {"가.zip": "8", "'=나.zip": "7"}

    (diary := tmp_path / "diary.txt").write_text("".join(f"비밀 {n}\n" for n in range(99)), encoding="utf-8")
    write_preferences(Workspace(server.home), Preferences(Corpus(train=str(diary))))  # as another tab does
    page.get_by_role("button", name="Download the handout").click()
    expect(page.get_by_text("in another tab, so nothing was downloaded")).to_be_visible()
