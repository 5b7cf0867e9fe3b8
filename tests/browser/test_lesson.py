"""The lesson in Chromium: its ids against plain `tokenizers`, its URL, keys and layout, and its page in the app."""

import json
import random
import re
from urllib.parse import quote, unquote
from xml.etree import ElementTree

import pytest
import tokenizers
from playwright.sync_api import expect

import mmkit
from mmkit.size.study import size_study
from mmkit.teaching.portable import portable
from mmkit.tokenizer.formats.patterns import PATTERNS, TELLING_TEXTS
from mmkit.training.patterns import pre_tokenizer

STEPS = ["split", "why", "models", "bpe", "size", "takeaway"]
PARTS = [
    *TELLING_TEXTS,
    *"한국어 토큰을 있습니다 뷁 ㅋㅋㅋㅋㅋ 大韓民國 李\uf9e1 \u1112\u1161\u11ab".split(),  # noqa: SIM905
    *("the", "Walking", "aaaaaaa", "2026", "½", "Ⅳ", "٣", "ǅ", "ʰ"),
    *"👨\u200d👩\u200d👧 🇰🇷 👍🏽 1️⃣ <b> </script> &amp; {text} 's 'S 'ſ 'LL 'ẗ ’s ... // $& \\".split(),  # noqa: SIM905
    *("<|im_start|>", "<|im_end|>", "<|im_end|", "<|endoftext|>", "<think>", "</think>", "<|buffer1|>"),
    # JavaScript and Oniguruma disagree on which of these are white space.
    *" \t\n\r\v\f\0\x1c\x1f\x85\xa0\u1680\u180e\u2003\u200b\u2028\u202f\u3000\ufeff",
    *(" ", "  ", "\r\n", " \n ", "\ufffd", "\U0010ffff"),
    # Letters and digits from Unicode 15 to 17, which only one of the two may know.
    *"\U00031350\U0002ebf0\U00010d50\U00010d40\U000323b0\ua7cb\ua7ce\u088f\U00011de0",
]


def random_texts(count, seed):
    rng = random.Random(seed)

    def part():
        if rng.random() < 0.8:
            return rng.choice(PARTS)
        first, last = rng.choice([(0, 0x3000), (0xAC00, 0xD7FF), (0xE000, 0x33000), (0x33000, 0x10FFFF)])
        return chr(rng.randint(first, last))

    return ["", "가" * 700, *("".join(part() for _ in range(rng.randint(1, 9))) for _ in range(count))]


def plain_ids(source, texts, size=None):
    """The oracle. A smaller size keeps the tokens below it, and the merges that make them."""
    spec = json.loads(source)
    if size:
        vocab = {token: id_ for token, id_ in spec["model"]["vocab"].items() if id_ < size}
        spec["model"] |= {
            "vocab": vocab,
            "merges": [m for m in spec["model"]["merges"] if "".join(m) in vocab],
        }
    plain = tokenizers.Tokenizer.from_str(json.dumps(spec))
    return [each.ids for each in plain.encode_batch(texts, add_special_tokens=False)]


def ids_in(page, bpe, texts, *arguments, spec=None):
    """`bpe` is an expression. Everything crosses as JSON text, which is many times quicker."""
    script = f"""(json) => {{
        const [texts, rest, spec] = JSON.parse(json);
        const bpe = {bpe};
        return JSON.stringify(texts.map((text) => bpe.encode(text, ...rest)));
    }}"""
    return json.loads(page.evaluate(script, json.dumps([texts, arguments, spec])))


def drawn_ids(page, row):
    tokens = page.locator(f'[data-tokenizer="{row}"] [data-token-id]')
    return tokens.evaluate_all("(all) => all.map((token) => +token.dataset.tokenId)")


