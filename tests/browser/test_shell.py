"""What all pages share: the URL, the sidebar, presenting, and the selectors of Streamlit's markup."""

from urllib.parse import parse_qs, quote, urlsplit
from xml.etree import ElementTree

import psutil
from PIL import Image, ImageStat
from playwright.sync_api import expect

from mmkit.corpus.corpus import Corpus
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import delete_named, save_named
from mmkit.ui.assets import SELECTORS, area
from mmkit.ui.preferences import Preferences, read_preferences, write_preferences
from tests.browser.driver import choose, open_link, settle

LONG = "가나다 " * 200  # too long for the query
KEEP_SOCKET = """window.WebSocket = class extends WebSocket {
    constructor(...given) { super(...given); window.socket = this; }
};"""
WATCH_SELECTORS = f"""window.missing = new Set({list(SELECTORS.values())});
new MutationObserver(() => missing.forEach((one) => document.querySelector(one) && missing.delete(one)))
    .observe(document, {{ subtree: true, childList: true, attributes: true }});"""
# What a page load does, without drawing it: connect, ask for a run, and leave.
LOAD_UNSEEN = """() => new Promise((done) => {
    const link = new WebSocket(old.url);
    [link.onclose, link.binaryType] = [done, "arraybuffer"];
    link.onopen = () => link.send(new Uint8Array([0x5a, 0]));
    link.onmessage = ({ data }) => new TextDecoder().decode(data).includes("mm-header") && link.close();
})"""


def rows(page):
    settle(page)
    return page.locator("[data-tokenizer]").evaluate_all("rows => rows.map(row => row.dataset.tokenizer)")


def values(page, part="query"):
    settle(page)
    return parse_qs(getattr(urlsplit(page.url), part))


def test_the_url_is_the_state_of_the_page(server, visit):
    names = [save_named(load_tokenizer("bytes"), f"t{number}", Workspace(server.home)) for number in range(9)]
    (server.home / "tokenizers" / "broken").mkdir()
    (server.home / "tokenizers" / "broken" / "tokenizer.json").write_text("[]")
    (server.home / "preferences.json").write_text('{"format_version": 1, "corpus": 3}')
    path = server.home / "tokenizers" / "t0"
    page = visit(f"/?tok={path}&{'&'.join(f'tok={name}' for name in names)}&present=maybe")
    shown = rows(page)
    assert shown == names[: len(shown)]
    for words in (
        ", ".join(names[len(shown) :]),
        "which is not here",
        "“maybe” for present",
        "preferences.json",
    ):
        expect(page.locator(".mm-warning", has_text=words)).to_be_visible()

    page.goto(f"{server.url}/?lang=en&tok=t1#text={quote(LONG)}")
    expect(page.locator("textarea")).to_have_value(LONG)
    page.evaluate("text => location.hash = 'tok=t2&text=' + text", quote(LONG + "라"))
    expect(page.locator("textarea")).to_have_value(LONG + "라")
    assert (rows(page), values(page, "fragment")) == (["t1", "t2"], {"text": [LONG + "라"]})
    page.go_back()
    expect(page.locator("textarea")).to_have_value(LONG)

    page.locator("textarea").fill("짧은 글")
    vocabulary = f"t1:{load_tokenizer('t1', workspace=Workspace(server.home)).sha256[:8]}"
    state = {"lang": ["en"], "tok": ["t1"], "tok_vocab": [vocabulary], "text": ["짧은 글"]}
    for come_back in (lambda: open_link(page, "Split"), page.go_back):
        open_link(page, "How BPE works")
        assert values(page) == {"lang": ["en"]}
        come_back()
        expect(page.locator("textarea")).to_have_value("짧은 글")
        assert (rows(page), values(page), values(page, "fragment")) == (["t1"], state, {})

    open_link(page, "How BPE works")
    for _ in range(3):
        page.get_by_role("button", name="Next").first.click()
    open_link(page, "Split")
    open_link(page, "How BPE works")
    expect(page.locator(".bpe").first).to_have_attribute("data-step", "3")
    assert values(page)["step"] == ["3"]


def test_a_link_shows_what_its_sender_saw_or_says_why_not(server, visit):
    page, workspace = visit("/"), Workspace(server.home)
    usual = rows(page)
    assert values(page) == {"lang": ["en"], "tok": usual}
    page.reload()
    settle(page)

    # The defaults are only spelt out, so a tokenizer that is trained later still joins them.
    ours = load_tokenizer("sample-1024")
    save_named(ours, "talk", workspace)
    open_link(page, "Vocabulary")
    sent = {"tok": usual[:1], "with": ["talk"], "with_vocab": [f"talk:{ours.sha256[:8]}"]}
    assert values(page) == {"lang": ["en"], **sent}
    open_link(page, "Split")
    assert rows(page) == values(page)["tok"] == [*usual, "talk"]
    link, warning = urlsplit(page.url).query, page.locator(".mm-warning", has_text="“talk”")
    expect(warning).to_have_count(0)

    for instead, words in ((load_tokenizer("bytes"), "another vocabulary"), (None, "not here")):
        delete_named("talk", workspace)
        if instead:
            save_named(instead, "talk", workspace)
        page.evaluate("link => { history.replaceState(null, '', '?'); location.hash = link }", link)
        expect(warning).to_contain_text(words)
        assert rows(page) == values(page)["tok"] == usual + ["talk"] * bool(instead)
        assert values(page).get("tok_vocab") != sent["with_vocab"]


