"""`mm corpus`, and the corpus options that commands share."""

import json
import unicodedata

import pytest

from mmkit.corpus import corpus as corpus_module

TEXTS = list(corpus_module.Corpus().texts("train"))[:200]


@pytest.fixture
def messy(tmp_path):
    lines = [json.dumps({"text": text}) for text in (*TEXTS, unicodedata.normalize("NFD", "한글"))]
    (path := tmp_path / "messy.jsonl").write_bytes("\n".join([*lines, "{"]).encode())
    return path


def test_the_report_as_text_and_as_json(mm, messy):
    report = mm("corpus", "--train", messy, "--skip-bad", "--json").json
    assert (report["records"], report["repairs"]) == (201, {"composed": 1, "skipped": 1})
    assert report["files"][0]["encoding"] == "UTF-8"
    ran = mm("corpus", "--train", messy, "--skip-bad")
    assert "201 records" in ran.out and "Skipped messy.jsonl, line 202" in ran.out
    assert ran.err.count("5% of the records") == 1
    assert "model-written" in mm("corpus").out


def test_control_codes_in_a_source_do_not_reach_the_terminal(mm, tmp_path):
    (path := tmp_path / "a.csv").write_bytes("text,source\n가나,\x1b[2J[bold]\n다라,b\n".encode())
    assert r"\x1b[2J[bold]" in mm("corpus", "--train", path).out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--corpus", "wiki"], "no corpus called “wiki”"),
        (["--corpus", "sample", "--train", "a.txt"], "cannot be combined"),
        (["--train", "missing.txt"], "missing.txt does not exist"),
        (["--mix", "a.txt"], "not PATH=SHARE"),
        (["--mix", "a.txt=1", "--mix", "./a.txt=2"], "twice"),
        (["--mix", "a.txt=1", "--train", "a.txt"], "in place of --train"),
        (["--mix", "a.txt=1", "--group-by", "domain"], "cannot also be grouped"),
        *(
            (["--mix", f"a=b.txt={share}"], "share of a=b.txt")
            for share in ("0", "-1", "nan", "inf", "x", "")
        ),
        (["--train", "a.txt", "--format", "pptx"], "KakaoTalk"),
        (["--train", "a.txt", "--record", "page"], "line, paragraph or file"),
        (["--train", ""], "path is empty"),
        *((["--sample", fraction], "above 0 and at most 1") for fraction in ("0", "1.5", "-1", "nan")),
    ],
)
def test_unusable_options(mm, options, cause):
    ran = mm("corpus", *options)
    assert (ran.status, ran.out) == (2, "") and cause in ran.err


def test_any_command_tells_what_its_reading_did(mm, messy, monkeypatch):
    passes, reader = [], corpus_module.FileReader
    monkeypatch.setattr(corpus_module, "FileReader", lambda *a, **k: passes.append(a) or reader(*a, **k))
    ran = mm("measure", "bytes", "--train", messy, "--skip-bad", "--json")
    assert ran.json["tokens"] > 0 and len(passes) == 1
    assert [ran.err.count(words) for words in ("5%", "composed into syllables: 1", "skipped: 1")] == [1, 1, 1]
    assert mm("measure", "bytes", "--train", messy).status == 2


def test_overlap_is_told_also_when_a_cache_spares_the_reading(mm, tmp_path):
    train, val = tmp_path / "train.txt", tmp_path / "val.txt"
    train.write_bytes("\n".join(TEXTS[:150]).encode())
    val.write_bytes("\n".join(TEXTS[100:]).encode())
    for _ in range(2):
        ran = mm("sweep", "--sizes", "270", "--train", train, "--val", val)
        assert ran.status == 0 and ran.err.count("overlap: 50.0%") == 1 and "held out" not in ran.err
