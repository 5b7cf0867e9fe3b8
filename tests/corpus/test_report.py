"""Repairs, and the figures of a corpus's report."""

import json
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.corpus import report as reporting
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.repairs import compose_hangul
from mmkit.corpus.report import describe
from mmkit.i18n import catalogue

NFD = unicodedata.normalize("NFD", "한국어 공부")


def test_decomposed_hangul_is_composed_and_nothing_else_is(saved):
    untouched = "\uf9e1 ㅋㅋㅠㅠ ㈜ e\u0301"
    content = "".join(json.dumps({"text": text}) + "\n" for text in (NFD + untouched, untouched))
    corpus = saved("a.jsonl", content)
    assert list(corpus.texts("all")) == ["한국어 공부" + untouched, untouched]
    assert describe(corpus).repairs == {"composed": 1}
    raw = replace(corpus, raw=True)
    assert list(raw.texts("all")) == [NFD + untouched, untouched]
    assert describe(raw).repairs == {"kept_decomposed": 1}


@given(st.text("가각힣\u1100\u1112\u1161\u1175\u11a8\u11c2\u119eㅋ a."))
def test_composing_equals_nfc_on_hangul(text):
    assert compose_hangul(text) == unicodedata.normalize("NFC", text)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_lone_surrogate_is_replaced_and_reported(saved, name):
    records = [r'{"text": "좋아요\ud83d"}', r'{"text": "좋아요\ud83d\ude00"}']
    corpus = saved(name, "\n".join(records) if name == "a.jsonl" else f"[{','.join(records)}]")
    assert list(corpus.texts("all")) == ["좋아요\ufffd", "좋아요😀"]
    report = describe(corpus)
    assert report.repairs == {"surrogates": 1} and "U+FFFD: 1." in str(report.notes[0])


def test_figures_that_can_be_checked_on_paper(saved):
    train = saved("train.csv", "모음\ntext\n가나 ab\n가나 ab\n\n漢ㅋ😀1!\n".encode("utf-16"))
    report = describe(replace(train, val=saved("val.txt", "가나 ab\nカ\nカ\n").train))
    assert (report.train.records, report.train.chars, report.train.size_bytes) == (3, 15, 30)
    assert (report.train.duplicates, report.val.duplicates, report.overlap_share) == (1, 1, 0.5)
    assert report.chars_by_script == {
        **{"hangul": 6, "latin": 6, "space": 3, "kana": 2},
        **{"hanja": 1, "jamo": 1, "emoji": 1, "digit": 1, "symbol": 1},
    }
    assert report.repairs == {"blank": 1, "title_rows": 1}
    assert report.sources == {"train": (3, 0), "val": (0, 3)}
    assert "50.0% of the different validation records" in str(report.warnings[0])
    assert str(report.notes[0]) == "train.csv was read as UTF-16. If that is wrong, name the encoding."


def test_a_hold_out_is_described_in_one_pass(saved):
    corpus = saved("a.txt", "\n\n".join(f"문장 {chr(0xAC00 + n)}" for n in range(500)))
    report = describe(corpus)
    assert (report.train.records, report.val.records) == tuple(
        len(list(corpus.texts(p))) for p in ("train", "val")
    )
    assert (report.repairs, report.file_count, report.warnings) == ({"blank": 499}, 1, [])


def test_a_corpus_too_small_to_split_is_described_with_a_warning(saved):
    report = describe(saved("a.txt", "하나\n셋"))
    assert report.records == 2 and "hold out 5%" in str(report.warnings[0])


def test_the_sample_is_sound():
    report = describe(Corpus())
    assert (report.repairs, report.overlap_share, report.warnings) == ({}, 0, [])
    assert all(train and val for train, val in report.sources.values())


def test_very_many_records_are_estimated_from_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(reporting, "MAX_DISTINCT", 4000)
    train, val = reporting.Repeats(), reporting.Repeats()
    for start in range(0, 50_000, 1000):
        train.add([str(n % 40_000) for n in range(start, start + 1000)])
    val.add([str(n) for n in range(30_000, 50_000)])
    assert train.is_estimate and val.duplicates() == 0
    assert train.duplicates() == pytest.approx(10_000, rel=0.15)


def test_every_sentence_that_a_page_can_show_names_a_control_and_no_flag():
    sentences = catalogue("corpus")
    only_commands = {
        "unknown",
        "named_and_files",
        "bad_fraction",
        "unknown_record",
        "mix_syntax",
        *(
            "bad_holdout",
            "group_unused",
            "needs_files",
            "holdout_unused",
            "sample_unused",
            "seed_unused",
            "learns_nothing",
        ),
        "mix_and_train",
    }
    shown = [sentences.get(f"{name}_on_page", sentences[name]) for name in sentences.keys() - only_commands]
    assert [entry["en"] for entry in shown if "--" in entry["en"] + entry["ko"]] == []
