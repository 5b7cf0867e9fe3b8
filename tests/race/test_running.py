"""The race and the decision on real text, through the library and the commands."""

import json
from dataclasses import replace

import pytest
import tokenizers
from pydantic import TypeAdapter
from tokenizers import decoders, normalizers

from mmkit.errors import InputError
from mmkit.race import figures, text
from mmkit.race.outcome import Race, RaceOptions
from mmkit.race.running import race
from mmkit.store.results import load_result
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.train import train
from tests.race.conftest import HELD_OUT

SHORT = RaceOptions(megabytes=0.001)


def with_normalizer(kind):
    tokenizer = load_tokenizer("bytes")
    return tokenizer.changed(name=kind, source=json.dumps(tokenizer.spec | {"normalizer": {"type": kind}}))


def test_the_command_scores_the_same_bytes_and_saves_the_race(mm, options, workspace):
    rows = mm("race", "bytes", "sample-1024", *options, "--megabytes", 0.001, "--json").json
    size = sum(len(text.encode()) + 1 for text in HELD_OUT)
    assert [(row["tokenizer"], row["held_out_bytes"]) for row in rows] == [
        ("bytes", size),
        ("sample-1024", size),
    ]
    assert rows[0]["bytes_per_token"] == 1
    assert rows[1]["bits_per_byte"] < rows[0]["bits_per_byte"] < 8
    assert rows[1]["loss_per_token"] > rows[0]["loss_per_token"]
    assert all(row["sample"] and "\ufffd" not in row["sample"] for row in rows)
    assert figures.summary(load_result(workspace, "race", Race)) == rows


def test_a_race_of_seconds_prints_its_verdict(mm, options):
    ran = mm("race", "bytes", "sample-1024", *options, "--seconds", 0.05)
    assert ran.status == 0
    assert "a budget of 0.05 s" in ran.out
    assert "The model with bytes writes:" in ran.out


@pytest.mark.parametrize("budget", [SHORT, RaceOptions(tflop=0.004)])
def test_a_seed_repeats_and_another_differs(corpus, budget):
    [both] = race(["bytes"], replace(corpus, seed=7), replace(budget, seeds=2)).entrants
    [second] = race(["bytes"], replace(corpus, seed=8), budget).entrants
    assert both.scores[1] == second.scores[0] != both.scores[0]
    assert both.spread == abs(both.scores[0] - both.scores[1])


def test_progress_carries_the_points_so_far_and_can_cancel(corpus):
    steps = []
    result = race(["bytes", "sample-1024"], corpus, SHORT, progress=steps.append)
    live = [step for step in steps if step.stage.key == "race.training"]
    races = [TypeAdapter(Race).validate_json(json.dumps(step.detail, allow_nan=False)) for step in live]
    counts = [len(figures.rows(each)) for each in races]
    assert counts == sorted(counts)
    assert (counts[0], figures.rows(races[-1])) == (0, figures.rows(result))
    assert live[-1].done == live[-1].total

    def cancel(step):
        if step.detail:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        race(["bytes"], corpus, RaceOptions(seconds=3600), progress=cancel)


@pytest.mark.parametrize("kind", ["NFKC", "Lowercase", "NFD"])
def test_a_lossy_tokenizer_is_refused(corpus, kind):
    with pytest.raises(InputError, match=f"{kind} is lossy"):
        race(["bytes", with_normalizer(kind)], corpus)


def test_a_byte_fallback_tokenizer_is_not_credited_with_its_leading_space(corpus):
    vocab = {token: id_ for id_, token in enumerate(["▁", "다", *(f"<0x{byte:02X}>" for byte in range(256))])}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, [], byte_fallback=True))
    backend.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(left=1)]
    backend.decoder = decoders.Sequence(steps)
    result = race([Tokenizer("fallback", backend.to_str())], corpus, SHORT)
    size = sum(len(text.encode()) + 1 for text in HELD_OUT)
    assert result.held_out_bytes == size
    assert result.entrants[0].held_out_tokens == size + 2 - 2 * 2  # two leading spaces; 다 is whole twice


def test_a_loss_that_only_the_held_out_text_shows_is_refused(corpus, tmp_path):
    (tmp_path / "val.txt").write_bytes("\uf9e1씨가 왔다.".encode())
    with pytest.raises(InputError, match="F9E1"):
        race([with_normalizer("NFC")], corpus)


def test_training_on_the_held_out_text_and_rereading_are_warned_of(corpus):
    leaky = replace(corpus, train=corpus.val)
    result = race([train(270, leaky)], leaky, SHORT)
    keys = ["race.trained_on_held_out", "race.overlap", "race.too_short", "race.many_passes"]
    assert [warning.key for warning in figures.findings(result)] == keys
    assert all(each.render("ko") for each in figures.sentences(result))


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("race", "bytes", "--seconds", 0), "more than zero"),
        (("race", "bytes", "--seconds", "nan"), "more than zero"),
        (("race", "bytes", "--tflop", "inf"), "at most"),
        (("race", "bytes", "--seeds", 0), "1 to"),
        (("race", "bytes", "--seconds", 1, "--megabytes", 1), "only one of"),
        (("race", *["bytes"] * 9), "1 to 8"),
        (("decide", "--borrowed", "bytes", "--hidden", 100), "multiple"),
        (("decide", "--borrowed", "bytes", "--other-share", 30), "0 to 1"),
        (("decide", "--keep-weights", "--from-scratch"), "Give one of them"),
        (("decide", "--force"), "nothing to replace"),
    ],
)
def test_unusable_terms_name_the_remedy(mm, arguments, remedy):
    ran = mm(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert remedy in ran.err


def test_a_guests_race_is_capped(tmp_path):
    with pytest.raises(InputError, match="shared server"):
        race(["bytes"] * 3, options=RaceOptions(seeds=4), workspace=Workspace(tmp_path / "guest", tmp_path))


def test_a_stored_race_holds_no_path_and_nothing_that_a_model_copied(mm, workspace, tmp_path, monkeypatch):
    secret, read = "다음 분기의 합병 계획은 대외비입니다.", []
    (tmp_path / "train.txt").write_text(f"{secret}\n담당 선우가람 010 5531 9042", encoding="utf-8")
    (tmp_path / "val.txt").write_text(HELD_OUT[0], encoding="utf-8")
    folders = [save_tokenizer(load_tokenizer("bytes"), tmp_path / each / "tok") for each in "ab"]
    monkeypatch.setattr("mmkit.race.training.write_sample", lambda *_: f"네. {secret}")
    batches = text.training_batches
    monkeypatch.setattr(text, "training_batches", lambda *given: read.extend(given[1]) or batches(*given))
    corpus = "--train", tmp_path / "train.txt", "--val", tmp_path / "val.txt"
    ran = mm("race", *folders, *corpus, "--megabytes", 0.0001, "--json")
    rows, (note,) = ran.json, load_result(workspace, "race", Race).notes
    assert (note.params, str(note) in " ".join(ran.err.split())) == ({"count": 1}, True)
    assert ([row["tokenizer"] for row in rows], set(read)) == (list(map(str, folders)), {secret})
    stored = load_result(workspace, "race", Race).entrants
    assert [(each.tokenizer, each.sample) for each in stored] == [("tok (1)", "네. …"), ("tok (2)", "네. …")]
