"""The Adapt page, on a tiny model that an earlier release adapted."""

import shutil
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import expect

from mmkit.trimming.outcome import read_trimming
from tests.browser.driver import choose, settle
from tests.browser.screen import unfold

RELEASED = Path(__file__).parents[1] / "released/b30d5fc"


def test_a_result_shows_only_with_its_choices_and_a_trim_draws_its_share(visit, server):
    for name in ("models/adapted", "tokenizers/mixed"):
        shutil.copytree(RELEASED / "workspace" / name, server.home / name, dirs_exist_ok=True)
    model = quote(str(RELEASED / "model"))
    page = visit(f"/adapt?model={model}&name=adapted&add=16&minutes=100")
    result = page.get_by_role("row", name="Korean bits per byte")
    expect(result).to_be_visible()

    page.get_by_role("button", name="Go on training").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("folder keeps the best checkpoint so far")).to_be_visible()

    unfold(page, "More options")
    choose(page, "Where the new tokens come from", "mixed")
    expect(page.get_by_text("These choices use the name adapted-2")).to_be_visible()
    expect(page.get_by_role("button", name="Adapt the model")).to_be_enabled()
    expect(result).to_have_count(0)

    page.get_by_text("Trim unused tokens").click()
    page.get_by_label("Tokens to keep", exact=True).fill("280")
    page.get_by_label("Tokens to keep", exact=True).press("Enter")
    settle(page)
    page.get_by_role("button", name="Trim the model").click()
    shares = page.locator(".bartext")
    expect(shares).to_have_count(2)
    trimming = read_trimming(server.home / "models/model-280")
    expect(shares).to_have_text([f"{each.embedding_share:.0%}" for each in (trimming.before, trimming.after)])
