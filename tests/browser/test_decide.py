"""The Decide page: the recommendation follows the answers, can be saved, and takes a race into account."""

import pytest
from playwright.sync_api import expect

from mmkit.corpus.corpus import SAMPLE, Corpus
from mmkit.decide.rule import Decision
from mmkit.race.outcome import Race
from mmkit.store.results import load_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import settle


def recommended(page):
    return page.locator("th.mm-chosen")


def figures(page, row):
    return page.locator(f"tr[data-row={row}] td").all_inner_texts()


@pytest.fixture
def home(server):
    return Workspace(server.home)


def test_the_recommendation_follows_the_answers_and_is_saved_in_one_click(visit, home):
    page = visit("/decide")
    expect(page.locator(".mm-reasons").first.locator("li")).to_have_count(3)
    kept, extended, _ = map(float, figures(page, "korean"))
    assert kept < extended

    page.get_by_text("Keep pretrained weights").click()
    expect(page.locator("th[data-option=retrain]")).to_contain_text("Ruled out")
    expect(recommended(page)).to_have_attribute("data-option", "extend")
    page.get_by_role("button", name="Save this tokenizer").click()
    expect(page.locator(".mm-success")).to_contain_text("Saved as")
    chosen = load_result(home, "decision", Decision).chosen.candidate
    assert f"{load_tokenizer(chosen.name, workspace=home).vocab_size:,}" == figures(page, "size")[1]

    page.get_by_role("slider").press("End")
    expect(recommended(page)).to_have_attribute("data-option", "keep")
    expect(page.locator(".mm-success")).to_have_count(0)


def test_a_race_plots_live_survives_a_reload_and_reaches_the_table(visit, home, tmp_path):
    (tmp_path / "val.txt").write_bytes("오늘은 바람이 차갑다.\n도서관은 아홉 시에 문을 연다.".encode())
    corpus = Corpus("mine", (str(SAMPLE / "train"),), (str(tmp_path / "val.txt"),))
    write_preferences(home, Preferences(corpus=corpus))
    page = visit("/decide", lang="ko")
    page.get_by_text("예산과 시드").click()
    seconds = page.get_by_label("토크나이저당 시간")
    seconds.fill("1")
    seconds.press("Enter")
    expect(page.get_by_text("1초씩 3회")).to_be_visible()
    page.get_by_role("button", name="경주 시작").click()
    expect(page.locator(".st-key-race-live .scatterlayer .point").first).to_be_attached()
    page.reload()
    expect(page.locator(".mm-samples .mm-card")).to_have_count(3)
    settle(page)
    race = load_result(home, "race", Race)
    assert figures(page, "bits") == [f"{entrant.bits_per_byte:.3f}" for entrant in race.entrants]
    assert load_result(home, "decision", Decision).race_role != "none"
    expect(page.locator("[data-loss-lesson]")).to_contain_text("토큰당 손실")
    assert "\ufffd" not in page.locator(".mm-samples").inner_text()
