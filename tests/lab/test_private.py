"""With no option given, nothing of a private corpus leaves in an export, and the export can still be checked."""

import hashlib
import json
import shutil
from dataclasses import replace

import pytest
from tokenizers import Tokenizer

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.run import corpus_run
from mmkit.decide.rule import Needs, recommend
from mmkit.errors import InputError
from mmkit.lab.export import export_artifacts
from mmkit.lab.steps import LabOptions
from mmkit.lab.tasks import grade_uploads
from mmkit.languages.task import TextChoice, run_parity
from mmkit.store.archive import zip_bytes
from mmkit.store.results import origin_of, save_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.saved import save_named
from tests.decide.test_rule import entrant, race_of, survey_with
from tests.lab.chats import CUSTOMERS, NUMBER_GROUPS, leaks, write_chats
from tests.lab.students import records, solve, write
from tests.lab.test_export import snapshot


@pytest.fixture
def chats(tmp_path):
    return write_chats(tmp_path / f"{CUSTOMERS[0]} 외 상담")


def planted_tokens(file):
    tokenizer = Tokenizer.from_file(str(file))
    tokens = {str(id_): tokenizer.decode([id_]).encode() for id_ in range(tokenizer.get_vocab_size())}
    return leaks(tokens, *NUMBER_GROUPS)


def failed(ran):
    return [(step["file"], step["findings"]) for step in ran.json if not step["ok"]]


def test_the_whole_lab_on_support_chats_hands_on_nothing_private(pinned_data, workspace, chats, mm, tmp_path):
    mine, out = tmp_path / "mine", tmp_path / "export"
    assert mm("split", "minimind", "환불은 내일 됩니다").status == 0
    assert mm("train", 2000, mine, "--train", chats).status == 0
    save_named(mmkit.load_tokenizer(mine), "mine", workspace)  # as the Train page does
    swept = mm("sweep", "--train", chats, "--json")
    exported = mm("lab", "--train", chats, "--out", out)
    assert (swept.status, exported.status) == (0, 0)
    assert all("personal identifiers" in ran.err for ran in (swept, exported))
    assert json.loads((out / "sweep.json").read_bytes()) == swept.json

    checked = mm("check", out, "--json")
    assert (checked.status, failed(checked), len(checked.json)) == (0, [], 9)

    files = snapshot(out)
    assert "last_trained/tokenizer.json" in files
    assert [name for name in files if name.startswith("data/") or name.endswith(".npy")] == []
    sentences = [line[:30] for line in Corpus(train=str(chats)).texts("all")][::20]
    checksums = [hashlib.sha256(file.read_bytes()).hexdigest() for file in chats.iterdir()]
    assert leaks(files, str(tmp_path), str(workspace.root), str(pinned_data), *sentences, *checksums) == []
    for folder in (mine, out, out / "last_trained"):
        assert planted_tokens(folder / "tokenizer.json") == []


def test_keep_personal_learns_the_signatures_and_passes_its_check(pinned_data, chats, mm, tmp_path):
    assert mm("lab", "--train", chats, "--keep-personal", "--out", tmp_path / "out").status == 0
    assert planted_tokens(tmp_path / "out/tokenizer.json") != []
    assert failed(mm("check", tmp_path / "out", "--json")) == []


def test_elsewhere_the_check_says_what_to_give(workspace, chats, mm, tmp_path, monkeypatch):
    theirs = mmkit.save_tokenizer("sample-1024", tmp_path / "theirs")
    out, corpus = tmp_path / "out", Corpus(train=str(chats))
    mm("lab", "--train", chats, "--borrowed", theirs, "--out", out)
    assert leaks(snapshot(out), str(tmp_path)) == []
    (upload := tmp_path / "upload.zip").write_bytes(zip_bytes(snapshot(out).items()))

    def passed_on_page(page_corpus, home):
        return grade_uploads([("upload.zip", upload)], page_corpus, None, home).rows[0].passed

    assert passed_on_page(Corpus(), workspace) == 8
    elsewhere = Workspace(tmp_path / "elsewhere")
    with monkeypatch.context() as patch:
        patch.setenv("MMKIT_HOME", str(elsewhere.root))  # as in another working directory
        assert failed(mm("check", out, "--json")) == []

        patch.setenv("MMKIT_CACHE", str(tmp_path / "another machine"))
        with pytest.raises(InputError, match="does not include its corpus"):
            passed_on_page(Corpus(), elsewhere)
        assert passed_on_page(corpus, elsewhere) == 5  # Three steps need the borrowed tokenizer.
        ran = mm("check", out)
        assert (ran.status, "--train" in ran.err) == (2, True)
        moved = shutil.copytree(chats, tmp_path / "moved")
        assert failed(mm("check", out, "--train", moved, "--borrowed", theirs, "--json")) == []

    (chats / "later.txt").write_text("나중에 온 상담\n", encoding="utf-8")
    assert failed(mm("check", out, "--json")) == []
    next(chats.glob("상담*")).write_text("바뀐 글\n", encoding="utf-8")
    ran = mm("check", out)
    assert (ran.status, "has changed" in ran.err) == (2, True)


