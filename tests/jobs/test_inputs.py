"""A result's key follows the content of its inputs, and tokenizers reach a worker unchanged or not at all."""

import os
from dataclasses import dataclass

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.jobs import inputs
from mmkit.jobs.inputs import are_small, key_of
from mmkit.jobs.queue import Job, JobQueue
from mmkit.tokenizer.load import load_tokenizer
from tests.jobs import tasks


@dataclass(frozen=True)
class Options:
    corpus: Corpus


def key(**given):
    return key_of(print, given)


@pytest.mark.parametrize("hashed_bytes", [0, 2**20])
@pytest.mark.parametrize("side", ["train", "val"])
def test_the_key_follows_a_corpus_inside_options(tmp_path, monkeypatch, side, hashed_bytes):
    monkeypatch.setattr(inputs, "_MAX_HASHED_BYTES", hashed_bytes)
    file = tmp_path / "a.txt"
    file.write_text("가나다\n", encoding="utf-8")
    options = Options(Corpus("mine", **{side: str(file)}))
    first, before = key(options=options), file.stat()
    assert key(options=options) == first
    file.write_text("라마바\n", encoding="utf-8")  # the same size
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + (0 if hashed_bytes else 10**9)))
    assert key(options=options) != first


def test_the_key_follows_a_tokenizers_content_and_every_option():
    ours = load_tokenizer("sample-1024")
    assert key(tokenizer=ours, size=1) == key(size=1, tokenizer=ours.changed())
    others = [
        load_tokenizer("bytes").changed(name=ours.name),
        ours.changed(config={}),
        ours.changed(name="x"),
    ]
    keys = [key(tokenizer=each, size=1) for each in (ours, *others)]
    keys += [key(tokenizer=ours, size=2), key(a=[[1], [2]]), key(a=[[1, 2], []]), key(a="\ud800")]
    assert len(set(keys)) == len(keys)


def test_only_the_sample_and_a_little_typed_text_are_small(tmp_path):
    ours, file = load_tokenizer("sample-1024"), tmp_path / "a.txt"
    file.write_text("가", encoding="utf-8")
    assert are_small({"corpus": Corpus(), "text": "가" * 20_000, "tokenizers": [ours] * 2})
    assert not are_small({"text": "가" * 20_000, "tokenizers": [ours] * 3})
    for large in (file, Corpus("open-korean"), Options(Corpus("mine", str(file)))):
        assert not are_small({"input": large})


def test_a_worker_gets_the_same_tokenizers_or_refuses():
    ours, plain, queue = load_tokenizer("sample-1024"), load_tokenizer("bytes"), JobQueue(workers=1)
    same = queue.submit(1, Job(tasks.sizes, {"first": ours, "others": [plain, ours]}))
    alone = queue.submit(2, Job(tasks.sizes, {"first": ours, "others": []}))
    changed = queue.submit(3, Job(tasks.sizes, {"first": plain.changed(name=ours.name), "others": []}))
    assert all(job.finished.wait(120) for job in (same, alone, changed))
    queue.close()
    assert (same.result, alone.result) == ([1024, plain.vocab_size, 1024], [1024])
    assert changed.error.key == "jobs.tokenizer_changed"
