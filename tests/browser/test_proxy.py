"""The room behind a real nginx on loopback, in each set-up of docs/room.md."""

import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import SHARED_DATA
from tests.browser.driver import free_port, listens, serve_briefly, settle

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
pytestmark = pytest.mark.skipif(not NGINX and not SHARED_DATA.is_dir(), reason="needs nginx")
# Streamlit refuses a page of another origin than the request's host, unless it is told the public name.
SETTINGS = {"MMKIT_OFFLINE": "1", "STREAMLIT_BROWSER_SERVER_ADDRESS": "lab.localhost"}
SET_UPS = {
    "passes Host on": "proxy_set_header Host $http_host;",
    "adds a header": "proxy_set_header X-Forwarded-For $remote_addr;",
    "plain proxy_pass": "",
    "removes Origin": 'proxy_set_header Origin ""; proxy_set_header Referer "";',
    "rewrites Origin": "proxy_set_header Origin http://$proxy_host;",
}
LEAVES_NO_TRACE = SET_UPS["rewrites Origin"] + 'proxy_set_header Referer "";'


@contextmanager
def nginx(folder, port, app_url, lines):
    """Yields the public URL. Chromium finds its name on loopback, while to the app it is another machine's."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (config := folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
        http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; location / {{
            proxy_pass {app_url}; proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection "upgrade"; {lines} }} }} }}"""
    )
    process = subprocess.Popen([NGINX, "-p", folder, "-e", "stderr", "-c", config])
    try:
        while not listens(port):
            assert process.poll() is None
            time.sleep(0.02)
        yield f"http://lab.localhost:{port}"
    finally:
        process.kill()
        process.wait()


def is_owner(page, url):
    page.context.clear_cookies()
    page.goto(url)
    expect(page.locator("[data-token-id]").first).to_be_visible()
    return page.get_by_role("link", name="Adapt").count() == 1


def test_no_guest_is_the_owner_by_default_and_a_restart_is_survived(page, tmp_path):
    port, public_port = (
        free_port(),
        free_port(),
    )  # one public port, so that the browser keeps the app's scripts
    with serve_briefly(tmp_path, SETTINGS, port=port) as app:
        for name, lines in SET_UPS.items():
            with nginx(tmp_path, public_port, app.url, lines) as url:
                assert not is_owner(page, url), name
                with page.expect_response("**/_live/*") as keystroke:
                    page.locator("textarea").fill("프록시")
                assert keystroke.value.ok, name
                page.goto("about:blank")
        assert is_owner(page, app.url)
        settle(page)

    # The open tab says that the server is gone, and works again when it is back.
    expect(page.locator("body")).to_have_attribute("data-offline", re.compile("out of date"))
    with serve_briefly(tmp_path, SETTINGS | {"MMKIT_SHARED": "1"}, port=port) as room:
        expect(page.locator("body[data-offline]")).to_have_count(0)
        page.locator("textarea").fill("다시")
        expect(page.locator("[data-tokenizer]").first.locator(".tv-char")).to_have_text(["다", "시"])

        # Through a TCP tunnel, a guest's requests are those of a browser on this machine, as here.
        expect(page.get_by_text("You are a guest")).to_be_attached()
        secret = re.search(r"\?presenter=\S+", room.log.read_text(encoding="utf-8"))[0]
        with nginx(tmp_path, public_port, room.url, LEAVES_NO_TRACE) as url:
            assert (is_owner(page, url), is_owner(page, f"{url}/{secret}")) == (False, True)
