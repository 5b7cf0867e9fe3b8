"""Installed from a wheel or a git URL, the lab and the app work outside the checkout and without torch."""

import json
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driver import ROOT, serve
from tests.test_installing import WITHOUT_TORCH, no_link_to_the_checkout, run  # noqa: F401


def install(source, folder):
    """The `mm` of a new environment that borrows this one's libraries except torch."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    borrowed = Path(paths["purelib"], "libraries.pth")
    borrowed.write_text(f"{sysconfig.get_path('purelib')}\n{WITHOUT_TORCH}\n", encoding="utf-8")
    python = shutil.which("python", path=paths["scripts"])
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--no-compile")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--ignore-installed", *options, source)
    return shutil.which("mm", path=paths["scripts"])


def test_a_git_url_installs_the_command_and_every_file_of_the_app(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    mm = install(f"git+{ROOT.as_uri()}", tmp_path / "env")
    assert json.loads(run(mm, "split", "sample-1024", "안녕", "--json", cwd=tmp_path))["lossless"]
    package = next((tmp_path / "env").rglob("webapp")).parent
    committed = run(
        "git", "ls-tree", "-rz", "--name-only", "HEAD", "mmkit", "pages", "app.py", ".streamlit", cwd=ROOT
    )
    places = [
        name.removeprefix("mmkit/") if name.startswith("mmkit/") else f"webapp/{name}"
        for name in committed.split("\0")
    ]
    assert [place for place in places if not (package / place).exists()] == []


def test_the_lab_and_the_first_page_work_without_the_checkout_and_without_torch(page, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    mm = install(next(tmp_path.glob("*.whl")), tmp_path / "env")
    (elsewhere := tmp_path / "내 폴더").mkdir()
    assert str(tmp_path / "env") in run(Path(mm).with_stem("mm-info"), cwd=elsewhere)
    run(mm, "lab", "--out", "out", cwd=elsewhere)
    example = ROOT / "artifacts/example/tokenizer.json"
    assert (elsewhere / "out/tokenizer.json").read_bytes() == example.read_bytes()
    with serve(elsewhere, {"MMKIT_OFFLINE": "1"}, [mm]) as server:
        page.goto(server.url)
        expect(page.locator('[data-tokenizer="sample-1024"] [data-token-id]').first).to_be_visible()
        # Without its settings, Streamlit would listen on every address, and the app would be a shared room.
        assert "Shared room" not in server.log.read_text(encoding="utf-8")
