import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from mmkit.errors import InputError
from mmkit.store import atomic
from mmkit.store.atomic import files_in, recover, scratch_folder, staged_folder, write_bytes
from tests.store.kills import left_by_kills, refuse_exchange

OLD = {"a": "1", "b": "1", "stale/c": "1", "mine/notes": "keep"}
NEW = {"a": "2", "b": "2", "added/d": "2", "mine/notes": "keep"}


@pytest.fixture(params=[True, False], ids=["exchange", "undo"])
def can_exchange(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr(atomic, "_exchange", refuse_exchange)
    return request.param and sys.platform != "win32"


@pytest.fixture
def folder(tmp_path):
    publish(tmp_path / "home" / "out", OLD)
    return tmp_path / "home" / "out"


def replace_old_by_new(folder):
    publish(folder, {name: NEW[name] for name in ("a", "b", "added/d")}, lambda _: ["a", "b", "stale/c"])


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


def test_an_earlier_runs_files_are_replaced_and_no_others(folder, can_exchange, monkeypatch):
    monkeypatch.chdir(folder)
    replace_old_by_new(Path())
    assert contents(Path()) == contents(folder) == NEW
    assert sorted(path.name for path in folder.iterdir()) == ["a", "added", "b", "mine"]


def test_a_kill_at_any_step_leaves_the_old_files_or_the_new(folder, can_exchange, tmp_path):
    states = left_by_kills(lambda: replace_old_by_new(folder), folder, tmp_path, can_exchange=can_exchange)
    assert len(states) > 6
    for state in states:
        assert {"a", "b"} <= set(contents(state))
        if not can_exchange:  # with the exchange, even a program that knows nothing of ours finds it whole
            recover(state)
        assert contents(state) in (OLD, NEW)
    assert (contents(states[0]), contents(states[-1])) == (OLD, NEW)


def test_a_kill_during_the_recovery_is_recovered_too(folder, tmp_path):
    states = left_by_kills(lambda: replace_old_by_new(folder), folder, tmp_path, can_exchange=False)
    mixed = next(state for state in states if (state / "b").read_bytes() == b"2")
    for state in left_by_kills(lambda: recover(mixed), mixed, tmp_path / "again", can_exchange=False):
        recover(state)
        assert contents(state) == OLD


def test_a_stored_list_cannot_remove_files_outside_its_folder(tmp_path):
    (tmp_path / "outside").write_bytes(b"safe")
    (tmp_path / "out").mkdir()
    publish(tmp_path / "out", {"a": "1"}, lambda _: ["../outside", str(tmp_path / "outside")])
    assert contents(tmp_path) == {"outside": "safe", "out/a": "1"}


@pytest.mark.parametrize("failing_move", range(3))
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_at_any_move_leaves_the_earlier_run_whole(
    folder, can_exchange, monkeypatch, failing_move, fault
):
    moves, replace = iter(range(99)), Path.replace

    def failing(source, target):
        if next(moves) == failing_move:
            raise fault
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises((InputError, KeyboardInterrupt)):
        replace_old_by_new(folder)
    assert contents(folder) == OLD


@pytest.mark.parametrize(("number", "words"), [(errno.ENOSPC, "out of space"), (errno.EROFS, "read-only")])
def test_the_systems_refusals_name_the_path_and_a_remedy(tmp_path, monkeypatch, number, words):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(InputError, match=f"(?=.*result.json)(?=.*{words}).*another place"):
        write_bytes(tmp_path / "result.json", b"{}")
    assert list(tmp_path.iterdir()) == []


def test_what_a_killed_run_left_goes_at_the_next(folder):
    code = (
        "import os, sys, pathlib; from mmkit.store.atomic import *\n"
        "with staged_folder(pathlib.Path(sys.argv[1]), files_in) as s:\n"
        "    (s / 'a').touch(); os.replace = lambda *_: os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, folder], check=False).returncode == 9
    assert len(list(folder.parent.iterdir())) == 2
    recover(folder)
    assert contents(folder) == OLD
    replace_old_by_new(folder)
    assert (list(folder.parent.iterdir()), contents(folder)) == ([folder], NEW)


def test_runs_at_once_leave_one_runs_files(tmp_path, can_exchange):
    def run(number):
        publish(tmp_path / "out", dict.fromkeys("abcdef", str(number)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(24)))
    assert sorted(contents(tmp_path / "out")) == list("abcdef")
    assert len(set(contents(tmp_path / "out").values())) == 1


def test_another_machines_scratch_folder_stays_until_it_is_long_untouched(tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("socket.gethostname", lambda: "another")
        running = scratch_folder(tmp_path)
        (theirs := running.__enter__() / "shard").touch()
    monkeypatch.setattr("psutil.pid_exists", lambda _: False)
    for aged, stays in ((theirs.parent, True), (theirs, False)):
        os.utime(aged, (0, 0))
        write_bytes(tmp_path / "ours", b"")
        assert theirs.exists() == stays


def test_on_windows_a_scratch_folder_has_the_rights_of_an_ordinary_folder(tmp_path, monkeypatch):
    (tmp_path / "ordinary").mkdir()
    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="win32"))
    with scratch_folder(tmp_path) as scratch:
        assert scratch.stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert not scratch.exists()
