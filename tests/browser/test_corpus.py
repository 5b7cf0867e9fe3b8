"""The Corpus page."""

from playwright.sync_api import expect

from tests.browser.driver import choose, settle

TEXT = "\n".join(f"{n}번째 문장입니다." for n in range(100))


def click(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def upload(page, name, content):
    click(page, "Choose files")
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.get_by_role("button", name=f"Remove {name}")).to_be_visible()
    click(page, "Use these files")


def test_an_upload_from_ticking_its_columns_to_deleting_it(visit, server):
    page = visit("/corpus")
    chip, lead = page.locator("[data-corpus]"), page.locator(".mm-lead")
    rows = "".join(f"{n}번 질문을 드립니다,<b>**답** {n}</b>\r\n" for n in range(100))
    upload(page, "문답.csv", f"Q,A\r\n{rows}".encode("cp949"))
    expect(page.locator(".mm-warning")).to_contain_text("Tick the ones to use")
    expect(chip).to_have_text("Corpus: sample")
    page.reload()
    page.get_by_text("**답** 0").click()
    expect(lead).to_contain_text("문답.csv has 100 records")
    expect(page.get_by_text("문답.csv is read as CSV (CP949)")).to_be_visible()
    expect(page.get_by_role("cell", name="<b>**답** 1</b>", exact=True)).to_have_count(1)
    page.get_by_text("· 0번 질문").click()
    expect(lead).to_contain_text("문답.csv has 200 records")

    click(page, "Use the sample")
    expect(chip).to_have_text("Corpus: sample")
    click(page, "Use 문답.csv again")
    expect(lead).to_contain_text("문답.csv has 200 records")

    upload(
        page, "ep1.txt", "1\n00:00:01,000 --> 00:00:02,000\n안녕\n".encode()
    )  # the ticks do not carry over
    expect(page.get_by_text("ep1.txt is read as SRT (UTF-8)")).to_be_visible()
    page.get_by_text("Reading options", exact=True).click()
    choose(page, "Format", "text")
    expect(lead).to_contain_text("ep1.txt has 3 records")
    click(page, "Delete")
    expect(chip).to_have_text("Corpus: sample")
    assert [path.name for path in server.home.glob("uploads/*/*")] == ["문답.csv"]


def test_paths_from_a_broken_file_to_a_mix(visit, tmp_path, shared_data):
    (train := tmp_path / "train.txt").write_bytes(f"{TEXT}\n".encode() * 10 + b"\xff\n")
    (val := tmp_path / "val.txt").write_bytes("0번째 문장입니다.\n새 문장\n".encode())
    (english := tmp_path / "en.txt").write_bytes(b"One more sentence.\n")
    page = visit("/corpus?files=true&options=true")
    page.get_by_label("Or a training path").fill(str(train))
    page.get_by_label("Or a validation path").fill(str(val))
    click(page, "Use these files")
    expect(page.get_by_role("alert")).to_contain_text("train.txt, line 1001")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    expect(page.locator("[data-corpus]")).to_have_text("Corpus: sample")
    page.get_by_text("Skip broken records", exact=True).click()
    expect(page.locator(".mm-warning", has_text="overlap: 50.0%")).to_be_visible()
    click(page, "Remove")
    expect(page.get_by_text("No validation files were given")).to_be_visible()

    click(page, "Choose files")
    page.get_by_label("Or a training path").fill(str(english))
    click(page, "Add them to train.txt")
    page.get_by_text("Mix by shares").click()
    page.get_by_label("Share of train").fill("150")
    page.get_by_label("Share of train").press("Enter")
    expect(page.get_by_role("cell", name="75.0%")).to_be_visible()

    click(page, "Use open-korean")
    expect(page.get_by_role("listitem").filter(has_text="Youngsook Song (2018)")).to_contain_text("MIT")
