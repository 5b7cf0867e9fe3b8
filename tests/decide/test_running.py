"""The decision on real text, through the library and the command."""

import html
import json
import re
import shlex
from dataclasses import replace

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.decide import figures, wording
from mmkit.decide.rule import Decision, Needs
from mmkit.decide.running import DecideOptions, decide, save_choice
from mmkit.decide.survey import build, survey_of
from mmkit.languages.parallel_text import built_in_pairs
from mmkit.model.config import MINIMIND3
from mmkit.race.outcome import Race
from mmkit.store.results import load_result, load_stored, origin_of
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.train import TrainOptions, train
from tests.model.conftest import SMOLLM2


@pytest.fixture(autouse=True)
def few_shares(monkeypatch):
    """Each share of Korean takes a training, and Size's tests cover them all."""
    monkeypatch.setattr("mmkit.size.korean_share.SHARES", (0.7, 1.0))


def decided(base, corpus, **options):
    return decide(load_tokenizer(base), corpus, DecideOptions(**options))[0]


def test_every_surveyed_size_is_what_that_tokenizer_measures(workspace):
    base, corpus = load_tokenizer("sample-1024"), Corpus()
    found = survey_of(base, corpus, workspace)
    korean, english = list(corpus.texts("val")), built_in_pairs().sentences["en"]
    assert found.training_chars == sum(map(len, corpus.texts("train")))
    for candidate in (found.base, *found.extensions[::3], *found.retrainings[::3]):
        tokenizer = build(candidate, base, corpus)
        assert (tokenizer.name, tokenizer.vocab_size) == (candidate.name, candidate.vocab_size)
        rates = [sum(map(len, texts)) / tokenizer.count_tokens(texts) for texts in (korean, english)]
        assert [candidate.korean_chars_per_token, candidate.english_chars_per_token] == pytest.approx(rates)


def test_the_decide_command_races_saves_and_records(mm, options, workspace, tmp_path):
    out = tmp_path / "chosen"
    answer = mm(
        "decide",
        *options,
        "--borrowed",
        "bytes",
        "--keep-weights",
        "--megabytes",
        0.001,
        "--out",
        out,
        "--json",
    ).json
    assert (answer["trusted"], answer["recommendation"], len(answer["reasons"])) == (False, None, 3)
    assert load_tokenizer(out).vocab_size == answer["vocab_size"]
    race_result, decision = load_result(workspace, "race", Race), load_result(workspace, "decision", Decision)
    assert [row["bits_per_byte"] for row in answer["options"]] == [
        e.bits_per_byte for e in race_result.entrants
    ]
    assert mm("decide", *options, "--borrowed", "bytes", "--keep-weights", "--json").json == answer
    assert (decision.choice, decision.offers["keep"].bits_per_byte) == (
        "extend",
        race_result.entrants[0].bits_per_byte,
    )


def test_without_minimind_the_decide_command_uses_the_stand_in_and_says_so(mm, options):
    ran = mm("decide", *options, "--bpe-only", "--json")
    assert ran.json["options"][0]["tokenizer"] == "bytes"
    assert "bytes stands in for MiniMind" in ran.err
    assert mm("decide", *options, "--borrowed", "minimind").status == 2


def test_the_choice_is_saved_under_a_free_name(corpus, workspace):
    for asked, name in (
        ({"other_share": 1, "bpe_only": True}, "bytes-kept"),
        ({"keep_weights": True}, "bytes+"),
    ):
        decision = decided("bytes", corpus, **asked)
        saved = save_choice(decision, load_tokenizer("bytes"), corpus, workspace)
        assert saved.startswith(name)
        assert load_tokenizer(saved).vocab_size == decision.chosen.candidate.vocab_size


def test_a_base_that_is_lossy_and_cannot_be_extended(corpus):
    base = train(2000, corpus, TrainOptions(recipe="bert"))
    fresh, pretrained = (decided(base, corpus, keep_weights=keep, bpe_only=True) for keep in (False, True))
    assert (fresh.choice, pretrained.choice, list(fresh.offers)) == ("retrain", "keep", ["keep", "retrain"])
    assert fresh.survey.not_extendable.key == "extend.not_bpe"
    assert [warning.key for warning in fresh.survey.warnings] == ["decide.lossy_base"]


