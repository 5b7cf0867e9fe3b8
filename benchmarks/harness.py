"""Runs whole processes on grown corpora for `benchmarks.speed`, and takes their time and peak memory."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import psutil

from mmkit.store.atomic import sha256_of

ROOT = Path(__file__).resolve().parent.parent
VOCAB_SIZE = "32000"
MIB = 2**20
_MOST_BY_TOOL = 1000  # megabytes; the reference data's tool is too slow for more

Line = tuple[str, str, str, str, bool | None]  # work, ours, the peer, target, whether it is met


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    out: str
    written: Sequence[str] = ()  # the checksums of its files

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
    together, watched, ended = [0], psutil.Process(process.pid), threading.Event()

    def watch() -> None:
        """The system tells the peak of one process, and a command may have workers."""
        while not ended.wait(0.2):
            with suppress(psutil.Error):
                together.append(sum(each.memory_info().rss for each in [watched, *watched.children()]))

    threading.Thread(target=watch, daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    return max(*together, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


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
            command = [self.reference / "tools" / "grow_corpus.py", megabytes]
            if megabytes > _MOST_BY_TOOL:
                command = ["-m", "benchmarks.grow", megabytes, self.lab("pretrain")]
            subprocess.run([sys.executable, *map(str, command), unfinished], check=True, cwd=ROOT)
            unfinished.rename(path)
        return path

    def plain_text(self, megabytes: int) -> Path:
        """The records of a grown corpus, one a line. Without their JSON they are shorter, so more are needed."""
        path = self.corpora / f"grown-{megabytes}.txt"
        if not path.exists():
            unfinished = path.with_suffix(".txt.part")
            with self.corpus(2 * megabytes).open("rb") as lines, unfinished.open("wb") as sink:
                while sink.tell() < megabytes * 10**6:
                    sink.write(json.loads(next(lines))["text"].encode() + b"\n")
            unfinished.rename(path)
        return path

    def lab(self, name: str) -> Path:
        return self.reference / "data" / "lab" / f"{name}.jsonl"

    def once(self, *command: object, compiled: bool = True) -> Run:
        """Runs a module with an empty workspace and no cached counts."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder, tempfile.TemporaryFile() as out:
            settings = {"MMKIT_HOME": folder, "MMKIT_CACHE": folder, "MMKIT_OFFLINE": "1"}
            settings["NUMBA_CACHE_DIR"] = str(self.corpora / "compiled") if compiled else folder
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

    def in_turn(self, *works: Callable[[], Run]) -> list[Run]:
        """Each work's median time and highest peak. They take turns, so that a slow minute slows them all."""
        rounds = [[work() for work in works] for _ in range(self.repeat)]
        return [
            replace(
                runs[0],
                seconds=statistics.median(r.seconds for r in runs),
                peak_bytes=max(r.peak_bytes for r in runs),
            )
            for runs in zip(*rounds, strict=True)
        ]

    def timed(self, *command: object) -> Run:
        return self.in_turn(partial(self.once, *command))[0]

    def into(self, out: str, *command: object) -> Run:
        """Runs a command in which OUT stands for a new path of this name."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            run = self.once(*(Path(folder, out) if part == "OUT" else part for part in command))
            files = sorted(file for file in Path(folder).rglob("*") if file.is_file())
            return replace(run, written=[sha256_of(file) for file in files])

    def compile(self) -> None:
        self.once("mmkit", "train", 300, self.scratch / "ours.json")

    def train(self, corpus: Path, *options: str) -> Run:
        """`mm train` on every record, as the peers train, into ours.json of the scratch folder."""
        self.compile()
        command = ("mmkit", "train", VOCAB_SIZE, self.scratch / "ours.json", "--train", corpus)
        return self.timed(*command, "--holdout", 0, "--json", *options)


def faster(work: str, ours: Run, name: str, peer: Run, target: float, same: bool = True) -> Line:
    ratio = peer.seconds / ours.seconds
    outcome = f"{ratio:.1f}x (target {target:g}x)" + ("" if same else ", BUT THE RESULTS DIFFER")
    return work, str(ours), f"{name}: {peer}", outcome, ratio >= target and same
