"""Reading in pieces, side by side, gives just what reading from start to end gives."""

import gzip
import json
import os
import random
import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import Future
from dataclasses import asdict, replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mmkit
from mmkit import limits
from mmkit.comparison.counting import CompareOptions, compare
from mmkit.corpus import archives, cluster, mapping, pieces, workers
from mmkit.corpus.corpus import Corpus, Selection
from mmkit.corpus.mapping import CorpusPass, PieceWork
from mmkit.corpus.run import corpus_run
from mmkit.errors import InputError
from mmkit.measure.metrics import measure
from mmkit.shards import ShardOptions, write_shards
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.counting.counts import count_words, save_counts

TEXTS = [" ".join(text.split())[:60] for text in Corpus().texts("train")]
OURS, BYTES = load_tokenizer("sample-1024"), load_tokenizer("bytes")
ODD_LINES = [
    "",
    "  ",
    "\u1112\u1161\u11ab글",
    "\ufeff표시",
    "\ufeff\ufeff둘",
    "연락은 010-1234-5678 로",
    "가" * 700,
]
LISTED = PieceWork(list, list, iter, 2)


class EagerWorkers(workers.LocalWorkers):
    """Answers in this process, which shares the tests' small sizes, and as far ahead as it is asked to."""

    def submit(self, request, files):
        (future := Future()).set_result(mapping.answer_request(self._job, request))
        return future

    @staticmethod
    def max_piece_bytes():
        return 2**15


@pytest.fixture
def taken(monkeypatch):
    """For each piece that was sent to a worker, whether its answer was taken."""
    found, accepted = [], mapping._Joiner._accepted

    def noted(*arguments):
        found.append(bool(answer := accepted(*arguments)))
        return answer

    monkeypatch.setattr(mapping._Joiner, "_accepted", noted)
    return found


def in_pieces(patch, piece_bytes, kind=EagerWorkers, cores=3):
    patch.setattr(pieces, "PIECE_BYTES", piece_bytes)
    patch.setattr(pieces, "FILE_BYTES", 0)
    patch.setattr(workers, "PARALLEL_FROM_BYTES", 0)
    patch.setattr(workers, "STARTING_PIECES", 0)
    patch.setattr(workers, "usable_cores", lambda: cores if kind else 1)
    patch.setattr(mapping, "LocalWorkers", kind)


def write_random(path, rng, key, faults):
    """A file of one of the formats, in any encoding and with any line ends."""
    texts = [
        rng.choice(ODD_LINES if rng.random() < 0.1 else TEXTS) for _ in range(rng.choice([0, 2, 9, 120]))
    ]
    rows = [{key: text, "source": rng.choice("가나다")} for text in texts]
    suffix = rng.choice([".txt", ".txt", ".jsonl", ".jsonl", ".jsonl.gz", ".parquet", ".csv", ".json"])
    path = path.with_suffix(suffix)
    if suffix == ".parquet":
        return pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=7)
    lines = [json.dumps(row, ensure_ascii=False) for row in rows]
    if suffix in (".txt", ".csv"):
        lines = [key] * (suffix == ".csv") + [text.replace(",", "").replace('"', "") for text in texts]
    elif suffix == ".json":
        lines = [json.dumps({"data": rows or [{"id": 1}]}, indent=1)]
    for _ in range(faults * (len(lines) > 50)):
        lines[rng.randrange(30, len(lines))] = rng.choice(['{"text": ', "{}", "@@", "나" * 2000])
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "cp949", "utf-16"])
    text = rng.choice(["\n", "\r\n", "\r"]).join(lines) + rng.choice(["", "\n"])
    data = text.encode(encoding, "ignore").replace(b"@@", b"\xff\xff")
    return path.write_bytes(gzip.compress(data) if suffix == ".jsonl.gz" else data)


def outcome(read, monkeypatch):
    """The records by source and all that the log holds, or else the error."""
    logs, finish, records = [], Selection.finish, {}
    with monkeypatch.context() as patch:
        patch.setattr(Selection, "finish", lambda self, log: logs.append(log) or finish(self, log))
        try:
            for texts, source in read():
                records.setdefault(source, []).extend(texts)
        except InputError as error:
            return str(error)
    [log] = logs
    told = (log.skipped, log.guesses, log.warnings, log.ignored, +log.repairs, log.candidates, log.is_grouped)
    return records, log.files, told, {field: str(error) for field, error in log.missing.items()}


