import hashlib
import json
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from mmkit.corpus.corpus import Corpus
from mmkit.lab import export
from mmkit.lab.steps import STEP_FILES, LabOptions
from mmkit.size.study import size_study
from mmkit.store.atomic import files_in
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.saved import save_named
from mmkit.training.train import TrainOptions, train

EXAMPLE = Path(__file__).resolve().parents[2] / "artifacts" / "example"


def read(folder, name):
    text = (folder / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else text


def snapshot(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


@pytest.fixture
def tiny(tmp_path):
    """Options for a corpus whose pairs run out long before 384. Its training text is decomposed."""
    (tmp_path / "train.txt").write_text(unicodedata.normalize("NFD", "안녕 하세요\n" * 50), encoding="utf-8")
    (tmp_path / "val.txt").write_text("하세요 안녕\n안녕!\n", encoding="utf-8")
    return "--train", tmp_path / "train.txt", "--val", tmp_path / "val.txt"


def test_the_lab_corpus_gives_the_expected_values(
    pinned_data, lab_corpus, expected, mm, tmp_path, monkeypatch
):
    # The eight files use the size curve only up to 6,400, and the rest of it would take most of the time.
    monkeypatch.setattr(size_study, "__defaults__", (Corpus(), 6400))
    assert mm("lab", "--train", *lab_corpus.train, "--val", *lab_corpus.val, "--out", tmp_path).status == 0
    names = [name for name in STEP_FILES if name in expected]
    assert len(names) == 6
    assert {name: read(tmp_path, name) for name in names} == {name: expected[name] for name in names}
    report = read(tmp_path, "report.md")
    wanted = [
        "## 빌려 온 토크나이저",
        "## 우리 토크나이저",
        "## 어휘 크기와 임베딩",
        "0.4710",
        "1.2185",
        "2.59배",
        "48.0%",
    ]
    assert [words for words in wanted if words not in report] == []


def test_the_committed_example_is_current(pinned_data, mm, tmp_path):
    assert mm("lab", "--no-lesson", "--out", tmp_path).status == 0
    fresh, committed = snapshot(tmp_path), snapshot(EXAMPLE)
    assert fresh.keys() == committed.keys()
    # These two hold the libraries' versions and code.
    assert {name for name in fresh if fresh[name] != committed[name]} <= {"manifest.json", "report.html"}
    for name, sha256 in read(EXAMPLE, "manifest.json")["outputs"].items():
        assert hashlib.sha256(committed[name]).hexdigest() == sha256


def test_the_two_scripts_reproduce_the_export_with_plain_tokenizers(tmp_path):
    for script, *arguments in (
        ("train_tok.py", "1024", "tokenizer.json"),
        ("measure.py", "tokenizer.json", "own.json"),
    ):
        subprocess.run([sys.executable, EXAMPLE / script, *arguments], cwd=tmp_path, check=True)
        assert (tmp_path / arguments[1]).read_bytes() == (EXAMPLE / arguments[1]).read_bytes()


def test_an_exports_own_data_gives_the_same_eight_files(pinned_data, mm, tmp_path):
    files = ("--train", EXAMPLE / "data/pretrain.jsonl", "--val", EXAMPLE / "data/pretrain_val.jsonl")
    assert (
        mm("lab", *files, "--borrowed", pinned_data / "jingyaogong/minimind/model", "--out", tmp_path).status
        == 0
    )
    assert [
        name for name in STEP_FILES if (tmp_path / name).read_bytes() != (EXAMPLE / name).read_bytes()
    ] == []


def test_when_pairs_run_out_the_requested_sizes_stay(tiny, mm, tmp_path):
    out = tmp_path / "out"
    assert "ran out" in mm("lab", *tiny, "--data", "--borrowed", "sample-1024", "--out", out).err
    size = load_tokenizer(out).vocab_size
    assert size < 384
    assert f"실제 크기는 {size}개" in read(out, "report.md")
    assert read(out, "sweep.json") == dict.fromkeys(
        ["384", "512", "1024"], read(out, "own.json")["chars_per_token"]
    )
    assert read(out, "embed_share.json")["ours"]["embedding"] == 1024 * 128
    assert read(out, "data/pretrain.jsonl") == '{"text": "안녕 하세요"}\n' * 50
    assert mm("check", out).status == 0


def test_without_minimind_the_stand_in_is_named_and_its_files_are_left_out(mm, tmp_path):
    ran = mm("lab", "--out", tmp_path)
    assert (ran.status, "stands in" in ran.err) == (0, True)
    manifest, report = read(tmp_path, "manifest.json"), read(tmp_path, "report.md")
    assert (
        [name for name in STEP_FILES if not (tmp_path / name).exists()]
        == manifest["left_out"]
        == list(STEP_FILES[:2])
    )
    assert manifest["inputs"]["borrowed"]["stand_in"] is True
    assert "대체용 bytes 토크나이저의 어휘는 259개" in report
    assert "MiniMind 토크나이저는" not in report
    checked = mm("check", tmp_path, "--json")
    assert (checked.status, [step["file"] for step in checked.json if not step["ok"]]) == (
        1,
        manifest["left_out"],
    )


@pytest.mark.parametrize("borrowed", ["minimind", "nowhere/at/all.json"])
def test_an_explicit_tokenizer_that_fails_is_an_error(mm, tmp_path, borrowed):
    assert mm("lab", "--borrowed", borrowed, "--out", tmp_path / "out").status == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("size", "words"), [(4000, "가 더 짧게 나눈다"), (1024, "비용도, 문맥에 담기는 글의 양도 같다")]
)
def test_the_report_follows_the_data_when_ours_does_not_win(mm, tmp_path, size, words):
    mm("lab", "--borrowed", save_tokenizer(train(size), tmp_path / "theirs"), "--out", tmp_path / "out")
    assert words in read(tmp_path / "out", "report.md")
    assert "배 길게 나눈다" not in read(tmp_path / "out", "report.md")


def test_users_text_stays_text_in_both_reports(mm, tmp_path):
    token, name = "<b>**x**|`$y$~~z~~", "<img src=x>&.txt"
    theirs = train(300, options=TrainOptions(special_tokens=[token])).changed(config={"bos_token": token})
    (tmp_path / name.replace("<", "(").replace(">", ")")).write_text("안녕 세상\n" * 9, encoding="utf-8")
    corpus = Corpus(name, train=list(tmp_path.iterdir()), val=list(tmp_path.iterdir()))
    options = LabOptions(str(save_tokenizer(theirs, tmp_path / "t")), data=True)
    out = export.export_artifacts(tmp_path / "out", corpus, options).folder
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(read(out, "report.md"))
    for page in (rendered, read(out, "report.html")):
        assert "&lt;b&gt;**x**|`$y$~~z~~</td>" in page
    assert name not in read(out, "report.html")
    assert "검증 텍스트의 100.00%가 학습 텍스트에도" in rendered


def test_another_tokenizer_of_the_recorded_name_is_not_taken_for_the_borrowed_one(mm, tmp_path):
    mm("lab", "--borrowed", save_tokenizer(train(300), tmp_path / "theirs"), "--out", tmp_path / "out")
    save_tokenizer(train(400), tmp_path / "theirs")
    assert [step["ok"] for step in mm("check", tmp_path / "out", "--json").json[:3]] == [None, None, True]


def test_a_failed_export_leaves_the_previous_one_whole(tiny, mm, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, out := tmp_path / "out")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export, "write_data", full_disk)
    ran = mm("lab", *tiny, "--data", "--out", out)
    assert (ran.status, "out of space" in ran.err) == (2, True)
    assert snapshot(out) == snapshot(EXAMPLE)
    assert not list(out.glob(".*"))


