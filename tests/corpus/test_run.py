"""One split in every front end, one version of the files in a run, and findings that outlive a cache."""

import json
import os
import random
import warnings
from dataclasses import replace
from pathlib import Path

import pytest

import mmkit
from mmkit import limits
from mmkit.corpus import corpus as corpus_module
from mmkit.corpus import run, sources
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import describe
from mmkit.corpus.run import corpus_run
from mmkit.errors import InputError
from mmkit.findings import FindingWarning
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace

TEXTS = list(Corpus().texts("train"))
FRESH = list(Corpus().texts("val"))


@pytest.fixture
def passes(monkeypatch):
    """A list that gains an item whenever the user's files are read."""
    made, reader = [], corpus_module.FileReader

    def counted(files, *args, **more):
        made.extend(file.name for file in files[:1] if not file.path.is_relative_to(corpus_module.SAMPLE))
        return reader(files, *args, **more)

    monkeypatch.setattr(corpus_module, "FileReader", counted)
    return made


@pytest.mark.parametrize("holdout", [0.05, 0, 0.3])
def test_the_command_and_the_api_learn_from_the_same_records(mm, saved, tmp_path, holdout):
    corpus = saved("a.txt", "\n".join(TEXTS), holdout=holdout)
    flags = ["--train", corpus.train[0], *(["--holdout", holdout] if holdout != 0.05 else [])]
    ran = mm("train", 600, tmp_path / "out", *flags)
    assert (f"{holdout:.0%} of the records" in ran.err) == bool(holdout)
    kept = list(corpus.texts("train"))
    assert len(kept) / len(TEXTS) == pytest.approx(1 - holdout, abs=0.04 if holdout else 0)
    on_those_alone = mmkit.train(600, saved("kept.txt", "\n".join(kept), holdout=0)).backend.get_vocab()
    assert mmkit.load_tokenizer(tmp_path / "out").backend.get_vocab() == on_those_alone
    assert mmkit.train(600, corpus).backend.get_vocab() == on_those_alone
    measured = mm("measure", tmp_path / "out", *flags, "--json").json
    assert measured["training_text"] == (holdout == 0)
    assert measured["records"] == (len(TEXTS) - len(kept) or len(TEXTS))


def test_a_validation_file_inside_the_training_folder_is_not_trained_on(saved, tmp_path):
    saved("d/a.txt", "하나"), saved("d/held/b.txt", "둘")
    (tmp_path / "link.txt").symlink_to(tmp_path / "d/held/b.txt")
    folder, first = tmp_path / "d", tmp_path / "d/a.txt"
    for corpus in [
        Corpus(train=folder, val=folder / "held/b.txt"),
        Corpus(train=folder / "**/*.txt", val=folder / "held/../held"),
        Corpus(mix={folder: 1}, val=tmp_path / "link.txt"),
        Corpus(train=first, val=folder),
    ]:
        assert [list(corpus.texts(part)) for part in ("train", "all", "val")] == [["하나"], ["하나"], ["둘"]]
    assert describe(Corpus(train=first, val=first)).overlap_share == 1


def filled(template, count, seed):
    draw = random.Random(seed)

    def name():
        return draw.choice("김이박최정") + "".join(chr(0xAC00 + draw.randrange(11172)) for _ in range(2))

    return [
        template.format(n=draw.randrange(10**8), id=f"{draw.getrandbits(64):x}", a=name(), b=name())
        for _ in range(count)
    ]


@pytest.mark.parametrize(
    "template",
    [
        "고객님의 주문번호 {n}번 상품이 오늘 출고되었습니다.",
        "안녕하세요 {a}님 주문이 접수되었습니다",
        "{a}님, 예약({id})이 확정되었습니다. 담당자는 {b}입니다.",
        "Dear {a}, your ticket T-{n} has been closed by {b}.",
    ],
)
def test_a_template_filled_anew_overlaps_and_the_fresh_text_beside_it_does_not(template):
    trained = TextSet.of(TEXTS).union(TextSet.of(filled(template, 300, seed=1)))
    asked = TextSet.of([*FRESH, *filled(template, len(FRESH), seed=2)])
    assert trained.share_of(asked) == pytest.approx(0.5, abs=0.01)
    assert TextSet.from_bytes(trained.to_bytes()).share_of(asked) == trained.share_of(asked)
    assert template[-12:-8].encode() not in trained.to_bytes()


def test_the_report_and_a_tokenizers_record_give_the_same_overlap(mm, saved, tmp_path):
    template = "{a} 고객님의 주문번호 {n}번 상품이 오늘 출고되었습니다."
    corpus = saved("a.txt", "\n".join([*TEXTS, *filled(template, len(TEXTS), seed=1)]))
    held = set(corpus.texts("val"))
    share = len(held - set(TEXTS)) / len(held)
    assert describe(corpus).overlap_share == pytest.approx(share) and 0.3 < share < 0.7
    assert mm("train", 400, tmp_path / "out", "--train", corpus.train[0]).status == 0
    measured = mm("measure", tmp_path / "out", "--train", corpus.train[0], "--json").json
    assert measured["training_share"] == pytest.approx(share)


def test_ordinary_text_shows_no_overlap(lab_corpus):
    assert describe(lab_corpus).overlap_share == describe(Corpus()).overlap_share == 0


def rewrite_keeping_size_and_time(folder):
    status = (path := folder / "a.txt").stat()
    path.write_bytes(path.read_bytes().replace("하나".encode(), "다섯".encode()))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CHANGES = {
    "rewritten": rewrite_keeping_size_and_time,
    "longer": lambda folder: (folder / "a.txt").write_bytes("하나\n둘\n셋".encode()),
    "added": lambda folder: (folder / "c.txt").write_bytes("넷".encode()),
    "removed": lambda folder: (folder / "a.txt").unlink(),
}


