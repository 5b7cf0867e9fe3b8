"""Takes the manual's pictures from the running app.

python -m benchmarks.screenshots
"""

import os
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.driver import ROOT, launch, serve, settle

# Name: address and the height to show.
PICTURES = {
    "split": ("/", 840),
    "size": ("/size", 850),
    "vocabulary": ("/vocabulary", 730),
    "bpe": ("/bpe", 1040),
}


def main() -> None:
    settings = {name: os.environ[name] for name in ("MMKIT_DATA",) if name in os.environ}
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder), settings) as server,
        sync_playwright() as playwright,
    ):
        browser = launch(playwright)
        for name, (address, height) in PICTURES.items():
            page = browser.new_page(viewport={"width": 1400, "height": height}, locale="en-US")
            page.goto(server.url + address)
            settle(page)
            page.wait_for_timeout(2000)  # Plotly draws after the page has run
            page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png")


if __name__ == "__main__":
    main()
