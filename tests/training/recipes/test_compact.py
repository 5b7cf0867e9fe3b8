"""The compact recipe: its steps against naive versions, and the tokens that it saves."""

from collections import Counter
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.languages.parallel_text import ntrex
from mmkit.progress import silent
from mmkit.tokenizer.bytelevel import stored_bytes
from mmkit.tokenizer.spans import split
from mmkit.training import compiled
from mmkit.training.recipes import compact
from mmkit.training.recipes.candidates import LOOSE, MAX_LINE_CHARS, MAX_TOKEN_CHARS, Lines, find_candidates
from mmkit.training.recipes.compact import sample
from mmkit.training.recipes.savings import add_savings, savings, topics_of
from mmkit.training.train import TrainOptions, train

TEXTS = st.lists(st.text("가각나 aé😀", min_size=1, max_size=16), min_size=1, max_size=4)


def candidates_of(lines, limit=10_000, min_count=0):
    found = find_candidates(lines, limit, min_count, silent)
    return found, [found.spelt(row, lines.text) for row in range(LOOSE, len(found))]


def fewest_tokens(text, vocabulary):
    data = text.encode()
    best = [0] + [inf] * len(data)
    for stop in range(1, len(data) + 1):
        starts = (
            at for at in range(max(stop - 48, 0), stop) if at == stop - 1 or data[at:stop] in vocabulary
        )
        best[stop] = 1 + min(best[at] for at in starts)
    return best[-1]


@given(st.lists(st.text("가 \n", max_size=30) | st.just("가" * 1200 + "\n" * 20), max_size=4))
def test_lines_hold_the_whole_text_and_end_at_line_breaks(texts):
    lines = Lines.of(texts)
    assert "".join(lines.alphabet[letter] for letter in lines.letters) == lines.text == "".join(texts)
    for start, length in zip(lines.offsets[:-1], lines.lengths, strict=True):
        assert 0 < length <= MAX_LINE_CHARS
        assert "\n" not in lines.text[start : start + length].rstrip("\n")


@given(TEXTS, st.integers(1, 40))
def test_candidates_are_the_most_frequent_strings(texts, limit):
    counts = Counter(
        text[at : at + size]
        for text in texts
        for size in range(2, MAX_TOKEN_CHARS + 1)
        for at in range(len(text) - size + 1)
    )
    eligible = sorted((count for text, count in counts.items() if count > 1 or len(text) <= 3), reverse=True)
    found, spelt = candidates_of(Lines.of(texts), limit)
    longer = {
        token.decode(): count
        for token, chars, count in zip(spelt, found.chars[LOOSE:], found.count[LOOSE:], strict=True)
        if chars > 1
    }
    assert len(set(spelt)) == len(spelt)
    assert longer.items() <= counts.items()
    assert sorted(longer.values(), reverse=True) == eligible[:limit]


@given(st.text("가각나 aé😀", min_size=1, max_size=12), st.randoms())
def test_a_saving_is_the_difference_that_one_token_makes(text, random):
    compiled.load(add_savings, progress=silent)
    lines = Lines.of([text])
    found, spelt = candidates_of(lines)
    drawn = [random.random() < 0.5 for _ in spelt]
    chances = np.array([1] * LOOSE + drawn, float)
    saved = savings(found, chances, lines, np.ones(1, np.float32), np.zeros(1, np.int32), 0)[LOOSE:, 0]
    vocabulary = {token for token, is_in in zip(spelt, drawn, strict=True) if is_in}
    for token, count, saving in zip(spelt, found.count[LOOSE:], saved, strict=True):
        if count == 1:  # several occurrences are judged one at a time
            assert saving == fewest_tokens(text, vocabulary - {token}) - fewest_tokens(
                text, vocabulary | {token}
            )


def test_lines_of_unlike_text_get_different_topics():
    random = np.random.default_rng(0)
    texts = [
        "".join(random.choice(list(letters), 40)) for letters in ("가나다라", "abcd") for _ in range(500)
    ]
    topics = topics_of(Lines.of(texts), silent)
    assert not set(topics[:500]) & set(topics[500:])


def test_a_sample_is_even_and_the_same_in_any_order():
    texts = [f"{number:010}" for number in range(2000)]
    taken = sample([texts[at : at + 50] for at in range(0, 2000, 50)], 2000)
    assert taken.texts == sample([texts[::-1]], 2000).texts
    assert (len(taken.texts), taken.share) == (200, 0.1)
    assert 70 < sum(int(text) < 1000 for text in taken.texts) < 130


def test_repeats_do_not_make_a_corpus_too_large():
    taken = sample([["같은 줄", "다른 줄"] * 50] * 9, 100)
    assert (sorted(taken.texts), taken.share) == (["같은 줄", "다른 줄"], 1)


def test_a_large_corpus_is_sampled_only_if_it_may(monkeypatch):
    monkeypatch.setattr(compact, "MAX_CHARS", 5000)
    chars = sum(map(len, Corpus().texts("all")))
    assert train(500, options=TrainOptions(recipe="compact")).info["used_share"] == pytest.approx(
        5000 / chars
    )
    with pytest.raises(InputError, match="so large a corpus"):
        train(500, options=TrainOptions(recipe="compact"), may_drop=False)


def test_the_file_is_repeatable_and_takes_the_shortest_path():
    tokenizer = train(1024, options=TrainOptions(recipe="compact"))
    assert tokenizer.source == train(1024, options=TrainOptions(recipe="compact")).source
    vocabulary = set(map(stored_bytes, tokenizer.backend.get_vocab()))
    for text in list(Corpus().texts("val"))[::10]:
        assert len(tokenizer.encode(text)) == fewest_tokens(text, vocabulary)
        assert list(split(tokenizer, text).ids) == tokenizer.encode(text)


@pytest.mark.parametrize("size", [384, 1024, 6400])
def test_fewer_tokens_than_minimind_on_the_sample(size):
    texts = list(Corpus().texts("val"))
    ours = train(size, options=TrainOptions(recipe="compact"))
    assert ours.vocab_size == size
    assert ours.count_tokens(texts) < 0.97 * train(size).count_tokens(texts)


def test_fewer_tokens_than_minimind_on_real_text(lab_corpus, pinned_data, expected):
    ours, minimind = train(6400, lab_corpus, TrainOptions(recipe="compact")), train(6400, lab_corpus)
    news = ntrex().sentences["ko"]
    assert ours.count_tokens(news) < 0.96 * minimind.count_tokens(news)
    assert (
        ours.count_tokens(list(lab_corpus.texts("val")))
        < 0.97 * expected["validation_tokens_by_vocab_size"]["6400"]
    )
