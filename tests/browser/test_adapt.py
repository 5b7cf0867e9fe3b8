"""The Adapt page, on a tiny model."""

from urllib.parse import quote

from playwright.sync_api import expect

from mmkit.adaptation.outcome import read_adaptation
from tests.adaptation.models import write_model
from tests.browser.driver import settle


def test_a_run_outlives_a_reload_and_cancel_keeps_its_best_checkpoint(visit, server, tmp_path):
    model, out = write_model(tmp_path / "tiny"), server.home / "models" / "tiny-ko"
    page = visit(f"/adapt?model={quote(str(model))}&add=64&minutes=0.3")
    page.get_by_role("button", name="Adapt the model").click()
    expect(page.get_by_text("bits per byte, and the original has")).to_be_visible()
    page.reload()
    expect(page.get_by_role("cell", name="Korean tokens")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("This run was stopped before its end")).to_be_visible()

    page.get_by_label("Minutes", exact=True).fill("0.02")
    page.get_by_label("Minutes", exact=True).press("Enter")
    settle(page)
    page.get_by_role("button", name="Go on training").click()
    expect(page.locator(".mm-continuations .mm-card")).to_have_count(2)
    result = read_adaptation(out)
    expect(page.get_by_role("row", name="Korean bits per byte")).to_contain_text(
        f"{result.after.korean_bits_per_byte:.3f}"
    )
    assert (result.finished, result.new_tokens) == (True, 64)
