"""Time and peak memory of reading each format, at the usual size and at ten times it.

python -m benchmarks.read [--megabytes 10] [--only NAME ...]
python -m benchmarks.read --one-object 1000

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
from itertools import chain, starmap
from pathlib import Path
from typing import Any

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
        if word.encode("cp949", "ignore").decode("cp949") == word and not set(word) & set('<>&{"')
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


def _arrow(path: Path, texts: list[str]) -> None:
    import pyarrow

    table = pyarrow.table({"text": texts})
    with pyarrow.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)  # the batch size of `datasets`


def _documents(texts: list[str]) -> list[dict[str, Any]]:
    """Laid out as the National Institute of Korean Language's news corpus is."""
    paragraphs = [{"id": f"N.{n}", "form": text} for n, text in enumerate(texts)]
    return [
        {"id": f"N.{n}", "metadata": {"date": "20200101"}, "paragraph": paragraphs[n : n + 12]}
        for n in range(0, len(texts), 12)
    ]


def _nested(path: Path, texts: list[str]) -> None:
    path.write_bytes(json.dumps({"id": "N", "document": _documents(texts)}, ensure_ascii=False).encode())


def _laid_out(heading: str, record: Callable[[int, str], str]) -> Callable[[Path, list[str]], None]:
    def write(path: Path, texts: list[str]) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(chain([heading], starmap(record, enumerate(texts, 1))))

    return write


def _conllu(number: int, text: str) -> str:
    rows = (f"{n}\t{word}\t{word}\tNOUN\t_\t_\t0\tdep\t_\t_\n" for n, word in enumerate(text.split(), 1))
    return f"# sent_id = {number}\n# text = {text}\n{''.join(rows)}\n"


def _entities(number: int, text: str) -> str:
    return f"## s-{number}\t{text}\n" + "\tO\n".join(text) + "\tO\n\n"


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
    "table.arrow": _arrow,
    "nested.json": _nested,
    "reviews.txt": _laid_out("", lambda n, text: f"{n % 5}\t{text}\n"),
    "paragraphs.txt": _laid_out("", lambda n, text: f"{text}\n\n"),
    "kakaotalk-pc.txt": _laid_out("", lambda n, text: f"[가람] [오후 3:00] {text}\r\n"),
    "kakaotalk-ios.txt": _laid_out("", lambda n, text: f"2024. 3. 1. 오후 3:00, 가람 : {text}\r\n"),
    "wiki_00": _laid_out("", lambda n, text: f'<doc id="{n}">\n{text}\n' if n % 20 == 1 else f"{text}\n"),
    "treebank.conllu": _laid_out("", _conllu),
    "klue-ner.tsv": _laid_out("", _entities),
    "cues.srt": _laid_out("", lambda n, text: f"{n}\r\n00:00:01,000 --> 00:00:02,000\r\n{text}\r\n\r\n"),
    "cues.vtt": _laid_out("WEBVTT\n\n", lambda n, text: f"00:01.000 --> 00:02.000\n{text}\n\n"),
    "cues.smi": _laid_out("<SAMI><BODY>\n", lambda n, text: f"<SYNC Start={n}><P Class=KRCC>{text}\r\n"),
}

OPTIONS: dict[str, dict[str, Any]] = {
    "reviews.txt": {"field": "#2"},
    "paragraphs.txt": {"record": "paragraph"},
}


def _read(path: Path, progress: Progress) -> int:
    corpus = Corpus(train=(str(path),), **OPTIONS.get(path.name, {}))
    return sum(sum(map(len, batch.texts)) for batch in corpus.batches("all", progress))


def _peer(path: Path, progress: Progress) -> int:
    with path.open(encoding="utf-8") as lines:
        return sum(len(json.loads(line)["text"]) for line in lines)


WORK: dict[str, Callable[[Path, Progress], int]] = {
    "peer": _peer,
    "read": _read,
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


def _in_child(work: str, path: Path) -> tuple[float, float, int]:
    """Seconds of CPU, peak MiB and the characters that were read."""
    command = [sys.executable, "-m", "benchmarks.read", "--child", work, str(path)]
    seconds, peak_mib, chars = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return seconds, peak_mib, chars


def one_object(megabytes: float) -> None:
    """A file too large to build in memory repeats the documents of a small one."""
    texts, copies = grown(10), 0
    documents = json.dumps(_documents(texts), ensure_ascii=False)[1:-1].encode()
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "large.json")).open("wb") as file:
            while file.tell() < megabytes * 1e6:
                file.write((b"," if copies else b'{"id": "N", "document": [') + documents)
                copies += 1
            file.write(b"]}")
        seconds, peak_mib, chars = _in_child("report", path)
        if chars != copies * sum(map(len, texts)):
            sys.exit("The object did not read as the text that was written.")
        print(f"One object of {path.stat().st_size / 1e6:,.0f} MB: {seconds:.1f} s, {peak_mib:.0f} MiB")


def measured(megabytes: float, only: list[str]) -> Iterator[tuple[str, tuple[float, float]]]:
    """Seconds of CPU and peak MiB of each row."""
    texts = grown(megabytes)
    for name, write in WRITERS.items():
        if only and name not in (*only, "clean.jsonl"):
            continue
        rows = {"read": f"`{name}`"}
        if name == "clean.jsonl":
            rows = {"peer": "`json.loads` loop", "report": "`mm corpus`'s report", **rows}
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, name), texts)
            for work, label in rows.items():
                seconds, peak_mib, chars = _in_child(work, path)
                if chars != sum(map(len, texts)):
                    sys.exit(f"{name} did not read as the text that was written.")
                yield label, (seconds, peak_mib)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=float, default=10, help="of UTF-8 text, at the usual size")
    parser.add_argument("--only", nargs="+", default=[], choices=WRITERS, help="these files, beside JSONL")
    parser.add_argument(
        "--one-object", type=float, metavar="MB", help="only report on one JSON object this large"
    )
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        child(options.child[0], Path(options.child[1]))
        return
    if options.one_object:
        one_object(options.one_object)
        return
    usual, tenfold = (dict(measured(options.megabytes * scale, options.only)) for scale in (1, 10))
    peer_seconds = next(iter(tenfold.values()))[0]
    sizes = f"{options.megabytes:g} MB | {options.megabytes * 10:g} MB"
    print(f"| Reading | {sizes} | Growth in time | Time / peer's | Speed / JSONL's |")
    print("|---|---|---|---|---|---|")
    for label, (seconds, _) in tenfold.items():
        sizes = " | ".join(f"{s:.2f} s, {mib:.0f} MiB" for s, mib in (usual[label], tenfold[label]))
        ratios = f"{seconds / peer_seconds:.2f} | {tenfold['`clean.jsonl`'][0] / seconds:.2f}"
        print(f"| {label} | {sizes} | {seconds / usual[label][0]:.1f}x | {ratios} |")


if __name__ == "__main__":
    main()
