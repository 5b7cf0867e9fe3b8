"""Installed outside the checkout, from a wheel and from a git address, the app and the lab work anywhere."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driver import ROOT, serve


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, encoding="utf-8", **options
    ).stdout


def install(source, folder):
    """The `mm` of a new environment that borrows this one's libraries, but not its link to the checkout."""
    venv.create(folder)
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    python, options = (
        shutil.which("python", path=paths["scripts"]),
        ("--no-deps", "--no-build-isolation", "--no-index"),
    )
    run(sys.executable, "-m", "pip", "--python", python, "install", "--ignore-installed", *options, source)
    return shutil.which("mm", path=paths["scripts"])


def test_the_wheel(page, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    mm = install(next(tmp_path.glob("*.whl")), tmp_path / "env")
    (elsewhere := tmp_path / "내 폴더").mkdir()
    assert str(tmp_path / "env") in run(Path(mm).with_stem("mm-info"), cwd=elsewhere)
    run(mm, "lab", "--out", "out", cwd=elsewhere)
    assert (elsewhere / "out/tokenizer.json").read_bytes() == (
        ROOT / "artifacts/example/tokenizer.json"
    ).read_bytes()
    with serve(elsewhere, {"MMKIT_OFFLINE": "1"}, [mm]) as server:
        page.goto(server.url)
        expect(page.locator('[data-tokenizer="sample-1024"] [data-token-id]').first).to_be_visible()
        # Without its settings, Streamlit would listen on every address, and the app would be a shared room.
        assert "Shared room" not in server.log.read_text(encoding="utf-8")


def test_a_git_address(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    mm = install(f"git+{ROOT.as_uri()}", tmp_path / "env")
    assert '"ids"' in run(mm, "split", "sample-1024", "안녕", "--json", cwd=tmp_path)
    assert len(list((tmp_path / "env").rglob("webapp/.streamlit/config.toml"))) >= 1
