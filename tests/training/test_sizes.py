import pytest

from mmkit.errors import InputError
from mmkit.training.sizes import parse_token_list, parse_tokens


@pytest.mark.parametrize(
    ("size", "spellings"),
    [
        (2000, ["2000", 2000, "2k", " 2 K ", "2,000", "2천", "２０００", "2000개"]),
        (32_000, ["32,000", "32 000", "32_000", "32k", "3.2만", "3만2천", "3만 2000"]),
        (6400, ["6.4k", "6,400"]),
        (10**6, ["1m", "1,000,000", "100만"]),
    ],
)
def test_a_size_is_understood_as_people_type_it(size, spellings):
    assert {parse_tokens(text) for text in spellings} == {size}


@pytest.mark.parametrize("text", ["", "k", "big", "32.000", "3,2", "1.2345k", "1e9", "2kb", "9" * 5000])
def test_what_is_no_size_or_is_ambiguous_is_refused(text):
    with pytest.raises(InputError, match="such as 6400"):
        parse_tokens(text)


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("384,512,1024", [384, 512, 1024]),
        ("384, 2k;6.4k,", [384, 2000, 6400]),
        ("512,1,024,6,400,32,000,128,000", [512, 1024, 6400, 32_000, 128_000]),
        ("100,512 1,000,000", [100, 512, 10**6]),
        ("", []),
    ],
)
def test_commas_in_a_list_separate_sizes_or_thousands(text, sizes):
    assert parse_token_list(text) == sizes
