"""What each release stored opens whole."""

import json
from pathlib import Path

import pytest

import mmkit

HERE = Path(__file__).parent
first = pytest.mark.parametrize("release", ["c2ed76d"])
second = pytest.mark.parametrize("release", ["b30d5fc"])


def read(path):
    return json.loads(Path(path).read_bytes())


RECORDED = {path.parent.name: read(path) for path in sorted(HERE.glob("*/recorded.json"))}
TOKENIZERS = [(release, path) for release, recorded in RECORDED.items() for path in recorded["tokenizers"]]
SAVED = [(release, path) for release, path in TOKENIZERS if path.startswith("workspace/tokenizers/")]


def migrated(stored):
    """A candidate of Decide now names its recipe, where it used to say whether that was `compact`."""
    if isinstance(stored.get("compact"), bool):
        stored["recipe"] = "compact" if stored.pop("compact") else "minimind"
    return stored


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


@pytest.mark.parametrize(("release", "path"), TOKENIZERS)
def test_a_tokenizer_gives_the_same_ids(stored, release, path):
    tokenizer = mmkit.load_tokenizer(path)
    ids = tokenizer.encode(RECORDED[release]["text"])
    now = {"vocab_size": tokenizer.vocab_size, "ids": ids, "decoded": tokenizer.decode(ids)}
    assert now == RECORDED[release]["tokenizers"][path]


@pytest.mark.parametrize(("release", "path"), SAVED)
def test_a_saved_tokenizer_opens_by_name_and_loses_nothing(stored, path):
    old, new = stored / path, stored / "again"
    mmkit.save_tokenizer(old.name, new)
    record = read(old / "mmkit.json")
    assert_holds(read(new / "mmkit.json"), {key: record[key] for key in ("vocab_size", "sha256", "info")})
    assert_holds(read(new / "tokenizer_config.json"), read(old / "tokenizer_config.json"))
    for name in set(record["files"]) - {"mmkit.json", "tokenizer_config.json", "trained_on.npy"}:
        assert (new / name).read_bytes() == (old / name).read_bytes(), name
    its_training_text = mmkit.Corpus(val="texts" if old.name == "mixed" else "export/data/pretrain.jsonl")
    for tokenizer in (old.name, new):
        assert mmkit.measure_tokenizer(tokenizer, its_training_text).training_share == 1


@first
def test_the_extension_grows_a_model(stored):
    model = mmkit.new_model({"hidden_size": 32, "num_hidden_layers": 1, "vocab_size": 1024})
    assert mmkit.grow_embedding(model, "extended").model.embed_tokens.weight.shape == (1056, 32)


@first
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


def test_a_new_export_replaces_the_old_one_and_takes_each_result_whole(mm, stored, release):
    ran = mm("lab", "--out", "export", "--borrowed", "sample-1024", "--json")
    assert ran.status == 0, ran.err
    outputs = read(HERE / release / "export/manifest.json")["outputs"]
    # Which tokenizer is the last trained depends on file times, which git does not keep.
    assert set(ran.json["files"]) >= {name for name in outputs if not name.startswith("last_trained/")}
    assert list(stored.glob("export/**/*.edited-*")) == []
    for kind in ("decision", "parity", "race"):
        old = json.loads(
            (HERE / release / f"workspace/results/{kind}.json").read_bytes(), object_hook=migrated
        )
        assert_holds(read(f"export/results/{kind}.json")["result"], old["result"])


@second
def test_counts_of_a_folder_train_what_its_text_does(mm, stored):
    assert mm("train", 300, "a.json", "--train", "counts.parquet").status == 0
    assert mm("train", 300, "b.json", "--train", "texts", "--val", "export/data/pretrain.jsonl").status == 0
    assert read("a.json")["model"] == read("b.json")["model"]


@second
@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(
    "line", ["shards --train texts --shard-tokens 2000", "sample-shards --shard-tokens 30000"]
)
def test_shards_open_and_a_stopped_run_goes_on(mm, stored, release, line, stopped):
    name = line.split()[0]
    old = HERE / release / name
    if stopped:
        Path(name, "train-00001.bin").unlink()
        manifest = read(old / "manifest.json") | {"complete": False}
        Path(name, "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    ran = mm("encode", "sample-1024", *line.split(), "--json")
    assert ran.status == 0, ran.err
    assert_holds(ran.json["splits"], read(old / "manifest.json")["splits"])
    assert [p.name for p in old.glob("*.bin") if p.read_bytes() != Path(name, p.name).read_bytes()] == []


@second
@pytest.mark.parametrize(
    "line",
    [
        "train 300 workspace/tokenizers/mixed",
        "count counts.parquet --train texts",
        "convert workspace/tokenizers/mixed mixed.tiktoken",
        "convert workspace/tokenizers/mixed mixed.gguf",
        "convert workspace/tokenizers/extended grown --weights model",
        "lab --out handout --borrowed sample-1024 --handout",
    ],
)
def test_a_command_writes_over_its_own_output_of_that_release(mm, stored, line):
    ran = mm(*line.split())
    assert ran.status == 0, ran.err


@second
def test_work_inside_a_handout_is_checked_against_it(mm, stored):
    for name in set(read("export/manifest.json")["outputs"]) - {"report.html"}:
        if "/" not in name:
            Path("handout", name).write_bytes(Path("export", name).read_bytes())
    ran = mm("check", "handout", "--json")
    assert ran.status == 0, ran.err
    assert sum(step["ok"] and not step["findings"] for step in ran.json) >= 8


@second
def test_an_adapted_model_keeps_its_figures_and_goes_on(stored, one_thread):
    folder = "workspace/models/adapted"
    old = read(f"{folder}/adaptation.json")
    again = mmkit.adapt("model", folder, add=16, minutes=0.06)
    assert again.before.korean_tokens == old["before"]["korean_tokens"]
    kept = [(each.seconds, each.tokens) for each in again.checkpoints[: len(old["checkpoints"])]]
    assert kept == [(each["seconds"], each["tokens"]) for each in old["checkpoints"]]
