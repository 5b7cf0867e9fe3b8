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
from tests.lab.students import under


def as_upload(name, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return {"name": name, "mimeType": "application/zip", "buffer": buffer.getvalue()}


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export artifacts").click()
    settle(page)
    return download.value.path().read_bytes()


def made_at(server):
    """Every export that is computed stages its files in the workspace, which changes that folder's time."""
    return server.home.stat().st_mtime_ns


def test_each_zip_matches_the_page_and_a_class_is_graded(shared_data, server, visit, tmp_path):
    page = visit("/export")
    expect(page.locator(".mm-card")).to_have_count(2)
    expect(page.locator(".st-key-export-preview")).to_have_count(0)
    first, made = downloaded(page), made_at(server)
    assert (downloaded(page), made_at(server)) == (first, made)  # The second click reuses the export.
    (server.home / "export" / "own.json").unlink()
    whole = export_zip(page)
    assert {*STEP_FILES, "data/pretrain.jsonl"} <= set(whole)

    page.get_by_role("checkbox", name="Include the corpus").evaluate("(box) => box.click()")
    assert [name for name in export_zip(page) if name.startswith("data/")] == []  # with no wait in between

    page.get_by_text("Include the corpus", exact=True).click()
    expect(page.get_by_text("Your browser is downloading")).to_have_count(0)  # That zip had no corpus.

    handout = export_zip(page, "Download the handout")
    assert {"TASK.ko.md", "starter.ipynb", "borrowed/tokenizer.json", "data/pretrain.jsonl"} <= set(handout)
    assert set(handout).isdisjoint(STEP_FILES)

    page.get_by_role("tab", name="Check and grade").click()
    box, wrong = page.locator(".stFileUploader input[type=file]").last, whole | {"own.json": "{}"}
    expect(page.get_by_text("Upload your own zip")).to_be_visible()
    settle(page)
    box.set_input_files(as_upload("<b>나</b>.zip", wrong))
    expect(page.get_by_text("passes 7 of the eight steps")).to_be_visible()
    expect(page.locator('.mm-grades tr:has([data-verdict="False"])')).to_contain_text("5. own.json")

    settle(page)
    page.get_by_role("button", name="Start again").click()
    expect(page.locator(".mm-grades")).to_have_count(0)
    settle(page)
    eight, data = {name: whole[name] for name in STEP_FILES}, "data/pretrain_val.jsonl"
    course = {"가/work.zip": as_upload("", whole)["buffer"], "가/report.md": "초안", "명단.txt": "-"}
    course |= under("나", handout | eight) | under(
        "다", handout | eight | {data: handout[data].split(b"\n")[0]}
    )
    course |= under("라", handout | eight)
    box.set_input_files(as_upload("1반.zip", course))
    expect(page.get_by_text("4 of 5 submissions passed")).to_be_visible()
    expect(page.locator(".mm-grades tbody tr").first).to_contain_text("Two versions of report.md differ")
    expect(page.locator("[data-flag=exported]")).to_have_count(4)

    settle(page)
    box.set_input_files(as_upload("=늦음.zip", wrong))
    expect(page.get_by_text("4 of 6 submissions passed")).to_be_visible()
    settle(page)
    box.set_input_files(as_upload("=늦음.zip", wrong | {"notes.txt": "-"}))
    expect(page.get_by_text("4 of 7 submissions passed")).to_be_visible()
    page.get_by_role("button", name="Keep only the latest").click()
    expect(page.get_by_text("4 of 6 submissions passed")).to_be_visible()
    settle(page)
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the table").click()
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    passed = dict.fromkeys("가나다라", "8") | {"명단.txt": "0", "'=늦음.zip": "7"}
    assert {row["Submission"]: row["Passed"] for row in rows} == passed
    assert rows[0]["flags"] == "exported same_report"

    (diary := tmp_path / "diary.txt").write_text("".join(f"비밀 {n}\n" for n in range(99)), encoding="utf-8")
    write_preferences(Workspace(server.home), Preferences(Corpus(train=str(diary))))  # as another tab does
    page.get_by_role("button", name="Download the handout").click()
    expect(page.get_by_text("in another tab, so nothing was downloaded")).to_be_visible()
