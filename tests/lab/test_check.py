"""`mm check` on one submission: where it finds the files and the inputs, and what it does with nonsense."""

import json
import shutil

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import mmkit
from mmkit.lab.steps import STEP_FILES
from tests.lab.students import EXAMPLE, example_data, smaller, trained, under, write, zipped


@pytest.fixture
def folder(right, tmp_path):
    return write(tmp_path / "student", right | example_data())


def verdicts(ran):
    return [step["ok"] for step in ran.json]


def test_a_right_folder_passes(pinned_data, folder, mm):
    ran = mm("check", folder)
    assert (ran.status, ran.out.splitlines()) == (0, [f"ok        {name}" for name in STEP_FILES])
    assert verdicts(mm("check", EXAMPLE, "--json")) == [True] * 9


def test_the_students_sweep_equals_real_trainings():
    assert [smaller(trained(), size).to_str() == trained(size=size).to_str() for size in (384, 512)] == [
        True
    ] * 2


def test_one_zip_is_one_submission_wherever_its_files_lie(pinned_data, right, mm, tmp_path):
    files = under("과제/out", right) | under("과제", example_data() | {"run.py": "raise SystemExit"})
    files |= {f"과제/tok_{size}/tokenizer.json": trained(size=size).to_str() for size in (384, 512)}
    files["과제/out/Report.MD"] = files.pop("과제/out/report.md")
    path = zipped(tmp_path / "a.zip", files, names_in="cp949")
    assert verdicts(mm("check", path, "--json")) == [step.ok for step in mmkit.check(path)] == [True] * 8


def test_steps_that_need_an_absent_minimind_are_not_called_right(folder, mm):
    ran = mm("check", folder, "--json")
    assert [step["file"] for step in ran.json if step["ok"] is None] == [*STEP_FILES[:2], "report.md"]
    assert "Not checked" in ran.err


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"\x00\xff\x81\x00\x02", b'{"ours": 1, "ids": 2, "tokens": NaN, "384": "x", "model": 3}'],
)
def test_nonsense_is_a_finding_in_every_file(pinned_data, folder, mm, content):
    ran = mm("check", write(folder, dict.fromkeys(STEP_FILES, content)), "--json")
    assert (ran.status, verdicts(ran)) == (1, [False] * 8)


def test_a_tokenizer_that_cannot_encode_costs_only_the_steps_that_need_it(pinned_data, folder, mm):
    tokenizer = Tokenizer(models.WordPiece({"a": 0}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    ran = mm("check", write(folder, {"tokenizer.json": tokenizer.to_str()}), "--json")
    assert [step["file"] for step in ran.json if not step["ok"]] == list(STEP_FILES[2:5])


def test_the_corpus_comes_from_options_then_data_then_the_manifest(pinned_data, folder, mm):
    assert mm("check", folder, "--train", EXAMPLE / "data/pretrain.jsonl").status == 1
    shutil.rmtree(folder / "data")
    ran = mm("check", folder)
    assert (ran.status, "--train and --val" in ran.err) == (2, True)
    assert mm("check", folder, "--corpus", "sample").status == 0
    shutil.copy(EXAMPLE / "manifest.json", folder)
    assert mm("check", folder).status == 0


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("format_version", "one"),
        ("outputs", ["report.md"]),
        ("left_out", 3),
        ("inputs", None),
        ("inputs.borrowed", "minimind"),
        ("inputs.borrowed.name", 7),
        ("inputs.train", []),
        ("settings.corpus", "sample"),
        ("settings.corpus.train", 5),
        ("settings.corpus.fraction", "half"),
    ],
)
def test_a_wrong_type_in_the_manifest_is_named_by_key(pinned_data, folder, mm, key, value):
    manifest = inner = json.loads((EXAMPLE / "manifest.json").read_bytes())
    *above, last = key.split(".")
    for name in above:
        inner = inner[name]
    inner[last] = value
    write(folder, {"manifest.json": manifest})
    checked, exported = mm("check", folder, "--json"), mm("lab", "--out", folder)
    assert verdicts(checked) == [True] * 8 + [False]
    assert f"manifest.json is damaged: the key {key} holds" in checked.json[-1]["findings"][0]
    # A new export needs only the old one's list of files.
    assert exported.status == (2 if key in ("format_version", "outputs") else 0)
