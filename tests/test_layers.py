"""Imports point one way, and nothing heavy loads before it is needed."""

import ast
import subprocess
import sys
from pathlib import Path

import mmkit

PACKAGE = Path(mmkit.__file__).parent
LAYERS = ["store", "tokenizer corpus", "training model measure", "figures", "lab", "jobs", "ui cli"]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_no_layer_imports_one_above_it():
    wrong = [
        (path.name, module)
        for layer, rank in RANK.items()
        for path in (PACKAGE / layer).rglob("*.py")
        for module in imports(path)
        if module.startswith("mmkit.") and RANK.get(module.split(".")[1], -1) > rank
    ]
    assert wrong == []


def test_streamlit_stays_in_the_interface():
    users = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if any(module.startswith("streamlit") for module in imports(path))
    }
    assert {path for path in users if not path.startswith("ui/")} == {"cli/commands/app.py"}


def test_no_page_waits_for_torch_or_the_compiler():
    pages = (PACKAGE.parent / "pages").glob("*.py")
    modules = {module for page in pages for module in imports(page)}
    modules |= {f"mmkit.ui.{path.stem}" for path in (PACKAGE / "ui").glob("[!_]*.py")}
    code = (
        f"import sys, {', '.join(sorted(modules))}; print(*{{'torch', 'numba', 'duckdb'}} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
