"""`mm train` and `mm sweep` beside BpeTrainer and rustbpe, as whole processes, with their peak memory.

python -m benchmarks.train [ROW ...] [--corpora DIR] [--reference DIR] [--repeat N]

Every run of ours starts with no cached counts and, but for the `first` row, with the engine compiled.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
VOCAB_SIZE = "32000"
SWEEP_SIZES = "384,512,1024,6400,32000"
MIB = 2**20

Line = tuple[str, str, str, str, bool | None]  # work, ours, the peer, target, whether it is met


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    out: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_bytes / MIB:,.0f} MiB"


def _peak_bytes_at_exit(process: subprocess.Popen[bytes]) -> int:
    if sys.platform == "win32":
        peak, watched = 0, psutil.Process(process.pid)
        while process.poll() is None:
            try:
                peak = max(each.memory_info().peak_wset for each in [watched, *watched.children()])
            except psutil.NoSuchProcess:
                break
            time.sleep(0.02)
        process.wait()
        return peak
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@dataclass(frozen=True)
class Bench:
    corpora: Path
    reference: Path
    scratch: Path
    repeat: int

    def corpus(self, megabytes: int) -> Path:
        path = self.corpora / f"grown-{megabytes}.jsonl"
        if not path.exists():
            print(f"Writing {path}", file=sys.stderr)
            self.corpora.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            tool = self.reference / "tools" / "grow_corpus.py"
            subprocess.run([sys.executable, tool, str(megabytes), unfinished], check=True)
            unfinished.rename(path)
        return path

    def lab(self, name: str) -> Path:
        return self.reference / "data" / "lab" / f"{name}.jsonl"

    def once(self, *command: object, compiled: bool = True) -> Run:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder, tempfile.TemporaryFile() as out:
            settings = {"MMKIT_HOME": folder, "MMKIT_CACHE": folder, "MMKIT_OFFLINE": "1"}
            settings["NUMBA_CACHE_DIR"] = str(self.scratch / "compiled") if compiled else folder
            settings["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package is not parsed anew at each start
            started = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, command)], cwd=ROOT, env=os.environ | settings, stdout=out
            )
            peak_bytes = _peak_bytes_at_exit(process)
            seconds = time.perf_counter() - started
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, process.args)
            out.seek(0)
            return Run(seconds, peak_bytes, out.read().decode())

    def timed(self, *command: object) -> Run:
        """The median time and the highest peak."""
        runs = [self.once(*command) for _ in range(self.repeat)]
        return Run(statistics.median(r.seconds for r in runs), max(r.peak_bytes for r in runs), runs[0].out)

    def train(self, megabytes: int, *options: str) -> Run:
        out = self.scratch / "ours.json"
        return self.timed(
            "mmkit", "train", VOCAB_SIZE, out, "--train", self.corpus(megabytes), "--json", *options
        )

    def peer(self, name: str, megabytes: int) -> Run:
        out = self.scratch / f"{name}.json"
        return self.timed("benchmarks.train_peers", name, VOCAB_SIZE, self.corpus(megabytes), out)

    def same_file_as_bpetrainer(self) -> bool:
        return (self.scratch / "ours.json").read_bytes() == (self.scratch / "bpetrainer.json").read_bytes()

    def chars_per_token(self) -> float:
        """Of the last training, on real held-out text."""
        run = self.once(
            "mmkit", "measure", self.scratch / "ours.json", "--val", self.lab("pretrain_val"), "--json"
        )
        return json.loads(run.out)["chars_per_token"]


def _faster(work: str, ours: Run, name: str, peer: Run, target: float, same: bool = True) -> Line:
    ratio = peer.seconds / ours.seconds
    outcome = f"{ratio:.1f}x (target {target:g}x)" + ("" if same else ", BUT THE RESULTS DIFFER")
    return work, str(ours), f"{name}: {peer}", outcome, ratio >= target and same


def small(bench: Bench) -> Iterator[Line]:
    ours, peer = bench.train(25), bench.peer("bpetrainer", 25)
    yield _faster("Train 32,000 on 25 MB", ours, "BpeTrainer", peer, 3, bench.same_file_as_bpetrainer())


def medium(bench: Bench) -> Iterator[Line]:
    work, ours, peer = "Train 32,000 on 100 MB", bench.train(100), bench.peer("bpetrainer", 100)
    yield _faster(work, ours, "BpeTrainer", peer, 4, bench.same_file_as_bpetrainer())
    share = ours.peak_bytes / peer.peak_bytes
    yield work, str(ours), f"BpeTrainer: {peer}", f"{share:.0%} of its memory (at most 100%)", share <= 1
    yield _faster(work, ours, "rustbpe", bench.peer("rustbpe", 100), 1.5)


def large(bench: Bench) -> Iterator[Line]:
    tenth, ours = (bench.train(megabytes, "--memory", "2GiB") for megabytes in (200, 2000))
    ratio, dropped = ours.seconds / tenth.seconds, json.loads(ours.out)["dropped_share"]
    outcome = f"{ratio:.1f}x the time (at most 12x, under 2,048 MiB); {dropped:.1%} of the text dropped"
    met = ratio <= 12 and ours.peak_bytes < 2048 * MIB
    yield "Train 32,000 on 2 GB, `--memory 2GiB`", str(ours), f"200 MB: {tenth}", outcome, met


def dropping(bench: Bench) -> Iterator[Line]:
    exact, exact_figure = bench.train(100), bench.chars_per_token()
    ours, figure = bench.train(100, "--memory", "512MiB"), bench.chars_per_token()
    change, dropped = figure / exact_figure - 1, json.loads(ours.out)["dropped_share"]
    outcome = f"{dropped:.1%} of the text dropped; chars/token {change:+.2%} (within 1%)"
    met = dropped > 0 and abs(change) <= 0.01 and ours.peak_bytes < 512 * MIB
    yield "Train 32,000 on 100 MB, `--memory 512MiB`", str(ours), f"exact: {exact}", outcome, met


def sweep(bench: Bench) -> Iterator[Line]:
    train, val = bench.lab("pretrain"), bench.lab("pretrain_val")
    ours = bench.timed("mmkit", "sweep", "--sizes", SWEEP_SIZES, "--train", train, "--val", val, "--json")
    peer = bench.timed("benchmarks.train_peers", "sweep", SWEEP_SIZES, train, val)
    same = json.loads(ours.out) == json.loads(peer.out)
    yield _faster("Sweep of five sizes up to 32,000 on 5.8 MB", ours, "BpeTrainer for each", peer, 5, same)


def first(bench: Bench) -> Iterator[Line]:
    command = ("mmkit", "train", 1024, bench.scratch / "ours.json")
    cold, warm = bench.once(*command, compiled=False), bench.timed(*command)
    outcome = f"{cold.seconds - warm.seconds:.1f} s of compiling, once"
    yield "First training, 1,024 on the sample", str(cold), f"later ones: {warm}", outcome, None


ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    row.__name__: row for row in (small, medium, large, dropping, sweep, first)
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument(
        "--corpora",
        type=Path,
        default=Path(tempfile.gettempdir(), "bench"),
        help="keeps the grown corpora (2.3 GB)",
    )
    parser.add_argument(
        "--reference",
        type=Path,
        default=ROOT.parent / "shared",
        help="holds tools/grow_corpus.py and data/lab",
    )
    parser.add_argument("--repeat", type=int, default=1, help="runs of each process; the median time counts")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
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
        bench.once("mmkit", "train", 300, bench.scratch / "ours.json")  # compiles
        print("| Work | Ours | Beside | Result | Met |\n|---|---|---|---|---|")
        for name in options.rows or ROWS:
            for *cells, met in ROWS[name](bench):
                missed |= met is False
                print(
                    "| "
                    + " | ".join([*map(str, cells), "" if met is None else "yes" if met else "NO"])
                    + " |",
                    flush=True,
                )
    sys.exit(missed)


if __name__ == "__main__":
    main()
