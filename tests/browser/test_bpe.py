"""How BPE works: what the players draw is what the plain BPE computes."""

from playwright.sync_api import expect

from mmkit.training import reference
from tests.browser.driver import settle
from tests.browser.screen import in_sight, scroll_to, to_phone, unfold
from tests.browser.test_split import ON_THE_FIRST_SCREEN, wait_for_url

TRAINING, ENCODING = "[data-player=train]", "[data-player=encode]"
EVERY_STEP = """player => {
    const slider = player.querySelector('input'), steps = [];
    for (let step = 0; step <= slider.max; step++) {
        slider.value = step;
        slider.dispatchEvent(new Event('input'));
        const ids = [...player.querySelectorAll('[data-token-id]')].map(token => Number(token.dataset.tokenId));
        steps.push({ids, text: player.textContent});
    }
    return steps;
}"""


def boxes(page):
    return page.locator(".tv-box textarea")


def check_every_step(page, trained_on, text):
    merges = reference.train([trained_on], 10_000)
    expect(page.locator(f"{TRAINING} input")).to_have_attribute("max", str(len(merges)))
    expect(page.locator(f"{ENCODING} [data-token-id]")).to_have_count(len(text.encode()))
    training, encoding = (page.locator(player).evaluate(EVERY_STEP) for player in (TRAINING, ENCODING))
    assert [step["ids"] for step in training] == [
        reference.encode(trained_on, merges[:n]) for n in range(len(training))
    ]
    states = dict.fromkeys(tuple(reference.encode(text, merges[:n])) for n in range(len(merges) + 1))
    assert [tuple(step["ids"]) for step in encoding[:-3]] == list(states)
    assert page.locator(".bpe-decoded").text_content() == text
    assert not any(
        mark in step["text"] for step in training + encoding for mark in ("\ufffd", "undefined", "NaN")
    )
    return training


def test_the_lesson_plays_by_button_slider_and_key_on_any_text(page, visit):
    page.emulate_media(reduced_motion="no-preference")
    visit("/bpe")
    page.get_by_text("The Python that this page runs").click()
    expect(page.locator("pre")).to_contain_text("def merge(")
    page.get_by_text("The Python that this page runs").click()
    expect(page.locator("pre")).to_have_count(0)
    player = page.locator(TRAINING)
    expect(player.locator(".bpe-side")).to_contain_text("3 pairs tie at 4")
    player.get_by_role("button", name="Next syllable").click()
    expect(player.locator(".bpe-event")).to_contain_text("ED 95 99 is 학")
    expect(player.locator(".bpe-new")).to_have_text(["학"] * 4)
    expect(player.locator(".bpe-stats strong")).to_have_text(["2", "72", "261", "1.11×"])
    for key, step in (("ArrowRight", "3"), ("PageUp", "2"), ("Home", "0")):
        page.keyboard.press(key)
        expect(player).to_have_attribute("data-step", step)
    player.locator("[data-token-id]").first.focus()
    page.keyboard.press("ArrowRight")
    expect(player.locator(".bpe-detail")).to_contain_text("byte 95")
    player.locator("input").fill("42")
    player.get_by_role("button", name="Play").click()
    expect(player.locator(".bpe-side")).to_contain_text("Pairs have run out")
    expect(player.get_by_role("button", name="Play")).to_be_visible()
    unfold(page, "Encode a new text")
    check_every_step(page, *(box.input_value() for box in boxes(page).all()))
    expect(page.locator(".mm-table")).to_contain_text("[UNK] 학교에 [UNK]")

    page.get_by_role("radio", name="한국어").click()
    expect(player).to_contain_text("합칠 쌍이 바닥났습니다")
    boxes(page).first.fill("")
    expect(page.locator(TRAINING)).to_have_count(0)
    expect(page.locator(ENCODING)).to_be_visible()
    ime = page.context.new_cdp_session(page)
    for composing in "ㅎ하한":
        ime.send("Input.imeSetComposition", {"text": composing, "selectionStart": 1, "selectionEnd": 1})
        expect(page.locator(f"{TRAINING} .bpe-hex[data-of]")).to_have_attribute("data-of", composing)
    ime.send("Input.insertText", {"text": "한"})
    expect(boxes(page).first).to_have_value("한")

    odd = "ㅋㅋㅋㅋㅋ <b>{id}</b> 🤣🤣\n\u1112\u1161\u11ab\u200d é"
    boxes(page).first.fill(odd)
    boxes(page).last.fill("ㅋㅋㅋ <b>똠")
    assert any("서로 겹치므로" in step["text"] for step in check_every_step(page, odd, "ㅋㅋㅋ <b>똠"))

    boxes(page).first.fill("가나" * 300)
    expect(page.get_by_text("600자 가운데 처음 500자만")).to_be_visible()
    expect(page.locator(f"{TRAINING} [data-token-id]")).to_have_count(1_500)
    page.get_by_role("button", name="반복되는 어미").click()
    expect(boxes(page).last).to_have_value("읽었다 걸었습니다")
    settle(page)
    to_phone(page)
    in_sight(page, f"{TRAINING} [data-action=next]", f"{TRAINING} .bpe-word:first-child")
    scroll_to(page, f"{TRAINING} .bpe-main")
    in_sight(page, f"{TRAINING} .bpe-controls", f"{TRAINING} .bpe-text")


def test_a_talk_fits_the_projector_follows_a_clicker_and_is_in_the_url(page, visit, new_page):
    page.set_viewport_size({"width": 1280, "height": 720})
    player = visit("/bpe?present=true", "ko").locator(TRAINING)
    for language, label in (("ko", "다음"), ("en", "Next")):
        page.evaluate("(hash) => { location.hash = hash }", f"lang={language}&step=0")
        expect(player.locator("[data-action=next]")).to_have_text(label)
        for key, step in (("ArrowLeft", 0), ("PageDown", 1), ("ArrowRight", 2), ("PageUp", 1)):
            page.keyboard.press(key)
            expect(player).to_have_attribute("data-step", str(step))
            shown = "textarea, .bpe-buttons button, .bpe-story p, .bpe-token, .bpe-counts li, .bpe-side > p"
            page.wait_for_function(ON_THE_FIRST_SCREEN, arg=shown)
            assert player.locator(".bpe-text").evaluate("(text) => text.scrollHeight <= text.clientHeight")

    boxes(page).fill("가나 가나다")
    expect(player.locator("[data-token-id]")).to_have_count(16)
    page.keyboard.press("PageDown")
    expect(player).to_have_attribute("data-step", "0")
    boxes(page).blur()
    page.keyboard.press("PageDown")
    page.get_by_role("radio", name="Encode and decode").click()
    boxes(page).and_(page.get_by_label("New text")).fill("나가")
    expect(page.locator(f"{ENCODING} [data-token-id]")).to_have_count(6)
    boxes(page).blur()
    page.keyboard.press("ArrowRight")
    wait_for_url(page, text="가나 가나다", new="나가", part="encode", step="1", encode_step="1")

    other = new_page()
    other.goto(page.url)
    expect(other.locator(ENCODING)).to_have_attribute("data-step", "1")
    expect(other.locator(".bpe-text")).to_have_text(page.locator(".bpe-text").text_content())
    other.get_by_role("radio", name="Train").click()
    expect(other.locator(TRAINING)).to_have_attribute("data-step", "1")
    expect(boxes(other)).to_have_value("가나 가나다")
    other.get_by_role("button", name="Examples").click()
    other.get_by_role("button", name="Shared bytes").click()
    expect(other.get_by_role("button", name="Shared bytes")).to_be_hidden()
