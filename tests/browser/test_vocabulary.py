from playwright.sync_api import expect
from tokenizers import normalizers

from mmkit.corpus.corpus import Corpus
from mmkit.measure.hangul import syllable_costs
from mmkit.measure.metrics import measure
from mmkit.store.textset import TextSet, hash_texts
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import byte_level_backend
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import delete_named, save_named
from tests.browser.screen import PROJECTOR, in_sight, unfold

PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext('2d').getImageData(x * canvas.width, y * canvas.height, 1, 1).data].slice(0, 3)"""


def test_the_map_the_search_and_the_measures_agree_with_the_library(visit, page):
    page.set_viewport_size(PROJECTOR)
    visit("/vocabulary?tok=sample-1024&present=true")
    in_sight(page, ".hm-legend li", ".hm canvas")
    unfold(page, "On the corpus")
    unfold(page, "Does it damage text?")
    expect(page.locator('[data-check][data-ok="true"]').first).to_be_visible()
    tokenizer = load_tokenizer("sample-1024")
    script_errors = []
    page.on("pageerror", lambda error: script_errors.append(error))
    costs, panel = syllable_costs(tokenizer), page.locator('.hm-panel[data-tokenizer="sample-1024"]')
    expect(page.locator(".mm-lead").first).to_contain_text(f"holds {(costs == 1).sum()} of the 11,172")
    expect(panel.locator(".hm-legend b")).to_have_text([f"{(costs == n).sum():,}" for n in (1, 2, 3, 0)])
    figure = page.locator('.mm-comparison [data-tokenizer="sample-1024"] [data-measure="chars_per_token"]')
    expect(figure.first).to_have_text(f"{measure(tokenizer).chars_per_token:.4f}")
    expect(page.locator('[data-check][data-ok="false"]')).to_have_count(0)

    # 가 is in the first corner and one token; 힣 is in the last and is not. Cost shows as lightness alone.
    canvas = panel.locator("canvas")
    assert (costs[0], costs[-1] > 1) == (1, True)
    assert sum(canvas.evaluate(PIXEL, [0.005, 0.008])) + 150 < sum(canvas.evaluate(PIXEL, [0.994, 0.992]))

    light = canvas.evaluate(PIXEL, [0.994, 0.992])
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(
        f"canvas => ({PIXEL})(canvas, [0.994, 0.992])[0] < {light[0] - 100}", arg=canvas.element_handle()
    )

    canvas.focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".hm-card strong")).to_have_text("각")
    page.keyboard.press("Enter")
    box, tokens = page.locator(".tv-box textarea"), page.locator(".mm-vocabulary [data-token-id]")
    expect(box).to_have_value("각")
    expect(tokens.first).to_have_attribute("data-token-id", str(tokenizer.encode("각")[0]))

    box.fill("똠")
    expect(tokens.locator("span:first-child")).to_have_text([f"#{id_}" for id_ in tokenizer.encode("똠")])
    assert "\ufffd" not in page.locator(".mm-vocabulary").inner_text()

    page.get_by_text("Weight by use").click()
    expect(page.locator(".mm-lead").first).to_contain_text("of the text's syllables")
    expect(panel.locator(".hm-legend b").first).to_contain_text("%")
    expect(box).to_have_value("똠")
    assert script_errors == []


def test_damage_and_training_text_are_marked_and_tokens_stay_text(server, visit):
    backend = byte_level_backend([])
    backend.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace("다", "")])
    backend.add_tokens(["<b>**굵게**</b>"])
    seen = TextSet().union(hash_texts(list(Corpus().texts("val"))))
    save_named(Tokenizer("nfkc", backend.to_str(), trained_on=seen), "nfkc", Workspace(server.home))
    page = visit("/vocabulary?tok=nfkc&q=가&measures=true&doctor=true", "ko")
    failure = page.locator('[data-check="compatibility"][data-ok="false"]')
    expect(failure.locator("dd")).to_have_text(["ㅋㅋㅠㅠ", "‹ㅋ›큐‹ㅠ›"])
    row = page.locator('.mm-comparison [data-tokenizer="nfkc"]').first
    expect(row.locator("[data-mark]")).to_have_text(["! 원문 손실", "! 학습에 쓴 글"])
    page.locator(".tv-box textarea").fill("<b>**")
    expect(page.locator('.mm-vocabulary [data-token-id="259"] b')).to_have_text("<b>**굵게**</b>")

    # Another vocabulary under the same name replaces every result.
    delete_named("nfkc", Workspace(server.home))
    save_named(load_tokenizer("sample-1024"), "nfkc", Workspace(server.home))
    page.locator(".hm canvas").first.click()
    expect(failure).to_have_count(0)
    expect(row.locator('[data-mark="lossy"]')).to_have_count(0)
    whole = (syllable_costs(load_tokenizer("sample-1024")) == 1).sum()
    expect(page.locator('.hm-panel[data-tokenizer="nfkc"] .hm-legend b').first).to_have_text(str(whole))
