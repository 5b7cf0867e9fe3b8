"""The Train page shows a result only with the inputs that made it, and all of it on a phone."""

from playwright.sync_api import expect

from mmkit.corpus.corpus import SAMPLE, Corpus
from mmkit.measure.metrics import measure
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import delete_named, save_named
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import train_on_page
from tests.browser.screen import PHONE, in_sight, scroll_to, unfold


def test_a_result_goes_with_each_of_its_inputs(visit, page, server):
    home, saved = Workspace(server.home), page.locator(".mm-success")
    rate = page.locator('[data-tokenizer="ours-300"] [data-measure="chars_per_token"]').first
    page.set_viewport_size(PHONE)
    visit("/train?tok=bytes&tok=sample-1024")
    unfold(page, "Every measure")
    scroll_to(page, "details .mm-comparison tbody")
    in_sight(page, "details .mm-comparison tbody:first-of-type [data-measure]")
    unfold(page, "Every measure")

    train_on_page(page, 300)
    page.get_by_role("button", name="Compare").first.click()
    expect(rate).to_have_text(f"{measure(load_tokenizer('ours-300', workspace=home)).chars_per_token:.4f}")
    for size, count in (("301", 0), ("300", 1)):
        page.get_by_role("textbox", name="Vocabulary size").fill(size)
        page.keyboard.press("Enter")
        expect(saved).to_have_count(count)

    delete_named("ours-300", home)
    save_named(other := load_tokenizer("sample-1024"), "ours-300", home)
    unfold(page, "Saved tokenizers")
    expect(saved).to_have_count(0)
    expect(rate).to_have_text(f"{measure(other).chars_per_token:.4f}")

    corpus = Corpus(train=str(SAMPLE / "train" / "chat.txt"), val=str(SAMPLE / "val" / "chat.txt"))
    write_preferences(home, Preferences(corpus))
    unfold(page, "Saved tokenizers")
    expect(rate).to_have_text(f"{measure(other, corpus).chars_per_token:.4f}")
