"""The files that release c2ed76d wrote, and a corpus small enough to run every command on."""

import json
import shutil
from pathlib import Path

import pytest

WRITTEN = Path(__file__).with_name("c2ed76d")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of the release's files. It is the current folder, and its `workspace` is the workspace."""
    folder = shutil.copytree(WRITTEN, tmp_path / "stored")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MMKIT_HOME", str(folder / "workspace"))
    return folder


@pytest.fixture
def texts(tmp_path, monkeypatch):
    """Writes train.jsonl and val.jsonl to the current folder, and returns the options that name them."""
    monkeypatch.chdir(tmp_path)
    for name, source, records in (("train", "pretrain", 120), ("val", "pretrain_val", 6)):
        lines = (WRITTEN / f"export/data/{source}.jsonl").read_text(encoding="utf-8").splitlines()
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
