"""The Split page. Each test is one journey, because loading the app is the slow part."""

from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from mmkit import limits
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.chat import chatml
from mmkit.tokenizer.pieces import merge_history
from mmkit.tokenizer.saved import save_named
from mmkit.ui.split import EXAMPLES, OPENING
from tests.tokenizer.kinds import kind

FIFTY = "오늘은 날씨가 좋아서 친구들과 함께 공원에 가서 김밥을 먹고 자전거를 타며 신나게 놀았어요."
PAIR = ("bytes", "sample-1024")
READ_ROWS = """() => Object.fromEntries([...document.querySelectorAll('[data-tokenizer]')].map((row) => [
    row.dataset.tokenizer,
    [[...row.querySelectorAll('.tv-char')].map((cell) => cell.textContent).join(''),
     [...row.querySelectorAll('[data-token-id]')].map((token) => +token.dataset.tokenId)]]))"""
CHAR_CENTRES = """(row) => [...row.querySelectorAll('.tv-char')].map((cell) => {
    const box = cell.getBoundingClientRect(); return box.left + box.width / 2 })"""

ON_THE_FIRST_SCREEN = """(selector) => [...document.querySelectorAll(selector)].every((found) => {
    const box = found.getBoundingClientRect();
    return box.height > 0 && box.top >= 0 && box.bottom <= 720 && box.left >= 0 && box.right <= 1280 })"""


def url(text=None, tokenizers=PAIR):
    return "/?" + urlencode({"tok": tokenizers} | ({} if text is None else {"text": text}), doseq=True)


def box(page):
    return page.locator(".tv-box textarea")


def row(page, name):
    return page.locator(f'[data-tokenizer="{name}"]')


def assert_drawn(page, text, names=PAIR):
    """Waits until every row holds exactly this text and its ids, in order."""
    wanted = {name: [text, kind(name).encode(text)] for name in names}
    page.wait_for_function(
        f"(wanted) => JSON.stringify(({READ_ROWS})()) === JSON.stringify(wanted)", arg=wanted
    )


def switch(page, label):
    page.get_by_role("button", name="Display").click()
    page.get_by_text(label, exact=True).click()
    page.keyboard.press("Escape")


def wait_for_url(page, **wanted):
    """A value of None must be absent."""
    page.wait_for_function(
        """(wanted) => Object.entries(wanted).every(
            ([name, value]) => new URLSearchParams(location.search).get(name) === value)""",
        arg=wanted,
    )


