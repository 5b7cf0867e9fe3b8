"""The Decide page: the recommendation follows the URL, is stored only on a click, and heeds a race."""

import json
import re

from playwright.sync_api import expect

from mmkit.corpus.corpus import Corpus
from mmkit.decide.rule import Decision
from mmkit.race.outcome import Race
from mmkit.store.results import load_result, load_stored, origin_of
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.browser.driver import settle
from tests.browser.screen import PROJECTOR, in_sight
from tests.model.conftest import SMOLLM2


def figures(page, row):
    return page.locator(f"tr[data-row={row}] td").all_inner_texts()


def test_from_the_questions_to_a_race_a_tokenizer_and_a_report(visit, page, server, tmp_path):
    home, corpus = Workspace(server.home), Corpus()
    model = save_tokenizer(load_tokenizer("bytes"), tmp_path / "tiny")
    (model / "config.json").write_text(json.dumps(SMOLLM2 | {"vocab_size": 259}), encoding="utf-8")
    (model / "model.safetensors").touch()
    page.set_viewport_size(PROJECTOR)
    visit("/decide?bpe=true&budget=text&megabytes=0.001&present=true")
    in_sight(page, "tr[data-row=pass]", "tr[data-row=mix]")
    page.get_by_role("button", name=re.compile(r"\bLoad\b")).click()
    page.get_by_placeholder("HuggingFaceTB/SmolLM2-135M").fill(str(model))
    page.get_by_role("button", name="Load this model").click()
    # The model has weights, so they are kept, and its own tokenizer is the one to extend.
    expect(page.locator(".mm-lead").first).to_contain_text("Extend tiny by")
    expect(page.locator("th[data-option=retrain]")).to_contain_text("Ruled out")
    expect(page.locator("th.mm-chosen")).to_have_attribute("data-option", "extend")
    size = int(figures(page, "size")[1].replace(",", ""))
    expect(page.locator(".mm-adapt a")).to_have_attribute(
        "href", re.compile(rf"adapt\?model=.*tiny&add={size - 259}&")
    )

    page.get_by_role("button", name="Save this tokenizer").click()
    expect(page.locator(".mm-success")).to_contain_text("Saved as")
    assert load_tokenizer(f"tiny+{size - 259}", workspace=home).vocab_size == size

    page.get_by_role("button", name="Start the race").click()
    expect(page.locator(".mm-job")).to_be_visible()
    page.reload()
    expect(page.locator(".mm-samples .mm-card")).to_have_count(3)
    settle(page)
    race = load_result(home, "race", Race)
    assert figures(page, "bits") == [f"{entrant.bits_per_byte:.3f}" for entrant in race.entrants]
    expect(page.locator(".mm-lead").last).to_contain_text("No winner")

    outdated = page.locator(".mm-warning", has_text="Out of date")
    page.get_by_text("Budget and seeds").click()
    for label, other, raced in (("Seeds", "2", "1"), ("MB for each tokenizer", "0.002", "0.001")):
        for value, is_outdated in ((other, True), (raced, False)):
            page.get_by_role("spinbutton", name=label).fill(value)
            page.keyboard.press("Enter")
            expect(outdated).to_have_count(int(is_outdated))
            expect(page.locator(".mm-lead", has_text="No winner")).to_have_count(int(not is_outdated))
            expect(page.locator("tr[data-row=bits]")).to_have_count(int(not is_outdated))
    page.get_by_text("Tokenizers I pick").click()
    expect(outdated).to_be_visible()
    page.get_by_text("The options above", exact=True).click()
    expect(outdated).to_have_count(0)

    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    assert "--keep-weights" in download.value.path().read_text(encoding="utf-8")
    assert load_result(home, "decision", Decision) is None
    page.get_by_role("button", name="Keep for the export").click()
    expect(page.get_by_role("button", name="Kept for the export")).to_be_visible()
    stored = load_stored(home, "decision", Decision)
    assert (stored.result.race_role, stored.origin) == (
        "too_short",
        origin_of(corpus, [load_tokenizer("bytes")]),
    )

    page.get_by_role("button", name="More options").click()
    page.get_by_role("slider").press("End")
    expect(page.locator("th.mm-chosen")).to_have_attribute("data-option", "keep")
    expect(page).to_have_url(re.compile("others=100"))
    assert load_stored(home, "decision", Decision) == stored