def test_any_files_in_tiny_pieces_give_the_same_records_findings_and_errors(tmp_path, monkeypatch, taken):
    monkeypatch.setattr(archives, "BLOCK_BYTES", 900)
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 4000)
    kinds = Counter()
    for seed in range(int(os.environ.get("PIECES_CASES", "60"))):
        rng, folder = random.Random(seed), tmp_path / str(seed)
        folder.mkdir()
        key, faults = rng.choice(["text", "text", "body"]), rng.choice([0, 0, 1, 8])
        for number in range(rng.randint(1, 5)):
            write_random(folder / f"f{number}", rng, key if rng.random() < 0.9 else "other", faults)
        corpus = Corpus(
            train=folder,
            skip_bad=rng.random() < 0.6,
            field=rng.choice([None, None, key, (key, "other")]),
            group_by=rng.choice([None, None, None, "source"]),
            fraction=rng.choice([1, 0.7]),
        )
        text = CorpusPass(corpus, rng.choice(["train", "all"]), by_source=rng.random() < 0.5)
        whole = outcome(text.__iter__, monkeypatch)
        kinds[type(whole)] += 1
        with monkeypatch.context() as patch:
            in_pieces(
                patch, rng.choice([200, 1000, 3000]), rng.choice([EagerWorkers] * 3 + [None]), 2 + seed % 2
            )
            assert outcome(lambda text=text: text.map(LISTED), monkeypatch) == whole, seed
    assert kinds[tuple] > 20 and kinds[str] > 5 and sum(taken) > 100 and not all(taken)


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl"])
def test_an_error_in_a_late_piece_names_its_line(tmp_path, monkeypatch, taken, name):
    monkeypatch.setattr(archives, "BLOCK_BYTES", 900)
    lines = [
        json.dumps({"text": text}).encode() if name == "a.jsonl" else text.encode() for text in TEXTS[:150]
    ]
    (tmp_path / name).write_bytes(b"\r\n".join([*lines, b"\xff", *lines]))
    in_pieces(monkeypatch, 1000)
    with pytest.raises(InputError, match=f"{name}, line 151"):
        list(CorpusPass(Corpus(train=tmp_path / name, encoding="utf-8"), "all").map(LISTED))
    assert sum(taken) > 3