def test_a_file_that_changes_after_its_last_reading_stops_the_export(chats, tmp_path):
    def change_it(step):
        if step.stage.key == "lab.writing":
            next(chats.glob("상담*")).write_text("바뀐 글\n", encoding="utf-8")

    with corpus_run(), pytest.raises(InputError, match="would mix two versions"):
        export_artifacts(
            tmp_path / "out", Corpus(train=chats), LabOptions("bytes", lesson=False), progress=change_it
        )
    assert not (tmp_path / "out").exists()


def test_a_mix_is_checked_from_its_noted_files(chats, mm, tmp_path):
    first, second, _ = sorted(chats.iterdir())
    mix = ("--mix", f"{first}=3", "--mix", f"{second}=1")
    assert mm("lab", *mix, "--borrowed", "sample-1024", "--out", tmp_path / "out").status == 0
    assert leaks(snapshot(tmp_path / "out"), str(tmp_path)) == []
    assert failed(mm("check", tmp_path / "out", "--json")) == []


@pytest.mark.filterwarnings("ignore::mmkit.findings.FindingWarning")
@pytest.mark.parametrize("keep_personal", [False, True])
def test_a_student_with_plain_tokenizers_passes_on_a_corpus_with_identifiers(
    chats, mm, tmp_path, keep_personal
):
    out = mmkit.handout(
        tmp_path / "out", Corpus(train=str(chats), keep_personal=keep_personal), borrowed="bytes"
    )
    train, val = records(out / "data/pretrain.jsonl"), records(out / "data/pretrain_val.jsonl")
    assert len(train) + len(val) == 480
    assert bool(leaks(snapshot(out), str(tmp_path))) == keep_personal
    write(out, solve(out / "borrowed", train, val))
    assert bool(planted_tokens(out / "tokenizer.json")) == keep_personal
    assert failed(mm("check", out, "--json")) == []
    assert failed(mm("check", out, "--train", chats, "--json")) == []  # by the teacher's own files


@pytest.mark.parametrize("reason", ["not trained on this corpus", "personal identifiers. To include"])
def test_a_last_trained_tokenizer_that_could_tell_too_much_stays_out(workspace, chats, mm, tmp_path, reason):
    (namesake := tmp_path / "other" / chats.name).mkdir(parents=True)
    (namesake / "a.txt").write_text("".join(f"다른 글 {n}\n" for n in range(99)), encoding="utf-8")
    corpus = (
        Corpus(train=str(chats), keep_personal=True) if "personal" in reason else Corpus(train=str(namesake))
    )
    save_named(mmkit.train(300, corpus), "mine", workspace)
    ran = mm("lab", "--train", chats, "--borrowed", "sample-1024", "--out", tmp_path / "out")
    assert (ran.status, reason in ran.err, (tmp_path / "out/last_trained").exists()) == (0, True, False)


def test_stored_results_lose_their_paths_names_and_sentences(workspace, chats, mm, tmp_path):
    corpus, path = Corpus(train=str(chats)), str(mmkit.save_tokenizer("sample-1024", tmp_path / "a/tok"))
    (table := tmp_path / f"{CUSTOMERS[1]}.csv").write_text(
        f"ko,en\n{CUSTOMERS[2]} 님,Dear\n학교,Cat\n", "utf-8"
    )
    survey = survey_with()
    survey = replace(survey, corpus=corpus.name, base=replace(survey.base, name=path))
    entrants = (
        replace(entrant(path, 2.0, 2.1), sample=CUSTOMERS[2]),
        entrant(str(tmp_path / "b/tok"), 2.5, 2.6),
    )
    results = {
        "decision": recommend(survey, Needs()),
        "race": replace(race_of(*entrants), corpus=corpus.name),
        "parity": run_parity([mmkit.load_tokenizer(path)], TextChoice(table=table), workspace=workspace),
    }
    for kind, result in results.items():
        save_result(workspace, kind, result, origin_of(corpus, [mmkit.load_tokenizer(path)]))
    mm("lab", "--train", chats, "--borrowed", path, "--out", tmp_path / "out")
    files = snapshot(tmp_path / "out")
    assert {f"results/{kind}.json" for kind in results} <= set(files)
    assert leaks(files, str(tmp_path)) == []
    assert (
        len({each["tokenizer"] for each in json.loads(files["results/race.json"])["result"]["entrants"]}) == 2
    )
