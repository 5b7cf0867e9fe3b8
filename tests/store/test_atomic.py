import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mmkit.errors import InputError
from mmkit.store.atomic import files_in, staged_folder, write_bytes


def publish(folder, files, ours=files_in):
    with staged_folder(folder, ours) as staged:
        for name, text in files.items():
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_bytes(text.encode())


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes().decode()
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_an_earlier_runs_files_are_replaced_and_no_others(tmp_path):
    publish(tmp_path, {"a": "1", "old/b": "1", "mine": "keep"})
    publish(tmp_path, {"a": "2"}, lambda _: ["a", "old/b"])
    assert contents(tmp_path) == {"a": "2", "mine": "keep"}
    assert not (tmp_path / "old").exists()


def test_someone_elses_file_of_the_same_name_stops_the_write(tmp_path):
    (tmp_path / "b").write_bytes(b"mine")
    with pytest.raises(InputError, match="not written by mm"):
        publish(tmp_path, {"a": "1", "b": "1"}, lambda _: [])
    assert contents(tmp_path) == {"b": "mine"}


def test_a_stored_list_cannot_remove_files_outside_its_folder(tmp_path):
    (tmp_path / "outside").write_bytes(b"safe")
    (tmp_path / "out").mkdir()
    publish(tmp_path / "out", {"a": "1"}, lambda _: ["../outside", str(tmp_path / "outside")])
    assert contents(tmp_path) == {"outside": "safe", "out/a": "1"}


@pytest.mark.parametrize("failing_move", range(4))
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_at_any_move_leaves_the_earlier_run_whole(tmp_path, monkeypatch, failing_move, fault):
    publish(tmp_path, {"a": "1", "b": "1"})
    moves, replace = iter(range(99)), Path.replace

    def failing(source, target):
        if next(moves) == failing_move:
            raise fault
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises((InputError, KeyboardInterrupt)):
        publish(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "1"}


@pytest.mark.parametrize(("number", "words"), [(errno.ENOSPC, "out of space"), (errno.EROFS, "read-only")])
def test_the_systems_refusals_name_the_path_and_a_remedy(tmp_path, monkeypatch, number, words):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(InputError, match=f"(?=.*result.json)(?=.*{words}).*another place"):
        write_bytes(tmp_path / "result.json", b"{}")
    assert list(tmp_path.iterdir()) == []


def test_what_a_killed_run_left_goes_at_the_next(tmp_path):
    code = (
        "import os, sys, pathlib; from mmkit.store.atomic import *\n"
        "with staged_folder(pathlib.Path(sys.argv[1]), files_in) as s: (s / 'a').touch(); os._exit(9)"
    )
    publish(tmp_path, {"a": "1"})
    assert subprocess.run([sys.executable, "-c", code, tmp_path], check=False).returncode == 9
    assert (tmp_path / "a").read_bytes() == b"1"
    assert len(list(tmp_path.iterdir())) == 2
    publish(tmp_path, {"a": "2"})
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_runs_at_once_leave_one_runs_files(tmp_path):
    def run(number):
        publish(tmp_path / "out", dict.fromkeys("abcdef", str(number)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(24)))
    assert sorted(contents(tmp_path / "out")) == list("abcdef")
    assert len(set(contents(tmp_path / "out").values())) == 1
