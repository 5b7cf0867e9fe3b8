import os
import shutil

import pytest

from mmkit import limits
from mmkit.corpus import open_korean
from mmkit.store import settings
from mmkit.store.cache import cache_entry
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.store.damage import DAMAGES

each_damage = pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)


@each_damage
def test_a_damaged_entry_is_a_miss_and_can_be_saved_again(workspace, damage):
    entry = cache_entry(workspace, "curves", "corpus", 300)
    for _ in range(2):
        assert entry.load_value(list[int]) is None
        entry.save_value([10**20] * 20)
        assert entry.load_value(list[int]) == [10**20] * 20
        damage(entry.path)


def test_an_entry_of_other_inputs_or_of_another_type_is_a_miss(workspace):
    one, other = (cache_entry(workspace, "curves", size) for size in (300, 400))
    one.save_value([1])
    shutil.copy(one.path, other.path)
    assert (one.load_value(list[int]), other.load_value(list[int])) == ([1], None)
    assert one.load_value(dict[str, int]) is None
    assert one.load(lambda stream: stream.read(), max_bytes=5) is None


def test_the_entry_that_was_used_longest_ago_makes_room(workspace, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COUNT_CACHE_BYTES", 250)
    entries = [cache_entry(workspace, "counts", number) for number in range(4)]
    for age, entry in enumerate(entries[:2]):
        entry.save_value("x" * 100)
        os.utime(entry.path, (age, age))
    entries[0].load_value(str)
    entries[2].save_value("x" * 100)
    entries[3].save_value("x" * 300)
    assert [entry.load_value(str) is not None for entry in entries] == [True, False, True, False]


@each_damage
def test_a_damaged_training_record_is_a_miss(tmp_path, damage):
    ours = load_tokenizer("sample-1024")
    save_tokenizer(ours, tmp_path / "one")
    damage(*(settings.cache_dir() / "trained").iterdir())
    assert load_tokenizer(tmp_path / "one").trained_on is None
    save_tokenizer(ours, tmp_path / "two")
    assert load_tokenizer(tmp_path / "one").trained_on.share_of(ours.trained_on) == 1


def test_a_damaged_prepared_corpus_is_built_again(pinned_data):
    path = open_korean.prepare()["val"]
    content = path.read_bytes()
    DAMAGES["flipped"](path)
    assert open_korean.prepare()["val"].read_bytes() == content