def test_typing_with_an_ime_and_then_very_long_text(page, visit):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", received.append))
    visit(url(""))
    box(page).focus()
    ime = page.context.new_cdp_session(page)

    def compose(text):
        ime.send("Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1})

    typed = ""
    for steps in ("ㅎ하한", "ㄱ그글"):
        for step in steps:
            compose(step)
            assert_drawn(page, typed + step)
            assert box(page).input_value() == typed + step
        ime.send("Input.insertText", {"text": step})
        typed += step
    for steps in ["ㄴ나날"] * 5:  # faster than the server answers
        for step in steps:
            compose(step)
        ime.send("Input.insertText", {"text": step})
    assert_drawn(page, "한글날날날날날")
    assert box(page).input_value() == "한글날날날날날"
    assert not any("한".encode() + b'","rows' in frame for frame in received), "a keystroke caused a rerun"

    box(page).fill("첫 줄\n" + "가\n" * 30 + "끝")
    expect(row(page, "bytes").get_by_text("끝")).to_be_in_viewport()
    box(page).press("ControlOrMeta+Home")
    expect(row(page, "bytes").get_by_text("첫")).to_be_in_viewport()

    # When its own request fails, the box falls back on a rerun, which does not send the view's code again.
    page.route("**/_live/*", lambda route: route.fulfill(status=404))
    box(page).fill("나")
    assert_drawn(page, "나")
    assert any("나".encode() + b'","rows' in frame for frame in received)
    assert sum(b"function drawLines" in frame for frame in received) == 1

    put = """(box, [json, times]) => {
        box.value = JSON.parse(json).repeat(times); box.dispatchEvent(new Event('input')) }"""
    box(page).evaluate(put, ['"좋\\ud83d"', 1])
    assert_drawn(page, "좋\ufffd")
    text = "long text " * (limits.MAX_DRAWN_CHARS // 10 + 50)
    box(page).evaluate(put, [f'"{text}"', 1])
    expect(page.locator(".tv-notices")).to_contain_text(f"All {len(text):,} characters are counted")
    expect(page.locator(".tv-figures b").first).to_have_text(f"{len(text):,} tokens")
    expect(page.locator(".tv")).to_have_attribute("data-drawn-chars", str(limits.MAX_DRAWN_CHARS))
    box(page).evaluate(put, ['"1234567890"', limits.MAX_TYPED_CHARS // 10 + 1])
    expect(page.locator(".tv-box [role=alert]:visible")).to_contain_text("up to 1,000,000 characters")


def test_any_tokenizer_is_drawn_exactly_aligned_and_explained(server, visit):
    ours, names = kind("sample-1024"), ("sample-1024", "across-spaces", "uncased", "metaspace")
    for name in names[1:]:
        save_named(kind(name), name, Workspace(server.home))
    text = "안녕하세요 오늘은 똠 The  cat\n<b>**어휘**를</b> $x$ 2~3배 ㈜ 👨\u200d👩 e\u0301 <s>"
    page = visit(url(text, names))
    assert_drawn(page, text, names)
    assert page.locator(".tv-layers").evaluate("(rows) => rows.scrollWidth <= rows.clientWidth")
    first, *others = page.locator("[data-tokenizer]").evaluate_all(f"(rows) => rows.map({CHAR_CENTRES})")
    assert all(centres == pytest.approx(first, abs=2) for centres in others)
    assert page.locator(".tv-layers b").count() == 0
    expect(row(page, "uncased").locator(".tv-unknown").first).to_contain_text("똠")
    expect(page.locator(".tv-lossy")).to_have_count(2)

    box(page).fill("니다 똠")
    assert_drawn(page, "니다 똠", names)
    id_, card = ours.encode("니다 똠")[0], page.get_by_role("tooltip")
    row(page, "sample-1024").locator("[data-token-id]").first.hover()
    expect(card.locator("dd")).to_have_text([str(id_), "EB 8B 88 EB 8B A4", ours.backend.id_to_token(id_)])
    numbers = sorted(int(text[1:].replace(",", "")) for text in card.locator("small").all_text_contents())
    assert numbers == sorted(step.number for step in merge_history(ours, id_))
    expect(row(page, "across-spaces").locator(".tv-char.tv-lit")).to_have_text(["니", "다"])
    page.mouse.move(0, 0)
    page.get_by_role("button", name="Copy ids").last.focus()
    for key in ("Tab", "ArrowRight", "ArrowLeft", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_attribute(
        "data-token-id", str(kind(names[1]).encode("니다 똠")[0])
    )
    page.keyboard.press("Escape")
    expect(card).to_be_hidden()

    page.set_viewport_size({"width": 390, "height": 900})
    expect(page.locator(".tv")).to_have_attribute("data-gutter", "letter")
    assert_drawn(page, "니다 똠", names)


def test_the_text_is_in_the_url(visit):
    page, text = visit(url()), "가 & 나 + #다?\n100%"
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_text("NFD", exact=True).click()
    assert_drawn(page, EXAMPLES["nfd"])
    expect(page.locator(".tv-notices")).to_contain_text("12 characters that would be 7")
    page.get_by_role("button", name="Copy ids").first.click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == ", ".join(map(str, kind("bytes").encode(EXAMPLES["nfd"])))

    box(page).fill(text)
    page.get_by_role("link", name="How BPE works").click()
    expect(page.locator(".bpe").first).to_be_visible()
    page.get_by_role("link", name="Split").click()
    assert_drawn(page, text)
    page.get_by_role("radio", name="한국어").click()
    expect(page.locator(".tv-headline")).to_contain_text("토큰")
    wait_for_url(page, text=text, lang="ko")
    assert parse_qs(urlsplit(page.url).query) == {"text": [text], "tok": list(PAIR), "lang": ["ko"]}

    long = "긴 글도 주소에 남습니다. " * 45
    box(page).fill(long)
    page.wait_for_function("() => location.hash && !location.search.includes('text=')")
    link = page.url
    page.goto(f"{link.partition('#')[0]}#{urlencode({'text': '붙여 넣은 링크'})}")
    assert_drawn(page, "붙여 넣은 링크")
    page.go_back()
    assert_drawn(page, long)
    page.reload()
    assert_drawn(page, long)
    box(page).fill("끝")
    page.reload()  # sooner than the URL is written
    assert_drawn(page, "끝")


def test_chat_and_ids_look_the_same_in_a_second_browser(visit, new_page):
    page, in_bytes = visit(url()), kind("bytes")
    box(page).fill("나중")
    # On a touch screen the box loses the focus in the same task as the click.
    page.get_by_role("radio", name="Chat").evaluate("(tab) => { document.activeElement.blur(); tab.click() }")
    page.get_by_label("Turn 2").fill("네")
    page.get_by_role("button", name="Add a turn").click()
    page.get_by_label("Turn 3").fill("고마워")
    page.get_by_role("button").filter(has_text="Remove").first.click()
    chat = chatml([("assistant", "네"), ("user", "고마워")])
    assert_drawn(page, chat)
    assert box(page).evaluate_all("(boxes) => boxes.map((box) => box.value)") == ["네", "고마워"]
    counted = row(page, "bytes").locator("[data-counted=true]")
    assert counted.evaluate_all("(all) => all.map((t) => +t.dataset.tokenId)") == [*in_bytes.encode("네"), 2]
    expect(page.locator(".tv-headline")).to_contain_text("counts 4 of")
    switch(page, "Cut special tokens as text")
    expect(row(page, "bytes").locator("[data-token-id]")).to_have_count(len(chat.encode()))
    drawn = page.evaluate(READ_ROWS)

    page.get_by_role("radio", name="Ids").click()
    page.get_by_label("Token ids").fill("300")
    expect(page.locator(".mm-warning").last).to_contain_text("bytes has no id 300")
    ids = f"tensor({in_bytes.encode('<|im_start|>안녕')[:-1]}, device='cuda:0')"
    page.get_by_label("Token ids").fill(ids)
    wait_for_url(page, mode="ids", ids=ids, text="나중", turn3=None)

    other = new_page()
    other.goto(page.url)
    expect(other.locator("pre").first).to_have_text("<|im_start|>안⟨EB 85⟩")
    other.get_by_role("radio", name="Chat").click()
    other.wait_for_function(f"(rows) => JSON.stringify(({READ_ROWS})()) === JSON.stringify(rows)", arg=drawn)


def test_it_opens_on_a_result_that_fits_a_projector(page, visit, minimind):
    visit()
    borrowed, ours = minimind.encode(OPENING), kind("sample-1024").encode(OPENING)
    headline = f"{len(borrowed)} tokens: {len(borrowed) / len(ours):.2f}×"
    expect(page.locator(".tv-headline")).to_contain_text(headline)
    assert page.evaluate(READ_ROWS) == {"minimind": [OPENING, borrowed], "sample-1024": [OPENING, ours]}
    assert row(page, "minimind").locator(".tv-part").all_text_contents()[:3] == ["EC", "95", "88"]

    page.set_viewport_size({"width": 1280, "height": 720})
    for sentence in (FIFTY, "똠" * 50):
        box(page).fill(sentence)
        expect(row(page, "minimind").locator(".tv-char")).to_have_text(list(sentence))
        page.wait_for_function(ON_THE_FIRST_SCREEN, arg="textarea, .tv-score, [data-token-id]")
    box(page).fill(FIFTY * 9)
    for key, typed in (("Control+End", "끝"), ("Control+Home", "첫")):
        box(page).press(key)
        page.keyboard.insert_text(typed)
        expect(page.locator(".tv-char", has_text=typed).last).to_be_in_viewport(ratio=1)
        expect(box(page)).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 390, "height": 844})
    names = page.locator(".tv-score header span")
    assert names.evaluate_all("all => all.map(name => name.scrollWidth <= name.clientWidth)") == [True] * 2
    box(page).fill(OPENING)

    page.set_viewport_size({"width": 1280, "height": 720})
    wait_for_url(page, text=None)
    for language, word in (("ko", "토큰"), ("en", "tokens")):
        choices = {"tok": ["minimind", *PAIR], "present": "true", "lang": language}
        page.evaluate("(hash) => { location.hash = hash }", urlencode(choices, doseq=True))
        expect(page.locator(".tv-stage .tv-figures b")).to_contain_text([word] * 3)
        page.wait_for_function(ON_THE_FIRST_SCREEN, arg="textarea, .tv-headline, .tv-score, [data-token-id]")
        assert (
            page.locator(".tv-char").first.evaluate("(c) => parseFloat(getComputedStyle(c).fontSize)") >= 26
        )
    page.get_by_role("radio", name="Rare syllables").click()
    expect(page.locator(".tv-notices")).to_contain_text("11,172")
    page.wait_for_function(ON_THE_FIRST_SCREEN, arg=".tv-score, [data-token-id], .tv-notices p")
    page.get_by_role("radio", name="Chat").click()  # it shares the title's line, which must not cover it
    expect(page.locator(".tv-stage [data-counted=true]").first).to_be_in_viewport()
    page.evaluate("location.hash = 'tok=absent'")
    expect(page.get_by_text("which is not here")).to_be_in_viewport()
