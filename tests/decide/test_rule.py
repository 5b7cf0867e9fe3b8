"""The rule and its sentences, on surveys and races small enough to check on paper."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from mmkit.decide import figures, wording
from mmkit.decide.rule import Needs, recommend
from mmkit.decide.survey import Candidate, Survey, Trials
from mmkit.errors import InputError
from mmkit.figure_style import Palette
from mmkit.i18n import LANGUAGES, msg
from mmkit.model.config import MINIMIND3, SMALL, flops_per_token
from mmkit.model.pretrained import parse_shape
from mmkit.race import figures as race_figures
from mmkit.race.outcome import Budget, Entrant, Race, Run, Score

KOREAN_ONLY = Needs(other_share=0)


def survey_with(base_rate=0.5, **changes):
    extensions = [(7424, 1.6), (10496, 2.0), (14592, 2.05), (39168, 2.2)]
    retrainings = [(1024, 1.2), (4096, 1.9), (8192, 2.2), (32768, 2.6)]
    survey = Survey(
        "key",
        "corpus",
        "NTREX",
        10**9,
        Candidate("keep", "base", 6400, base_rate, 3.0),
        tuple(Candidate("extend", f"base+{size - 6400}", size, rate, 3.0) for size, rate in extensions),
        tuple(Candidate("retrain", f"retrained-{size}", size, rate, 1.0) for size, rate in retrainings),
    )
    return replace(survey, **changes)


def entrant(name, *scores, size=1024, bytes_per_token=2.0, tokens=10**5):
    runs = tuple(Run(seed, (Score(1.0, tokens, 20, 30, score),)) for seed, score in enumerate(scores))
    return Entrant(name, "", size, 1, 1, bytes_per_token, 0.0, runs)


def race_of(*entrants):
    return Race("corpus", Budget(), len(entrants[0].runs), "cpu", 1000, 24_000, 0.0, entrants, "key")


def raced(survey, needs, **scores):
    racers = recommend(survey, needs).racers
    return recommend(
        survey, needs, race_of(*(entrant(c.name, scores[c.option], size=c.vocab_size) for c in racers))
    )


@pytest.mark.parametrize(
    ("survey", "needs", "choice", "size"),
    [
        (survey_with(), KOREAN_ONLY, "retrain", 8192),
        (survey_with(), Needs(other_share=0.3), "extend", 10496),
        (survey_with(), Needs(other_share=0, keep_weights=True), "extend", 10496),
        (survey_with(), Needs(other_share=1), "keep", 6400),
        (survey_with(), Needs(SMALL, other_share=0), "retrain", 4096),
        (survey_with(), Needs(replace(MINIMIND3, num_hidden_layers=64), other_share=0), "retrain", 32768),
        (survey_with(training_chars=100_000), KOREAN_ONLY, "extend", 7424),
        (survey_with(2.1), KOREAN_ONLY, "keep", 6400),  # retraining saves 3%
        (survey_with(1.6), KOREAN_ONLY, "retrain", 8192),
        (survey_with(1.6), Needs(other_share=0, keep_weights=True), "keep", 6400),  # extending saves 16%
        (survey_with(3.0, lossy=True), KOREAN_ONLY, "retrain", 8192),
        (survey_with(extensions=()), Needs(keep_weights=True), "keep", 6400),
    ],
)
def test_the_recommendation_follows_the_data_and_the_needs(survey, needs, choice, size):
    decision = recommend(survey, needs)
    assert (decision.choice, decision.chosen.candidate.vocab_size) == (choice, size)


def test_the_figures_of_an_option():
    offer = recommend(survey_with(), Needs(other_share=0.25, context_tokens=2048)).offers["keep"]
    flops = flops_per_token(MINIMIND3, 2048, training=True)
    assert offer.pass_flops == flops * 2 * 10**9
    assert offer.flops_per_char == pytest.approx(flops * (0.75 / 0.5 + 0.25 / 3))
    assert (offer.chars_per_context, offer.parameters.embedding) == (1024, 6400 * 768)
    assert [figures.in_flops(n) for n in (1.5e12, 2.345e17)] == ["1.5 TFLOP", "234.5 PFLOP"]


@pytest.mark.parametrize(
    ("survey", "needs", "scores", "choice", "role"),
    [
        (survey_with(), KOREAN_ONLY, (2.8, 2.4, 2.2), "retrain", "agrees"),
        (survey_with(), KOREAN_ONLY, (2.8, 2.19, 2.2), "retrain", "tie"),
        (survey_with(), KOREAN_ONLY, (2.8, 2.0, 2.2), "extend", "overrules"),
        (survey_with(), KOREAN_ONLY, (2.0, 2.4, 2.2), "retrain", "too_costly"),
        (survey_with(1.85), KOREAN_ONLY, (2.0, 2.4, 2.2), "keep", "overrules"),
        (survey_with(), Needs(other_share=0.45), (2.8, 2.4, 2.2), "extend", "too_costly"),
        (survey_with(), Needs(other_share=1), (2.8, 2.4, 2.2), "keep", "blind_to_others"),
        (survey_with(), Needs(keep_weights=True), (2.8, 2.4, 2.0), "extend", "agrees"),
        (survey_with(1.9), Needs(keep_weights=True), (2.8, 2.4, 2.0), "keep", "blind_to_weights"),
        (survey_with(lossy=True), KOREAN_ONLY, (0, 0, 2.0), "retrain", "alone"),
    ],
)
def test_a_race_of_the_options_counts(survey, needs, scores, choice, role):
    decision = raced(survey, needs, **dict(zip(("keep", "extend", "retrain"), scores, strict=True)))
    assert (decision.choice, decision.race_role) == (choice, role)
    assert decision.offers["retrain"].bits_per_byte == scores[2]
    assert all(wording.reasons(decision)[2].render(language) for language in LANGUAGES)


def test_a_race_of_other_sizes_or_another_corpus_does_not():
    survey = survey_with()
    race = race_of(*(entrant(c.name, 2.0, size=c.vocab_size) for c in recommend(survey, KOREAN_ONLY).racers))
    assert recommend(survey, KOREAN_ONLY, race).race_role == "tie"
    assert recommend(survey, Needs(SMALL), race).race_role == "none"
    assert recommend(replace(survey, key="other"), KOREAN_ONLY, race).race_role == "none"


def test_a_race_of_models_that_have_hardly_trained_decides_nothing():
    survey, scores = survey_with(), {"keep": 2.8, "extend": 2.0, "retrain": 2.2}
    racers = recommend(survey, KOREAN_ONLY).racers
    race = race_of(*(entrant(c.name, scores[c.option], size=c.vocab_size, tokens=512) for c in racers))
    decision = recommend(survey, KOREAN_ONLY, race)
    assert (decision.choice, decision.offers["extend"].bits_per_byte) == ("retrain", 2.0)
    assert "too short" in str(wording.reasons(decision)[2])
    assert ["only 512 tokens" in str(warning) for warning in race_figures.findings(race)] == [True]


@pytest.mark.parametrize("leak", [{"overlap_share": 0.5}, {}])
def test_a_race_with_leaked_text_names_no_winner(leak):
    first = replace(entrant("a", 2.0), training_share=0.0 if leak else 0.2)
    race = replace(race_of(first, entrant("b", 3.0)), **leak)
    assert race_figures.verdict(race).key == "verdict.overlap"
    assert [row["place"] for row in race_figures.summary(race)] == [None, None]


def test_a_race_that_was_too_short_says_what_budget_would_do():
    race = race_of(entrant("a", 2.0, tokens=5000), entrant("b", 3.0, tokens=2500))  # in one second each
    assert race.sufficient_budget == Budget("seconds", 10)
    assert str(race_figures.verdict(race)).startswith("No winner")
    assert "10 s" in str(*race_figures.findings(race))


@pytest.mark.parametrize(
    ("korean", "compact", "bpe_only", "recipe"),
    [
        (2.23, 2.23, False, "minimind"),
        (2.23, 2.4, False, "compact"),
        (2.23, 2.4, True, "minimind"),
        (2.35, 2.4, False, "korean"),
        (2.35, 2.5, False, "compact"),
        (2.35, 2.5, True, "korean"),
    ],
)
def test_another_recipe_must_be_allowed_and_save_enough_over_the_best_so_far(
    korean, compact, bpe_only, recipe
):
    rates = {"korean": korean, "compact": compact}
    trials = Trials(
        **{name: Candidate("retrain", name, 8192, rate, 1.0, name) for name, rate in rates.items()}
    )
    decision = recommend(survey_with(trials=trials), Needs(other_share=0, bpe_only=bpe_only))
    assert decision.chosen.candidate.recipe == recipe


def test_a_compact_candidate_that_a_release_stored_keeps_its_recipe():
    stored = {"option": "retrain", "name": "compact-8192", "vocab_size": 8192, "compact": True}
    stored |= {"korean_chars_per_token": 2.4, "english_chars_per_token": 1.0}
    adapter = TypeAdapter(Candidate)
    candidate = adapter.validate_python(stored)
    assert candidate.recipe == "compact"
    assert adapter.validate_json(adapter.dump_json(candidate)) == candidate


def test_a_lossy_base_is_named_as_the_reason_even_if_it_cannot_be_extended():
    decision = recommend(survey_with(3.0, lossy=True, extensions=()), KOREAN_ONLY)
    assert "ruled out because base changes text" in str(wording.reasons(decision)[2])
    headings = ["", "Keep (Ruled out)", "Extend (Not possible)", "Retrain (Best choice)"]
    assert figures.table(decision, "en")[0] == headings


def test_the_sentences_follow_the_data_when_keeping_wins():
    decision = recommend(survey_with(2.1), KOREAN_ONLY)
    assert str(wording.headline(decision)) == "Keep base as it is, with its 6,400 tokens."
    assert "from 2.10 to 2.20" in str(wording.reasons(decision)[0])
    assert "saves only 2.6% of the compute" in str(wording.reasons(decision)[0])
    assert "more compute" in str(wording.reasons(recommend(survey_with(3.0), KOREAN_ONLY))[0])


@settings(max_examples=100)
@given(st.floats(0.3, 3), st.floats(0, 1), st.tuples(*[st.booleans()] * 3), st.tuples(*[st.floats(2, 3)] * 3))
def test_whatever_the_data_the_choice_is_allowed_and_can_be_told(rate, share, switches, scores):
    keep_weights, lossy, extendable = switches
    survey = survey_with(rate, lossy=lossy, **({} if extendable else {"extensions": ()}))
    needs = Needs(keep_weights=keep_weights, other_share=share)
    decision = raced(survey, needs, **dict(zip(("keep", "extend", "retrain"), scores, strict=True)))
    assert not decision.chosen.barred
    assert not (keep_weights and decision.choice == "retrain")
    assert len(wording.reasons(decision)) == 3
    assert all(
        "{" not in each.render(language) for each in figures.sentences(decision) for language in LANGUAGES
    )


@pytest.mark.parametrize(
    "needs", [{"other_share": 1.5}, {"other_share": float("nan")}, {"context_tokens": 0}]
)
def test_impossible_needs_are_refused(needs):
    with pytest.raises(InputError):
        Needs(**needs)


def test_a_difference_inside_the_spread_is_a_tie():
    race = race_of(entrant("a", 2.00, 2.10), entrant("b", 2.13, 2.15), entrant("c", 2.30, 2.31))
    assert [race_figures.place(race, each) for each in race.entrants] == [1, 1, 3]
    assert "a tie: a, b are too close" in str(race_figures.verdict(race))
    steadier = race_of(entrant("a", 2.04, 2.06), entrant("b", 2.08, 2.09))
    assert str(race_figures.verdict(steadier)).startswith("a wins with 2.050")


def test_loss_per_token_is_shown_to_mislead_only_when_it_does():
    short, long = entrant("short", 2.8, bytes_per_token=1.0), entrant("long", 2.2, bytes_per_token=4.0)
    assert "would pick short (1.94 against 6.10 for long)" in str(
        race_figures.loss_lesson(race_of(short, long))
    )
    assert (
        race_figures.loss_lesson(race_of(replace(short, runs=entrant("", 2.0).runs), long)).key
        == "race.loss_differs"
    )
    assert race_figures.loss_lesson(race_of(short)).key == "race.loss_same_split"


def test_figures_plot_the_rows_and_keep_names_as_text():
    race = race_of(entrant("<b>a</b>", 2.0, 2.1), entrant("b", 2.5, 2.6))
    drawn = race_figures.figure(race, "ko", Palette())
    plotted = [y for trace in drawn.data if "lines" in trace.mode for y in trace.y]
    assert plotted == [row["bits_per_byte"] for row in race_figures.rows(race)] == [2.0, 2.1, 2.5, 2.6]
    assert "<" not in drawn.data[0].name
    decision = recommend(survey_with(), KOREAN_ONLY)
    marks = [
        trace.x[0] for trace in figures.figure(decision, "ko", Palette()).data if trace.mode == "markers"
    ]
    assert marks == [row["vocab_size"] for row in figures.rows(decision)] == [6400, 10496, 8192]


@pytest.mark.parametrize(
    ("rows", "keep_weights", "trusted"), [(50257, True, False), (50257, False, True), (6464, True, True)]
)
def test_weights_of_another_tokenizer_get_no_recommendation(rows, keep_weights, trusted):
    model = parse_shape(
        b'{"model_type": "gpt2", "n_embd": 64, "n_layer": 2, "n_head": 2, "vocab_size": %d}' % rows, "a.json"
    )
    decision = recommend(survey_with(), Needs(model, keep_weights))
    assert decision.trusted == trusted
    assert ("own tokenizer" in str(wording.headline(decision))) != trusted
    assert recommend(survey_with(), Needs(replace(model, source="models/my/base"), keep_weights)).trusted


@pytest.mark.parametrize(
    ("changes", "rate", "choice", "trusted"),
    [
        ({"corpus_overlap": 0.3}, 0.5, "retrain", False),
        ({"corpus_overlap": 0.3}, 3.0, "keep", True),  # the changes lose in spite of their advantage
        ({"base_overlap": 0.3}, 3.0, "keep", False),
        (
            {"warnings": (msg("race.overlap", share=0.3),)},
            0.5,
            "retrain",
            False,
        ),  # as released versions stored it
        ({}, 1.9, "retrain", True),  # it saves 12%
        (
            {"corpus_overlap": 0.04},
            1.9,
            "keep",
            True,
        ),  # and the overlap could explain the 2% above the threshold
        ({"training_chars": 19_000}, 3.0, "keep", False),
        ({"training_chars": 10**5, "mixed_share": 0.9}, 3.0, "keep", False),
        ({"held_out_chars": 4_000}, 0.5, "retrain", False),
    ],
)
def test_overlap_and_too_little_text_withhold_the_recommendation(changes, rate, choice, trusted):
    decision = recommend(survey_with(rate, **changes), KOREAN_ONLY)
    assert (decision.choice, decision.trusted) == (choice, trusted)
    assert str(wording.headline(decision)).startswith("No recommendation") != trusted
