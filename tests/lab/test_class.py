"""Handing the lab out, and grading a class."""

import csv
import hashlib
import json
import re
import unicodedata

import pytest

from mmkit import limits
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.lab.check import check_folder, reasons, without_answers
from mmkit.lab.checking import reference
from mmkit.lab.export import preview_of
from mmkit.lab.steps import STEP_FILES
from mmkit.lab.tasks import write_to_workspace
from mmkit.store.atomic import files_in
from mmkit.store.workspace import guest_workspace, let_guests_export
from mmkit.tokenizer.load import load_tokenizer
from tests.lab.students import (
    EXAMPLE,
    SPECIAL,
    TITLES,
    TRAIN,
    VAL,
    example_data,
    records,
    report,
    solve,
    under,
    write,
    zipped,
)

OWN_TOKENIZER = ("tokenizer.json", "tokenizer_config.json")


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

    notebook = json.loads((tmp_path / "starter.ipynb").read_bytes())
    cells = notebook["cells"]
    assert [cell["cell_type"] for cell in cells] == ["markdown", *["markdown", "code"] * 8, "markdown"]
    assert all(
        cell["source"].count(f"{n}. `{STEP_FILES[n - 1]}`") == 2 for n, cell in enumerate(cells[1:-1:2], 1)
    )
    assert {(c["source"], c["execution_count"], *c["outputs"]) for c in cells[2::2]} == {("", None)}
    assert (notebook["nbformat"], len({cell["id"] for cell in cells})) == (4, len(cells))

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
    expected |= dict.fromkeys(("0012", "large.zip", "cut.zip", "other.7z", "nothing", "roster.txt"), 0)
    ran = mm("check", course, "--json", "--csv", tmp_path / "grades.csv")
    assert (ran.status, passed(ran)) == (1, expected)
    assert all(
        list(row)[:4] == ["submission", "passed", "steps", "flags"] and len(row["steps"]) == 8
        for row in ran.json
    )
    assert not marker.exists()

    assert (tmp_path / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = {row["Submission"]: row for row in csv.DictReader(sheet)}
    assert [rows["'=1+1"][column] for column in ("Passed", "own.json", "sweep.json")] == ["7", "FAIL", "ok"]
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
    assert "4 of 11 submissions passed all eight steps. Step 5 (own.json) failed most often" in shown


def test_a_class_of_broken_zips_still_gets_its_rows(mm, tmp_path):
    assert passed(mm("check", write(tmp_path, {"a.zip": "-", "b.zip": "-"}), "--json")) == {
        "a.zip": 0,
        "b.zip": 0,
    }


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


def rows_of(ran):
    return {row["submission"]: (row["passed"], " ".join(row["notes"])) for row in ran.json}


@pytest.fixture
def handout():
    files = example_data()
    listed = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return files | {"handout.json": {"format_version": 1, "outputs": listed}, "TASK.ko.md": "과제"}


def test_the_work_is_found_wherever_it_lies_and_nobody_vanishes(pinned_data, right, handout, mm, tmp_path):
    course, work, draft = tmp_path / "class", right | handout, {"report.md": "초안"}
    inner = {
        name: zipped(tmp_path / "parts" / name, files).read_bytes()
        for name, files in {
            "work.zip": under("lab", work),
            "handout.zip": handout,
            "seven.zip": {name: work[name] for name in work if name != "report.md"},
            "first.zip": work | {"own.json": {}},
        }.items()
    }
    done = {"work.zip": inner["work.zip"]}
    students = {
        "same report": (done | {"report.md": right["report.md"]}, ""),
        "draft": (done | draft, "Two versions of report.md differ. What lies in work.zip/lab was checked"),
        "handout too": (done | {"handout.zip": inner["handout.zip"]}, ""),
        "report apart": ({"seven.zip": inner["seven.zip"], "report.md": right["report.md"]}, ""),
        "two tries": (done | {"first.zip": inner["first.zip"]}, "what lies in first.zip was not"),
        "corrected": (
            {"first.zip": inner["first.zip"], "own.json": right["own.json"]},
            "What lies in the top folder was checked, and what lies in first.zip was not",
        ),
        "unpacked too": (done | work, ""),
        "broken too": (done | {"cut.zip": b"PK"}, "cut.zip cannot be read"),
    }
    for name, (files, _) in students.items():
        write(course / name, files)
    loose = {"report.md": "누구 것?", "own.json": {}, "홍길동.hwp": b"\0"}
    write(course, loose | handout | {"Thumbs.db": b"\0", "desktop.ini": "-"})
    for _ in range(2):  # The first run's sheet lies in the class folder during the second.
        ran = mm("check", course, "--json", "--csv", course / "grades.csv")
    assert passed(ran) == dict.fromkeys(students, 8) | dict.fromkeys(loose, 0)
    assert "lies loose" in ran.json[-1]["steps"][0]["findings"][0]
    for name, (_, words) in students.items():
        assert (words in rows_of(ran)[name][1], bool(rows_of(ran)[name][1])) == (True, bool(words)), name

    # Alone or as an upload, such a folder is still one student's.
    for name in ("draft", "handout too"):
        assert [step["ok"] for step in mm("check", course / name, "--json").json] == [True] * 8
    uploads = [zipped(tmp_path / f"{name}.zip", students[name][0]) for name in ("draft", "handout too")]
    assert passed(mm("check", *uploads, "--json")) == {"draft.zip": 8, "handout too.zip": 8}

    unpacked = write(tmp_path / "other", work | under("a", work | draft) | under("b", work | draft))
    assert passed(mm("check", unpacked, "--json")) == {"a": 7, "b": 7, ", ".join(sorted(STEP_FILES)): 8}


def test_sections_and_a_zipped_class_in_a_folder_lose_nobody(pinned_data, right, handout, mm, tmp_path):
    pair = under("a", right) | under("b", right | {"own.json": {}})
    zipped(tmp_path / "site" / "1반.zip", under("제출", pair | handout), names_in="cp949")
    assert passed(mm("check", tmp_path / "site", "--json")) == {"1반.zip/a": 8, "1반.zip/b": 7}
    write(tmp_path / "site", under("2반", pair))
    zipped(tmp_path / "site" / "handout.zip", handout)
    rows = rows_of(mm("check", tmp_path / "site", "--json"))
    assert [row[0] for row in rows.values()] == [8, 7, 8, 7, 0]
    assert "holds the handout" in rows["handout.zip"][1]

    twice = under("work", right) | under("copy", right)
    write(tmp_path / "class", under("가", pair) | under("나", twice) | handout)
    assert passed(mm("check", tmp_path / "class", "--json")) == {"가": 8, "나": 8}


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_check_without_answers_gives_no_right_value(pinned_data, right, tmp_path, is_swapped):
    rates = [f"{right[name]['chars_per_token']:.4f}" for name in ("own.json", "borrowed.json")]
    wrong = {"own.json": {"tokens": 1}, "report.md": report(*(rates if is_swapped else "가나"))}
    graded = check_folder(write(tmp_path, right | wrong), Corpus())
    for shown, tells in ((graded, True), (without_answers(graded), False)):
        said = " ".join(reasons(shown, str))
        assert [answer in said for answer in (*rates, str(right["own.json"]["tokens"]))] == [tells] * 3
        assert (shown.passed, "tokens is 1" in said) == (6, True)


def test_one_corpus_and_one_borrowed_tokenizer_judge_the_class(
    pinned_data, minimind_folder, right, handout, mm, tmp_path
):
    short = {"data/pretrain_val.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in VAL[:5])}
    swapped = solve(minimind_folder, TRAIN, VAL[:5]) | handout | short
    other = under("borrowed", {name: (EXAMPLE / name).read_bytes() for name in OWN_TOKENIZER})

    def graded(case, students, *options):
        for name, files in students.items():
            write(tmp_path / case / name, files)
        return mm("check", tmp_path / case, "--json", *options)

    students = {
        "a": swapped,
        "b": right | handout,
        "c": right | handout,
        "d": solve(EXAMPLE) | handout | other,
    }
    rows = rows_of(graded("majority", students))
    assert {name: row[0] for name, row in rows.items()} == {"a": 5, "b": 8, "c": 8, "d": 5}
    assert ("another corpus" in rows["a"][1], "another borrowed" in rows["d"][1]) == (True, True)

    ran = graded("tie", {"a": swapped, "b": right | handout})
    assert (passed(ran), "more than half" in ran.err) == ({"a": 5, "b": 8}, True)
    weak = {name: right[name] for name in right if name not in ("own.json", "sweep.json")}
    assert passed(graded("weak", {"a": swapped, "b": weak | handout})) == {"a": 5, "b": 6}
    assert passed(graded("no data", {"a": swapped, "b": right, "c": right})) == {"a": 5, "b": 8, "c": 8}

    outvoted = {"a": swapped, "b": swapped, "c": right}
    assert passed(graded("given", outvoted, "--corpus", "sample")) == {"a": 5, "b": 5, "c": 8}
    write(tmp_path / "given", example_data())
    late = zipped(tmp_path / "late.zip", swapped)
    assert passed(graded("given", {}, late)) == {"a": 5, "b": 5, "c": 8, "late.zip": 5}
    write(tmp_path / "tie", example_data() | short)
    assert "one at a time" in graded("given", {}, tmp_path / "tie").err


def test_a_students_manifest_is_not_followed_to_the_teachers_files(pinned_data, right, mm, tmp_path):
    manifest = json.loads((EXAMPLE / "manifest.json").read_bytes())
    manifest["inputs"]["borrowed"]["name"] = str(pinned_data / "jingyaogong/minimind/model")
    work = right | {"manifest.json": manifest}
    write(tmp_path, under("a", work) | under("b", work))
    assert [step["ok"] for step in mm("check", tmp_path, "--json").json[1]["steps"][:3]] == [None, None, True]


def test_a_guests_export_is_refused_while_the_presenter_has_it_off(workspace):
    guest, borrowed = guest_workspace(workspace.root, "visitor"), load_tokenizer("bytes")
    let_guests_export(False, workspace)
    let_guests_export(True, guest)  # This changes only the guest's own folder.
    with pytest.raises(InputError, match="switched the export off"):
        write_to_workspace("export", Corpus(), borrowed, False, guest)
    with pytest.raises(InputError, match="switched the export off"):
        preview_of(Corpus(), borrowed, guest)
    assert "starter.ipynb" in write_to_workspace("handout", Corpus(), borrowed, True, guest).files
    assert "report.md" in preview_of(Corpus(), borrowed, workspace).texts
    let_guests_export(True, workspace)
    assert "report.md" in preview_of(Corpus(), borrowed, guest).texts
