"""Which files a path, a folder or a glob stands for."""

import pytest

from mmkit.corpus.corpus import Corpus


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    (folder / "a.txt").write_text("\n".join(list(Corpus().texts("train"))[:300]), encoding="utf-8")
    return folder


def test_outputs_inside_a_corpus_folder_are_not_read_by_the_next_run(mm, folder):
    for command in (
        ("train", 300, folder / "tokenizer"),
        ("train", 300, folder / "lone.json"),
        ("count", folder / "counts.parquet"),
        ("compare", "bytes", "sample-1024", "--csv", folder / "table.csv"),
        ("encode", "bytes", folder / "shards"),
    ):
        ran = mm(*command, "--train", folder)
        assert ran.status == 0, ran
    assert len(list(folder.iterdir())) >= 6
    for given in (folder, folder / "*", folder / "**" / "*.*"):
        assert Corpus(train=given).files("all") == [folder / "a.txt"], given
    assert Corpus(train=folder / "table.csv").files("all") == [folder / "table.csv"]


def test_a_folder_of_word_counts_alone_is_still_an_input(mm, folder, tmp_path):
    mm("count", tmp_path / "counts" / "a.parquet", "--train", folder)
    assert Corpus(train=tmp_path / "counts").files("all") == [tmp_path / "counts" / "a.parquet"]


@pytest.mark.parametrize("given", ["~", "~/a.txt", "~/*.txt"])
def test_a_tilde_is_the_home_folder(folder, monkeypatch, given):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder))
    assert Corpus(train=given).files("all") == [folder / "a.txt"]