def test_a_new_export_keeps_what_the_user_wrote_and_drops_its_own_stale_files(tiny, mm, tmp_path):
    shutil.copytree(EXAMPLE, out := tmp_path / "out")
    (out / "notes.txt").write_bytes(b"mine")
    (out / "report.md").write_bytes(b"edited")
    assert ".edited-" in mm("lab", *tiny, "--no-data", "--out", out).err
    assert (read(out, "notes.txt"), next(out.glob("report.edited-*.md")).read_bytes()) == ("mine", b"edited")
    assert not (out / "data").exists()
    assert not (out / "borrowed.json").exists()


def test_an_export_never_replaces_the_corpus_that_it_reads(mm, tmp_path):
    shutil.copytree(EXAMPLE, out := tmp_path / "out")
    assert mm("lab", "--train", out / "data/pretrain.jsonl", "--data", "--force", "--out", out).status == 2
    assert snapshot(out) == snapshot(EXAMPLE)


@pytest.mark.parametrize("flags", [("--data",), ("--handout",)])
def test_a_file_of_another_program_is_refused_before_the_work_unless_forced(
    tiny, mm, tmp_path, monkeypatch, flags
):
    (theirs := tmp_path / "out/data/pretrain.jsonl").parent.mkdir(parents=True)
    theirs.write_bytes(b"mine")
    with monkeypatch.context() as patch:
        patch.setattr(export, "run_lab", pytest.fail)
        ran = mm("lab", *tiny, *flags, "--out", tmp_path / "out")
    assert (ran.status, "pretrain.jsonl" in ran.err) == (2, True)
    assert snapshot(tmp_path / "out") == {"data/pretrain.jsonl": b"mine"}
    assert mm("lab", *tiny, *flags, "--force", "--out", tmp_path / "out").status == 0
    assert theirs.read_bytes().startswith(b'{"text"')


def test_the_last_trained_tokenizer_comes_along_if_it_is_another(workspace, mm, tmp_path):
    save_named(train(500), "mine", workspace)
    mm("lab", "--out", tmp_path)
    assert load_tokenizer(tmp_path / "last_trained").vocab_size == 500
    assert all(cell in read(tmp_path, "report.html") for cell in (">mine<", ">500<", ">1,024<"))
    save_named(train(1024), "the same", workspace)
    mm("lab", "--out", tmp_path)
    assert not (tmp_path / "last_trained").exists()
