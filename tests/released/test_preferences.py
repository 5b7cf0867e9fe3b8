"""Only the app reads preferences.json, so this is the one file here that imports internals."""

from mmkit import Corpus
from mmkit.store.workspace import Workspace
from mmkit.ui.preferences import read_preferences


def test_the_preferences_open_whole(stored):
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
