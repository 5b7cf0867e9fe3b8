"""A shared room: a presenter and two visitors."""

import re

from playwright.sync_api import expect

from tests.browser.driver import serve, settle, train_on_page


def saved_names(page):
    page.reload()
    settle(page)
    return page.locator('[class*="st-key-saved-"] strong').all_inner_texts()


def test_visitors_keep_their_own_space_and_use_the_presenters(new_page, tmp_path):
    with serve(tmp_path, {"MMKIT_OFFLINE": "1", "MMKIT_SHARED": "1"}) as room:
        presenter, one, other = new_page(), new_page(), new_page()
        presenter.goto(re.search(r"http\S+presenter=\S+", room.log.read_text(encoding="utf-8"))[0])
        assert "presenter" not in presenter.url
        for page, size in ((presenter, 300), (one, 400)):
            page.goto(f"{room.url}/train")
            settle(page)
            train_on_page(page, size)
        assert [path.name for path in room.home.glob("tokenizers/*")] == ["ours-300"]

        other.goto(f"{room.url}/train")
        assert (saved_names(one), saved_names(other)) == (["ours-400", "ours-300"], ["ours-300"])
        expect(other.get_by_role("button", name="Delete")).to_have_count(0)
        expect(other.get_by_role("button", name="Retry")).to_have_count(0)
        other.get_by_role("button", name="Add").click()
        expect(other.get_by_test_id("stPopoverBody")).to_contain_text("Upload tokenizer.json")
        expect(other.get_by_test_id("stPopoverBody").get_by_role("textbox")).to_have_count(0)

        [private] = room.home.glob("guests/*/tokenizers/ours-400")
        other.goto(f"{room.url}/?tok=ours-400&tok={private}&tok=ours-300")
        expect(other.locator("[data-tokenizer]")).to_have_count(1)
        expect(other.locator("[data-tokenizer]")).to_have_attribute("data-tokenizer", "ours-300")

        one.get_by_role("button", name="Delete").click()
        one.get_by_role("button", name="for good").click()
        expect(one.locator('[class*="st-key-saved-"]')).to_have_count(1)
        assert not private.exists()
