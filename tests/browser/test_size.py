"""The Size page: everything moves with the slider, fits a projector, and is in the URL."""

import json
import re

from playwright.sync_api import expect

from mmkit.model.config import MINIMIND3
from mmkit.size.study import size_study
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.train import train
from tests.browser.driver import settle
from tests.browser.screen import in_sight, scroll_to, to_phone, unfold
from tests.model.conftest import SMOLLM2

TEXT = "정부는 <b>오늘</b> 발표했다 똠<|im_end|>"
FIGURES = (".st-key-size-gain", ".st-key-size-cost")
# How far the marker's centre lies from the nearest point of the drawn line, in pixels.
OFF_THE_LINE = """(chart) => {
    const line = chart.querySelector('.js-line');
    const dot = chart.querySelector('.size-marker i').getBoundingClientRect();
    const points = Array.from({length: 301}, (_, n) =>
        line.getPointAtLength(line.getTotalLength() * n / 300).matrixTransform(line.getScreenCTM()));
    return Math.min(...points.map(p => Math.hypot(p.x - dot.x - dot.width / 2, p.y - dot.y - dot.height / 2)));
}"""

SAVE_512_AND_MOVE_ON = """() => {
    const mark = (text) => [...document.querySelectorAll('.size-stop')].find((stop) => stop.textContent === text);
    for (const button of [mark('512'), document.querySelector('.size-save'), mark('2,048')]) button.click();
}"""


def shown(page, size):
    expect(page.locator(".size-slider")).to_have_attribute("data-size", str(size))
    for figure in FIGURES:
        expect(page.locator(f"{figure} .size-marker")).to_have_attribute("data-size", str(size))


def type_size(page, typed):
    page.locator(".size-slider input").fill(typed)
    page.keyboard.press("Enter")


def test_everything_follows_the_drag_is_saved_and_is_in_the_url(visit, server):
    curve, page = size_study().curve, visit("/size")
    page.locator(".tv-box textarea").fill(TEXT)
    expect(page.locator(".mm-card small").first).to_contain_text(f"{len(TEXT)} characters")
    slider, tokens = page.get_by_role("slider"), page.locator("[data-token-id]")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + box["height"] / 2)
    page.mouse.down()
    for across in (0.1, 0.55):  # the button stays down
        page.mouse.move(box["x"] + across * box["width"], box["y"], steps=3)
        size = int(slider.get_attribute("aria-valuenow"))
        retrained, reading = train(size), curve.reading(size, MINIMIND3)
        shown(page, size)
        ids = retrained.encode(TEXT)
        figures = [str(len(ids)), f"{reading.chars_per_token:.2f}", f"{reading.parameters.share:.1%}"]
        expect(page.locator(".mm-card strong")).to_have_text(figures)
        assert tokens.evaluate_all("all => all.map(one => +one.dataset.tokenId)") == ids
        assert all(page.locator(figure).evaluate(OFF_THE_LINE) < 2 for figure in FIGURES)
    page.mouse.up()

    page.get_by_role("button", name="Save this size").click()
    expect(page.get_by_role("button", name="Download")).to_be_visible()
    saved = load_tokenizer(f"size-{size}", workspace=Workspace(server.home))
    assert (saved.source, saved.info) == (retrained.source, retrained.info)

    type_size(page, "4096")
    shown(page, 4096)
    expect(page.get_by_role("button", name="Download")).to_be_hidden()
    expect(page.locator(".mm-success")).to_be_hidden()
    # The slider moves on before the click on Save can reach the server.
    page.evaluate(SAVE_512_AND_MOVE_ON)
    expect(page.locator(".mm-success")).to_contain_text("Saved as size-512")
    shown(page, 2048)
    expect(page.locator(".mm-success")).to_be_hidden()
    assert {path.name for path in server.home.glob("tokenizers/*")} == {f"size-{size}", "size-512"}
    expect(page.locator(".st-key-size-stage .mm-save")).to_have_count(4)  # each column, and all three
    with page.expect_download() as download:
        page.locator(".st-key-size-stage > .mm-save [value=SVG]").click()
    picture = download.value.path().read_text(encoding="utf-8")
    assert all(words in picture for words in ("정", "Gain", "Cost", "minimind", "Vocabulary size"))
    type_size(page, str(size))
    shown(page, size)

    page.get_by_role("button", name="Load").first.click()
    upload = {"name": "smol.json", "mimeType": "application/json", "buffer": json.dumps(SMOLLM2).encode()}
    page.locator("input[type=file]").set_input_files(upload)
    settle(page)
    page.get_by_role("button", name="Load this model").click()
    share = f"{576 * size / (576 * size + 134_515_008 - 28_311_552):.1%}"
    expect(page.locator(".mm-card strong").last).to_have_text(share)
    settle(page)
    to_phone(page)
    shown(page, size)
    expect(page.locator(".mm-card strong")).to_have_text([*figures[:2], share])
    expect(page.locator(".tv-box textarea")).to_have_value(TEXT)
    in_sight(page, ".size-slider", "[data-token-id]")
    for figure in FIGURES:
        scroll_to(page, figure)
        in_sight(page, ".size-slider", figure)

    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    unfold(page, "A closer look")
    expect(page.locator(".st-key-size-compute .size-marker")).to_have_attribute("data-size", str(size))


def test_on_a_projector_it_is_one_screen_that_a_clicker_moves(visit, page):
    page.set_viewport_size({"width": 1280, "height": 720})
    for language in ("en", "ko"):
        visit("/size?present=true&size=259", language)  # the sentence is longest at 259
        shown(page, 259)
        slider, *columns = (
            page.locator(part).bounding_box() for part in (".size-slider", ".st-key-size-split", *FIGURES)
        )
        assert all(
            slider["y"] + slider["height"] < box["y"] < box["y"] + box["height"] <= 720 for box in columns
        )
        edges = [edge for box in columns for edge in (box["x"], box["x"] + box["width"])]
        assert edges == sorted(edges) and edges[-1] <= 1280
        assert min(box["height"] for box in columns[1:]) >= 400
        assert page.locator(".mm-card strong").last.bounding_box()["height"] >= 50

    for key, size in (("PageDown", 512), ("ArrowRight", 1024), ("Shift+ArrowLeft", 1023), ("PageUp", 512)):
        page.keyboard.press(key)
        shown(page, size)
    page.locator(".tv-box textarea").press("ArrowRight")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "512")

    remark = page.locator(".size-slider [role=status]")
    for typed, size, said in (
        ("100", 259, "100 대신"),
        ("많이", 259, "많이"),
        ("2k", 2000, re.compile("^$")),
    ):
        type_size(page, typed)
        expect(remark).to_contain_text(said)
        shown(page, size)
    expect(page).to_have_url(re.compile("size=2000"))
    page.evaluate("history.pushState(null, '', '?size=3k'); dispatchEvent(new PopStateEvent('popstate'))")
    shown(page, 3000)

    # While the page loads, the last card may be the only one yet. It must still get its own figure.
    page.locator(".mm-card").evaluate_all("(cards) => cards.slice(0, 2).forEach((card) => card.remove())")
    type_size(page, "1000")
    expect(page.locator(".size-slider")).to_have_attribute("data-size", "1000")
    expect(page.locator(".mm-card strong").last).to_contain_text("%")
