"""The engine against BpeTrainer."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import decoders, models, pre_tokenizers, trainers

from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS, lab_tokenizer, stored_bytes
from mmkit.training import pairs
from mmkit.training.counting.counts import WordCounts, count_words
from mmkit.training.counting.cutting import Cutter
from mmkit.training.counting.table import cutting_tasks, tally
from mmkit.training.counting.word_counts import joined
from mmkit.training.merges import Merge, byte_level_start, learn_merges

FRAGMENTS = [
    *("a", "aaaa", "ab", "ㅋ", "ㅋㅋㅋ", "한국어", "는", "똠", "1", "2026", "!", "…"),
    *(" ", "  ", "\n", "\r\n", "\t", "\u3000", "\xa0", "\x85", "\x1c", "\x00"),
    *("'s", "'ll", "'re", "'", "'T", "👍🏽", "👨‍👩‍👧", "ᚠᚢ", "𐌰", "ꯃ", "漢", "한", *SPECIAL_TOKENS),
]
TEXTS = st.lists(
    st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), max_size=25).map("".join)
)


def bpe_trainer_file(texts, vocab_size, min_frequency=0):
    oracle = tokenizers.Tokenizer(models.BPE())
    oracle.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    oracle.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=min_frequency,
        special_tokens=list(SPECIAL_TOKENS),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    oracle.train_from_iterator(texts, trainer)
    return oracle.to_str(pretty=True)


def counted(texts):
    tasks = cutting_tasks([(list(map(str.encode, texts)), np.ones(len(texts), np.int64))], Cutter(None))
    return joined(tally(tasks, 2**30, None, lambda step: None))


def tokenizer_of(merges):
    return lab_tokenizer("test", [(merge.left, merge.right) for merge in merges])


def test_a_case_that_can_be_checked_on_paper():
    words = WordCounts.from_mapping({b"low": 5, b"lot": 2, b"owl": 1, b"aaa": 2})
    assert learn_merges(words, 100) == [
        Merge(b"l", b"o", 7),
        Merge(b"lo", b"w", 5),
        Merge(b"a", b"a", 4),  # twice in each "aaa", though only one can be merged
        Merge(b"lo", b"t", 2),  # a tie, which the older token wins
        Merge(b"aa", b"a", 2),
        Merge(b"o", b"w", 1),
        Merge(b"ow", b"l", 1),
    ]
    assert len(learn_merges(words, 100, min_frequency=2)) == 5
    assert learn_merges(words, 0) == learn_merges(WordCounts.from_mapping({}), 9) == []


@given(TEXTS, st.integers(0, 300), st.sampled_from([0, 0, 1, 2, 5]))
def test_equals_bpe_trainer(texts, max_merges, min_frequency):
    merges = learn_merges(counted(texts), max_merges, min_frequency=min_frequency)
    assert tokenizer_of(merges).source == bpe_trainer_file(texts, 259 + max_merges, min_frequency)


@given(st.lists(st.text("ab", max_size=60), max_size=12))
def test_runs_and_ties_equal_bpe_trainer(texts):
    assert tokenizer_of(learn_merges(counted(texts), 500)).source == bpe_trainer_file(texts, 759)


@pytest.mark.parametrize("kept_pairs", [1, 20])
def test_a_heap_too_small_for_the_pairs_changes_nothing(monkeypatch, kept_pairs):
    texts = list(Corpus().texts("val"))[:15]
    monkeypatch.setattr(pairs, "KEPT_PAIRS", kept_pairs)
    assert tokenizer_of(learn_merges(counted(texts), 600)).source == bpe_trainer_file(texts, 859)


def test_equals_bpe_trainer_on_real_korean_at_32000(lab_corpus):
    merges = learn_merges(count_words(lab_corpus, "train"), 32000 - 259)
    assert tokenizer_of(merges).source == bpe_trainer_file(lab_corpus.texts("train"), 32000)


def test_40000_syllables_without_a_space_take_linear_work(monkeypatch):
    rng = random.Random(0)
    text = "".join(chr(0xAC00 + rng.randrange(11172)) for _ in range(40_000))
    words, visited, pop = counted([text]), [], pairs.PairIndex.pop

    def counting_pop(index):
        best = pop(index)
        visited.append(index._popped[2] - index._popped[1])
        return best

    monkeypatch.setattr(pairs.PairIndex, "pop", counting_pop)
    merges = learn_merges(words, 6000)
    assert len(merges) == 6000
    assert sum(visited) < len(text.encode())  # where BpeTrainer walks the whole word for each merge
    assert tokenizer_of(merges[:20]).source == bpe_trainer_file([text], 279)


def test_counts_beyond_32_bits_are_exact():
    words = WordCounts.from_mapping({b"ab": 2**40, b"abc": 3, b"cd": 2**40 + 2})
    assert learn_merges(words, 2) == [Merge(b"a", b"b", 2**40 + 3), Merge(b"c", b"d", 2**40 + 2)]


@given(TEXTS, st.integers(0, 40))
def test_continuing_a_vocabulary_equals_never_having_stopped(texts, stop):
    words = counted(texts)
    merges = learn_merges(words, 80)
    assert (
        learn_merges(words, 80 - stop, start=byte_level_start(tokenizer_of(merges[:stop]))) == merges[stop:]
    )


@pytest.mark.parametrize("kept_pairs", [1, pairs.KEPT_PAIRS])
def test_refused_pairs_are_passed_over(monkeypatch, kept_pairs):
    monkeypatch.setattr(pairs, "KEPT_PAIRS", kept_pairs)
    words = WordCounts.from_mapping({b"abcdefg": 9, b"ahijklm": 8, b"xyz": 1})
    merges = learn_merges(words, 9, allow=lambda left, right: left.startswith(b"x"))
    assert merges == [Merge(b"x", b"y", 1), Merge(b"xy", b"z", 1)]


def test_each_count_is_the_pairs_frequency_at_that_moment():
    texts = list(Corpus().texts("val"))[:10]
    merges = learn_merges(counted(texts), 200)
    for done in (0, 50, 199):
        before, found = tokenizer_of(merges[:done]).backend, Counter()
        for encoding in before.encode_batch(texts):
            cut = list(zip(encoding.word_ids, map(stored_bytes, encoding.tokens), strict=True))
            found.update((a, b) for (word, a), (same, b) in pairwise(cut) if word == same)
        assert merges[done].count == found[merges[done][:2]] == max(found.values())


def test_progress_ends_on_the_merges_made_and_can_cancel():
    words, steps = WordCounts.from_mapping({b"abcd": 1}), []
    learn_merges(words, 2, progress=steps.append)
    assert (steps[-1].stage.key, steps[-1].done, steps[-1].total) == ("engine.merging", 2, 2)

    def cancel(step):
        if step.done:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        learn_merges(words, 2, progress=cancel)


def test_a_full_pool_of_positions_changes_nothing(monkeypatch):
    texts, builds, build = ["".join(random.Random(0).choices("abcdef", k=500))], [], pairs.PairIndex._build
    monkeypatch.setattr(pairs.PairIndex, "_build", lambda index: builds.append(build(index)))
    assert tokenizer_of(learn_merges(counted(texts), 500)).source == bpe_trainer_file(texts, 759)
    assert len(builds) > 1
