import random

import pytest
from tokenizers import Regex, pre_tokenizers

from mmkit.tokenizer.bytelevel import lab_tokenizer
from mmkit.tokenizer.stretches import stretches
from tests.tokenizer.kinds import KINDS, LINES, kind

AWKWARD = ["  ", "\n", " \n ", "<s>", " <m> ", "ㅋㅋㅋㅋ", "1234567", "'s", " ́", "한", "😀", "´"]


def joined_ids(tokenizer, parts):
    return [id_ for part in parts for id_ in tokenizer.encode(part)]


@pytest.mark.parametrize("name", KINDS)
def test_stretches_give_the_ids_of_the_whole(name):
    tokenizer, chance = kind(name), random.Random(0)
    text = "".join(chance.choices([*" ".join(LINES).split(), *AWKWARD, *" " * 20], k=1200))
    parts = list(stretches(text, tokenizer.encode, 300))
    assert len(parts) > 4
    assert joined_ids(tokenizer, parts) == tokenizer.encode(text)


def test_text_without_spaces_is_cut_between_tokens():
    tokenizer, text = kind("sample-1024"), "".join(random.Random(0).choices(["습니다", "한국", "어"], k=2000))
    parts = list(stretches(text, tokenizer.encode, 500))
    assert max(map(len, parts)) < 1000
    assert joined_ids(tokenizer, parts) == tokenizer.encode(text)


@pytest.mark.parametrize("text", ["a" * 3001, "x" + "ab" * 1500, "b" + "a" * 3000, "ab " * 1000])
def test_a_run_keeps_the_tokens_that_its_start_decides(text):
    tokenizer = lab_tokenizer("runs", [(b"a", b"a"), (b"a", b"b"), (b"ab", b"ab"), (b"aa", b"aa")])
    assert joined_ids(tokenizer, stretches(text, tokenizer.encode, 501)) == tokenizer.encode(text)


def test_words_can_be_the_units():
    cutter = pre_tokenizers.Split(Regex(r"\d{1,3}"), "isolated")

    def words(text):
        return [word for word, _ in cutter.pre_tokenize_str(text)]

    chance = random.Random(0)
    text = "".join(chance.choices("0123456789", k=2000)) + " 끝" * 500
    assert [word for part in stretches(text, words, 400) for word in words(part)] == words(text)


def test_a_short_text_is_not_tried():
    assert list(stretches("짧은 글", None)) == ["짧은 글"]
