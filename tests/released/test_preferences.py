"""Only the app reads preferences.json, so this is the one file here that imports internals."""

import pytest

from mmkit import Corpus
from mmkit.store.workspace import Workspace
from mmkit.ui.preferences import read_preferences


@pytest.mark.parametrize("release", ["c2ed76d"])
def test_the_first_preferences_open_whole(stored):
    preferences = read_preferences(Workspace())
    assert preferences.borrowed == "sample-1024"
    assert preferences.corpus == Corpus(
        train="texts/train.jsonl",
        val="texts/val.jsonl",
        field="body",
        raw=True,
        skip_bad=True,
        fraction=0.5,
        seed=7,
    )


@pytest.mark.parametrize("release", ["b30d5fc"])
def test_preferences_with_a_mix_and_reading_options_open_whole(stored):
    preferences = read_preferences(Workspace())
    assert preferences.borrowed == "mixed"
    assert preferences.corpus == Corpus(
        mix={"texts/news.txt": 2, "texts/chat.txt": 1},
        val="texts/chat.txt",
        field=["title", "body"],
        format="text",
        encoding="utf-8",
        record="paragraph",
        header=True,
        group_by="kind",
        raw=True,
        skip_bad=True,
        fraction=0.5,
        seed=7,
    )
