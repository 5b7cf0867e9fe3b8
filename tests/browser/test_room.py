"""A shared room: a presenter and a guest."""

import re
from urllib.parse import unquote

import segno
from playwright.sync_api import expect

from mmkit.corpus.corpus import Corpus
from mmkit.store.workspace import Workspace, guest_workspace, keep_upload
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import save_named
from mmkit.ui.preferences import Preferences, write_preferences
from tests.browser.driver import serve_briefly, settle


def test_a_guest_gets_what_is_shared_and_nothing_else(new_page, tmp_path):
    ours = load_tokenizer("sample-1024")
    for name in ("talk", "unshared"):
        save_named(
            ours.changed(info={**ours.info, "corpus": "secret.txt"}), name, Workspace(tmp_path / "home")
        )
    with serve_briefly(tmp_path, {"MMKIT_OFFLINE": "1", "MMKIT_SHARED": "1"}) as room:
        presenter, guest = new_page(), new_page()
        presenter.goto(re.search(r"http\S+presenter=\S+", room.log.read_text(encoding="utf-8"))[0])
        assert "presenter" not in presenter.url
        second_tab = presenter.context.new_page()
        second_tab.goto(f"{room.url}/")
        second_tab.get_by_role("button", name="Share tokenizers").click()
        guest.goto(f"{room.url}/?tok=unshared&tok={room.home}/tokenizers/unshared&tok=talk")
        expect(guest.locator(".mm-warning", has_text="“talk”")).to_be_visible()

        def switch_sharing():
            presenter.get_by_role("button", name="Share tokenizers").click()
            presenter.get_by_test_id("stPopoverBody").get_by_text("talk").click()
            settle(presenter)
            presenter.keyboard.press("Escape")

        # Open pages follow the switch, though nobody touches them.
        switch_sharing()
        expect(guest.locator('[data-tokenizer="talk"]')).to_be_visible()
        expect(second_tab.get_by_label("talk")).to_be_checked()
        second_tab.close()
        guest.route("**/_room", lambda route: route.abort())  # so that the keystroke is the first to find out
        switch_sharing()
        guest.locator("textarea").fill("새 글")
        expect(guest.locator(".tv")).to_have_attribute("data-chars", "3")
        expect(guest.locator('[data-tokenizer="talk"]')).to_have_count(0)
        guest.unroute("**/_room")
        switch_sharing()

        presenter.get_by_role("button", name="Show join link").click()
        expect(presenter.locator(".mm-join")).to_have_text(f"{room.url}/")
        code = segno.make_qr(f"{room.url}/").svg_data_uri(border=4, light="white", omitsize=True)
        assert unquote(presenter.locator(".mm-join img").get_attribute("src")) == unquote(code)

        expect(guest.locator('[data-tokenizer="talk"]')).to_be_visible()
        expect(guest.locator("[data-tokenizer]")).to_have_count(1)
        for button in ("Retry", "Share tokenizers", "Show join link"):
            expect(guest.get_by_role("button", name=button)).to_have_count(0)
        expect(guest.get_by_role("link", name="Adapt")).to_have_count(0)

        guest.get_by_role("button", name="Add").click()
        upload = {"name": "mine.json", "mimeType": "application/json", "buffer": ours.source.encode()}
        with guest.expect_response(lambda response: response.request.method == "PUT") as uploading:
            guest.locator("input[type=file]").last.set_input_files(upload)
        assert uploading.value.ok

        cookies = {cookie["name"]: cookie["value"] for cookie in guest.context.cookies()}
        theirs = guest_workspace(room.home, cookies["mmkit_visitor"])
        diary = keep_upload("일기.txt", "".join(f"오늘은 {day}일\n" for day in range(99)).encode(), theirs)
        write_preferences(theirs, Preferences(Corpus(train=str(diary))))
        guest.goto(f"{room.url}/train?saved=true")
        settle(guest)
        expect(guest.locator('[class*="st-key-saved-"]')).to_have_count(1)
        assert re.findall(f"secret|unshared|{re.escape(str(tmp_path))}", guest.content()) == []
        guest.get_by_role("button", name="My uploads").click()
        guest.get_by_role("button", name="Delete 일기.txt").click()
        expect(guest.locator("[data-corpus]")).to_have_text("Corpus: sample")
        assert not diary.exists()

        guest.get_by_role("link", name="Export").click()
        button = guest.get_by_role("button", name="Export artifacts")
        expect(guest.locator(".mm-card")).to_have_count(2)
        presenter.keyboard.press("Escape")
        presenter.get_by_text("Guests may export").click()
        settle(presenter)
        button.evaluate("(button) => button.click()")  # The guest's page may not have heard of it yet.
        expect(guest.get_by_text("The presenter has switched the export off")).to_be_visible()
        expect(button).to_be_disabled()
        expect(guest.locator(".mm-card")).to_have_count(0)
        assert not theirs.export.exists()
