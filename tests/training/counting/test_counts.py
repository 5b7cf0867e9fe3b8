"""Counting: in memory, through the disk, within a limit, and from the cache."""

import json
import os
import random
from collections import Counter
from dataclasses import replace

import pytest
from tokenizers import normalizers
from tokenizers.pre_tokenizers import ByteLevel

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.store.textset import hash_texts
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.bytelevel import byte_level_backend, stored_bytes
from mmkit.training import memory
from mmkit.training.counting import spill, table
from mmkit.training.counting.counts import count_words


def plain_counts(texts):
    cut = ByteLevel(add_prefix_space=False).pre_tokenize_str
    return Counter(stored_bytes(word) for text in texts for word, _ in cut(text))


def corpus_of(path, texts):
    path.write_bytes("".join(json.dumps({"text": text}) + "\n" for text in texts).encode())
    return Corpus(train=path)


def was_read(corpus, **options):
    stages = set()
    count_words(corpus, "all", progress=lambda step: stages.add(step.stage.key), **options)
    return "corpus.reading" in stages


@pytest.fixture
def texts():
    rng = random.Random(0)
    words = ["".join(rng.choices("가나다라마바사ab1", k=rng.randint(1, 6))) for _ in range(6000)]
    return [" ".join(rng.choices(words, k=20) + words[:2]) for _ in range(800)]


@pytest.fixture
def corpus(tmp_path, texts):
    return corpus_of(tmp_path / "corpus.jsonl", texts)


@pytest.fixture
def spilling(monkeypatch):
    """Every few words go to the disk. Returns the folders that were used."""
    folders, spill_in = [], spill.spill_in
    monkeypatch.setattr(table, "_BYTES_A_TASK", 45_000)
    monkeypatch.setattr(table, "_TABLES_SHARE", 0)
    monkeypatch.setattr(spill, "_BYTES_A_QUERY", 2**17)
    monkeypatch.setattr(spill, "_MERGE_BYTES", 2**10)
    monkeypatch.setattr(spill, "spill_in", lambda parent: folders.append(parent) or spill_in(parent))
    return folders


@pytest.fixture
def scarce(monkeypatch):
    """Makes each symbol so dear that a small corpus does not fit."""
    monkeypatch.setattr(memory, "_RESERVED_BYTES", 0)
    monkeypatch.setattr(memory, "engine_bytes", lambda symbols, words: symbols * 2**15)


def test_counts_are_exact_sorted_and_know_their_records(corpus, texts, monkeypatch):
    monkeypatch.setattr(table, "_BYTES_A_TASK", 500)
    words = count_words(corpus, "all")
    assert dict(words.items()) == plain_counts(texts)
    assert words.counts.tolist() == sorted(words.counts.tolist(), reverse=True)
    assert (words.text_bytes, words.dropped_share) == (len("".join(texts).encode()), 0)
    assert words.trained_on.hashes.tolist() == sorted(set(hash_texts(texts).tolist()))


def test_the_parts_add_up_to_all(corpus):
    train, val, both = (Counter(dict(count_words(corpus, part).items())) for part in ("train", "val", "all"))
    assert val and train + val == both


def test_spilling_gives_the_same_words_in_the_same_order(corpus, tmp_path, request):
    in_memory = list(count_words(corpus, "all").items())
    folders = request.getfixturevalue("spilling")
    guest = Workspace(tmp_path / "o'[neil] 폴더", presenter=tmp_path)
    assert list(count_words(corpus, "all", workspace=guest).items()) == in_memory
    assert [path.is_file() for path in folders[0].iterdir()] == [True]  # the cache entry, and no spill


def test_cancelling_a_spill_leaves_no_file(corpus, spilling):
    def cancel(step):
        if step.stage.key == "engine.sorting":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        count_words(corpus, "all", progress=cancel)
    assert list(spilling[0].iterdir()) == []