def grown(folder, records=1500, sources=3):
    """A large JSONL file with personal data in it, and some small files."""
    rng = random.Random(0)
    texts = [f"{rng.choice(TEXTS if n % 9 else ODD_LINES[:6])} {rng.choice(TEXTS)}" for n in range(records)]
    rows = (
        json.dumps({"text": text, "source": str(rng.randrange(1 + n * sources // records))})
        for n, text in enumerate(texts)
    )
    folder.mkdir()
    (folder / "large.jsonl").write_text("\n".join(rows), encoding="utf-8")
    for number in range(5):
        (folder / f"small{number}.txt").write_text("\n".join(rng.sample(TEXTS, 20)), encoding="utf-8")
    return Corpus(train=folder)


def products(corpus, out):
    """Everything that is made piece by piece."""
    out.mkdir()
    with corpus_run() as run:
        words = count_words(corpus, "train", phrases=True, workspace=Workspace(out))
        saved = save_counts(corpus, out / "counts.parquet")
        trained = OURS.changed(trained_on=words.trained_on)
        measured = measure(trained, corpus, part="all"), measure(trained, corpus)
        write_shards(OURS, out / "shards", corpus, ShardOptions(9000, bos=True))
        findings = run.findings(Workspace(out))
    files = {path.name: path.read_bytes() for path in [saved.path, *(out / "shards").glob("*.*")]}
    counted = list(words.items()), words.trained_on.to_bytes(), words.passed_over, words.source_chars
    return files, counted, saved.findings, findings, *map(asdict, measured)


def test_counts_measures_and_shards_are_the_same_in_pieces(tmp_path, monkeypatch, taken):
    monkeypatch.setattr(archives, "BLOCK_BYTES", 2**12)
    corpus = grown(tmp_path / "text", 600, sources=50)
    whole = products(corpus, tmp_path / "whole")
    in_pieces(monkeypatch, 2**14, None)
    alone = products(corpus, tmp_path / "alone")
    # Which of too many sources are pooled in a held-out part depends on where the batches end.
    assert alone[:-1] == whole[:-1] and alone[-1] | {"by_source": 0} == whole[-1] | {"by_source": 0}
    compared = compare([OURS, BYTES], corpus, CompareOptions(part="all"))
    in_pieces(monkeypatch, 2**14)
    assert products(corpus, tmp_path / "pieces") == alone and whole[1][2] > 0
    assert compare([OURS, BYTES], corpus, CompareOptions(part="all")) == compared
    assert sum(taken) > 0.7 * len(taken) > 30


def test_shards_go_on_in_pieces_from_where_they_stopped(tmp_path, monkeypatch, taken):
    monkeypatch.setattr(archives, "BLOCK_BYTES", 2**12)
    corpus, out = replace(grown(tmp_path / "text", 600), holdout=0.4), tmp_path / "out"
    write_shards(OURS, out, corpus, ShardOptions(1000))
    whole = {path.name: path.read_bytes() for path in out.glob("*.*")}
    in_pieces(monkeypatch, 2**13)
    (out / "train-00003.bin").unlink(), (out / "val-00001.bin").unlink()
    write_shards(OURS, out, corpus, ShardOptions(1000))
    assert {path.name: path.read_bytes() for path in out.glob("*.*")} == whole and any(taken)


def test_a_file_that_changes_while_workers_read_it_is_refused(tmp_path, monkeypatch):
    corpus = grown(tmp_path / "text", 100)
    in_pieces(monkeypatch, 2**12)
    batches = CorpusPass(corpus, "all").map(LISTED)
    next(batches), (tmp_path / "text" / "new.txt").write_text("새 글", encoding="utf-8")
    with pytest.raises(InputError, match="changed, appeared or vanished"):
        list(batches)


UNGUARDED_SCRIPT = """
import os, sys, psutil
from mmkit.corpus import mapping, pieces, workers
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.run import corpus_run
pieces.PIECE_BYTES, workers.PARALLEL_FROM_BYTES, workers.usable_cores = 2**15, 0, lambda: 2
workers._PIPE_BYTES = -1  # a size that the system refuses
corpus, seen, sent = Corpus(train=sys.argv[1]), [], []
work = mapping.PieceWork(list, list, lambda batches: sent.append(1) or batches, 2)
try:
    with corpus_run():
        batches = mapping.CorpusPass(corpus, "all", by_source=False).map(work)
        while len(sent) < 2:
            seen += next(batches).texts
        psutil.Process().children()[0].kill()
        while len(seen) < 2900:
            seen += next(batches).texts
        raise KeyboardInterrupt
except KeyboardInterrupt:
    print(seen == list(corpus.texts("all"))[: len(seen)], len(psutil.Process().children()))
"""


def test_real_workers_need_no_main_guard_survive_a_death_and_end_with_ctrl_c(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT, encoding="utf-8")
    [folder] = grown(tmp_path / "text", 3000).train
    settings = os.environ | {"PYTHONPATH": os.path.dirname(mmkit.__path__[0])}  # noqa: PTH120
    ran = subprocess.run(
        [sys.executable, script, folder], capture_output=True, text=True, env=settings, check=False
    )
    assert (ran.stdout.split(), ran.stderr) == (["True", "0"], "")


def test_a_cluster_gives_the_same_files_loses_nothing_and_names_its_faults(mm, tmp_path, monkeypatch, taken):
    from distributed import LocalCluster

    monkeypatch.setattr(archives, "BLOCK_BYTES", 2**12)
    corpus = grown(tmp_path / "text", 400)
    whole = products(corpus, tmp_path / "whole")
    in_pieces(monkeypatch, 2**15, None)
    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as local:
        address, answer, asked = local.scheduler_address, mapping.answer_request, []

        def answer_or_die(*arguments):
            asked.append(1)
            if len(asked) == 3:
                from distributed import get_worker

                worker = get_worker()
                worker.loop.add_callback(worker.close, executor_wait=False)
                while len(local.scheduler.workers) > 1:
                    threading.Event().wait(0.01)
            return answer(*arguments)

        monkeypatch.setattr(mapping, "answer_request", answer_or_die)
        with cluster.on_cluster(address):
            assert products(corpus, tmp_path / "cluster") == whole
        assert len(local.scheduler.workers) == 1 and len(asked) > len(taken) > 20 and all(taken)
        taken.clear()
        assert mmkit.measure_tokenizer(BYTES, scheduler=address) == mmkit.measure_tokenizer(BYTES) and taken
        command = ("measure", "bytes", "--train", corpus.train[0], "--scheduler", address)
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "_stamps", lambda files: [(f"{file}.gone", 0, 0) for file in files])
            assert "cannot read" in mm(*command).err
        with monkeypatch.context() as patch:
            patch.setattr(mapping, "answer_request", lambda *_: __import__("absent_library"))
            assert "absent_library" in mm(*command).err
        monkeypatch.setattr(cluster, "__version__", "9.9")
        assert f"has mmkit {mmkit.__version__}, and this machine has 9.9" in " ".join(
            mm(*command).err.split()
        )
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = mm("count", tmp_path / "c.parquet", "--scheduler", f"127.0.0.1:{closed.getsockname()[1]}")
    assert ran.status == 2 and "No Dask scheduler answers" in ran.err
