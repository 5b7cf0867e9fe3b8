"""Time and peak memory of reading each format, at the usual size and at ten times it.

python -m benchmarks.read [--megabytes 10]

Each reading is a process of its own. The peer is a bare `json.loads` loop, which checks and repairs nothing.
"""

import argparse
import csv
import gzip
import json
import random
import subprocess
import sys
import tempfile
import time
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil

from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import describe
from mmkit.progress import Progress, Step


def grown(megabytes: float) -> list[str]:
    """Records of 4 to 20 words of the sample, in random order so that they pack as prose does."""
    words = [
        word
        for text in Corpus().texts("all")
        for word in text.split()
        if word.encode("cp949", "ignore").decode("cp949") == word
    ]
    rng, texts, size_bytes = random.Random(0), [], 0
    while size_bytes < megabytes * 1e6:
        texts.append(" ".join(rng.choices(words, k=rng.randint(4, 20))).lstrip("=") + ".")
        size_bytes += len(texts[-1].encode())
    return texts


def _jsonl(texts: list[str]) -> bytes:
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts).encode()


def _table(path: Path, texts: list[str], delimiter: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])


def _chats(path: Path, texts: list[str]) -> None:
    turns = [{"role": "user", "content": text} for text in texts]
    chats = (
        json.dumps({"conversations": turns[i : i + 4]}, ensure_ascii=False) for i in range(0, len(turns), 4)
    )
    path.write_bytes("\n".join(chats).encode())


def _zstd(path: Path, texts: list[str]) -> None:
    import pyarrow

    path.write_bytes(pyarrow.compress(_jsonl(texts), "zstd", asbytes=True))


def _zip(path: Path, texts: list[str]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.jsonl", _jsonl(texts))


def _parquet(path: Path, texts: list[str]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path)


def _xlsx(path: Path, texts: list[str]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for start in range(0, len(texts), 10**6):  # a sheet holds about a million rows
        sheet = book.create_sheet()
        for text in ("text", *texts[start : start + 10**6]):
            sheet.append([text])
    book.save(path)


WRITERS: dict[str, Callable[[Path, list[str]], object]] = {
    "clean.jsonl": lambda path, texts: path.write_bytes(_jsonl(texts)),
    "clean.txt": lambda path, texts: path.write_bytes("\n".join(texts).encode()),
    "cp949.txt": lambda path, texts: path.write_bytes("\r\n".join(texts).encode("cp949")),
    "utf-16.txt": lambda path, texts: path.write_bytes("\r\n".join(texts).encode("utf-16")),
    "decomposed.txt": lambda path, texts: path.write_bytes(
        unicodedata.normalize("NFD", "\n".join(texts)).encode()
    ),
    "chats.jsonl": _chats,
    "array.json": lambda path, texts: path.write_bytes(
        b"[" + _jsonl(texts).rstrip().replace(b"\n", b",") + b"]"
    ),
    "table.csv": partial(_table, delimiter=","),
    "table.tsv": partial(_table, delimiter="\t"),
    "packed.jsonl.gz": lambda path, texts: path.write_bytes(gzip.compress(_jsonl(texts), 1)),
    "packed.jsonl.zst": _zstd,
    "packed.zip": _zip,
    "table.parquet": _parquet,
    "table.xlsx": _xlsx,
}


def _peer(path: Path, progress: Progress) -> int:
    with path.open(encoding="utf-8") as lines:
        return sum(len(json.loads(line)["text"]) for line in lines)


WORK: dict[str, Callable[[Path, Progress], int]] = {
    "peer": _peer,
    "read": lambda path, progress: sum(
        sum(map(len, b.texts)) for b in Corpus(train=(str(path),)).batches("all", progress)
    ),
    "report": lambda path, progress: describe(Corpus(train=(str(path),)), progress=progress).chars,
}


def child(work: str, path: Path) -> None:
    process, sizes = psutil.Process(), []

    def watch(step: Step | None = None) -> None:
        sizes.append(process.memory_info().rss)

    started = time.process_time()
    chars = WORK[work](path, watch)
    watch()
    print(json.dumps([time.process_time() - started, max(sizes) / 2**20, chars]))


def measured(megabytes: float) -> Iterator[tuple[str, tuple[float, float]]]:
    """Seconds of CPU and peak MiB of each row."""
    texts = grown(megabytes)
    for name, write in WRITERS.items():
        rows = {"read": f"`{name}`"}
        if name == "clean.jsonl":
            rows = {"peer": "`json.loads` loop", "report": "`mm corpus`'s report", **rows}
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name), texts)
            for work, label in rows.items():
                command = [sys.executable, "-m", "benchmarks.read", "--child", work, str(path)]
                seconds, peak_mib, chars = json.loads(
                    subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
                )
                if chars != sum(map(len, texts)):
                    sys.exit(f"{name} did not read as the text that was written.")
                yield label, (seconds, peak_mib)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=float, default=10, help="of UTF-8 text, at the usual size")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        child(options.child[0], Path(options.child[1]))
        return
    usual, tenfold = (dict(measured(options.megabytes * scale)) for scale in (1, 10))
    peer_seconds = next(iter(tenfold.values()))[0]
    print(
        f"| Reading | {options.megabytes:g} MB | {options.megabytes * 10:g} MB | Growth in time | Time / peer's |"
    )
    print("|---|---|---|---|---|")
    for label, (seconds, _) in tenfold.items():
        sizes = " | ".join(f"{s:.2f} s, {mib:.0f} MiB" for s, mib in (usual[label], tenfold[label]))
        print(f"| {label} | {sizes} | {seconds / usual[label][0]:.1f}x | {seconds / peer_seconds:.2f} |")


if __name__ == "__main__":
    main()
