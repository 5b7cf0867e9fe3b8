"""Paths, parts, samples, sources and fingerprints."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from pydantic import TypeAdapter
from xxhash import xxh3_64_intdigest

import mmkit
from mmkit import limits
from mmkit.corpus import run
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.findings import FindingWarning

TEXTS = [f"{n}번째 문장입니다." for n in range(4000)]


def test_the_lab_files_read_as_plain_json_reads_them(lab_corpus, expected):
    for part in ("train", "val"):
        lines = lab_corpus.files(part)[0].read_bytes().splitlines()
        assert list(lab_corpus.texts(part)) == [json.loads(line)["text"] for line in lines]
    borrowed = expected["borrowed.json"]
    assert sum(map(len, lab_corpus.texts("val"))) / borrowed["tokens"] == borrowed["chars_per_token"]


def test_the_hold_out_is_decided_by_each_text_alone(saved):
    corpus = saved("a.txt", "\n".join(TEXTS))
    held = [text for text in TEXTS if xxh3_64_intdigest(text.encode()) % 20 == 0]
    assert list(corpus.texts("val")) == held and 150 < len(held) < 250
    assert list(corpus.texts("train")) == [text for text in TEXTS if text not in held]
    assert list(corpus.texts("all")) == TEXTS
    assert list(saved("b.txt", "\n".join(reversed(TEXTS))).texts("val")) == held[::-1]


def test_a_sample_is_repeatable_and_leaves_validation_whole(saved):
    whole = saved("a.txt", "\n".join(TEXTS))

    def sample(fraction, seed, part="all"):
        return set(replace(whole, fraction=fraction, seed=seed).texts(part))

    assert 900 < len(sample(0.25, 1)) < 1100
    assert sample(0.1, 1) < sample(0.25, 1) == sample(0.25, 1)
    assert 190 < len(sample(0.25, 1) & sample(0.25, -2)) < 310  # a sixteenth, as of independent samples
    assert sample(0.25, 1, "val") == set(whole.texts("val"))
    assert sample(0.25, 1, "train") == sample(0.25, 1) - set(whole.texts("val"))


def test_an_empty_part_says_why(saved):
    tiny = saved("a.txt", "하나\n셋\n")
    for corpus, part, cause in [
        (tiny, "val", "hold out 5%"),
        (replace(tiny, fraction=1e-9), "all", "larger sample"),
        (Corpus(val=tiny.train), "all", "Add --train"),
    ]:
        with pytest.raises(InputError, match=cause):
            list(corpus.texts(part))


def test_folders_and_globs_have_one_order_and_leave_clutter_out(saved, tmp_path):
    for name in ("d/b/1.txt", "d/a[1].txt", "d/C.txt", "d/.hidden.txt", "d/~$open.xlsx", "d/README.md"):
        saved(name, name)
    in_order = ["d/C.txt", "d/a[1].txt", "d/b/1.txt"]
    assert list(Corpus(train=tmp_path / "d").texts("all")) == in_order
    assert list(Corpus(train=tmp_path / "d/**/*.txt").texts("all")) == in_order
    assert list(Corpus(train=tmp_path / "d/a[1].txt").texts("all")) == ["d/a[1].txt"]
    (tmp_path / "empty").mkdir()
    for path, cause in {"none.txt": "does not exist", "*.csv": "matches", "empty": "no corpus file"}.items():
        with pytest.raises(InputError, match=cause):
            Corpus(train=tmp_path / path).files("all")


def test_users_files_never_take_a_built_in_name():
    assert [Corpus(train=path).name for path in ("sample", "data/*.csv", ["a.txt", "b.txt"])] == [
        "./sample",
        "data/*.csv",
        "a.txt +1",
    ]


def test_interleaved_sources_make_few_batches(saved):
    rows = "".join(f"{text},{('뉴스', '대화', '')[n % 3]}\n" for n, text in enumerate(TEXTS))
    batches = list(saved("모음.csv", "text,Source\n" + rows).batches("all"))
    assert batches == [(TEXTS[0::3], "뉴스"), (TEXTS[1::3], "대화"), (TEXTS[2::3], "모음")]


def test_records_can_keep_the_exact_order_of_the_file(saved):
    corpus = saved("a.csv", "text,source\n가,a\n나,b\n다,a\n")
    assert [text for batch in corpus.batches("all", in_order=True) for text in batch.texts] == [
        "가",
        "나",
        "다",
    ]


def test_each_path_of_a_mix_is_one_source_with_its_share(saved, tmp_path):
    saved("ko/a.txt", "하나"), saved("ko/b.csv", "text,source\n둘,뉴스"), saved("en.txt.gz", "one")
    corpus = Corpus(mix={tmp_path / "ko": 70, tmp_path / "en.txt.gz": 30})
    assert corpus.shares == {"ko": 0.7, "en": 0.3}
    assert list(corpus.batches("all")) == [(["하나", "둘"], "ko"), (["one"], "en")]
    stored = TypeAdapter(Corpus)
    assert stored.validate_json(stored.dump_json(corpus)) == corpus
    even = corpus.with_shares({"ko": 1, "en": 1})
    assert even.shares == {"ko": 0.5, "en": 0.5} and even.mixed_sources() == corpus.mixed_sources()
    assert even.fingerprint("train") != corpus.fingerprint("train")
    assert even.fingerprint("val") == corpus.fingerprint("val")


def test_mixed_sources_are_named_apart():
    paths = ["data/ko/train.txt", "data/en/train.txt", "code/*.py", "a.txt", "a.csv"]
    assert list(Corpus(mix=dict.fromkeys(paths, 1)).shares) == [
        "ko/train",
        "en/train",
        "code",
        "a.txt",
        "a.csv",
    ]


def test_a_function_of_the_api_warns_its_caller(saved):
    corpus = saved("a.jsonl", '{"text": "가"}\n{', skip_bad=True)
    with pytest.warns(FindingWarning) as caught:
        mmkit.measure_tokenizer("bytes", Corpus(val=corpus.train, skip_bad=True))
    assert (str(caught[0].message), caught[0].filename) == ("Broken records skipped: 1.", __file__)


def test_sources_beyond_the_limit_are_counted_together(saved):
    lines = (json.dumps({"text": text, "source": f"site {n}"}) for n, text in enumerate(TEXTS))
    batches = list(saved("a.jsonl", "\n".join(lines)).batches("all"))
    assert len(batches) == limits.MAX_SOURCES + 1 and batches[-1].source == "(other)"
    assert sorted(text for batch in batches for text in batch.texts) == sorted(TEXTS)


def test_progress_rises_to_the_files_size_and_batches_stay_small(saved):
    corpus, steps = saved("a.txt", "\n".join(TEXTS * 60)), []
    chars = [sum(map(len, batch.texts)) for batch in corpus.batches("all", steps.append)]
    done = [step.done for step in steps]
    assert done == sorted(done) and done[0] < done[-1] == steps[-1].total == corpus.size_bytes("all")
    assert len(chars) > 1 and max(chars) < 2**21


@pytest.mark.parametrize("tick_ns", [0, 10**12])
def test_the_fingerprint_follows_content_and_options(saved, monkeypatch, tick_ns):
    monkeypatch.setattr(run, "_CLOCK_TICK_NS", tick_ns)
    corpus = saved("a.txt", "가나다")
    before = corpus.fingerprint("all")
    assert saved("elsewhere/b.txt", "가나다", seed=7).fingerprint("all") == before
    options = [
        {"raw": True},
        {"skip_bad": True},
        {"field": "x"},
        {"field": ["x", "y"]},
        {"format": "srt"},
        {"encoding": "cp949"},
        {"record": "file"},
        {"header": False},
        {"group_by": "x"},
        {"fraction": 0.5},
        {"fraction": 0.5, "seed": 1},
    ]
    others = [replace(corpus, **option).fingerprint("all") for option in options]
    others += [corpus.fingerprint("train"), corpus.fingerprint("val")]
    os.utime(saved("a.txt", "가나라").train[0], (1, 1))
    assert len({before, *others, corpus.fingerprint("all")}) == len(others) + 2


def test_reading_text_loads_no_heavy_library():
    code = (
        "import sys; from mmkit.corpus.corpus import Corpus; list(Corpus().texts('all'));"
        "print(sorted({'pyarrow', 'openpyxl', 'pandas', 'requests', 'chardet'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b"[]"
    )


def test_the_fingerprint_is_the_one_that_stored_results_hold(saved):
    assert saved("a.txt", "가나다").fingerprint("train") == "b3972058d64bba0dfdbffa118a0c30db"
