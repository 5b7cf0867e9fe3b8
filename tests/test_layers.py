"""Imports point one way, features use only the named others, and nothing heavy loads before it is needed."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import mmkit

PACKAGE = Path(mmkit.__file__).parent
FEATURES = [
    "lab",
    "size",
    "languages",
    "comparison",
    "race",
    "decide",
    "adaptation",
    "trimming",
    "shards",
    "teaching",
]
# From the bottom up. A part may import itself and the layers below its own, and a feature those in USES.
LAYERS = [
    ["limits", "i18n"],
    ["errors", "progress", "findings", "options"],
    ["store"],
    ["tokenizer", "corpus"],
    ["training"],
    ["model"],
    ["measure"],
    ["figure_style"],
    ["report", "views"],
    FEATURES,
    ["jobs"],
    ["ui", "cli", "api"],
]
USES = {
    "adaptation": {"languages", "trimming"},
    "trimming": {"languages"},
    "size": {"languages"},
    "decide": {"languages", "race", "size"},
    "teaching": {"languages", "size"},
    "lab": {"decide", "languages", "race", "size", "teaching"},
}
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def imports(path):
    """The full name of everything that a file imports, such as `mmkit.size.study.Point`."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


FILES = {
    path.relative_to(PACKAGE).with_suffix("").parts: list(imports(path))
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.name.startswith("__")
}
EDGES = [
    (source, tuple(name.split(".")[1:]))
    for source, names in FILES.items()
    for name in names
    if name.startswith("mmkit.") and name != "mmkit.__version__"
]


def test_every_part_has_its_layer():
    assert {source[0] for source in FILES} - set(RANK) == set()


def test_imports_point_down():
    crossing = [(a, b) for a, b in EDGES if a[0] != b[0] and not {a[0], b[0]} <= set(FEATURES)]
    assert [(a, b) for a, b in crossing if RANK[b[0]] >= RANK[a[0]]] == []


def test_features_use_only_the_named_others_and_never_in_a_circle():
    between = {(a[0], b[0]) for a, b in EDGES if a[0] != b[0] and {a[0], b[0]} <= set(FEATURES)}
    assert between == {(user, used) for user, others in USES.items() for used in others}
    TopologicalSorter(USES).prepare()  # it raises on a circle


def test_no_two_public_classes_share_a_name():
    sources = (path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"(?m)^class ([A-Z]\w*)", source))
    assert [name for name, times in names.items() if times > 1] == []


def test_a_pages_folder_is_imported_by_no_other_part_of_the_interface():
    shared = {"measures", "room", "token_view"}
    folders = {path.parent.name for path in (PACKAGE / "ui").glob("*/__init__.py")} - shared
    inside = [(a, b) for a, b in EDGES if a[0] == b[0] == "ui"]
    assert [(a, b) for a, b in inside if b[1] in folders and a[1] != b[1]] == []


def test_few_files_lie_directly_in_the_interface():
    assert len([path for path in (PACKAGE / "ui").iterdir() if path.is_file()]) <= 20


def test_no_submodule_hides_a_public_function():
    assert {source[0] for source in FILES} & set(mmkit.__all__) == set()


def users_of(library):
    return {source for source, names in FILES.items() if any(n.split(".")[0] == library for n in names)}


def test_streamlit_stays_in_the_interface():
    assert {source for source in users_of("streamlit") if source[0] != "ui"} == {("cli", "commands", "app")}


def test_the_core_draws_no_figures():
    assert [source for source in users_of("plotly") if RANK[source[0]] < RANK["figure_style"]] == []


def test_no_page_waits_for_torch_or_the_compiler():
    modules = {".".join(("mmkit", *source)) for source in FILES if source[0] == "ui"}
    for page in (PACKAGE.parent / "pages").glob("*.py"):
        modules |= {name.rpartition(".")[0] for name in imports(page) if name.startswith("mmkit.")}
    heavy = {"torch", "numba", "duckdb", "transformers"}
    code = f"import sys, {', '.join(sorted(modules))}; print(*{heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
