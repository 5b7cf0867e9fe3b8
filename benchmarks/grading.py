"""`mm check` on a class of 100 against one submission, as whole processes with an empty cache.

python -m benchmarks.grading [--students 100]

Each submission is a zip of artifacts/example, whose tokenizer.json differs in its white space from all others.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from mmkit.cli.output import print_table
from mmkit.lab.data import DATA_FILES
from mmkit.lab.steps import STEP_FILES

EXAMPLE = Path(__file__).resolve().parents[1] / "artifacts" / "example"


def _write_class(folder: Path, students: int) -> None:
    folder.mkdir()
    for number in range(students):
        with zipfile.ZipFile(folder / f"{number}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name in (*STEP_FILES, *DATA_FILES.values()):
                padding = b" " * number if name == "tokenizer.json" else b""
                archive.writestr(name, (EXAMPLE / name).read_bytes() + padding)


def _check(path: Path) -> tuple[float, float]:
    """Seconds by the clock, and of the processor."""
    with tempfile.TemporaryDirectory() as cache:
        started, cpu_before = time.monotonic(), sum(os.times()[2:4])
        command = [sys.executable, "-m", "mmkit", "check", str(path), "--json"]
        ran = subprocess.run(
            command, env=os.environ | {"MMKIT_CACHE": cache}, capture_output=True, check=True
        )
        taken = time.monotonic() - started, sum(os.times()[2:4]) - cpu_before
    if not all(row.get("ok") or row.get("passed") == len(STEP_FILES) for row in json.loads(ran.stdout)):
        raise RuntimeError("A step was not checked. Run `mm fetch` first.")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100)
    students = parser.parse_args().students
    with tempfile.TemporaryDirectory() as scratch:
        _write_class(folder := Path(scratch, "class"), students)
        _check(folder / "0.zip")  # so that neither run pays for compiling
        one, all_ = _check(folder / "0.zip"), _check(folder)
    rows = {"1": one, str(students): all_, "ratio": (all_[0] / one[0], all_[1] / one[1])}
    print_table(
        ("Submissions", "Seconds", "CPU seconds"),
        [(name, *(f"{figure:.1f}" for figure in row)) for name, row in rows.items()],
    )


if __name__ == "__main__":
    main()
