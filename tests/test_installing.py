"""The package works without torch, and beside MiniMind's own libraries."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.browser.driver import ROOT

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
    "passes": all(step.ok for step in mmkit.check("lab", borrowed="sample-1024")),
}}))"""
    paths = os.pathsep.join([str(tmp_path / "old"), str(ROOT)])
    seen = json.loads(run(sys.executable, "-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}))
    assert seen == {"versions": MINIMINDS, "same_ids": True, "passes": True}
