"""The targets of speed, each as a ratio to a peer in the same run. It prints one Markdown table.

python -m benchmarks.speed [ROW ...] [--corpora DIR] [--reference DIR] [--repeat N]

Commands run as whole processes, with no cached counts and, but for the `first` row, with the engine compiled.
The exit status is 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import cores, encode, keystrokes, room, train
from benchmarks.harness import ROOT, Bench, Line

Row = Callable[[Bench], Iterator[Line]]

MAIN_ROWS: tuple[Row, ...] = (
    *(train.train, encode.measure, encode.compare, encode.encode, train.huge),
    *(keystrokes.keystroke, room.room),
)
MORE_ROWS: tuple[Row, ...] = (
    train.small,
    train.medium,
    train.large,
    train.dropping,
    train.sweep,
    train.first,
    encode.encode200,
    cores.cores,
    cores.cores2000,
    cores.files,
)


def main() -> None:
    rows = {row.__name__: row for row in MAIN_ROWS + MORE_ROWS}
    usual = [row.__name__ for row in MAIN_ROWS]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"any of {', '.join(rows)}; default: the first {len(usual)}"
    )
    parser.add_argument(
        "--corpora",
        type=Path,
        default=Path(tempfile.gettempdir(), "bench"),
        help="keeps the grown corpora (39 GB) and the compiled engine",
    )
    parser.add_argument(
        "--reference",
        type=Path,
        default=ROOT.parent / "shared",
        help="holds tools/grow_corpus.py and data/lab",
    )
    parser.add_argument(
        "--repeat", type=int, default=1, help="runs of each short process; the median time counts"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if not (options.reference / "tools" / "grow_corpus.py").is_file():
        parser.error(
            f"{options.reference} does not hold the reference data; name its folder with --reference"
        )
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            options.corpora.resolve(), options.reference.resolve(), Path(scratch), max(options.repeat, 1)
        )
        print("| Work | Ours | Beside | Result | Met |\n|---|---|---|---|---|")
        for name in options.rows or usual:
            for *cells, met in rows[name](bench):
                missed |= met is False
                print(
                    "|",
                    *(f"{cell} |" for cell in (*cells, "" if met is None else "yes" if met else "NO")),
                    flush=True,
                )
    sys.exit(missed)


if __name__ == "__main__":
    main()
