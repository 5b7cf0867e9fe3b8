"""What release c2ed76d stored opens whole."""

import json
from pathlib import Path

import pytest

import mmkit

WRITTEN = Path(__file__).with_name("c2ed76d")


def read(path):
    return json.loads(Path(path).read_bytes())


RECORDED = read(WRITTEN / "recorded.json")
SAVED = [path for path in RECORDED["tokenizers"] if path.startswith("workspace/")]


def assert_holds(new, old):
    """`new` has every value of `old`, and perhaps more keys."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


@pytest.mark.parametrize("path", RECORDED["tokenizers"])
def test_a_tokenizer_gives_the_same_ids(stored, path):
    tokenizer = mmkit.load_tokenizer(path)
    ids = tokenizer.encode(RECORDED["text"])
    now = {"vocab_size": tokenizer.vocab_size, "ids": ids, "decoded": tokenizer.decode(ids)}
    assert now == RECORDED["tokenizers"][path]


@pytest.mark.parametrize("path", SAVED)
def test_a_saved_tokenizer_opens_by_name_and_loses_nothing(stored, path):
    old, new = stored / path, stored / "again"
    mmkit.save_tokenizer(old.name, new)
    record = read(old / "mmkit.json")
    assert_holds(read(new / "mmkit.json"), {key: record[key] for key in ("vocab_size", "sha256", "info")})
    assert_holds(read(new / "tokenizer_config.json"), read(old / "tokenizer_config.json"))
    for name in set(record["files"]) - {"mmkit.json", "tokenizer_config.json"}:
        assert (new / name).read_bytes() == (old / name).read_bytes(), name
    its_training_text = mmkit.Corpus(val="export/data/pretrain.jsonl")
    assert mmkit.measure_tokenizer(old.name, its_training_text).training_share == 1


def test_the_extension_grows_a_model(stored):
    model = mmkit.new_model({"hidden_size": 32, "num_hidden_layers": 1, "vocab_size": 1024})
    assert mmkit.grow_embedding(model, "extended").model.embed_tokens.weight.shape == (1056, 32)


def test_the_counts_train_the_tokenizer_that_their_text_did(mm, stored):
    assert mm("train", 384, "again", "--train", "counts.parquet").status == 0
    assert (
        read("again/tokenizer.json")["model"]
        == read("workspace/tokenizers/minimind-384/tokenizer.json")["model"]
    )
    assert (
        mmkit.measure_tokenizer("again", mmkit.Corpus(val="export/data/pretrain.jsonl")).training_share == 1
    )


def test_the_export_passes_its_check(mm, stored):
    ran = mm("check", "export", "--json")
    files = """minimind_vocab.json borrowed.json tokenizer.json chat_ids.json own.json sweep.json
        embed_share.json report.md manifest.json"""
    assert ran.status == 0
    assert {step["file"] for step in ran.json if step["ok"] and not step["findings"]} >= set(files.split())


def test_a_new_export_replaces_the_old_one_and_takes_each_result_whole(mm, stored):
    ran = mm("lab", "--out", "export", "--borrowed", "sample-1024", "--json")
    assert ran.status == 0, ran.err
    outputs = read(WRITTEN / "export/manifest.json")["outputs"]
    # Which tokenizer is the last trained depends on file times, which git does not keep.
    assert set(ran.json["files"]) >= {name for name in outputs if not name.startswith("last_trained/")}
    assert list(stored.glob("export/**/*.edited-*")) == []
    for kind in ("decision", "parity", "race"):
        old = read(WRITTEN / f"workspace/results/{kind}.json")
        assert_holds(read(f"export/results/{kind}.json")["result"], old["result"])
