"""The table of words against a Counter."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmkit.progress import silent
from mmkit.training import compiled
from mmkit.training.counting import table
from mmkit.training.counting.word_counts import WordCounts, joined, packed

# Words are compared eight bytes at a time, so these differ in one byte or in length, at every place up to 35.
WORDS = st.builds(
    lambda *parts: b"".join(parts),
    *[st.integers(0, 17).map(bytes), st.sampled_from([b"\0", b"\xff"]), st.integers(0, 17).map(bytes)],
)
ROWS = st.lists(st.tuples(WORDS, st.sampled_from([1, 2, 2**16 - 2, 2**16 - 1, 2**16, 2**40])), min_size=1)


@pytest.fixture(autouse=True)
def _compiled():
    compiled.load(*table.KERNELS, progress=silent)


@pytest.mark.parametrize("tags_collide", [False, True])
@given(ROWS)
def test_words_are_added_up_and_ordered_by_count_and_then_by_hash(tags_collide, rows):
    words, exact = table.WordTable(), Counter()
    for word, count in rows * 2:
        exact[word] += count
    chunk = WordCounts(*packed([word for word, _ in rows]), np.array([count for _, count in rows]))
    with pytest.MonkeyPatch.context() as patch:
        if tags_collide:
            patch.setattr(table._tag_words, "run", lambda text, bounds, tags: tags.fill(7))
        words.add(chunk)
        words.add(chunk)
    ordered = joined(table.most_frequent_first(words.words, lambda: None))
    assert dict(ordered.items()) == exact
    keys = list(zip((-ordered.counts).tolist(), table.hash_words(ordered).tolist(), strict=True))
    assert keys == sorted(keys)
