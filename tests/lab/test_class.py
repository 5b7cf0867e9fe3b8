"""Handing the lab out, and grading a class."""

import csv
import json
import re
import unicodedata

import pytest

from mmkit import limits
from mmkit.lab.checking import reference
from mmkit.lab.steps import STEP_FILES
from mmkit.store.atomic import files_in
from tests.lab.students import (
    EXAMPLE,
    SPECIAL,
    TITLES,
    TRAIN,
    VAL,
    example_data,
    records,
    solve,
    under,
    write,
    zipped,
)


def passed(ran):
    return {row["submission"]: row["passed"] for row in ran.json}


@pytest.mark.parametrize("language", ["en", "ko"])
def test_a_student_who_follows_the_handout_passes(pinned_data, mm, tmp_path, monkeypatch, language):
    assert mm("lab", "--handout", "--out", tmp_path).status == 0
    task = (tmp_path / f"TASK.{language}.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| ([\d |]+) \|$", task, re.MULTILINE)
    shapes = {name: tuple(map(int, row.split("|"))) for name, row in rows}
    train, val = (records(tmp_path / name) for name in re.findall(r"`(data/\w+\.jsonl)`", task))
    answers = solve(tmp_path / "borrowed", train, val, shapes)

    keys = [key for content in answers.values() if isinstance(content, dict) for key in content]
    asked = [*answers, *keys, *SPECIAL, *(f"## {title}" for title in TITLES)]
    assert [name for name in asked if f"`{name}`" not in task] == []
    handed_out = " ".join((tmp_path / name).read_text(encoding="utf-8") for name in files_in(tmp_path))
    secrets = [f"{answers[name]['chars_per_token']:.3f}" for name in ("borrowed.json", "own.json")]
    assert [figure for figure in (*secrets, "63912192", "1017216") if figure in handed_out] == []
    assert set(files_in(tmp_path)).isdisjoint(STEP_FILES)

    monkeypatch.delenv("MMKIT_DATA")  # the handout alone is enough to check by
    assert [step["ok"] for step in mm("check", write(tmp_path, answers), "--json").json] == [True] * 8


def test_a_handout_is_never_written_beside_the_answers(mm, tmp_path):
    ran = mm("lab", "--handout", "--out", write(tmp_path / "a", {"own.json": {}}))
    assert (ran.status, "is an answer" in ran.err) == (2, True)
    assert "may give away" in mm("lab", "--handout", "--borrowed", "sample-1024", "--out", tmp_path / "b").err


def test_a_class_gets_one_row_a_student_however_it_was_packed(pinned_data, right, mm, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SUBMISSION_BYTES", 2**21)
    course, work = tmp_path / "1반", right | example_data()
    decomposed = unicodedata.normalize("NFD", "학생 나")
    zipped(course / "학생 가.zip", under("과제\\결과", work), names_in="cp949")
    clutter = under(f"__MACOSX/{decomposed}", {f"._{name}": b"\0" for name in STEP_FILES})
    zipped(course / f"{decomposed}.zip", under(decomposed, work) | clutter, names_in="utf-8")
    zipped(course / "course site" / "upload.ZIP", work)
    marker = tmp_path / "ran"
    script = f"open({str(marker)!r}, 'w')"
    write(course / "no data", under("out", right) | {"train_tok.py": script, "measure.py": script})
    write(course / "=1+1", right | {"own.json": "{"})
    write(course / "0012", right | {"report.md": "x" * (limits.MAX_ARTIFACT_BYTES + 1)})
    zipped(course / "large.zip", work | {"model.bin": bytes(2**21)})
    write(
        course,
        {"cut.zip": (course / "학생 가.zip").read_bytes()[:5000], "other.7z": b"7z", "roster.txt": "-"},
    )
    (course / "nothing").mkdir()

    expected = {"학생 가.zip": 8, "학생 나.zip": 8, "course site": 8, "no data": 8, "=1+1": 7}
    expected |= dict.fromkeys(("0012", "large.zip", "cut.zip", "other.7z", "nothing"), 0)
    ran = mm("check", course, "--json", "--csv", tmp_path / "grades.csv")
    assert (ran.status, passed(ran)) == (1, expected)
    assert all(list(row) == ["submission", "passed", "steps"] and len(row["steps"]) == 8 for row in ran.json)
    assert not marker.exists()

    assert (tmp_path / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = {row["Submission"]: row for row in csv.DictReader(sheet)}
    assert [rows["'=1+1"][column] for column in ("Passed", "own.json", "sweep.json")] == ["7", "FAULT", "ok"]
    for name, words in {
        "'0012": "larger than",
        "large.zip": "unpacks to",
        "cut.zip": "cannot be read",
    }.items():
        assert words in rows[name]["Reasons"]

    files = {f"1반/{name}": (course / name).read_bytes() for name in files_in(course)} | {"1반/nothing/": b""}
    monkeypatch.setattr(limits, "MAX_SUBMISSION_BYTES", 2**21)
    shown = mm("check", zipped(tmp_path / "class.zip", files)).out
    assert dict(re.findall(r"^(\S.*?) +(\d)/8", shown, re.MULTILINE)) == {
        k: str(v) for k, v in expected.items()
    }
    assert "4 of 10 submissions passed all eight steps. Step 5 (own.json) failed most often" in shown


def test_several_paths_with_one_name_are_told_apart(pinned_data, right, mm, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, under("a/lab", right) | under("b/lab", right) | under("c", right)))
    ran = mm("check", "a/lab", "b/lab", "c", "--corpus", "sample", "--json")
    assert (ran.status, passed(ran)) == (0, {"a/lab": 8, "b/lab": 8, "c": 8})


def test_the_reference_is_computed_once_for_a_class(pinned_data, right, mm, tmp_path, monkeypatch):
    calls = []
    for name in ("train", "compression", "usage"):
        function = getattr(reference, name)
        monkeypatch.setattr(
            reference, name, lambda *a, f=function, **k: calls.append(f.__name__) or f(*a, **k)
        )
    for number in range(6):
        zipped(tmp_path / f"{number}.zip", right | example_data())
    assert list(passed(mm("check", tmp_path, "--json")).values()) == [8] * 6
    # The borrowed tokenizer, the right one, and the file that all six students handed in are measured.
    assert sorted(calls) == [*["compression"] * 3, "train", "usage"]


def test_a_student_with_other_text_is_pointed_out_unless_the_class_has_its_own(
    pinned_data, minimind_folder, right, mm, tmp_path
):
    short = {"data/pretrain_val.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in VAL[:5])}
    for name in "ab":
        write(tmp_path / name, right | example_data())
    write(tmp_path / "c", solve(minimind_folder, TRAIN, VAL[:5]) | example_data() | short)
    ran = mm("check", tmp_path, "--json")
    assert (passed(ran)["c"], "c: This submission brings another corpus" in ran.err) == (8, True)
    assert passed(mm("check", write(tmp_path, example_data()), "--json")) == {"a": 8, "b": 8, "c": 5}


def test_a_students_manifest_is_not_followed_to_the_teachers_files(pinned_data, right, mm, tmp_path):
    manifest = json.loads((EXAMPLE / "manifest.json").read_bytes())
    manifest["inputs"]["borrowed"]["name"] = str(EXAMPLE)
    write(tmp_path, under("a", right | example_data()) | under("b", right | {"manifest.json": manifest}))
    assert [step["ok"] for step in mm("check", tmp_path, "--json").json[1]["steps"][:3]] == [None, None, True]