def saved(page, figure, format_):
    button = page.locator(figure).first.get_by_role("button", name=format_)
    expect(button).to_be_in_viewport(ratio=0.9)  # a click would scroll even a clipped button into reach
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def test_a_split_and_a_figure_save_for_a_slide_from_a_dark_page(server, page, visit):
    page.emulate_media(color_scheme="dark")
    visit("/?tok=bytes&tok=sample-1024&text=" + quote("똠 <b>&\x01"))
    for figure, words in ((".tv", ["똠", "EB", "<", "sample-1024"]), (".js-plotly-plot", ["한국어"])):
        texts = ElementTree.parse(saved(page, figure, "SVG")).iter("{http://www.w3.org/2000/svg}text")
        assert set(words) <= {"".join(text.itertext()) for text in texts}
        picture = Image.open(saved(page, figure, "PNG")).convert("L")
        darkest, _ = picture.getextrema()
        assert (picture.width, ImageStat.Stat(picture).median, darkest < 60) == (2560, [255], True)
        if figure == ".tv":
            open_link(page, "Languages")
            page.get_by_role("radio", name="한국어").click()
            expect(page.locator(".js-plotly-plot").first).to_contain_text("한국어")


def test_presenting_a_lost_connection_open_files_and_every_selector(server, page, visit):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.add_init_script(KEEP_SOCKET + WATCH_SELECTORS)
    visit("/")
    expect(page.get_by_test_id("stNavSectionHeader")).to_contain_text(
        ["Start", "The lab", "Look closer", "Your own"]
    )
    page.get_by_role("button", name="Add").click()
    expect(page.locator(SELECTORS["dropzone"])).to_be_visible()
    page.get_by_test_id("stPopoverBody").get_by_role("textbox").first.press_sequentially("a")
    page.keyboard.press("Escape")

    page.evaluate("window.old = socket; socket.close()")
    page.wait_for_function("socket !== old && socket.readyState === 1")
    settle(page)
    expect(page.locator("html")).to_have_attribute("lang", "en")
    page.get_by_role("radio", name="한국어").click()
    expect(page.locator("html")).to_have_attribute("lang", "ko")

    page.get_by_text("큰 글씨").click()
    expect(page.locator(SELECTORS["close-sidebar"])).to_have_count(0)
    assert values(page) == {"lang": ["ko"], "present": ["true"], "tok": rows(page)}
    page.wait_for_function("document.querySelector('.mm-header').getBoundingClientRect().x < 30")
    assert page.evaluate("[...missing]") == []
    expect(page.locator(area("notices"))).to_have_count(1)

    def open_files():
        process = psutil.Process(server.pid)
        return process.num_fds() - len(process.net_connections("tcp"))

    before = open_files()
    for _ in range(10):
        page.evaluate(LOAD_UNSEEN)
    assert open_files() - before < 10  # an event loop that is left open holds three


def test_on_a_phone_the_sidebar_starts_closed_and_closes_after_a_choice(server, new_page):
    page = new_page(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True)
    page.goto(f"{server.url}/")
    settle(page)
    is_open = page.locator(SELECTORS["close-sidebar"])
    expect(is_open).to_have_count(0)
    for role, name in (("radio", "한국어"), ("link", "쪼개기"), ("link", "말뭉치")):
        page.get_by_test_id("stExpandSidebarButton").tap()
        page.get_by_role(role, name=name).tap()
        expect(is_open).to_have_count(0)
        settle(page)


def test_choosing_the_borrowed_tokenizer_keeps_the_corpus_that_another_tab_chose(visit, server):
    page, home, chosen = visit("/"), Workspace(server.home), Corpus("open-korean")
    write_preferences(home, Preferences(chosen))
    choose(page, "Borrowed tokenizer", "sample-1024")
    expect(page.locator("[data-corpus]")).to_have_text("Corpus: open-korean")
    assert read_preferences(home) == Preferences(chosen, "sample-1024")


def test_the_chart_library_is_loaded_in_a_pause(server, page):
    page.add_init_script("setTimeout(() => delete navigator.connection.saveData)")
    page.route("**/PlotlyChart.*.js", lambda route: route.abort())  # running it would only cost time
    with page.expect_request("**/PlotlyChart.*.js") as asked:
        page.goto(server.url)
    assert page.request.head(asked.value.url).headers["content-type"].count("javascript")
