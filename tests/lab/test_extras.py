"""An export takes along the workspace's decision, parity and race."""

import csv
import html
import json

from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures as decision
from mmkit.decide.rule import Needs, recommend
from mmkit.i18n import LANGUAGES
from mmkit.lab.export import export_artifacts
from mmkit.lab.steps import STEP_FILES
from mmkit.languages import figures as parity
from mmkit.languages.task import TextChoice, run_parity
from mmkit.race import figures as race
from mmkit.store.results import origin_of, save_result
from mmkit.tokenizer.load import load_tokenizer
from tests.decide.test_rule import entrant, race_of, survey_with

EIGHT = {*STEP_FILES, "report.md"}


def test_stored_results_join_the_export_and_leave_the_eight_files_alone(workspace, tmp_path):
    results = {
        "decision": (decision, recommend(survey_with(), Needs())),
        "parity": (parity, run_parity(["bytes"], TextChoice(built_in=True), workspace=workspace)),
        "race": (race, race_of(entrant("<b>a</b>", 2.0, 2.1), entrant("b", 2.5, 2.6))),
    }
    before = export_artifacts(tmp_path / "before", borrowed="sample-1024", data=False)
    for kind, (_, result) in results.items():
        save_result(workspace, kind, result, origin_of(Corpus(), [load_tokenizer("sample-1024")]))
    after = export_artifacts(tmp_path / "after", borrowed="sample-1024", data=False)

    assert len(EIGHT) == 8
    for name in EIGHT:
        assert (after.folder / name).read_bytes() == (before.folder / name).read_bytes(), name
    added = {name for kind in results for name in (f"results/{kind}.json", f"csv/{kind}.csv")}
    assert set(after.files) - set(before.files) == added

    report = (after.folder / "report.html").read_text(encoding="utf-8")
    assert "<b>a</b>" not in report
    report = html.unescape(report[report.index("<body>") :])
    for kind, (view, result) in results.items():
        stored = (workspace.results / f"{kind}.json").read_bytes()
        assert json.loads((after.folder / "results" / f"{kind}.json").read_bytes()) == json.loads(stored)
        with (after.folder / "csv" / f"{kind}.csv").open(encoding="utf-8-sig", newline="") as sheet:
            names = [row["tokenizer"] for row in csv.DictReader(sheet)]
        assert names == [row["tokenizer"] for row in view.rows(result)]
        said = [each.render(language) for each in view.sentences(result) for language in LANGUAGES]
        assert [sentence for sentence in said if sentence not in report] == []