@pytest.fixture(scope="module")
def file(minimind, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("MMKIT_HOME", "MMKIT_CACHE"):
            patch.setenv(name, str(folder / name))
        return mmkit.lesson(folder / "lesson.html", borrowed=minimind)


@pytest.fixture
def lesson(page, file):
    """The open file. It must raise no error, and ask for nothing but itself."""
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(file.as_uri())
    yield page
    assert (errors, [url for url in requests if not url.startswith(file.as_uri())]) == ([], [])


def go(page, state):
    page.evaluate(
        "(hash) => new Promise((done) => { addEventListener('hashchange', done); location.hash = hash; })",
        state,
    )


def test_the_ids_equal_those_of_tokenizers_at_every_size(page, pinned_data, minimind, tmp_path):
    corpus = mmkit.Corpus("open-korean")
    with pytest.warns(Warning, match="personal"):
        out = mmkit.lesson(tmp_path / "lesson.html", corpus)
    assert (
        out.stat().st_size < 1_300_000
    )  # This leaves the room that building.py gives a borrowed vocabulary.
    page.goto(out.as_uri())
    texts = random_texts(1000, seed=1)
    assert ids_in(page, "mmkitLesson.borrowed", texts) == plain_ids(minimind.source, texts)
    source, korean = size_study(corpus).tokenizer.source, list(corpus.texts("val"))[::20]
    for size in (259, 260, 1024, 32_000, 65_536, *random.Random(2).sample(range(261, 65_536), 3)):
        texts = random_texts(150, seed=size) + korean
        assert ids_in(page, "mmkitLesson.ours", texts, size) == plain_ids(source, texts, size), size


def test_so_do_those_of_each_word_pattern_and_setting_that_it_accepts(lesson, minimind):
    texts, copy = random_texts(250, seed=3), "new mmkitLesson.ours.constructor(spec)"
    cutters = [(name, None) for name in PATTERNS] + [("gpt2", "single"), ("gpt2", "three"), ("o200k", "any")]
    for number, (pattern, digits) in enumerate(cutters):
        backend = tokenizers.Tokenizer.from_str(minimind.source)
        backend.pre_tokenizer = pre_tokenizer(pattern, digits)
        backend.model.ignore_merges = number % 2 == 1
        backend.add_tokens(["r1|>", "<|im", "한국", "한국어"])  # These overlap earlier ones, and each other.
        spec = portable(minimind.changed(source=backend.to_str()))
        assert ids_in(lesson, copy, texts, spec=spec) == plain_ids(backend.to_str(), texts), (pattern, digits)


def test_every_character_is_a_letter_a_digit_or_a_space_as_it_is_for_tokenizers(lesson):
    text = "".join(map(chr, (*range(0xD800), *range(0xE000, 0x34000), *range(0x34000, 0x110000, 97))))
    words = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str(text)
    lengths = lesson.evaluate(
        "(text) => text.match(mmkitLesson.ours.patterns[0]).map((word) => [...word].length)", text
    )
    assert lengths == [end - start for _, (start, end) in words]


def test_the_url_sets_what_is_drawn_and_follows_what_is_typed(lesson, minimind):
    text, ours = "<b>안녕</b> <img src=x> 👨\u200d👩 a+b&c<|im_end|>\r\n끝", size_study().tokenizer.source
    go(lesson, f"step=split&text={quote(text)}")
    assert drawn_ids(lesson, "minimind") == minimind.encode(text)
    assert "".join(lesson.locator('[data-tokenizer="minimind"] .tv-char').all_text_contents()) == text
    for asked, size in (("777", 777), ("1", 259), ("99999", 16_355), ("many", 6400)):
        go(lesson, f"step=size&size={asked}&text={quote(text)}")
        assert drawn_ids(lesson, "size") == plain_ids(ours, [text], size)[0]
    rate = size_study().curve.held_out.chars_per_token[6400]
    expect(lesson.locator(".lead")).to_contain_text(
        re.compile(rf"6,400.*{rate:.2f}.*48\.0%.*7\.7%", re.DOTALL)
    )
    lesson.get_by_role("textbox", name="Type a sentence").fill("새 문장")
    lesson.get_by_role("slider").press("ArrowRight")
    assert unquote(lesson.url).endswith("#step=size&text=새 문장&size=8192")
    lesson.reload()
    assert drawn_ids(lesson, "size") == plain_ids(ours, ["새 문장"], 8192)[0]


def test_a_clicker_walks_through_it_even_after_typing(lesson):
    lesson.get_by_role("textbox").fill("안녕")
    leads = {}
    for key in ("PageDown", "ArrowRight", "PageDown", "ArrowRight", "PageDown"):
        lesson.keyboard.press(key)
        leads[lesson.locator("section").get_attribute("data-step")] = lesson.locator(".lead").inner_text()
    assert list(leads) == STEPS[1:]
    assert re.findall(r"\d\.\d\d", leads["why"] + leads["models"]) == ["0.54", "1.28", "3.05", "5.21", "1.21"]
    expect(lesson.locator(".answer strong")).to_have_count(0)
    lesson.keyboard.press("PageDown")
    expect(lesson.locator(".right")).to_have_text(["The Korean"])
    go(lesson, "step=bpe")
    lesson.get_by_role("button", name="Merge", exact=True).click()
    for key, step in (("PageDown", 2), ("ArrowUp", 3), ("PageUp", 2), ("ArrowLeft", 1), ("PageUp", 0)):
        lesson.keyboard.press(key)
        expect(lesson.locator(".bpe")).to_have_attribute("data-step", str(step))
    lesson.keyboard.press("PageUp")
    expect(lesson.locator("section")).to_have_attribute("data-step", "models")


def test_each_step_fits_a_projector_and_a_phone_and_prints_on_one_page(lesson):
    spills = """() => [...document.querySelectorAll("html, .wide :is(section, .panel, .bpe-side)")]
        .filter((box) => box.scrollWidth > box.clientWidth + 1
            || (innerWidth > 1000 && box.scrollHeight > box.clientHeight + 1))
        .map((box) => box.className)"""
    for width, height, language in ((1280, 720, "ko"), (1280, 720, "en"), (390, 844, "en")):
        lesson.set_viewport_size({"width": width, "height": height})
        for step in STEPS:
            go(lesson, f"step={step}&lang={language}&answers=xxx")
            assert lesson.evaluate(spills) == [], (width, language, step)
            assert "undefined" not in lesson.locator("body").inner_text()
    assert len(re.findall(rb"/Type\s*/Page\b", lesson.pdf())) == len(STEPS)


def test_a_saved_picture_is_whole_and_names_its_language_and_source(lesson):
    def saved_words(state):
        go(lesson, state)
        with lesson.expect_download() as download:
            lesson.get_by_role("button", name="Save this picture as SVG").click()
        return [text.text for text in ElementTree.parse(download.value.path()).iterfind(".//{*}text")]

    long = quote("대한민국은 민주공화국이다. " * 9 + "끝")
    assert saved_words(f"step=split&text={long}").count("끝") == 2
    assert "끝" in saved_words(f"step=size&text={long}")
    words = saved_words("step=models&of=zh")
    assert "Chinese" in words and "Korean" not in words and any("NTREX-128" in (w or "") for w in words)
    assert "Merge" not in saved_words("step=bpe")


def test_the_app_shows_it_keeps_its_state_and_offers_the_file(visit, file):
    page = visit("/lesson?step=size&size=300")
    frame = page.frame_locator("iframe.lesson-frame")
    expect(frame.get_by_role("textbox", name="Vocabulary size")).to_have_value("300")
    page.keyboard.press("PageDown")
    expect(page).to_have_url(re.compile("step=takeaway"))
    expect(frame.get_by_role("link")).to_have_attribute("href", re.compile("/train"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the lesson").click()
    assert download.value.suggested_filename == "lesson.html"
    assert download.value.path().read_bytes() == file.read_bytes()
