from dataclasses import replace

import numpy as np
import pytest

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.curve import MAX_SOURCES, rare_by_size, token_counts, tokens_by_size, usage
from mmkit.model.config import SMALL, count_parameters, flops_per_token
from mmkit.size.tradeoff import Point, Series, SizeCurve, plotted_sizes
from mmkit.tokenizer.bytelevel import lab_tokenizer
from mmkit.tokenizer.core import Tokenizer

AB = lab_tokenizer("ab", [(b"a", b"b"), (b"ab", b"ab")])  # "ab" is id 259 and "abab" 260


def curve_of(tokens, rare=(0, 0, 0, 0)):
    """Four sizes from 259, for a text of 1,000 characters."""
    text = Series(1000, np.array([tokens[0]] * 259 + tokens))
    return SizeCurve(259, 300, text, text, {}, np.array([0] * 259 + list(rare)), 0.0)


def test_on_paper():
    texts = ["ababab", "<|im_end|>b"]  # abab·ab and two more; then ab·ab·ab; then six bytes
    assert tokens_by_size(AB, texts)[259:].tolist() == [8, 5, 4]
    assert rare_by_size(AB, token_counts(AB, texts), 2)[259:].tolist() == [0, 0, 2]


def test_counts_of_parts_add_up_and_stay_unchanged(monkeypatch):
    monkeypatch.setattr("mmkit.measure.chunks.CHUNK_CHARS", 1000)
    texts = ["abab" + "한" * 9] * 600  # more than one chunk
    counts = token_counts(AB, texts[:1]) + token_counts(AB, texts[1:])
    assert tokens_by_size(AB, counts).tolist() == tokens_by_size(AB, iter(texts)).tolist()
    assert counts.sum() == AB.count_tokens(texts)


def test_the_largest_sources_are_kept_and_the_rest_pooled(tmp_path):
    for number in range(MAX_SOURCES + 3):
        (tmp_path / f"{number:02}.txt").write_text("abab" * (number + 1), encoding="utf-8")
    used = usage(AB, Corpus(val=(str(tmp_path),)), "val")
    assert used.chars == {f"{n:02}": 4 * (n + 1) for n in range(3, MAX_SOURCES + 3)} | {"(other)": 24}
    assert used.total_counts[260] == sum(range(MAX_SOURCES + 4))


def test_a_long_record_never_reaches_the_library_whole(monkeypatch):
    lengths, encode_batch = [], Tokenizer.encode_batch
    monkeypatch.setattr(
        Tokenizer,
        "encode_batch",
        lambda self, texts: lengths.extend(map(len, texts)) or encode_batch(self, texts),
    )
    assert token_counts(AB, ["abab " * 60_000])[260] == 60_000
    assert 0 < max(lengths) < 100_000


def test_a_reference_is_overtaken_by_fewer_tokens_not_as_many():
    curve = curve_of([2000, 1000, 800, 800])
    assert [curve.overtakes(Point("x", 6400, rate)) for rate in (0.4, 1.0, 1.25)] == [259, 261, None]


def test_the_cheapest_size_is_the_last_that_shortens_the_text_enough():
    curve = curve_of([2000, 1000, 800, 800])
    each = [curve.reading(size, SMALL, 64).flops_per_char for size in range(259, 263)]
    assert curve.flops_per_char(SMALL, 64)[259:].tolist() == each
    assert curve.cheapest(SMALL, 64) == 261


def test_a_reading_follows_the_model_at_that_size():
    reading, model = curve_of([2000, 1000, 800, 800]).reading(261, SMALL, 64), replace(SMALL, vocab_size=261)
    assert (reading.chars_per_token, reading.chars_per_context) == (1.25, 80)
    assert reading.parameters == count_parameters(model)
    assert reading.flops_per_char == pytest.approx(flops_per_token(model, 64) * 0.8)
    with pytest.raises(InputError, match="from 259 to 262"):
        curve_of([2000, 1000, 800, 800]).reading(258, SMALL)


@pytest.mark.parametrize(
    ("rare", "size"), [((0, 0, 0, 0), None), ((0, 200, 0, 200), 262), ((0, 130, 131, 132), 261)]
)
def test_where_most_tokens_are_rare(rare, size):
    assert curve_of([4, 3, 2, 1], rare).mostly_rare_from() == size


def test_plotted_sizes_hold_both_ends_and_the_named_ones():
    sizes = plotted_sizes(259, 7001, 777, None, 9000)
    assert (sizes[0], sizes[-1]) == (259, 7001)
    assert {384, 512, 777, 1024, 6400} <= set(sizes)
    assert plotted_sizes(259, 259) == [259]
