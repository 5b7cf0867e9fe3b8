"""The rows of `benchmarks.speed` that train: beside gigabpe, BpeTrainer and rustbpe, and on large corpora."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.harness import MIB, VOCAB_SIZE, Bench, Line, Run, faster

SWEEP_SIZES = "384,512,1024,6400,32000"


def _peer(bench: Bench, name: str, corpus: Path) -> Run:
    return bench.timed("benchmarks.train_peers", name, VOCAB_SIZE, corpus, bench.scratch / f"{name}.json")


def _same_file_as_bpetrainer(bench: Bench) -> bool:
    return (bench.scratch / "ours.json").read_bytes() == (bench.scratch / "bpetrainer.json").read_bytes()


def _merges(path: Path) -> list[list[str]]:
    return json.loads(path.read_bytes())["model"]["merges"]


def _chars_per_token(bench: Bench) -> float:
    """Of the last training, on real held-out text."""
    run = bench.once(
        "mmkit", "measure", bench.scratch / "ours.json", "--val", bench.lab("pretrain_val"), "--json"
    )
    return json.loads(run.out)["chars_per_token"]


def train(bench: Bench) -> Iterator[Line]:
    text = bench.plain_text(100)
    single = replace(bench, repeat=1)
    ours, peer = bench.in_turn(partial(single.train, text), partial(_peer, single, "gigabpe", text))
    # gigabpe has no token for a byte that the text lacks, which leaves it room for a few more merges.
    merges = _merges(bench.scratch / "ours.json")
    same = merges == _merges(bench.scratch / "gigabpe.json")[: len(merges)]
    yield faster("Train 32,000 on 100 MB of plain text", ours, "gigabpe", peer, 2, same)


def huge(bench: Bench) -> Iterator[Line]:
    bench.compile()
    small, ours = (
        bench.once("benchmarks.train_phases", VOCAB_SIZE, corpus, "4GiB", bench.scratch / "ours.json")
        for corpus in (bench.corpus(2_000), bench.corpus(35_000))  # Korean RoBERTa's corpus has 35 GB.
    )
    before, found = json.loads(small.out), json.loads(ours.out)
    outcome = (
        f"{ours.seconds / small.seconds:.1f}x the time (under an hour and 4,096 MiB); "
        f"{found['dropped_share']:.1%} of the text dropped"
    )
    met = ours.seconds < 3600 and ours.peak_bytes < 4096 * MIB
    yield "Train 32,000 on 35 GB, within 4 GiB", str(ours), f"2 GB: {small}", outcome, met
    for phase, seconds in found["seconds"].items():
        yield f"of which {phase}", f"{seconds:.1f} s", f"2 GB: {before['seconds'][phase]:.1f} s", "", None


def small(bench: Bench) -> Iterator[Line]:
    ours, peer = bench.train(bench.corpus(25)), _peer(bench, "bpetrainer", bench.corpus(25))
    yield faster("Train 32,000 on 25 MB", ours, "BpeTrainer", peer, 3, _same_file_as_bpetrainer(bench))


def medium(bench: Bench) -> Iterator[Line]:
    work, ours, peer = (
        "Train 32,000 on 100 MB",
        bench.train(bench.corpus(100)),
        _peer(bench, "bpetrainer", bench.corpus(100)),
    )
    yield faster(work, ours, "BpeTrainer", peer, 4, _same_file_as_bpetrainer(bench))
    share = ours.peak_bytes / peer.peak_bytes
    yield work, str(ours), f"BpeTrainer: {peer}", f"{share:.0%} of its memory (at most 100%)", share <= 1
    yield faster(work, ours, "rustbpe", _peer(bench, "rustbpe", bench.corpus(100)), 1.5)


def large(bench: Bench) -> Iterator[Line]:
    tenth, ours = (bench.train(bench.corpus(megabytes), "--memory", "2GiB") for megabytes in (200, 2000))
    ratio, dropped = ours.seconds / tenth.seconds, json.loads(ours.out)["dropped_share"]
    outcome = f"{ratio:.1f}x the time (at most 12x, under 2,048 MiB); {dropped:.1%} of the text dropped"
    met = ratio <= 12 and ours.peak_bytes < 2048 * MIB
    yield "Train 32,000 on 2 GB, `--memory 2GiB`", str(ours), f"200 MB: {tenth}", outcome, met


def dropping(bench: Bench) -> Iterator[Line]:
    exact, exact_figure = bench.train(bench.corpus(100)), _chars_per_token(bench)
    ours, figure = bench.train(bench.corpus(100), "--memory", "512MiB"), _chars_per_token(bench)
    change, dropped = figure / exact_figure - 1, json.loads(ours.out)["dropped_share"]
    outcome = f"{dropped:.1%} of the text dropped; chars/token {change:+.2%} (within 1%)"
    met = dropped > 0 and abs(change) <= 0.01 and ours.peak_bytes < 512 * MIB
    yield "Train 32,000 on 100 MB, `--memory 512MiB`", str(ours), f"exact: {exact}", outcome, met


def sweep(bench: Bench) -> Iterator[Line]:
    bench.compile()
    train, val = bench.lab("pretrain"), bench.lab("pretrain_val")
    ours = bench.timed("mmkit", "sweep", "--sizes", SWEEP_SIZES, "--train", train, "--val", val, "--json")
    peer = bench.timed("benchmarks.train_peers", "sweep", SWEEP_SIZES, train, val)
    same = json.loads(ours.out) == json.loads(peer.out)
    yield faster("Sweep of five sizes up to 32,000 on 5.8 MB", ours, "BpeTrainer for each", peer, 5, same)


def first(bench: Bench) -> Iterator[Line]:
    command = ("mmkit", "train", 1024, bench.scratch / "ours.json")
    bench.compile()
    cold, warm = bench.once(*command, compiled=False), bench.timed(*command)
    outcome = f"{cold.seconds - warm.seconds:.1f} s of compiling, once"
    yield "First training, 1,024 on the sample", str(cold), f"later ones: {warm}", outcome, None
