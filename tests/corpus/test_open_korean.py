import json

import pytest

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import try_corpus
from mmkit.errors import InputError

CORPUS = Corpus("open-korean")


def test_it_is_built_once_with_sources_and_without_duplicates(pinned_data, monkeypatch, mm):
    before = CORPUS.fingerprint("train")
    report = try_corpus(CORPUS, download=False).report
    assert list(report.sources) == ["KLUE", "Kaist", "Chatbot", "3i4K"]
    assert all(0.04 < val / (train + val) < 0.06 for train, val in report.sources.values())
    assert (report.train.duplicates, report.val.duplicates, report.overlap_share, report.repairs) == (
        0,
        0,
        0,
        {},
    )

    monkeypatch.delenv("MMKIT_DATA")
    assert open_korean.is_on_disk() and CORPUS.fingerprint("train") == before != CORPUS.fingerprint("val")
    texts = {*CORPUS.texts("train"), *CORPUS.texts("val")}
    assert not any(mark in text for text in texts for mark in (":PS>", ":QT>", ":OG>", "\t", "\r"))
    lab = [
        json.loads(line)["text"]
        for line in (pinned_data / "lab/pretrain_val.jsonl").read_bytes().splitlines()
    ]
    assert sum(text in texts for text in lab) > 0.98 * len(lab)
    assert "Youngsook Song (2018), MIT" in mm("corpus", "--corpus", "open-korean").out


def test_without_its_files_it_says_how_to_get_them(mm, monkeypatch):
    assert not open_korean.is_on_disk()
    ran = mm("corpus", "--corpus", "open-korean")
    assert ran.status == 2 and "mm fetch" in ran.err
    monkeypatch.delenv("MMKIT_OFFLINE")
    with pytest.raises(InputError, match="has not been downloaded"):
        try_corpus(CORPUS, download=False)
