"""The Corpus page."""

from playwright.sync_api import expect

from tests.browser.driver import choose, settle

TEXT = "\n".join(f"{n}번째 문장입니다." for n in range(100))


def submit(page):
    page.get_by_role("button", name="Use these files").click()
    settle(page)


def test_an_upload_with_several_columns_offers_a_choice(visit):
    page = visit("/corpus")
    expect(page.get_by_text("The sample is model-written")).to_be_visible()
    rows = "".join(f"{n}번 질문,<b>**답** {n}</b>\r\n" for n in range(100))
    page.get_by_role("button", name="Choose files").click()
    page.locator("input[type=file]").first.set_input_files(
        {"name": "문답.csv", "mimeType": "text/csv", "buffer": f"Q,A\r\n{rows}".encode("cp949")}
    )
    expect(page.get_by_role("button", name="Remove 문답.csv")).to_be_visible()
    submit(page)
    expect(page.locator("[data-corpus]")).to_have_text("Corpus: sample")
    choose(page, "Text column", "A")
    page.get_by_role("button", name="Use this column").click()
    expect(page.locator(".mm-lead")).to_contain_text("문답.csv has 100 records")
    expect(page.get_by_text("문답.csv was read as CP949.")).to_be_visible()
    expect(page.get_by_role("cell", name="<b>**답** 1</b>", exact=True)).to_have_count(1)
    expect(visit("/corpus", lang="ko").locator("[data-corpus]")).to_have_text("말뭉치: 문답.csv")


def test_a_broken_file_leaves_the_corpus_in_use_until_it_is_skipped(visit, tmp_path):
    (train := tmp_path / "train.txt").write_bytes(TEXT.encode() + b"\n\xff\n")
    (val := tmp_path / "val.txt").write_bytes("0번째 문장입니다.\n새 문장\n".encode())
    page = visit("/corpus")
    page.get_by_role("button", name="Choose files").click()
    page.get_by_label("Or a training path").fill(str(train))
    page.get_by_label("Or a validation path").fill(str(val))
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("train.txt, line 101")
    expect(page.locator("[data-corpus]")).to_have_text("Corpus: sample")
    page.get_by_text("Skip broken records", exact=True).click()
    submit(page)
    expect(page.locator("[data-corpus]")).to_have_text("Corpus: train.txt")
    expect(page.get_by_text("Broken records skipped: 1.")).to_be_visible()
    expect(page.locator(".mm-warning", has_text="overlap: 50.0%")).to_be_visible()


def test_open_korean_takes_one_click_and_shows_its_credits(shared_data, visit):
    page = visit("/corpus")
    page.get_by_role("button", name="Use open-korean").click()
    expect(page.locator("[data-corpus]")).to_have_text("Corpus: open-korean")
    expect(page.get_by_role("listitem").filter(has_text="Youngsook Song (2018)")).to_contain_text("MIT")
