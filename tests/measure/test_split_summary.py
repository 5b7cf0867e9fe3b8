import unicodedata

from mmkit.measure.split_summary import headline, notices
from mmkit.tokenizer.bytelevel import lab_tokenizer
from mmkit.tokenizer.spans import split
from tests.tokenizer.kinds import kind

PAPER = lab_tokenizer("paper", [(b"\xeb", b"\x98")])  # two of the three bytes of 똠


def cuts(text, *tokenizers, **options):
    return [split(kind(t) if isinstance(t, str) else t, text, **options) for t in tokenizers]


def test_the_ratio_is_longest_over_shortest_in_any_order():
    sentence = "For 2 characters, bytes needs 6 tokens: 1.50× the 4 tokens of paper."
    assert (
        str(headline(cuts("똠똠", "bytes", PAPER))) == str(headline(cuts("똠똠", PAPER, "bytes"))) == sentence
    )


def test_a_tie_one_tokenizer_and_no_text():
    assert (
        str(headline(cuts("a", "bytes", PAPER)))
        == "A tie: bytes and paper both cut 1 character into 1 token."
    )
    assert str(headline(cuts("똠", PAPER))) == "paper cuts 1 character into 2 tokens: 0.50 chars/token."
    assert headline(cuts("", "bytes", PAPER)).key == "split.empty"


def test_a_lossy_split_never_wins_unmarked():
    three = cuts("똠똠", "bytes", PAPER, "wordpiece")
    assert "wordpiece" not in str(headline(three))
    assert [(note.key, note.params) for note in notices(three)] == [
        ("split.false_win", {"names": "wordpiece"})
    ]
    assert "wordpiece (which loses text)" in str(headline(cuts("똠똠", "bytes", "wordpiece")))


def test_a_text_that_is_dropped_whole_divides_nothing_by_zero():
    assert str(headline(cuts("\n", "bytes", "wordpiece"))).startswith("bytes cuts 1 character into 1 token")


def test_decomposed_hangul_is_noticed_and_nothing_else_is():
    (note,) = notices(cuts(unicodedata.normalize("NFD", "한국어 공부"), "bytes"))
    assert (note.key, note.params) == ("split.decomposed", {"chars": 14, "composed": 6})
    assert notices(cuts("한국어 ㅋㅋ \uf9e1 e\u0301", "bytes")) == []


def test_drawing_a_part_is_noticed():
    (note,) = notices(cuts("가" * 11, "bytes", max_span_chars=10))
    assert (note.key, note.params) == ("split.drawn_in_part", {"drawn": 10, "chars": 11})
    assert notices(cuts("가" * 10, "bytes", max_span_chars=10)) == []
