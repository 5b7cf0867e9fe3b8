import pytest

from mmkit.corpus.corpus import Corpus
from tests.model.conftest import one_thread  # noqa: F401

HELD_OUT = ["오늘은 바람이 차갑다.", "도서관은 아홉 시에 문을 연다."]


@pytest.fixture(autouse=True)
def short_samples(monkeypatch):
    monkeypatch.setattr("mmkit.race.training.SAMPLE_BYTES", 12)
    monkeypatch.setattr("mmkit.race.training.warm_up", lambda *_: None)  # it matters only to timings


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "val.txt").write_bytes("\n".join(HELD_OUT).encode())
    (tmp_path / "train.txt").write_bytes("\n".join(list(Corpus().texts("train"))[:60]).encode())
    return Corpus("mine", (str(tmp_path / "train.txt"),), (str(tmp_path / "val.txt"),))


@pytest.fixture
def options(corpus):
    return "--train", *corpus.train, "--val", *corpus.val