def test_a_corpus_with_nothing_to_add(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"ab\n")
    corpus = Corpus("a", (str(tmp_path / "a.txt"),), (str(tmp_path / "a.txt"),))
    decision = decided(train(260, corpus), corpus, bpe_only=True)
    assert (decision.choice, decision.survey.not_extendable.key) == ("keep", "decide.nothing_to_add")
    assert "Korean" not in str(figures.table(decision, "en"))


def test_a_models_folder_brings_its_shape_and_its_tokenizer(mm, options, corpus, workspace, tmp_path):
    folder = save_tokenizer(load_tokenizer("sample-1024"), tmp_path / "작은 모델")
    config = SMOLLM2 | {"vocab_size": 1088, "tie_word_embeddings": False}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    answer = mm("decide", *options, "--model", folder, "--bpe-only", "--json").json
    body, shares = 134_515_008 - 28_311_552, [row["embedding_share"] for row in answer["options"]]
    rows = [1088, *(row["vocab_size"] for row in answer["options"][1:])]
    assert shares == [2 * 576 * size / (2 * 576 * size + body) for size in rows]
    assert "작은 모델" in answer["reasons"][1]
    assert "minimind" not in json.dumps(answer).lower()
    stored = load_stored(workspace, "decision", Decision)
    assert stored.origin == origin_of(corpus, [load_tokenizer(folder)])
    assert str(tmp_path) not in (workspace.results / "decision.json").read_text(encoding="utf-8")
    assert stored.result.needs.model.name == "작은 모델"
    assert "one or the other" in mm("decide", "--model", folder, "--hidden", 64).err


def test_the_report_needs_no_network_holds_no_path_and_its_command_repeats_it(
    mm, options, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    config, report = tmp_path / "<i>it's.json", tmp_path / "report.html"
    config.write_text(json.dumps(SMOLLM2 | {"vocab_size": 259}), encoding="utf-8")
    base = save_tokenizer(load_tokenizer("bytes"), tmp_path / "mine")
    asked = ("--model", config, "--borrowed", base, "--keep-weights", "--context", 2048, "--sample", 0.9)
    first = mm("decide", *options, *asked, "--report", report)
    assert str(tmp_path) not in report.read_text(encoding="utf-8")
    page = re.sub(r"<script>.*?</script>", "", report.read_text(encoding="utf-8"), flags=re.DOTALL)
    assert not re.search(r"(src|href)=.(?!#|data:)|<i>", page)
    _, *arguments = shlex.split(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))
    assert mm(*arguments).out == first.out
    answer = mm(*arguments, "--json").json
    assert all(each in html.unescape(page) for each in (*answer["reasons"], *answer["caveats"]))
    assert "does not end in .html" in mm("decide", "--report", tmp_path / "report.pdf").err


def test_near_duplicates_of_the_training_text_withhold_the_recommendation(tmp_path):
    lines = (f"고객님의 주문번호 {n * 7919}번 상품이 오늘 출고되었습니다." for n in range(4000))
    (tmp_path / "orders.txt").write_text("\n".join(lines), encoding="utf-8")
    decision = decided("sample-1024", Corpus(train=tmp_path / "orders.txt"), bpe_only=True)
    assert "100% of the held-out records" in str(wording.headline(decision))
    assert not any(row["recommended"] for row in figures.rows(decision))


def test_a_base_that_was_trained_on_the_held_out_text_is_warned_of(corpus):
    decision = decided(train(400, replace(corpus, train=corpus.val)), corpus, bpe_only=True)
    assert "trained on 100.0% of the held-out" in str(decision.survey.warnings[0])
    assert (decision.survey.overlap("keep"), decision.survey.overlap("retrain")) == (1, 0)


def test_sixty_sentences_are_too_few_to_choose_by(mm, corpus):
    ran = mm("decide", "--train", *corpus.train, "--borrowed", "bytes", "--keep-weights")
    assert "the corpus is too small to choose" in ran.out
    assert "120,000 characters" in " ".join(ran.out.split())
    assert not re.search("Extend bytes by|Best choice|mm adapt", ran.out)


