"""A long text in stretches gives what the whole text gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, normalizers, pre_tokenizers

from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.stretches import stretches

FRAGMENTS = [
    "학교",
    "ㅋ",
    "ㅠ",
    "\u1112",
    "\u1161",
    "\u11ab",
    "e",
    "\u0301",
    " ",
    "\n",
    "'s",
    "7",
    "!",
    "<|im_end|>",
]
TEXTS = st.lists(st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from([1, 1, 1, 2, 300])), max_size=10)


def words(pre_tokenizer):
    return lambda text: [word for word, _ in pre_tokenizer.pre_tokenize_str(text)]


PROCESSES = {
    "nfkc": normalizers.NFKC().normalize_str,
    "prefix space": words(pre_tokenizers.ByteLevel(add_prefix_space=True)),
    "digits in threes": words(pre_tokenizers.Split(Regex(r"\p{N}{1,3}|\s+"), "isolated")),
    "ids": lambda text: load_tokenizer("sample-1024").backend.encode(text).ids,
}


@pytest.mark.parametrize("name", PROCESSES)
@settings(max_examples=20)
@given(TEXTS)
def test_the_stretches_give_the_result_of_the_whole(name, runs):
    text, process = "".join(fragment * times for fragment, times in runs), PROCESSES[name]
    parts = list(stretches(text, process, 100))
    assert "".join(parts) == text
    assert [item for part in parts for item in process(part)] == list(process(text))


@pytest.mark.parametrize(("name", "unit"), [("prefix space", "학교에 갔다. "), ("nfkc", "학교에갔다")])
def test_ordinary_text_is_cut_near_the_length_asked_for(name, unit):
    assert max(map(len, stretches(unit * 1000, PROCESSES[name], 500))) < 520
