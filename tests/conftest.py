"""Fixtures for every test: an empty workspace and cache, no network, the shared data, and `mm`."""

import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from mmkit.cli.main import main
from mmkit.corpus.corpus import Corpus
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.formats.files import read_tokenizer
from mmkit.tokenizer.load import load_tokenizer

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
# Hypothesis also draws from the literals of whatever modules are imported. A test's examples would then depend on
# the tests that ran before it.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(autouse=True)
def workspace(tmp_path_factory, monkeypatch):
    root = tmp_path_factory.mktemp("user")
    for name in [name for name in os.environ if name.startswith("MMKIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MMKIT_HOME", str(root / "home"))
    monkeypatch.setenv("MMKIT_CACHE", str(root / "cache"))
    monkeypatch.setenv("MMKIT_OFFLINE", "1")
    return Workspace()


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED / "data"


@pytest.fixture
def pinned_data(shared_data, monkeypatch):
    """Makes "minimind", "open-korean" and NTREX available."""
    monkeypatch.setenv("MMKIT_DATA", str(shared_data))
    return shared_data


@pytest.fixture(scope="session")
def expected(shared_data):
    return json.loads((SHARED / "expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def lab_corpus(shared_data):
    lab = shared_data / "lab"
    return Corpus("lab", (str(lab / "pretrain.jsonl"),), (str(lab / "pretrain_val.jsonl"),))


@pytest.fixture(scope="session")
def minimind(shared_data):
    return read_tokenizer(shared_data / "jingyaogong/minimind/model", "minimind")


@pytest.fixture(scope="session")
def hub(shared_data, tmp_path_factory):
    """Loads a Hugging Face tokenizer. Skipped with the reference data, so a plain clone needs no network."""
    cache = tmp_path_factory.mktemp("hub")

    def load(hub_id):
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("MMKIT_OFFLINE", raising=False)
            patch.setenv("MMKIT_CACHE", str(cache))
            return load_tokenizer(hub_id)

    return load


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def mm(capsys):
    """Runs the command in this process: `mm("split", "bytes", "안녕", "--json").json`."""

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Ran(stop.value.code or 0, *capsys.readouterr())

    return run


def pytest_collection_finish():
    """Searching torch and transformers for reference cycles again and again would take a tenth of the tests' time."""
    gc.freeze()
    gc.set_threshold(50_000)
