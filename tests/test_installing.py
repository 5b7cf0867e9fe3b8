"""Installed outside the checkout, the app and the lab work anywhere: also without torch, and beside MiniMind."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from playwright.sync_api import expect

from tests.browser.conftest import browser, new_page, page, profile  # noqa: F401
from tests.browser.driver import ROOT, serve

# MiniMind's requirements pin transformers, which in turn holds the other two below our usual versions.
MINIMINDS = {"transformers": "4.57.6", "tokenizers": "0.22.2", "huggingface_hub": "0.36.0"}
# A process that starts with this file cannot import torch.
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None"


@pytest.fixture(autouse=True)
def no_link_to_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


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


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_address(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_address])
def test_the_lab_and_the_first_page_work_without_the_checkout_and_without_torch(source, page, tmp_path):  # noqa: F811
    mm = install(source(tmp_path), tmp_path / "env")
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


@pytest.mark.parametrize("work", ["mmkit.new_model", "main(['race', 'bytes', 'sample-1024'])"])
def test_what_needs_torch_says_how_to_get_it(work):
    code = f"{WITHOUT_TORCH}; import mmkit; from mmkit.cli.main import main; {work}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8", cwd=ROOT)
    assert "pip install torch" in " ".join(done.stderr.split())


def test_our_ranges_admit_miniminds_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    ours = map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["adapt"]])
    ranges = {requirement.name: requirement.specifier for requirement in ours}
    assert [name for name, version in MINIMINDS.items() if version not in ranges[name]] == []


def test_training_export_and_auto_tokenizer_work_at_miniminds_versions(shared_data, tmp_path):
    pins = [f"{name}=={version}" for name, version in MINIMINDS.items()]
    uv = (sys.executable, "-m", "uv", "pip", "install", "--system-certs", "--python", sys.executable)
    run(*uv, "--no-deps", "--target", tmp_path / "old", *pins)
    code = f"""{WITHOUT_TORCH}
import json, huggingface_hub, tokenizers, transformers, mmkit
ours = mmkit.train(400)
mmkit.save_tokenizer(ours, "ours")
mmkit.export("lab", borrowed="sample-1024")
print(json.dumps({{
    "versions": {{m.__name__: m.__version__ for m in (transformers, tokenizers, huggingface_hub)}},
    "same_ids": transformers.AutoTokenizer.from_pretrained("ours").encode("안녕 hi") == ours.encode("안녕 hi"),
    "steps": [step.ok for step in mmkit.check("lab", borrowed="sample-1024")],
}}))"""
    paths = os.pathsep.join([str(tmp_path / "old"), str(ROOT)])
    seen = json.loads(run(sys.executable, "-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}))
    assert seen == {"versions": MINIMINDS, "same_ids": True, "steps": [True] * 8}
