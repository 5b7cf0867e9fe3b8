"""What the token view is told to draw."""

import json

import pytest

from mmkit.tokenizer.spans import split
from mmkit.views.tokens import view_json
from tests.tokenizer.kinds import kind


@pytest.mark.parametrize(
    ("names", "marked"),
    [
        (("bytes", "sample-1024"), [False, True]),
        (("bytes", "bytes"), [False, False]),  # a tie
        (("bytes", "uncased"), [False, False]),  # the shorter split loses text, and the other has no rival
        (("bytes", "uncased", "sample-1024"), [False, False, True]),
    ],
)
def test_only_a_lossless_split_that_beats_a_rival_has_the_fewest_tokens(names, marked):
    splits = [split(kind(name), "The 안녕하세요") for name in names]
    rows = json.loads(view_json(splits, "en", ["red"] * len(names)))["rows"]
    assert [row["fewest"] for row in rows] == marked
