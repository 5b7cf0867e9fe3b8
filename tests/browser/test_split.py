import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from mmkit import limits
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.chat import chatml
from mmkit.tokenizer.history import merge_history
from mmkit.tokenizer.saved import save_named
from mmkit.ui.split.text_mode import EXAMPLES, OPENING
from tests.tokenizer.kinds import kind

PAIR = ("bytes", "sample-1024")
READ_ROWS = """() => Object.fromEntries([...document.querySelectorAll('[data-tokenizer]')].map((row) => [
    row.dataset.tokenizer,
    [[...row.querySelectorAll('.tv-char')].map((cell) => cell.textContent).join(''),
     [...row.querySelectorAll('[data-token-id]')].map((token) => +token.dataset.tokenId)]]))"""
CHAR_CENTRES = """(row) => [...row.querySelectorAll('.tv-char')].map((cell) => {
    const box = cell.getBoundingClientRect(); return box.left + box.width / 2 })"""


def address(text=None, tokenizers=PAIR):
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


def test_it_opens_on_a_result(visit, minimind):
    page = visit()
    borrowed, ours = minimind.encode(OPENING), kind("sample-1024").encode(OPENING)
    expect(page.locator(".tv-headline")).to_contain_text(
        f"{len(borrowed)} tokens: {len(borrowed) / len(ours):.2f}×"
    )
    assert page.evaluate(READ_ROWS) == {"minimind": [OPENING, borrowed], "sample-1024": [OPENING, ours]}
    assert row(page, "minimind").locator(".tv-part").all_text_contents()[:3] == ["EC", "95", "88"]
    assert "\ufffd" not in page.locator(".tv").text_content()


def test_it_follows_each_step_of_an_ime_and_never_disturbs_the_box(visit):
    page = visit(address(""))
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


def test_keystrokes_need_no_rerun_and_fall_back_on_one_without_the_code(page, visit):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", received.append))
    visit(address(""))
    box(page).fill("가")
    assert_drawn(page, "가")
    assert not any("가".encode() + b'","rows' in frame for frame in received)
    page.route("**/_token-view/*", lambda route: route.fulfill(status=404))
    box(page).fill("나")
    assert_drawn(page, "나")
    assert any("나".encode() + b'","rows' in frame for frame in received)
    assert sum(b"function drawLines" in frame for frame in received) == 1


def test_any_tokenizer_is_drawn_exactly_and_aligned(server, visit):
    names = ("sample-1024", "across-spaces", "uncased", "metaspace")
    for name in names[1:]:
        save_named(kind(name), name, Workspace(server.home))
    text = "안녕하세요 오늘은 똠 The  cat\n<b>**어휘**를</b> $x$ 2~3배 ㈜ 👨\u200d👩 e\u0301 <s>"
    page = visit(address(text, names))
    assert_drawn(page, text, names)
    assert page.locator(".tv-layers").evaluate("(rows) => rows.scrollWidth <= rows.clientWidth")
    first, *others = page.locator("[data-tokenizer]").evaluate_all(f"(rows) => rows.map({CHAR_CENTRES})")
    assert all(centres == pytest.approx(first, abs=2) for centres in others)
    assert page.locator(".tv-layers b").count() == 0
    expect(row(page, "uncased").locator(".tv-unknown").first).to_contain_text("똠")
    expect(page.locator(".tv-lossy")).to_have_count(2)
    page.set_viewport_size({"width": 390, "height": 900})
    expect(page.locator(".tv")).to_have_attribute("data-gutter", "letter")
    assert_drawn(page, text, names)


def test_pointer_and_keyboard_explain_a_token(visit):
    ours = kind("sample-1024")
    page = visit(address("니다 똠"))
    first = ours.encode("니다 똠")[0]
    row(page, "sample-1024").locator("[data-token-id]").first.hover()
    card = page.get_by_role("tooltip")
    expect(card.locator("dd")).to_have_text(
        [str(first), "EB 8B 88 EB 8B A4", ours.backend.id_to_token(first)]
    )
    numbers = sorted(int(text[1:].replace(",", "")) for text in card.locator("small").all_text_contents())
    assert numbers == sorted(step.number for step in merge_history(ours, first))
    expect(row(page, "bytes").locator(".tv-char.tv-lit")).to_have_text(["니", "다"])
    expect(row(page, "bytes").locator("[data-token-id].tv-lit")).to_have_count(6)

    page.mouse.move(0, 0)
    page.get_by_role("button", name="Copy ids").last.focus()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(card.locator("dd").nth(1)).to_have_text("8B")
    page.keyboard.press("ArrowDown")
    expect(page.locator(":focus")).to_have_attribute("data-token-id", str(first))
    page.keyboard.press("Escape")
    expect(card).to_be_hidden()


