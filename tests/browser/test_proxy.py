"""The room behind a real nginx on loopback, in each set-up of docs/room.md."""

import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import SHARED_DATA
from tests.browser.driver import free_port, listens, serve

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
pytestmark = pytest.mark.skipif(not NGINX and not SHARED_DATA.is_dir(), reason="needs nginx")
SET_UPS = {
    "passes Host on": "proxy_set_header Host $http_host;",
    "adds a header": "proxy_set_header X-Forwarded-For $remote_addr;",
    "plain proxy_pass": "",
    "removes Origin": 'proxy_set_header Origin ""; proxy_set_header Referer "";',
    "rewrites Origin": "proxy_set_header Origin http://$proxy_host;",
}
LEAVES_NO_TRACE = SET_UPS["rewrites Origin"] + 'proxy_set_header Referer "";'


@contextmanager
def nginx(folder, app_url, set_ups):
    """Yields a URL for each set-up. Every file of nginx stays in `folder`."""
    ports = {name: free_port() for name in set_ups}
    servers = "".join(
        f"""server {{ listen 127.0.0.1:{ports[name]}; location / {{
            proxy_pass {app_url}; proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection "upgrade"; {lines} }} }}"""
        for name, lines in set_ups.items()
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (config := folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        f"http {{ access_log off; {temporary} {servers} }}"
    )
    process = subprocess.Popen([NGINX, "-p", folder, "-e", "stderr", "-c", config])
    try:
        while not all(map(listens, ports.values())):
            assert process.poll() is None
            time.sleep(0.02)
        yield {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
    finally:
        process.kill()
        process.wait()


def is_owner(page, url):
    page.context.clear_cookies()
    page.goto(url)
    expect(page.locator("[data-token-id]").first).to_be_visible()
    return page.get_by_role("link", name="Adapt").count() == 1


def test_no_guest_is_the_owner_by_default_and_a_restart_is_survived(page, tmp_path):
    port = free_port()
    with nginx(tmp_path, f"http://127.0.0.1:{port}", SET_UPS | {"no trace": LEAVES_NO_TRACE}) as urls:
        with serve(tmp_path, {"MMKIT_OFFLINE": "1"}, port=port) as app:
            assert [name for name in SET_UPS if is_owner(page, urls[name])] == []
            with page.expect_response("**/_live/*") as keystroke:
                page.locator("textarea").fill("프록시")
            assert keystroke.value.ok
            assert is_owner(page, app.url)

        # The open tab says that the server is gone, and works again when it is back.
        expect(page.locator("body")).to_have_attribute("data-offline", re.compile("out of date"))
        with serve(tmp_path, {"MMKIT_OFFLINE": "1", "MMKIT_SHARED": "1"}, port=port) as room:
            expect(page.locator("body[data-offline]")).to_have_count(0)
            page.locator("textarea").fill("다시")
            expect(page.locator("[data-tokenizer]").first.locator(".tv-char")).to_have_text(["다", "시"])

            # Through a TCP tunnel, a guest's requests are those of a browser on this machine, as here.
            expect(page.get_by_text("You are a guest")).to_be_attached()
            assert not is_owner(page, urls["no trace"])
            secret = re.search(r"\?presenter=\S+", room.log.read_text(encoding="utf-8"))[0]
            assert is_owner(page, f"{urls['no trace']}/{secret}")
