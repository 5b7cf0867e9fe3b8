"""The rows of `benchmarks.speed` about reading in pieces: a second core, and many small files."""

import json
from collections.abc import Iterator
from functools import partial

from benchmarks.encode import trained
from benchmarks.harness import Bench, Line, faster

FILES, FILE_BYTES = 20_000, 235


def cores(bench: Bench) -> Iterator[Line]:
    yield from _second_core(bench, 200)


def cores2000(bench: Bench) -> Iterator[Line]:
    yield from _second_core(bench, 2000)


def _second_core(bench: Bench, megabytes: int) -> Iterator[Line]:
    bench.compile()
    text = bench.corpus(megabytes)
    for command, out in ((["count"], "counts.parquet"), (["encode", trained(bench)], "shards")):
        two, one = bench.in_turn(
            *(
                partial(bench.into, out, "benchmarks.on_cores", n, *command, "OUT", "--train", text)
                for n in (2, 1)
            )
        )
        work = f"`mm {command[0]}` on {megabytes:,} MB and two cores"
        yield faster(work, two, "one core", one, 1.7, two.written == one.written)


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
    command = ("tokenizer.json", "mmkit", "train", 4096, "OUT", "--train")
    cases: dict[str, list[object]] = {
        "": [folder],
        ", with `--encoding utf-8`": [folder, "--encoding", "utf-8"],
    }
    sources: list[list[object]] = [*cases.values(), [whole]]
    *runs, peer = bench.in_turn(*(partial(bench.into, *command, *more) for more in sources))
    for case, ours in zip(cases, runs, strict=True):
        same = ours.written == peer.written
        outcome = f"{ours.seconds / peer.seconds:.1f}x the time (at most 5 s)"
        outcome += "" if same else ", BUT THE RESULTS DIFFER"
        work = f"Train 4,096 on 4.7 MB in 20,000 files{case}"
        yield work, str(ours), f"one file: {peer}", outcome, same and ours.seconds <= 5
