import itertools
from types import SimpleNamespace

import pytest

from tests.adaptation.models import write_model
from tests.model.conftest import one_thread  # noqa: F401


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    """Each step of training takes one second, so that a run does the same work on any machine."""
    monkeypatch.setattr(
        "mmkit.adaptation.training.time", SimpleNamespace(monotonic=itertools.count().__next__)
    )


@pytest.fixture(autouse=True)
def short_texts(monkeypatch):
    """Each token that is generated, and each piece that is scored, takes a call of the model."""
    monkeypatch.setattr("mmkit.adaptation.texts.HELD_OUT_BYTES", 2500)
    monkeypatch.setattr("mmkit.adaptation.scoring._TIMED_CHARS", 3)
    monkeypatch.setattr("mmkit.adaptation.scoring._CONTINUED_CHARS", 3)
    monkeypatch.setattr("mmkit.adaptation.scoring._REPLY_BYTES", 2)
    monkeypatch.setattr("mmkit.adaptation.chats._KOREAN_CHATS", 8)
    monkeypatch.setattr("mmkit.adaptation.training._WINDOWS_AT_ONCE", 4)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model")
