"""The files that each release wrote, and a corpus small enough to run every command on."""

import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(params=["c2ed76d", "b30d5fc"])
def release(request):
    """A test that holds for one release only names it with `parametrize`."""
    return request.param


@pytest.fixture
def stored(release, tmp_path, monkeypatch):
    """A copy of the release's files. It is the current folder, and its `workspace` is the workspace."""
    folder = shutil.copytree(HERE / release, tmp_path / "stored")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MMKIT_HOME", str(folder / "workspace"))
    return folder


@pytest.fixture
def texts(tmp_path, monkeypatch):
    """Writes train.jsonl and val.jsonl to the current folder, and returns the options that name them."""
    monkeypatch.chdir(tmp_path)
    for name, source, records in (("train", "pretrain", 120), ("val", "pretrain_val", 6)):
        lines = (HERE / f"c2ed76d/export/data/{source}.jsonl").read_text(encoding="utf-8").splitlines()
        rows = (json.dumps({"body": json.loads(line)["text"]}) + "\n" for line in lines[:records])
        Path(f"{name}.jsonl").write_text("".join(rows), encoding="utf-8")
    return ["--train", "train.jsonl", "--val", "val.jsonl", "--field", "body"]


@pytest.fixture
def one_thread():
    """Tensors this small gain nothing from threads, which stall when the machine is busy."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