def test_text_survives_pages_and_languages_and_the_address_restores_it(visit, new_page):
    page, text = visit(address()), "가 & 나 + #다?\n100%"
    box(page).fill(text)
    assert_drawn(page, text)
    page.get_by_role("link", name="Corpus").click()
    expect(box(page)).to_have_count(0)
    page.get_by_role("link", name="Split").click()
    assert_drawn(page, text)
    page.get_by_role("radio", name="한국어").click()
    expect(page.locator(".tv-headline")).to_contain_text("토큰")
    expect(box(page)).to_have_value(text)
    wanted = {"text": [text], "tok": list(PAIR), "lang": ["ko"]}
    page.wait_for_function(
        "() => ['text=', 'tok=', 'lang=ko'].every((part) => location.search.includes(part))"
    )
    assert parse_qs(urlsplit(page.url).query) == wanted

    long = "긴 글도 주소에 남습니다. " * 60
    box(page).fill(long)
    page.wait_for_function("() => location.hash && !location.search.includes('text=')")
    other = new_page()
    other.goto(page.url)
    assert_drawn(other, long)


def test_a_tap_straight_after_typing_counts_and_a_reload_keeps_every_box(visit):
    page = visit(address("처음"))
    box(page).fill("나중")
    assert_drawn(page, "나중")
    # On a touch screen the box loses focus in the same task as the click.
    page.get_by_role("radio", name="Chat").evaluate("(tab) => { document.activeElement.blur(); tab.click() }")
    page.get_by_label("Turn 2").fill("네")
    page.reload()
    assert_drawn(page, "나중")
    box(page).fill("끝")
    page.get_by_role("button", name="Display").click()
    page.get_by_text("Show ids").click()
    expect(page.locator(".tv.tv-ids")).to_be_visible()
    assert_drawn(page, "끝")
    page.keyboard.press("Escape")
    page.get_by_role("radio", name="Chat").click()
    expect(page.get_by_label("Turn 2")).to_have_value("네")
    assert_drawn(visit(address("링크")), "링크")


def test_examples_special_tokens_and_ids_both_ways(visit):
    page = visit(address())
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_text("NFD", exact=True).click()
    assert_drawn(page, EXAMPLES["nfd"])
    expect(page.locator(".tv-notices")).to_contain_text("12 characters that would be 7")
    page.get_by_text("Special tokens", exact=True).click()
    assert_drawn(page, EXAMPLES["special"])
    page.get_by_role("button", name="Copy ids").first.click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == ", ".join(map(str, kind("bytes").encode(EXAMPLES["special"])))
    page.get_by_role("button", name="Display").click()
    page.get_by_text("Cut special tokens as text").click()
    expect(row(page, "bytes").locator("[data-token-id]")).to_have_count(len(EXAMPLES["special"].encode()))
    page.keyboard.press("Escape")

    page.get_by_role("radio", name="Ids").click()
    page.get_by_label("Token ids").fill(copied.rsplit(",", 2)[0])
    expect(page.locator("pre").first).to_have_text("<|im_start|>user\n안⟨EB 85⟩")
    page.get_by_label("Token ids").fill("300")
    expect(page.locator(".mm-warning").last).to_contain_text("bytes has no id 300")


def test_chat_shows_what_the_loss_counts(visit):
    page = visit(address())
    page.get_by_role("radio", name="Chat").click()
    page.get_by_label("Turn 2").fill("네")
    page.get_by_role("button", name="Add a turn").click()
    page.get_by_label("Turn 3").fill("고마워")
    page.locator(".st-key-split-remove-0 button").click()
    assert_drawn(page, chatml([("assistant", "네"), ("user", "고마워")]))
    assert box(page).evaluate_all("(boxes) => boxes.map((box) => box.value)") == ["네", "고마워"]
    counted = row(page, "bytes").locator("[data-counted=true]")
    assert counted.evaluate_all("(all) => all.map((t) => +t.dataset.tokenId)") == [
        *kind("bytes").encode("네"),
        2,
    ]
    expect(page.locator(".tv-headline")).to_contain_text("counts 4 of")


def test_long_and_broken_text(visit):
    page, ours = visit(address(tokenizers=["sample-1024"])), kind("sample-1024")
    put = """(box, [json, times]) => {
        box.value = JSON.parse(json).repeat(times); box.dispatchEvent(new Event('input')) }"""
    box(page).evaluate(put, ['"좋\\ud83d"', 1])
    assert_drawn(page, "좋\ufffd", ["sample-1024"])

    text = "합니다." * (limits.MAX_DRAWN_CHARS // 4 + 50)
    box(page).evaluate(put, [f'"{text}"', 1])
    expect(page.locator(".tv-notices")).to_contain_text(f"All {len(text):,} characters are counted")
    expect(page.locator(".tv-figures b")).to_have_text(f"{len(ours.encode(text)):,} tokens")
    assert_drawn(page, text[: limits.MAX_DRAWN_CHARS], ["sample-1024"])

    box(page).evaluate(put, ['"123456789\\n"', limits.MAX_TYPED_CHARS // 10 + 1])
    expect(page.locator(".tv-box [role=alert]")).to_have_text(re.compile("up to 1,000,000 characters"))
    expect(page.locator(".tv-box [role=alert]")).to_be_visible()
