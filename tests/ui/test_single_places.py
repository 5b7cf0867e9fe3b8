"""What is decided in one file is decided in no other."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FILES = [path for folder in ("mmkit", "pages") for path in (ROOT / folder).rglob("*")]
CODE = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "app.py", *FILES)
    if path.suffix in (".py", ".js", ".css", ".html")
}


@pytest.mark.parametrize(
    ("pattern", "places"),
    [
        (r"(?<!shell)\.guest\b", {"mmkit/store/workspace.py"}),  # it chooses the rights, which all others ask
        (r"data-testid|st-key-|data-baseweb|data-stale|\.st[A-Z]", {"mmkit/ui/assets.py"}),
        (r"query_params|query-params", {"mmkit/ui/url.py", "mmkit/ui/room/visitors.py"}),
        (
            r"replaceState|pushState",
            {"mmkit/ui/static/url.js", "mmkit/teaching/page/frame.js"},
        ),  # app, lesson file
        (
            r"st\.cache_|JobQueue\(",
            {"mmkit/ui/room/server.py", "mmkit/jobs/queue.py"},
        ),  # results go by ui/jobs.py
    ],
    ids=["who is a guest", "markup", "reading the URL", "writing the URL", "keeping a result"],
)
def test_it_stands_only_in_its_place(pattern, places):
    assert {name for name, code in CODE.items() if re.search(pattern, code)} == places
