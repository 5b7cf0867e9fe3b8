"""`mm train`."""

import pytest

from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.train import train


def test_a_json_path_gets_the_one_file(mm, tmp_path):
    ran = mm("train", 512, tmp_path / "t.json", "--json")
    assert (ran.json["vocab_size"], ran.json["recipe"], ran.json["warnings"]) == (512, "minimind", [])
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]
    assert (tmp_path / "t.json").read_bytes() == train(512).source.encode()


def test_options_are_saved_with_the_folder(mm, tmp_path):
    special = ("--special-token", "<s>", "--special-token", "</s>", "--special-token", "<pad>")
    ran = mm(
        "train",
        400,
        tmp_path,
        *special,
        "--normalizer",
        "lowercase",
        "--min-frequency",
        3,
        "--memory",
        "1GiB",
    )
    saved = load_tokenizer(tmp_path)
    assert (ran.status, saved.vocab_size, saved.role_id("pad"), saved.info["min_frequency"]) == (0, 400, 2, 3)
    assert "400 tokens" in ran.out
    assert "Warning: The lowercase normaliser" in ran.err


def test_another_recipe_replaces_the_files_of_the_first(mm, tmp_path):
    assert mm("train", 400, tmp_path, "--recipe", "roberta").status == 0
    assert (tmp_path / "merges.txt").exists()
    assert mm("train", 400, tmp_path, "--recipe", "compact").status == 0
    assert not (tmp_path / "merges.txt").exists()


def test_all_of_a_small_file_is_used_and_the_actual_size_is_given(mm, tmp_path):
    (tmp_path / "글.txt").write_text("가\n", encoding="utf-8")
    ran = mm("train", 1024, tmp_path / "out", "--train", tmp_path / "글.txt", "--json")
    assert (ran.json["vocab_size"], ran.json["requested_size"]) == (261, 1024)
    assert "ran out" in ran.err


def test_saved_counts_feed_the_recipes_that_learn_from_words(mm, tmp_path):
    counts = tmp_path / "counts.parquet"
    assert mm("count", counts).status == 0
    assert mm("train", 400, tmp_path / "a", "--recipe", "roberta", "--train", counts).status == 0
    refused = mm("train", 400, tmp_path / "b", "--recipe", "compact", "--train", counts)
    assert (refused.status, "running text" in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("size", "options", "said"),
    [(100, [], "259"), (512, ["--recipe", "x"], "compact"), (512, ["--memory", "1MiB"], "512 MiB")],
)
def test_a_refusal_writes_nothing(mm, tmp_path, size, options, said):
    ran = mm("train", size, tmp_path / "out", *options)
    assert (ran.status, ran.out, list(tmp_path.iterdir())) == (2, "", [])
    assert said in ran.err


@pytest.mark.parametrize(
    ("out", "said"),
    [
        ("theirs", "not written by mm"),
        ("theirs/tokenizer.json/below", "a file is in the way"),
        ("d.json", "is a folder"),
    ],
)
def test_a_bad_place_is_refused_before_the_corpus_is_read(mm, tmp_path, out, said):
    (tmp_path / "d.json").mkdir()
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/tokenizer.json").write_bytes(b"{}")
    (tmp_path / "broken.jsonl").write_bytes(b'{"text": "a"}\n{broken')
    ran = mm("train", 512, tmp_path / out, "--train", tmp_path / "broken.jsonl")
    assert (ran.status, (tmp_path / "theirs/tokenizer.json").read_bytes()) == (2, b"{}")
    assert said in ran.err
