import re

from playwright.sync_api import expect

from mmkit.corpus.corpus import Corpus
from mmkit.model.config import MINIMIND3, SMALL
from mmkit.size.study import size_study
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.train import train
from tests.browser.driver import choose, settle

TEXT = "정부는 <b>오늘</b> 발표했다 똠<|im_end|>"
# How far the marker's centre lies from the nearest point of the drawn held-out line, in pixels.
OFF_THE_LINE = """() => {
    const chart = document.querySelector('.st-key-size-curve'), line = chart.querySelector('.js-line');
    const dot = chart.querySelector('.size-marker i').getBoundingClientRect();
    const points = Array.from({length: 2001}, (_, n) =>
        line.getPointAtLength(line.getTotalLength() * n / 2000).matrixTransform(line.getScreenCTM()));
    return Math.min(...points.map(p => Math.hypot(p.x - dot.x - dot.width / 2, p.y - dot.y - dot.height / 2)));
}"""


def shown(page, size):
    expect(page.locator(".size-slider")).to_have_attribute("data-size", str(size))
    expect(page.locator(".st-key-size-curve .size-marker")).to_have_attribute("data-size", str(size))


def expect_cards(page, reading):
    figures = [
        f"{reading.chars_per_token:.2f}",
        f"{reading.chars_per_context:,.0f}",
        f"{reading.parameters.share:.1%}",
    ]
    flops = re.compile(rf"^{reading.flops_per_char / 1e6:.{1 if reading.flops_per_char >= 1e8 else 2}f}$")
    expect(page.locator(".mm-card strong")).to_have_text([*figures, flops])


def test_everything_follows_the_drag_and_one_click_saves(visit, server):
    curve, page = size_study().curve, visit("/size")
    slider = page.get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuemin", "259")
    expect(slider).to_have_attribute("aria-valuemax", str(curve.largest))
    page.locator(".tv-box textarea").fill(TEXT)
    box, sizes = slider.bounding_box(), []
    page.mouse.move(box["x"] + 1, box["y"] + box["height"] / 2)
    page.mouse.down()
    for across in (0.1, 0.55):  # the button stays down
        page.mouse.move(box["x"] + across * box["width"], box["y"], steps=5)
        sizes.append(int(slider.get_attribute("aria-valuenow")))
        retrained = train(sizes[-1])
        shown(page, sizes[-1])
        expect_cards(page, curve.reading(sizes[-1], MINIMIND3))
        tokens = page.locator("[data-token-id]")
        expect(tokens).to_have_count(len(retrained.encode(TEXT)))
        assert tokens.evaluate_all("all => all.map(one => +one.dataset.tokenId)") == retrained.encode(TEXT)
        assert page.evaluate(OFF_THE_LINE) < 2
    page.mouse.up()
    assert 259 < sizes[0] < 512 < 2048 < sizes[1]
    expect(page).to_have_url(re.compile(f"size={sizes[1]}"))

    page.get_by_role("button", name="Save this size").click()
    expect(page.get_by_text(re.compile("Saved as"))).to_be_visible()
    saved = load_tokenizer(f"size-{sizes[1]}", workspace=Workspace(server.home))
    assert (saved.source, saved.info) == (retrained.source, retrained.info)
    assert len(saved.trained_on.hashes) == len(set(Corpus().texts("train")))
    shown(page, sizes[1])


def test_address_keyboard_typing_and_model(visit):
    curve, page = size_study().curve, visit("/size?size=777", "ko")
    shown(page, 777)
    for key, size in (
        ("Shift+ArrowRight", 778),
        ("PageUp", 1024),
        ("ArrowLeft", 998),
        ("End", curve.largest),
    ):
        page.get_by_role("slider").press(key)
        shown(page, size)
    box = page.locator(".size-slider input")
    for typed, size in (("1,234", 1234), ("100", 259)):
        box.fill(typed)
        box.press("Enter")
        shown(page, size)
    expect(page.locator(".mm-warning").filter(has_text="100 대신")).to_contain_text("259")
    expect(box).to_have_value("259")

    choose(page, "모델", "SMALL")
    settle(page)
    page.locator(".size-cheapest").click()
    shown(page, curve.cheapest(SMALL))
    expect_cards(page, curve.reading(curve.cheapest(SMALL), SMALL))

    links = page.get_by_test_id("stSidebarNavLink")
    links.first.click()
    expect(page.get_by_role("slider")).to_have_count(0)
    links.filter(has_text="크기").click()
    shown(page, curve.cheapest(SMALL))
