"""The recordings behind "How BPE works", against the plain BPE run afresh at every step."""

from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit import limits
from mmkit.errors import InputError
from mmkit.training import reference
from mmkit.views.walkthrough import compare_cuts, record_encoding, record_training, summary, verdict

texts = st.text("학한교ㅋaa .\n🤣é", max_size=16)


@given(texts, texts)
def test_a_replay_holds_the_cut_after_every_number_of_merges(trained_on, text):
    training = record_training(trained_on)
    replay = record_encoding(text, training.merges)
    for step, length in enumerate(replay.lengths):
        ids = reference.encode(text, training.merges[:step])
        starts = [0, *accumulate(len(training.tokens[id_]) for id_ in ids)][:-1]
        assert [at for at, merge in enumerate(replay.joined_by) if not 0 < merge <= step] == starts
        assert length == len(ids)
    assert replay.ids == ids


@given(texts)
def test_training_ends_with_a_token_a_word_and_each_round_is_led_by_its_winner(text):
    training = record_training(text)
    assert len(training.replay.ids) == len(reference.words_of(text))
    assert [round_.leaders[0][:2] for round_ in training.rounds] == training.merges
    assert all(round_.leaders[0][2] > 1 for round_ in training.rounds[: training.repeated])


def test_three_bytes_become_a_syllable():
    first, second, *_ = record_training("학학한").rounds  # 학 is ED 95 99 and 한 is ED 95 9C
    assert (first.leaders[0][2], first.tied, first.pairs, first.completes, first.part_of) == (
        3,
        1,
        4,
        "",
        "학한",
    )
    assert (second.leaders[0][2], second.tied, second.completes, second.part_of) == (2, 2, "", "학한")
    assert [round_.completes for round_ in record_training("학").rounds] == ["", "학"]


@pytest.mark.parametrize(
    ("text", "key"),
    [("", "summary_empty"), ("a.", "summary_no_pairs"), ("학", "summary_short"), ("학교 학생", "summary")],
)
def test_the_summary_follows_the_text(text, key):
    assert summary(record_training(text)).key == f"bpe.{key}"


def test_the_limit_is_stated():
    assert record_training("ㅋ" * limits.MAX_WALKTHROUGH_CHARS).replay.lengths[-1] == 1
    with pytest.raises(InputError, match="500 characters"):
        record_training("ㅋ" * (limits.MAX_WALKTHROUGH_CHARS + 1))


def test_only_bpe_keeps_unseen_text():
    cuts = compare_cuts(record_training("학교에 간다"), "학교에 온다")
    assert [(cut.vocab_size, cut.unknown, cut.decoded) for cut in cuts[:2]] == [
        (3, 1, "학교에 [UNK]"),
        (7, 1, "학교에 [UNK]다"),
    ]
    assert (cuts[2].decoded, cuts[2].split.lossless) == ("학교에 온다", True)
    assert "1 of 2" in str(verdict(cuts))
    assert verdict(compare_cuts(record_training("학교에 간다"), "간다")).key == "bpe.verdict_seen"


@given(texts, texts)
def test_each_cut_covers_the_text_and_marks_whatever_it_loses(trained_on, text):
    for cut in compare_cuts(record_training(trained_on), text):
        assert "".join(span.text for span in cut.split.spans) == text
        assert [id_ for span in cut.split.spans for id_ in span.ids] == cut.split.ids
        assert cut.split.lossless == (cut.decoded == text) == (not cut.split.marks)
