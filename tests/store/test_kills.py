"""A kill at any rename of `mm train` or `mm lab` leaves the old result or the new one, whole."""

import errno
from pathlib import Path

import pytest

from mmkit.store import atomic
from mmkit.store.archive import unchanged_zip_bytes
from mmkit.store.atomic import files_in
from mmkit.tokenizer.load import load_tokenizer
from tests.store.kills import left_by_kills, refuse_exchange

either_way = pytest.mark.parametrize("can_exchange", [True, False], ids=["exchange", "undo"])


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


@pytest.fixture
def texts(tmp_path):
    """The options of two small corpora."""
    for name, line in (("old", "안녕 하세요 반갑습니다"), ("new", "오늘은 날씨가 좋네요")):
        (tmp_path / f"{name}.txt").write_text("".join(f"{line} {n}\n" for n in range(30)), encoding="utf-8")
    return [("--train", path, "--val", path) for path in (tmp_path / "old.txt", tmp_path / "new.txt")]


def assert_old_or_new(mm, old_command, new_command, read, tmp_path, can_exchange):
    out = tmp_path / "out"
    assert mm(*old_command, out).status == 0
    old = contents(out)
    states = left_by_kills(lambda: mm(*new_command, out), out, tmp_path / "kills", can_exchange=can_exchange)
    new = contents(out)
    assert old.keys() != new.keys()
    assert len(states) > len(new)
    found = []
    for state in dict.fromkeys(states):
        read(state)
        found.append([old, new].index(contents(state)))
    assert found == sorted(found)


@either_way
def test_a_tokenizer(mm, texts, tmp_path, can_exchange):
    old, new = ("train", *texts[0], "--recipe", "roberta", 300), ("train", *texts[1], 300)
    assert_old_or_new(mm, old, new, load_tokenizer, tmp_path, can_exchange)


@either_way
def test_an_export(mm, texts, tmp_path, can_exchange):
    old, new = (
        ("lab", *texts[0], "--borrowed", "sample-1024", "--out"),
        ("lab", *texts[1], "--no-data", "--out"),
    )
    assert_old_or_new(mm, old, new, lambda state: unchanged_zip_bytes(state, {}), tmp_path, can_exchange)


def test_a_sheet_that_is_open_in_excel_is_named_and_the_export_stays_whole(mm, texts, tmp_path, monkeypatch):
    out = tmp_path / "out"
    assert mm("lab", *texts[0], "--out", out).status == 0
    old, sheet, replace = contents(out), out / "csv" / "size_curve.csv", Path.replace

    def as_on_windows(source, target):
        if target == sheet:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(atomic, "_exchange", refuse_exchange)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    ran = mm("lab", *texts[1], "--out", out)
    assert (ran.status, "size_curve.csv" in ran.err, "Excel" in ran.err) == (2, True, True)
    assert contents(out) == old
