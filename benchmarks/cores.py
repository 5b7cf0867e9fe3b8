"""The rows of `benchmarks.speed` about reading in pieces: a second core, and many small files."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.encode import trained
from benchmarks.harness import Bench, Line, Run, faster

FILES, FILE_BYTES = 20_000, 235


def _on_cores(bench: Bench, cores: int, way: str, *command: object, out: str) -> tuple[Run, list[bytes]]:
    """The run, and the counts or the manifest that it wrote. A manifest has each shard's checksum."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        text = bench.corpus(200)
        run = bench.once("benchmarks.on_cores", cores, way, *command, Path(folder, out), "--train", text)
        return run, [
            file.read_bytes() for name in ("*.parquet", "manifest.json") for file in Path(folder).rglob(name)
        ]


def cores(bench: Bench) -> Iterator[Line]:
    bench.compile()
    for command, out in ((["count"], "counts.parquet"), (["encode", trained(bench)], "shards")):
        ways = ((2, "workers"), (1, "alone"), (2, "alone"))
        (ours, made), (one, by_one), (alone, _) = (_on_cores(bench, *way, *command, out=out) for way in ways)
        work = f"`mm {command[0]}` on 200 MB and two cores"
        yield faster(work, ours, "one core", one, 1.7, made == by_one)
        yield faster(work, ours, "two cores, one process", alone, 1)


def files(bench: Bench) -> Iterator[Line]:
    folder, whole = bench.corpora / "files", bench.corpora / "files.txt"
    if not whole.exists():
        with bench.corpus(25).open("rb") as lines:
            text = " ".join(json.loads(line)["text"] for line in lines).encode()
        parts = [
            text[at : at + FILE_BYTES].decode(errors="ignore")
            for at in range(0, FILES * FILE_BYTES, FILE_BYTES)
        ]
        for number, part in enumerate(parts):
            (folder / f"{number // 500:02}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number // 500:02}" / f"{number:05}.txt").write_text(part, encoding="utf-8")
        whole.write_text("\n".join(parts), encoding="utf-8")
    bench.compile()
    outs = [bench.scratch / "from-files.json", bench.scratch / "from-one.json"]
    ours, peer = (
        bench.timed("mmkit", "train", 4096, out, "--train", text, "--force")
        for out, text in zip(outs, (folder, whole), strict=True)
    )
    same = outs[0].read_bytes() == outs[1].read_bytes()
    outcome = f"{ours.seconds / peer.seconds:.1f}x the time (at most 5 s)" + (
        "" if same else ", BUT THE RESULTS DIFFER"
    )
    yield (
        "Train 4,096 on 4.7 MB in 20,000 files",
        str(ours),
        f"one file: {peer}",
        outcome,
        same and ours.seconds <= 5,
    )
