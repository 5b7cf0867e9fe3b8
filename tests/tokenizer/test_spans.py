import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.tokenizer.spans import from_pieces, split
from tests.tokenizer.kinds import KINDS, LOSSLESS_KINDS, kind

BITS = [
    "안녕",
    "하세요",
    "the",
    " ",
    "  ",
    "\n",
    "\t",
    "똠",
    "ㅋㅠ",
    "㈜",
    "😀",
    "é",
    "e\u0301",
    "\u1112\u1161\u11ab",
    "\x00",
]
BITS += [
    "<s>",
    "<m>",
    "<unk>",
    "<|im_start|>",
    "3·1",
    "▁",
    "##",
    "<0x41>",
    "\ufffd",
    "\u200d",
    "ﬁ",
    "İ",
    "\u3000",
    "7",
]
TEXTS = st.lists(st.sampled_from(BITS) | st.text(max_size=2), max_size=12).map("".join)
HUB = ["openai-community/gpt2", "google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base"]


def shape(cut):
    return [(span.text, len(span.ids), span.mark) for span in cut.spans]


def check_cover(tokenizer, text):
    cut = split(tokenizer, text)
    assert cut.ids == tokenizer.backend.encode(text, add_special_tokens=False).ids
    assert "".join(span.text for span in cut.spans) == text
    assert [id_ for span in cut.spans for id_ in span.ids] == cut.ids
    assert all(span.text for span in cut.spans)
    assert cut.lossless == (tokenizer.backend.decode(cut.ids, skip_special_tokens=False) == text)
    for span in cut.spans:
        if span.mark is None:
            assert b"".join(cut.pieces[id_] for id_ in span.ids).strip(b" ") == span.text.encode().strip(b" ")
    return cut


@pytest.mark.parametrize("name", KINDS)
@given(TEXTS)
def test_spans_cover_the_text_and_the_ids_once_each(name, text):
    check_cover(kind(name), text)


@pytest.mark.parametrize("hub_id", HUB)
def test_published_tokenizers(hub, hub_id):
    tokenizer = hub(hub_id)
    given(TEXTS)(lambda text: check_cover(tokenizer, text) and None)()
    cut = check_cover(tokenizer, "오늘 날씨가 좋습니다")
    assert (cut.lossless, cut.marks) == (True, {})


@pytest.mark.parametrize("name", LOSSLESS_KINDS)
@given(TEXTS)
def test_a_span_is_as_short_as_it_can_be(name, text):
    cut = split(kind(name), text)
    assert cut.lossless and not cut.damage
    for span in cut.spans:
        for length in range(1, len(span.ids)):
            with pytest.raises(UnicodeDecodeError):
                b"".join(cut.pieces[id_] for id_ in span.ids[:length]).decode()


def test_each_syllable_stands_once_over_its_bytes(minimind):
    cut = split(minimind, "안녕")
    assert shape(cut) == [("안", 3, None), ("녕", 3, None)]
    assert cut.tokens == ["⟨EC⟩", "⟨95⟩", "⟨88⟩", "⟨EB⟩", "⟨85⟩", "⟨95⟩"]


def test_a_token_that_straddles_two_characters_joins_them():
    data = "안녕!".encode()
    cut = from_pieces("paper", [0, 1, 2, 3], [data[:2], data[2:4], data[4:6], data[6:]])
    assert shape(cut) == [("안녕", 3, None), ("!", 1, None)]


def test_typed_text_is_not_composed(minimind):
    decomposed = split(minimind, unicodedata.normalize("NFD", "한국어 공부"))
    assert (len(decomposed.text), len(decomposed.ids)) == (14, 40)
    assert len(split(minimind, "한국어 공부").ids) == 14


def test_a_special_token_is_one_id_unless_literal():
    text = "<|im_start|>a"
    assert shape(split(kind("bytes"), text)) == [("<|im_start|>", 1, "special"), ("a", 1, None)]
    literal = split(kind("bytes"), text, literal_special=True)
    assert (len(literal.ids), literal.marks, literal.lossless) == (13, {}, True)


@pytest.mark.parametrize(
    ("name", "text", "marked"),
    [
        ("wordpiece", "안녕 똠얌꿍", [("똠얌꿍", "unknown")]),
        ("wordpiece", "the\ncat", [("\n", "dropped")]),
        ("wordpiece", "the cat", []),
        ("wordpiece", "<unk>", [("<unk>", "special")]),
        ("uncased", "The", [("The", "changed")]),
        ("roberta", "the  cat ①", [("①", "changed")]),
        ("stripping", " cat7", [(" ", "dropped"), ("7", "dropped")]),
        ("metaspace", "the  cat", [(" ", "dropped")]),
        ("metaspace", "the 똠", [("똠", "unknown")]),
        ("byte-fallback", "안녕 똠", []),
        ("word-ends", "the cat", []),
        ("prefix-space", "안녕 똠", []),
    ],
)
def test_damage_is_marked_where_it_happens(name, text, marked):
    assert [(span.text, span.mark) for span in split(kind(name), text).spans if span.mark] == marked


def test_an_added_token_that_decodes_wrongly_is_lossy():
    assert [str(message) for message in split(kind("added"), "3·1").damage] == ["Does not give the text back"]


def test_a_lone_surrogate_does_no_harm():
    assert split(kind("bytes"), "좋\ud83d").text == "좋\ufffd"


@pytest.mark.parametrize("name", ["sample-1024", "byte-unigram", "wordpiece", "metaspace"])
def test_long_text_is_counted_whole_and_spanned_in_part(name):
    text = "안녕하세요 똠 the cat " * 200
    whole, part = split(kind(name), text), split(kind(name), text, max_span_chars=100)
    assert (part.ids, part.lossless) == (whole.ids, whole.lossless)
    assert 80 < part.spanned_chars <= 100
    assert part.spans == whole.spans[: len(part.spans)]


@pytest.mark.parametrize("name", ["sample-1024", "wordpiece"])
def test_a_notebook_draws_every_token_and_no_markup(name):
    cut = split(kind(name).changed(name="<u>"), "똠 <script>alert(1)</script> $x$")
    html = cut._repr_html_()
    assert list(map(int, re.findall(r'data-token-id="(\d+)"', html))) == cut.ids
    assert not re.search("<script|<u>|\ufffd", html)
    assert html.count("똠") == 1


def test_a_notebook_says_when_it_draws_a_part():
    assert "the first 2,000 of 3,000 characters" in split(kind("bytes"), "a" * 3000)._repr_html_()
