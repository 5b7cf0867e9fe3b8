"""The Compare page. The test is one journey, because loading the app is the slow part."""

import csv
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

import mmkit
from tests.browser.driver import settle
from tests.browser.screen import PHONE, in_sight, scroll_to, unfold
from tests.tokenizer.oracles import CASES

LINES = ["창문을 열었다.", "<b>**똠얌꿍**</b> $x$ 을 먹었다"]


def cells(page, measure):
    return page.locator(f"tr[data-tokenizer] [data-measure={measure}]")


def fill(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Enter")
    settle(page)


def test_from_an_uploaded_vocabulary_and_pasted_text_to_the_sheet_and_split(visit, page, new_page):
    page.set_viewport_size(PHONE)
    visit("/compare?tok=bytes&tok=sample-1024")
    on_the_sample = mmkit.compare(["bytes", "sample-1024"])
    expect(cells(page, "tokens")).to_have_text([f"{row.tokens:,}" for row in on_the_sample])
    scroll_to(page, ".mm-comparison")
    in_sight(page, "[data-measure]")
    unfold(page, "By group")
    expect(page.locator(".barlayer .point")).to_have_count(2 * len(on_the_sample[0].groups))
    scroll_to(page, ".js-plotly-plot")
    in_sight(page, ".ytick text", ".bartext")
    labels = [label.bounding_box() for label in page.locator(".bartext").all()]
    assert min(label["height"] for label in labels) >= 12
    assert all(
        one["y"] + 12 < other["y"] for one, other in pairwise(sorted(labels, key=lambda box: box["y"]))
    )
    unfold(page, "By group")

    page.get_by_role("button", name="Add").click()
    page.get_by_role("combobox", name="known tokenizer").fill("Llama 2")
    expect(page.get_by_role("option", name="meta-llama/Llama-2-7b-hf")).to_contain_text("login")
    page.get_by_role("combobox", name="known tokenizer").fill("")
    page.get_by_role("combobox", name="known tokenizer").blur()
    page.locator("input[type=file]").set_input_files(CASES / "bert" / "vocab.txt")
    expect(page.get_by_role("button", name="Remove vocab.txt")).to_be_visible()
    page.get_by_role("button", name="Load", exact=True).click()
    expect(cells(page, "lossless")).to_have_text(["yes", "yes", "no"])
    expect(page.locator(".mm-lead")).to_contain_text(
        "uploaded comes to no more, but it does not give the text back"
    )

    page.get_by_role("radio", name="Pasted text").click()
    page.locator("textarea").fill("\n".join(LINES))
    page.get_by_text("Each line is a record").click()
    unfold(page, "Prices, volume")
    fill(page, "Context length", "30")
    fill(page, "Price per million tokens", "1000000")
    in_bytes = sum(len(line.encode()) for line in LINES)
    shown = {"tokens": str(in_bytes), "over_context": "1", "cost": f"{in_bytes}.00"}
    (other := new_page()).goto(page.url)
    for measure, figure in shown.items():
        expect(cells(page, measure).first).to_have_text(figure)
        expect(cells(other, measure).first).to_have_text(figure)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    sheet = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert [row["tokens"] for row in sheet if not row["group"]] == cells(page, "tokens").all_inner_texts()

    fill(page, "Records a month", "2k")
    expect(cells(page, "monthly_cost").first).to_have_text(f"{in_bytes * 1000:,}.00")
    with page.expect_download() as download:
        page.get_by_role("button", name="Report for a manager").click()
    report = download.value.path().read_text(encoding="utf-8")
    assert (f"<td>{in_bytes * 1000:,}.00</td>" in report, "똠얌꿍" in report) == (True, False)

    unfold(page, "Where two differ most")
    page.locator(".mm-records a", has_text=LINES[1]).click()
    expect(page.locator('[data-tokenizer="bytes"] [data-token-id]')).to_have_count(len(LINES[1].encode()))
    assert parse_qs(urlsplit(page.url).query)["text"] == [LINES[1]]
