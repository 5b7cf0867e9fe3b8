import pytest

from mmkit.errors import InputError
from mmkit.tokenizer.ids import decoded, parse_ids, split_of_ids
from tests.tokenizer.kinds import kind


@pytest.mark.parametrize("text", ["1 87", "[1, 87]", "tensor([[ 1,\n 87]])", "1;87,"])
def test_ids_as_people_paste_them(text):
    assert parse_ids(text) == [1, 87]


@pytest.mark.parametrize("item", ["-100", "1.5", "안녕", "²", "9" * 5000])
def test_anything_else_is_named(item):
    with pytest.raises(InputError, match=f"“{item[:40]}” is not a token id"):
        parse_ids(f"1, {item}")


@pytest.mark.parametrize("name", ["sample-1024", "wordpiece", "byte-fallback"])
def test_ids_go_back_to_their_text(name):
    assert decoded(kind(name), kind(name).encode("안녕 the cat")) == "안녕 the cat"


def test_ids_cut_short_end_in_hex():
    ids = kind("bytes").encode("안녕")[:5]
    assert decoded(kind("bytes"), ids) == "안⟨EB 85⟩"
    spans = split_of_ids(kind("bytes"), ids).spans
    assert [(span.text, span.ids, span.mark) for span in spans] == [
        ("안", ids[:3], None),
        ("⟨EB 85⟩", ids[3:], "broken"),
    ]


def test_an_id_outside_the_vocabulary_is_refused():
    with pytest.raises(InputError, match="no id 259"):
        decoded(kind("bytes"), [5, 259])