@pytest.fixture(params=CHANGES)
def changing(request, saved, tmp_path):
    """A corpus, and a function that changes its folder."""
    saved("d/a.txt", "하나\n둘"), saved("d/b.txt", "셋")
    return Corpus(train=tmp_path / "d"), lambda: CHANGES[request.param](tmp_path / "d")


def test_a_change_during_a_pass_is_refused(changing):
    corpus, change = changing
    batches = corpus.batches("all", in_order=True)
    next(batches), change()
    with pytest.raises(InputError, match="changed, appeared or vanished"):
        list(batches)


@pytest.mark.parametrize("first", [Corpus.fingerprint, lambda *args: list(Corpus.texts(*args))])
def test_a_change_within_a_run_is_refused_and_the_next_run_sees_it(changing, first):
    corpus, change = changing
    with corpus_run():
        before = first(corpus, "all")
        change()
        with pytest.raises(InputError, match="changed, appeared or vanished"):
            list(corpus.texts("train"))
    with corpus_run():
        assert first(corpus, "all") != before


def test_a_change_within_one_tick_of_the_file_systems_clock_is_seen(saved, tmp_path, monkeypatch):
    corpus = saved("a.txt", "하나")
    status = run._FileStatus.of(Path(corpus.train[0]))
    monkeypatch.setattr(run._FileStatus, "of", lambda path: status)
    monkeypatch.setattr(run, "_CLOCK_TICK_NS", 10**15)
    with corpus_run():
        corpus.fingerprint("all")
        rewrite_keeping_size_and_time(tmp_path)
        with pytest.raises(InputError, match="changed"):
            corpus.batches("all")


def test_training_refuses_a_file_that_changes_after_its_fingerprint(mm, saved, tmp_path, monkeypatch):
    path, fingerprint = saved("a.txt", "\n".join(TEXTS)).train[0], Corpus.fingerprint
    with monkeypatch.context() as patch:
        patch.setattr(
            Corpus, "fingerprint", lambda *a: (fingerprint(*a), saved("a.txt", "\n".join(FRESH)))[0]
        )
        ran = mm("train", 400, tmp_path / "out", "--train", path)
    assert (ran.status, "a.txt changed" in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_findings_are_told_again_when_a_cache_spares_the_reading(mm, saved, tmp_path, passes):
    corpus = saved("a.jsonl", "\n".join([*(json.dumps({"text": text}) for text in TEXTS), "{", "["]))
    command = ("train", 400, tmp_path / "out", "--train", corpus.train[0], "--skip-bad")
    first, second = mm(*command).err, mm(*command).err
    assert first == second and "Broken records skipped: 2." in first and len(passes) == 1
    with pytest.warns(FindingWarning):
        tokenizer = mmkit.train(100_000, replace(corpus, skip_bad=True))
    assert {"corpus.repair_skipped", "recipes.saturated"} <= {finding.key for finding in tokenizer.findings}
    assert len(passes) == 1
    for entry in (Workspace().cache / "findings").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"2", b"7"))
    assert mm(*command).err == first and len(passes) == 2


def test_equal_findings_of_two_files_are_both_told(mm, saved):
    train, val = saved("a.txt", "\n".join(TEXTS) + "\n\n끝"), saved("b.txt", "\n".join(FRESH) + "\n\n다")
    lines = mm("sweep", "--sizes", 300, "--train", train.train[0], "--val", val.train[0]).err.splitlines()
    assert sorted(line.split(": ")[1] for line in lines if line.endswith(": 1.")) == ["a.txt", "b.txt"]


def test_count_files_are_used_whole_and_without_a_word_of_holding_out(mm, saved, tmp_path):
    text, counts = saved("a.txt", "\n".join(TEXTS)), tmp_path / "counts.parquet"
    assert "5% of the records" in mm("count", counts, "--train", text.train[0]).err
    assert mm("train", 500, tmp_path / "out", "--train", counts).err == ""
    assert (
        mmkit.load_tokenizer(tmp_path / "out").backend.get_vocab()
        == mmkit.train(500, text).backend.get_vocab()
    )


@pytest.mark.parametrize("batch_chars", [2**20, 1])
def test_beyond_the_limit_the_largest_sources_are_kept_whole(mm, saved, tmp_path, monkeypatch, batch_chars):
    monkeypatch.setattr(sources, "_BATCH_CHARS", batch_chars)
    for n in range(40):
        saved(f"d/small{n:02}.txt", "가" * (n + 1))
    saved("d/the-largest.txt", "\n".join(TEXTS))
    expected = {f"small{n:02}": 1 for n in range(9, 40)} | {"the-largest": len(TEXTS), "(other)": 9}
    assert len(expected) == limits.MAX_SOURCES + 1
    assert describe(Corpus(val=tmp_path / "d")).val.records_by_source == expected
    by_source = mm("measure", "bytes", "--val", tmp_path / "d", "--json").json["by_source"]
    assert {source: figures["records"] for source, figures in by_source.items()} == expected


def test_work_that_ignores_sources_reads_many_of_them_once(saved, tmp_path, passes, monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_CHARS", 1)
    for n, text in enumerate(TEXTS[:60]):
        saved(f"d/{n:02}.txt", text)
    with warnings.catch_warnings(action="ignore"):
        mmkit.train(300, Corpus(train=tmp_path / "d"))
    assert len(passes) == 1
