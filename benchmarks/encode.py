"""The rows of `benchmarks.speed` that encode: `mm measure`, `mm compare` and `mm encode`."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import MIB, Bench, Line, faster

# Beside the trained one: two more of byte-level BPE, one of WordPiece and one of Unigram.
COMPARED = (
    "minimind",
    "openai-community/gpt2",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
)


def trained(bench: Bench) -> Path:
    """A folder with 32,000 tokens, learnt from real text and not from the corpus that is encoded."""
    folder = bench.scratch / "trained"
    if not folder.exists():
        bench.once("mmkit", "train", 32_000, folder, "--train", bench.lab("pretrain"))
    return folder


def measure(bench: Bench) -> Iterator[Line]:
    folder, text = trained(bench), bench.corpus(100)
    ours = bench.timed("mmkit", "measure", folder, "--val", text, "--json")
    peer = bench.timed("benchmarks.encode_peers", "tokenizers", text, folder / "tokenizer.json")
    same = [json.loads(ours.out)["tokens"]] == json.loads(peer.out)
    yield faster("`mm measure` on 100 MB", ours, "`encode_batch_fast`", peer, 4, same)


def compare(bench: Bench) -> Iterator[Line]:
    files, text = [trained(bench) / "tokenizer.json"], bench.corpus(100)
    for number, name in enumerate(COMPARED):
        files.append(bench.scratch / f"compared-{number}.json")
        # Loading it here would raise the peak memory of every later process, which starts from this one's.
        subprocess.run(
            [sys.executable, "-m", "mmkit", "convert", name, files[-1]], check=True, capture_output=True
        )
    ours = bench.timed("mmkit", "compare", *files, "--val", text, "--json")
    peer = bench.timed("benchmarks.encode_peers", "tokenizers", text, *files)
    same = sorted(row["tokens"] for row in json.loads(ours.out)) == sorted(json.loads(peer.out))
    yield faster("`mm compare`, five tokenizers on 100 MB", ours, "that call in a loop", peer, 4, same)


def encode(bench: Bench) -> Iterator[Line]:
    yield _encoding(bench, "1 GB", 1000, 1.5)


def encode200(bench: Bench) -> Iterator[Line]:
    yield _encoding(bench, "200 MB", 200, 1.3)


def _encoding(bench: Bench, size: str, megabytes: int, target: float) -> Line:
    folder, text = trained(bench), bench.corpus(megabytes)
    ours, peer = bench.in_turn(
        partial(bench.into, "shards", "mmkit", "encode", folder, "OUT", "--train", text, "--json"),
        partial(
            bench.into,
            "ids.bin",
            "benchmarks.encode_peers",
            "gigatoken",
            text,
            folder / "tokenizer.json",
            "OUT",
        ),
    )
    splits = json.loads(ours.out)["splits"].values()
    same = [sum(split["tokens"] - split["records"] for split in splits)] == json.loads(peer.out)
    ratio = ours.seconds / peer.seconds
    outcome = f"{ratio:.2f}x the time (at most {target}x, under 1,024 MiB)" + (
        "" if same else ", BUT THE RESULTS DIFFER"
    )
    met = same and ratio <= target and ours.peak_bytes < 1024 * MIB
    return f"`mm encode` on {size}", str(ours), f"gigatoken: {peer}", outcome, met
