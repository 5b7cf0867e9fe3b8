"""The public API: its names are a promise, and the examples in its manual run."""

import re
from pathlib import Path

import numpy as np
import pytest

import mmkit

MANUAL = (Path(__file__).resolve().parent.parent / "docs" / "api.md").read_text(encoding="utf-8")
PUBLIC = """SMALL Corpus InputError MiniMindConfig Tokenizer adapt check compare count_parameters doctor encode
    export extend grow_embedding handout lesson load_tokenizer
    measure_tokenizer new_model save_tokenizer split sweep
    train trim"""


def test_the_public_names_are_all_there_and_documented():
    assert sorted(mmkit.__all__) == sorted(PUBLIC.split())
    assert [name for name in mmkit.__all__ if getattr(mmkit, name) is None or f"`{name}" not in MANUAL] == []


def test_the_manuals_examples_run(pinned_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(example, names)
    assert names["ours"].vocab_size == 2048
    assert names["model"].model.embed_tokens.weight.shape == (6400 + 256, 128)
    assert all(step.ok for step in mmkit.check("my-lab"))


def test_a_split_draws_itself_and_keeps_text_as_text():
    split = mmkit.split("bytes", "<u>안</u>")
    assert len(re.findall("data-token-id=", split._repr_html_())) == len(split.ids) == 10
    assert "<u>" not in split._repr_html_()


def test_training_leaves_the_held_out_text_unseen(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(mmkit.Corpus().texts("train")), encoding="utf-8")
    corpus = mmkit.Corpus(train=tmp_path / "text.txt")
    assert mmkit.measure_tokenizer(mmkit.train(300, corpus), corpus).training_share == 0


def test_mistakes_are_input_errors():
    with pytest.raises(mmkit.InputError, match="259"):
        mmkit.train(100)
    with pytest.raises(mmkit.InputError, match="open-korean"):
        mmkit.train(300, "no-such-corpus")


def test_objects_and_names_can_stand_for_each_other(tmp_path):
    small = mmkit.train(np.int64(300), memory=2**30)
    assert mmkit.load_tokenizer(mmkit.save_tokenizer(small, tmp_path / "a")).vocab_size == 300
    assert mmkit.load_tokenizer(mmkit.save_tokenizer("bytes", tmp_path / "b")).vocab_size == 259
    with pytest.raises(mmkit.InputError, match="no token with id 300"):
        small.decode([5, 300])
