"""An export takes along the workspace's decision, parity and race."""

import csv
import html
import json
import random
import shutil
from pathlib import Path

import pytest

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures as decision
from mmkit.decide.rule import Decision, Needs, recommend
from mmkit.errors import InputError
from mmkit.i18n import LANGUAGES
from mmkit.lab.export import export_artifacts
from mmkit.lab.manifest import parse_manifest
from mmkit.lab.steps import STEP_FILES, LabOptions
from mmkit.languages import figures as parity
from mmkit.languages.parity import Parity
from mmkit.languages.task import TextChoice, run_parity
from mmkit.race import figures as race
from mmkit.race.outcome import Race
from mmkit.store.results import load_stored, origin_of, save_result
from mmkit.tokenizer.load import load_tokenizer
from mmkit.ui.preferences import read_preferences
from tests.decide.test_rule import entrant, race_of, survey_with

EIGHT = {*STEP_FILES, "report.md"}
RELEASED = Path(__file__).parents[1] / "released" / "c2ed76d"


def test_stored_results_join_the_export_and_leave_the_eight_files_alone(workspace, tmp_path):
    results = {
        "decision": (decision, recommend(survey_with(), Needs())),
        "parity": (
            parity,
            run_parity([mmkit.load_tokenizer("bytes")], TextChoice(built_in=True), workspace=workspace),
        ),
        "race": (race, race_of(entrant("<b>a<b>", 2.0, 2.1), entrant("b", 2.5, 2.6))),
    }
    before = export_artifacts(tmp_path / "before", options=LabOptions("sample-1024", data=False))
    for kind, (_, result) in results.items():
        save_result(workspace, kind, result, origin_of(Corpus(), [load_tokenizer("sample-1024")]))
    after = export_artifacts(tmp_path / "after", options=LabOptions("sample-1024", data=False))

    assert len(EIGHT) == 8
    for name in EIGHT:
        assert (after.folder / name).read_bytes() == (before.folder / name).read_bytes(), name
    added = {name for kind in results for name in (f"results/{kind}.json", f"csv/{kind}.csv")}
    assert set(after.files) - set(before.files) == added

    report = (after.folder / "report.html").read_text(encoding="utf-8")
    assert "<b>a<b>" not in report
    report = html.unescape(report[report.index("<body>") :])
    for kind, (view, result) in results.items():
        stored = (workspace.results / f"{kind}.json").read_bytes()
        assert json.loads((after.folder / "results" / f"{kind}.json").read_bytes()) == json.loads(stored)
        with (after.folder / "csv" / f"{kind}.csv").open(encoding="utf-8-sig", newline="") as sheet:
            names = [row["tokenizer"] for row in csv.DictReader(sheet)]
        assert names == [row["tokenizer"] for row in view.rows(result)]
        said = [each.render(language) for each in view.sentences(result) for language in LANGUAGES]
        assert [sentence for sentence in said if sentence not in report] == []


@pytest.mark.parametrize(
    ("corpus", "tokenizer", "reason"),
    [("other.txt", "sample-1024", "another corpus"), (None, "bytes", "other tokenizers")],
)
def test_a_result_about_something_else_stays_out(workspace, mm, tmp_path, corpus, tokenizer, reason):
    (tmp_path / "other.txt").write_text("".join(f"다른 글 {n}\n" for n in range(99)), encoding="utf-8")
    text = Corpus(train=str(tmp_path / corpus)) if corpus else Corpus()
    origin = origin_of(text, [load_tokenizer(tokenizer)])
    save_result(workspace, "decision", recommend(survey_with(), Needs()), origin)
    ran = mm("lab", "--borrowed", "sample-1024", "--out", tmp_path / "out")
    assert (ran.status, reason in ran.err, (tmp_path / "out" / "results").exists()) == (0, True, False)


def with_wrong_types(value):
    """Copies of a JSON value, each with one part of another type. Of a list, only the first item is changed."""
    yield from (wrong for wrong in (None, "x", 3, [[]], {"x": {}}) if type(wrong) is not type(value))
    if isinstance(value, dict):
        yield from (value | {key: wrong} for key in value for wrong in with_wrong_types(value[key]))
    elif isinstance(value, list) and value:
        yield from ([wrong, *value[1:]] for wrong in with_wrong_types(value[0]))


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("workspace/results/decision.json", lambda home: load_stored(home, "decision", Decision)),
        ("workspace/results/parity.json", lambda home: load_stored(home, "parity", Parity)),
        ("workspace/results/race.json", lambda home: load_stored(home, "race", Race)),
        ("workspace/preferences.json", read_preferences),
        (
            "export/manifest.json",
            lambda home: parse_manifest((home.root / "manifest.json").read_bytes(), "manifest.json"),
        ),
        ("workspace/tokenizers/minimind-384/mmkit.json", lambda home: load_tokenizer("minimind-384")),
    ],
    ids=["decision", "parity", "race", "preferences", "manifest", "record"],
)
def test_a_value_of_the_wrong_type_never_gives_a_traceback(workspace, file, read):
    shutil.copytree(RELEASED / "workspace", workspace.root)
    path, refusals = workspace.root / file.partition("/")[2], []
    damaged = list(with_wrong_types(json.loads((RELEASED / file).read_bytes())))
    for value in random.Random(0).sample(damaged, min(len(damaged), 40)):
        path.write_text(json.dumps(value), encoding="utf-8")
        try:
            read(workspace)
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 5
    assert [refusal for refusal in refusals if path.name not in refusal] == []


def test_a_damaged_result_costs_the_export_nothing_else(workspace, mm, tmp_path):
    workspace.results.mkdir(parents=True)
    (workspace.results / "race.json").write_text('{"format_version": 2, "result": {"corpus": 3}}')
    ran = mm("lab", "--borrowed", "sample-1024", "--out", tmp_path)
    assert (ran.status, "race.json is left out" in ran.err, "result." in ran.err) == (0, True, True)
