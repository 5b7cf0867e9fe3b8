"""What is said after a training."""

import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.i18n import LANGUAGES
from mmkit.measure.training_report import training_findings
from mmkit.training.train import TrainOptions, train

BERT = {"recipe": "bert", "min_frequency": 1}


@pytest.fixture
def warned(tmp_path):
    def warnings(text, size=265, val=None, **options):
        (tmp_path / "train.txt").write_text(text, encoding="utf-8")
        (tmp_path / "val.txt").write_text(val or "", encoding="utf-8")
        corpus = Corpus(train=tmp_path / "train.txt", val=tmp_path / "val.txt" if val else ())
        found = training_findings(train(size, corpus, TrainOptions(**options)), corpus)
        assert all(message.render(language) for message in found for language in LANGUAGES)
        return {message.key.removeprefix("recipes."): str(message) for message in found}

    return warnings


def test_a_size_without_room_for_a_merge_says_so(warned):
    assert "No merge was learnt" in warned("오늘 날씨가 좋다", 259)["no_room"]


def test_a_sound_training_has_no_warning(warned):
    assert warned("오늘 날씨가 좋다 ㅋㅋㅠㅠ") == {}


def test_running_out_names_both_sizes_and_the_cause(warned):
    assert "at 261 tokens, short of the 1,024" in warned("가", 1024)["saturated"]
    assert "occurs 9 times" in warned("가\n" * 9, 1024, min_frequency=9)["saturated_at_frequency"]


@pytest.mark.parametrize(
    ("options", "example"),
    [
        ({"recipe": "roberta", "min_frequency": 0}, "㈜한빛 → (주)한빛"),
        ({"normalizer": "lowercase"}, "Seoul → seoul"),
        ({"normalizer": "nfd"}, "나 → ‹ㄴ›‹ㅏ›"),
    ],
)
def test_a_damaging_normaliser_is_shown_on_the_corpus(warned, options, example):
    assert example in warned("plain words\n나 ㈜한빛 Seoul", **options)["normalizer_damages"]


@pytest.mark.parametrize("normalizer", ["nfc", "nfkc", "nfd", "nfkd", "lowercase"])
def test_a_normaliser_that_spares_the_corpus_is_still_reported(warned, normalizer):
    assert "→" in warned("only plain words here", normalizer=normalizer)["normalizer_may_damage"]


def test_wordpiece_shows_a_word_that_it_loses(warned):
    assert "똠얌꿍을 → [UNK]" in warned("밥을 먹었다", val="똠얌꿍을 먹었다", **BERT)["wordpiece_damages"]
    assert "→" in warned("밥을 먹었다", **BERT)["wordpiece_may_damage"]


def test_wordpiece_and_its_normaliser_are_each_shown_with_their_own_damage(warned):
    found = warned("Seoul 밥,국", **BERT, normalizer="lowercase")
    assert "Seoul → seoul" in found["normalizer_damages"]
    assert "Seoul" not in found["wordpiece_damages"]
    assert "[UNK]" not in warned("밥을 먹었다", **BERT, normalizer="nfc")["normalizer_may_damage"]


def test_roles_that_no_token_fills_are_named(warned):
    assert ": bos, pad." in warned("오늘 날씨가 좋다", special_tokens=["<eos>", "<tool>"])["roles_lost"]


def test_text_that_was_left_out_is_reported():
    tokenizer = train(300)
    partial = tokenizer.changed(info={**tokenizer.info, "dropped_share": 0.0125, "used_share": 0.5})
    dropped, sampled = map(str, training_findings(partial, Corpus()))
    assert "1.25%" in dropped
    assert "50.0%" in sampled
