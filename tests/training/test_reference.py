"""The plain BPE against a case on paper, BpeTrainer and the engine."""

import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS, lab_tokenizer
from mmkit.training import reference
from mmkit.training.counting.counts import count_words
from mmkit.training.counting.word_counts import WordCounts
from mmkit.training.merges import learn_merges

# Few symbols, so that ties, runs and overlapping pairs are common.
BITS = [
    "a",
    "aa",
    "b",
    "ㅋ",
    "학",
    "한",
    "교",
    " ",
    "  ",
    "\n",
    "\t",
    "'s",
    "1",
    ".",
    "🤣",
    "ᚠ",
    "<|im_end|>",
]
texts = st.lists(st.sampled_from(BITS), max_size=30).map("".join)
corpora = st.lists(texts, min_size=1, max_size=4)


def as_bytes(merges):
    tokens = reference.vocabulary(merges)
    return [(tokens[left], tokens[right]) for left, right in merges]


def oracle(corpus, max_merges):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=259 + max_merges,
        special_tokens=list(SPECIAL_TOKENS),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(corpus, trainer)
    return tokenizer


def test_a_case_on_paper():
    # "ab" occurs 4 times. Then " ab" and "abc" tie at 2, and the space has the smaller id.
    merges = reference.train(["abc abc ab", "ab"], 100)
    assert as_bytes(merges) == [(b"a", b"b"), (b" ", b"ab"), (b"ab", b"c"), (b" ab", b"c")]
    assert reference.encode("ab abc", merges) == [259, 262]


def test_its_own_example_runs():
    assert doctest.testmod(reference) == (0, 3)


def test_a_run_is_merged_from_the_left():
    assert reference.merge((5, 5, 5), (5, 5), 300) == (300, 5)
    assert reference.count_pairs({(5, 5, 5): 2}) == {(5, 5): 4}


@pytest.mark.parametrize("corpus", [[], [""], ["a"], ["a.1"]])
def test_without_pairs_there_are_no_merges(corpus):
    assert reference.train(corpus, 10) == []


@given(corpora, st.integers(0, 80), texts)
def test_it_equals_bpe_trainer(corpus, max_merges, text):
    merges, trained = reference.train(corpus, max_merges), oracle(corpus, max_merges)
    assert lab_tokenizer("plain", as_bytes(merges)).source == trained.to_str(pretty=True)
    trained.encode_special_tokens = True
    assert reference.encode(text, merges) == trained.encode(text).ids


@given(corpora)
def test_it_equals_the_engine_with_its_counts(corpus):
    words = {}
    for word in (word for text in corpus for word in reference.words_of(text)):
        spelt = b"".join(reference.BASE[id_] for id_ in word)
        words[spelt] = words.get(spelt, 0) + 1
    rounds = list(reference.rounds(corpus))
    pairs = as_bytes([winner for winner, _ in rounds])
    plain = [(*pair, counts[winner]) for pair, (winner, counts) in zip(pairs, rounds, strict=True)]
    assert learn_merges(WordCounts.from_mapping(words), 10_000) == plain


def test_all_three_agree_on_korean_prose():
    prose = [text for batch in Corpus().batches("val") for text in batch.texts]
    pairs = as_bytes(reference.train(prose, 60))
    assert [merge[:2] for merge in learn_merges(count_words(Corpus(), "val"), 60)] == pairs
    assert lab_tokenizer("plain", pairs).source == oracle(prose, 60).to_str(pretty=True)


@given(corpora, st.text())
def test_any_text_comes_back(corpus, text):
    merges = reference.train(corpus, 30)
    assert reference.decode(reference.encode(text, merges), merges) == text


def test_a_fragment_decodes_as_hex():
    assert reference.decode(reference.encode("학", [])[:2], []) == r"\xed\x95"
