"""Compiling: said when it happens, kept on disk, and never stopped by the state of that cache."""

import importlib
import subprocess
import sys

import numba
import pytest

from mmkit.training import compiled

SOURCE = b"""
from mmkit.training.compiled import kernel

@kernel("i8(i8)")
def double(n):
    return 2 * n
"""


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Loads a kernel as a new process would, and tells whether it was compiled."""
    (tmp_path / "doubling.py").write_bytes(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))

    def load(progress=None):
        sys.modules.pop("doubling", None)
        double, steps = importlib.import_module("doubling").double, []
        compiled.load(double, progress=progress or steps.append)
        assert double.run(21) == 42
        return {step.stage.key for step in steps} == {"engine.compiling"}

    return load


@pytest.mark.parametrize("damage", [lambda code: code[:9], lambda code: code[:900] + bytes(64) + code[964:]])
def test_only_the_first_use_compiles_and_a_damaged_cache_mends(compiles, tmp_path, damage):
    assert [compiles(), compiles()] == [True, False]
    [file] = tmp_path.glob("__pycache__/kernels/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_changed_kernel_is_compiled_again(compiles, tmp_path):
    compiles()
    (tmp_path / "doubling.py").write_bytes(SOURCE.replace(b"2 * n", b"n + n"))
    assert compiles()


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache through XDG_CACHE_HOME")
def test_an_install_that_cannot_be_written_uses_the_users_cache_or_none(compiles, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()
    assert [compiles(), compiles()] == [True, False]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert [compiles(), compiles()] == [True, True]


def test_compiling_can_be_cancelled(compiles):
    def cancel(step):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        compiles(cancel)
    assert compiles()


def test_importing_the_engine_loads_nothing_heavy():
    code = "import sys, mmkit.training.extension; print({'numba', 'duckdb', 'pyarrow'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip()
        == b"set()"
    )