def test_the_rarest_are_dropped_and_their_share_is_told(corpus, texts, scarce):
    exact = plain_counts(texts)
    words = count_words(corpus, "all", memory_bytes=2**29, may_drop=True)
    kept = dict(words.items())
    dropped = {word: count for word, count in exact.items() if word not in kept}
    assert kept.items() < exact.items()
    assert min(kept.values()) >= max(dropped.values())
    assert 2**29 - 20 * 2**15 < memory.engine_bytes(words.symbols, len(words)) <= 2**29
    assert words.dropped_share == sum(len(w) * n for w, n in dropped.items()) / len("".join(texts).encode())


def test_work_that_must_be_exact_is_refused_whatever_is_cached(corpus, scarce):
    for memory_bytes in (2**29, 2**29, 2**32):
        with pytest.raises(InputError, match="must be exact"):
            count_words(corpus, "all", memory_bytes=2**29)
        count_words(corpus, "all", memory_bytes=memory_bytes, may_drop=True)


def test_cached_counts_serve_a_smaller_limit_but_not_a_larger(corpus, scarce):
    small = count_words(corpus, "all", memory_bytes=2**29, may_drop=True)
    assert not was_read(corpus, memory_bytes=2**29, may_drop=True)
    assert was_read(corpus, memory_bytes=2**29 + 2**26, may_drop=True)
    assert not was_read(corpus, memory_bytes=2**29, may_drop=True)
    again = count_words(corpus, "all", memory_bytes=2**29, may_drop=True)
    assert (list(again.items()), again.dropped_share) == (list(small.items()), small.dropped_share)
    assert again.trained_on.share_of(small.trained_on) == 1


def test_the_cache_goes_by_content_and_by_cutting(corpus, texts, tmp_path):
    assert was_read(corpus)
    assert not was_read(corpus_of(tmp_path / "copy.jsonl", texts))
    assert was_read(replace(corpus, fraction=0.5))
    assert was_read(replace(corpus, fraction=0.5, seed=1))
    assert was_read(corpus, skip=["가"])
    splitter = byte_level_backend([])
    assert was_read(corpus, splitter=splitter)
    splitter.normalizer = normalizers.NFKD()
    assert was_read(corpus, splitter=splitter)
    assert was_read(corpus_of(tmp_path / "corpus.jsonl", [text.replace("a", "c") for text in texts]))


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-40], lambda b: b[:5000] + b"!" + b[5001:]])
def test_a_damaged_entry_is_a_miss(corpus, texts, workspace, damage):
    count_words(corpus, "all")
    [entry] = (workspace.cache / "counts").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert dict(count_words(corpus, "all").items()) == plain_counts(texts)
    assert not was_read(corpus)


def test_a_cache_that_cannot_be_written_costs_nothing(corpus, texts, spilling, monkeypatch):
    monkeypatch.setenv("MMKIT_CACHE", f"{corpus.train[0]}/below a file")
    assert dict(count_words(corpus, "all").items()) == plain_counts(texts)


def test_the_longest_unused_entry_makes_room(tmp_path, texts, workspace, monkeypatch):
    corpora = [corpus_of(tmp_path / f"{n}.jsonl", texts[n:]) for n in range(3)]
    for corpus in corpora[:2]:
        count_words(corpus, "all")
    for entry in (workspace.cache / "counts").iterdir():
        os.utime(entry, (1, 1))
    monkeypatch.setattr(limits, "MAX_COUNT_CACHE_BYTES", int(2.5 * entry.stat().st_size))
    assert [was_read(corpora[n]) for n in (0, 2, 0, 1)] == [False, True, False, True]
    assert len(list((workspace.cache / "counts").iterdir())) == 2


def test_a_file_that_changes_and_changes_back_leaves_no_wrong_entry(corpus, texts, tmp_path, monkeypatch):
    batches = Corpus.batches

    def of_other_content(self, *arguments, **options):
        corpus_of(tmp_path / "corpus.jsonl", texts[:9])
        yield from batches(self, *arguments, **options)
        corpus_of(tmp_path / "corpus.jsonl", texts)

    with monkeypatch.context() as patch:
        patch.setattr(Corpus, "batches", of_other_content)
        count_words(corpus, "all")
    assert dict(count_words(corpus, "all").items()) == plain_counts(texts)