def test_a_model_with_weights_keeps_them_and_its_own_tokenizer(mm, tmp_path):
    folder = save_tokenizer(load_tokenizer("bytes"), tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(SMOLLM2 | {"vocab_size": 259}), encoding="utf-8")
    (folder / "model.safetensors").touch()
    assert re.search(
        rf"Extend model by .*mm adapt {folder} OUT --add \d+", mm("decide", "--model", folder).out, re.S
    )
    assert DecideOptions(model=str(folder / "config.json")).needs.keep_weights
    assert not DecideOptions(model=str(folder), from_scratch=True).needs.keep_weights
    (folder / "model.safetensors").rename(folder / "training_args.bin")
    assert not DecideOptions(model=str(folder)).needs.keep_weights


def test_a_hub_model_has_weights_and_minimind_is_a_shape(monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SMOLLM2), encoding="utf-8")
    monkeypatch.setattr("mmkit.model.pretrained.hub_model_config", lambda *_, **__: tmp_path / "config.json")
    assert DecideOptions(model="HuggingFaceTB/SmolLM2-135M").needs.keep_weights
    assert (
        DecideOptions(model="minimind").needs == DecideOptions(model="MiniMind-3").needs == Needs(MINIMIND3)
    )


@pytest.mark.parametrize(("flag", "name"), [("--report", "mine.html"), ("--out", "mine.json")])
def test_a_file_of_the_users_is_refused_before_the_work(mm, tmp_path, monkeypatch, flag, name):
    (tmp_path / name).write_text("mine")
    monkeypatch.setattr("mmkit.cli.commands.decide.decide", lambda *_: pytest.fail("the work began"))
    ran = mm("decide", "--borrowed", "bytes", flag, tmp_path / name)
    assert (ran.status, (tmp_path / name).read_text()) == (2, "mine")


def test_retraining_tries_other_recipes_and_builds_what_it_measured():
    decision, korean = decided("bytes", Corpus(), other_share=0), list(Corpus().texts("val"))
    assert figures.rows(decision)[2]["recipe"] == "korean"
    for recipe in ("korean", "compact"):
        candidate = getattr(decision.survey.trials, recipe)
        built = build(candidate, load_tokenizer("bytes"), Corpus())
        assert candidate.recipe == built.info["recipe"] == recipe
        assert candidate.korean_chars_per_token == sum(map(len, korean)) / built.count_tokens(korean)
        assert ("not llama.cpp" in str(figures.runs_in(candidate))) == (recipe == "compact")


def test_a_mix_sets_the_share_of_other_languages(mm, corpus, tmp_path):
    english = built_in_pairs().sentences["en"]
    lines = [f"{one} {other}" for one in english[:12] for other in english[20:40]]
    (tmp_path / "en.txt").write_text("\n".join(lines), encoding="utf-8")
    (tmp_path / "en-val.txt").write_text("\n".join(english[50:]), encoding="utf-8")
    mix = ("--mix", f"{corpus.train[0]}=70", "--mix", f"{tmp_path / 'en.txt'}=30")
    held_out = ("--val", *corpus.val, "--val", tmp_path / "en-val.txt")
    answer = mm("decide", *mix, *held_out, "--borrowed", "bytes", "--bpe-only", "--json").json
    assert "with 30% other languages" in answer["reasons"][0]
    assert (
        answer["options"][0]["korean_chars_per_token"] < 0.5 < answer["options"][0]["english_chars_per_token"]
    )


def test_the_korean_figure_of_one_mixed_file_is_that_of_its_korean_lines(corpus, workspace, tmp_path):
    base, english = load_tokenizer("sample-1024"), built_in_pairs().sentences["en"]
    korean = list(corpus.texts("val"))
    (tmp_path / "mixed.txt").write_text("\n".join([*korean, *english]), encoding="utf-8")
    found = survey_of(base, replace(corpus, val=tmp_path / "mixed.txt"), workspace)
    assert found.base.korean_chars_per_token == sum(map(len, korean)) / base.count_tokens(korean)
