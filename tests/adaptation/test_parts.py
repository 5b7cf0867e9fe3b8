"""The verdict, the choice of checkpoint, the trigrams and the pieces that are scored."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.adaptation import figures
from mmkit.adaptation.learner import Trigrams
from mmkit.adaptation.outcome import Adaptation, AdaptOptions, Checkpoint, Scores
from mmkit.adaptation.texts import favouring_long, pieces_to_score


def outcome(*scores, news=None, **changes):
    """The original has 2 bits per byte on Korean and 1 on English. Each checkpoint gives both."""
    checkpoints = tuple(Checkpoint(n, n, *each) for n, each in enumerate(((4, 1), *scores)))
    before = Scores(1000, 2, 1, 10, other_korean_bits_per_byte=2)
    made = Adaptation("m", "c", "", 8, 1, "cpu", "가", 12_000, 0, 1, True, before, before, checkpoints)
    korean, english = made.best.korean_bits_per_byte, made.best.english_bits_per_byte
    after = Scores(400, korean, english, 11, other_korean_bits_per_byte=news or korean)
    return replace(
        made, **{"after": after, "finished": True, "other_kind": "news", "other_chars": 6000} | changes
    )


@pytest.mark.parametrize(
    ("bits", "says"), [(2.2, "needs 10.0% more"), (2.004, "as well as"), (1.9, "5.0% fewer bits")]
)
def test_the_verdict_says_how_much_worse_or_better(bits, says):
    verdict = str(figures.verdict(outcome((bits, 1))))
    assert says in verdict
    assert "60% fewer tokens" in verdict


@pytest.mark.parametrize(
    "doubt",
    [
        {"held_out_chars": 500},
        {"seen_share": 0.5},
        {"hangul_share": 0.1},
        {"finished": False},
        {"other_chars": 500},
    ],
)
def test_a_doubt_withholds_praise(doubt):
    assert "cannot show" in str(figures.verdict(outcome((1.5, 1), **doubt)))
    assert len(figures.warnings(outcome((1.5, 1), **doubt))) == 1


def test_the_verdict_names_the_worse_kind_of_korean():
    on_news, on_own = (
        str(figures.verdict(outcome((own, 1), news=news))) for own, news in ((1.8, 2.18), (2.1, 1.9))
    )
    assert "9.0% more bits per byte for Korean news" in on_news
    assert "-10.0%" in on_news
    assert "5.0% more bits per byte for your held-out Korean" in on_own
    assert "better" not in on_news + on_own
    assert "still worse" in str(figures.verdict(outcome((1.8, 1), news=2.18, held_out_chars=500)))


@pytest.mark.parametrize(
    ("control", "says"),
    [(None, "A control would tell"), ((1.9, 1.9), "because of the tokens"), ((1.9, 1.5), "20.0% more bits")],
)
def test_only_a_control_credits_the_tokens(control, says):
    scores = control and Scores(1000, control[0], 1, 10, other_korean_bits_per_byte=control[1])
    verdict = str(figures.verdict(outcome((1.8, 1), control=scores)))
    assert says in verdict
    assert ("because of the tokens" in verdict) == (control == (1.9, 1.9))


def test_a_control_that_trained_on_far_less_credits_nothing_and_is_repeated():
    starved = outcome(
        (1.8, 1), control=Scores(1000, 1.9, 1, 10, other_korean_bits_per_byte=1.9), control_share=0.4
    )
    verdict = str(figures.verdict(starved))
    assert "only 40% as many tokens" in verdict and "because of the tokens" not in verdict
    asked = AdaptOptions(minutes=starved.minutes, prompt=starved.prompt, control=True)
    assert (starved.is_done(asked), replace(starved, control_share=0.9).is_done(asked)) == (False, True)


@pytest.mark.parametrize("lost", [{"replies_ended": 5}, {"chat_bits_per_byte": 1.2}])
def test_a_model_that_lost_its_chat_is_not_praised(lost):
    run, chat = outcome((1.8, 1)), {"replies_ended": 6, "chat_bits_per_byte": 1}
    run = replace(run, before=replace(run.before, **chat), after=replace(run.after, **chat | lost))
    assert "cannot show" in str(figures.verdict(run))
    assert "Try it in a chat" in str(*figures.warnings(run))


def test_replies_are_counted_and_not_given_as_a_share():
    run = outcome((1.8, 1))
    run = replace(run, before=replace(run.before, replies_ended=5), after=replace(run.after, replies_ended=4))
    card = figures.model_card(run)
    assert "| Replies that stop at the end token, of 8 | 5 | 4 | −1 |" in card
    assert "| English bits per byte | 1.000 | 1.000 | 0 |" in card


def test_short_lines_are_thinned_and_full_sentences_all_kept():
    kept = favouring_long(["가" * 15] * 1000 + ["나" * 60] * 10)
    assert (kept.count("가" * 15), kept.count("나" * 60)) == (pytest.approx(125, abs=30), 10)


def test_a_model_that_loses_on_text_it_has_seen_is_still_worse():
    assert "still worse" in str(figures.verdict(outcome((2.5, 1), seen_share=0.5)))


def test_a_checkpoint_that_lost_its_english_is_kept_only_if_no_other_learnt():
    passed_over = outcome((2.3, 1.005), (2.1, 1.02))
    assert passed_over.after.korean_bits_per_byte == 2.3
    assert "2.100" in str(*figures.warnings(passed_over))
    assert "2.0% more" in str(*figures.warnings(outcome((2.1, 1.02))))


@given(st.lists(st.integers(0, 6), min_size=3), st.integers(0, 6), st.integers(0, 6))
def test_the_trigrams_give_every_token_a_chance_and_the_chances_sum_to_one(ids, first, second):
    chances = Trigrams(np.array(ids), 7).after(first, second)
    assert (chances.sum(), chances.min() > 0) == (pytest.approx(1, abs=1e-5), True)


def test_the_trigrams_use_both_earlier_tokens():
    trigrams = Trigrams(np.array([0, 1, 2, 3, 1, 4] * 20), 5)
    assert (trigrams.after(0, 1).argmax(), trigrams.after(3, 1).argmax()) == (2, 4)


@given(st.lists(st.text("가 a😀", min_size=1, max_size=40), min_size=1), st.integers(8, 50))
def test_the_pieces_hold_all_the_text_and_fit_the_context(passages, context):
    pieces = pieces_to_score(passages, context)
    assert "".join(pieces) == "\n".join(passages) + "\n"
    assert all(0 < len(piece.encode()) < context for piece in pieces)
