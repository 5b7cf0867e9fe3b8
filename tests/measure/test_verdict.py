"""The rule that names a winner, on scores that can be checked on paper."""

import pytest

from mmkit.i18n import LANGUAGES, msg
from mmkit.measure.verdict import MIN_CHARS, Contender, judge, leaders

A, B = Contender("a", 1000), Contender("b", 2000)


@pytest.mark.parametrize(
    ("contenders", "outcome", "names"),
    [
        ([B, A], "winner", "a"),
        ([A], "alone", ""),
        ([A, B, Contender("c", 1000)], "tie", "ac"),
        ([Contender("c", 1005), A, B], "tie", "ac"),
        ([Contender("c", 1006), A], "winner", "a"),
        ([A, Contender("c", 1100, noise=100)], "tie", "ac"),
        ([A, Contender("c", 1101, noise=100)], "winner", "a"),
        ([Contender("c", 500, lossless=False), A, B], "winner", "a"),
        ([Contender("c", 500, lossless=False), Contender("d", 900, lossless=False)], "lossy", ""),
        ([Contender("c", 500, overlap=0.06), A], "overlap", ""),
        ([Contender("c", 1001, overlap=0.9), A], "winner", "a"),
        ([Contender("c", 500, overlap=0.05), A], "winner", "c"),
        ([Contender("c", 970, overlap=0.04), A], "tie", "ca"),
        ([Contender("c", 970, overlap=0.04), Contender("d", 1000, overlap=0.04)], "winner", "c"),
        ([Contender("c", 0), Contender("d", 0)], "tie", "cd"),
    ],
)
def test_outcomes(contenders, outcome, names):
    verdict = judge(contenders, MIN_CHARS)
    assert (verdict.outcome, "".join(each.name for each in verdict.leaders)) == (outcome, names)
    assert (verdict.winner is None) == (verdict.reason is not None) == (outcome != "winner")
    assert verdict.withheld == (outcome in ("lossy", "overlap"))
    assert outcome == "winner" or all(verdict.reason.render(language) for language in LANGUAGES)


def test_too_little_text_names_no_winner_but_the_plain_fact_stands():
    verdict = judge([A, B], MIN_CHARS - 1)
    assert (verdict.outcome, verdict.leaders, verdict.withheld) == ("too_little_text", (), True)
    assert "4,999" in str(verdict.reason) and "5,000" in str(verdict.reason)
    assert leaders([B, A]) == (A,)


def test_the_callers_doubt_is_the_reason():
    doubt = msg("measure.no_text")
    verdict = judge([A, B], MIN_CHARS, doubt)
    assert (verdict.winner, verdict.reason, verdict.withheld) == (None, doubt, True)
