"""The output guard by itself. tests/cli/test_outputs.py runs it through every command."""

import os
import shutil

import pytest

import mmkit
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.store import ownership, settings
from mmkit.store.atomic import files_in
from mmkit.store.outputs import guard_file, guard_folder
from mmkit.store.ownership import outputs_among
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.conftest import ROOT


@pytest.fixture
def no_attributes(monkeypatch):
    """As on Windows and macOS."""
    monkeypatch.setattr(ownership, "_attribute", lambda path: None)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_refused_under_any_name_even_with_force(tmp_path, link):
    (tmp_path / "c.txt").write_text("글", encoding="utf-8")
    link(tmp_path / "c.txt", tmp_path / "other.csv")
    for given in (
        Corpus(train=str(tmp_path / "c.*")),
        Corpus(val=str(tmp_path)),
        tmp_path / "c.txt",
        tmp_path,
    ):
        with pytest.raises(InputError, match="is an input"):
            guard_file(tmp_path / "other.csv", inputs=[None, "org/model", given], force=True)


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    file, folder = guard_file(tmp_path / "a"), guard_folder(tmp_path, "handout", ["a"])
    (tmp_path / "a").write_bytes(b"theirs")
    for write in (lambda: file.write(b"ours"), lambda: folder.write({"a": b"ours", "b": b"ours"})):
        with pytest.raises(InputError, match="not written by mm"):
            write()
    assert (files_in(tmp_path), (tmp_path / "a").read_bytes()) == (["a"], b"theirs")


def test_a_link_to_our_file_stays_a_link(tmp_path, no_attributes):
    guard_file(tmp_path / "a").write(b"one")
    (tmp_path / "latest").symlink_to("a")
    guard_file(tmp_path / "latest").write(b"two")
    assert ((tmp_path / "latest").is_symlink(), (tmp_path / "a").read_bytes()) == (True, b"two")


def test_a_folder_loses_obsolete_files_but_no_edit_and_nothing_else(tmp_path):
    guard_folder(tmp_path, "handout").write({"old": b"1", "sub/edited.md": b"1", "part.bin": b"1"})
    for name in ("sub/edited.md", "part.bin", "notes"):
        (tmp_path / name).write_bytes(b"mine")
    (output := guard_folder(tmp_path, "handout")).write({"part.bin": b"2"})
    kept = ["handout.json", "notes", "part.bin", "part.bin.edited-3fd305", "sub/edited.edited-3fd305.md"]
    assert (files_in(tmp_path), len(output.findings)) == (kept, 2)
    output.write({"more": b"3"}, partial=True)
    assert list(output.checksums) == ["part.bin", "more", "handout.json"]


def test_one_kind_of_output_does_not_break_another(tmp_path):
    files = {"tokenizer.json": b"1", "mmkit.json": b"{}", "adaptation.json": b"1", "model.safetensors": b"1"}
    guard_folder(tmp_path, "adaptation").write(files)
    for guard in (
        lambda: guard_folder(tmp_path, "tokenizer"),
        lambda: guard_folder(tmp_path, "model"),
        lambda: guard_file(tmp_path / "tokenizer.json"),
    ):
        with pytest.raises(InputError, match="an adapted model"):
            guard()
    guard_folder(tmp_path, "tokenizer", force=True).write({"tokenizer.json": b"2"})
    assert (tmp_path / "model.safetensors").exists()


def test_a_released_folder_is_replaced_and_only_a_later_edit_is_set_aside(tmp_path):
    old = shutil.copytree(ROOT / "tests/released/c2ed76d/workspace/tokenizers/roberta-384", tmp_path / "old")
    for path in old.iterdir():
        os.utime(path, (0, 0))
    (old / "merges.txt").write_bytes(b"mine")
    save_tokenizer(load_tokenizer("bytes"), old)
    assert files_in(old) == [
        "merges.edited-3fd305.txt",
        "mmkit.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ]


@pytest.mark.parametrize("name", ["t.gguf", "t.tiktoken"])
def test_without_any_note_a_file_like_ours_is_set_aside(mm, tmp_path, no_attributes, name):
    assert mm("convert", "sample-1024", tmp_path / name).status == 0
    before = (tmp_path / name).read_bytes()
    shutil.rmtree(settings.cache_dir())
    assert (
        mm("train", 300, tmp_path / "small").status
        == mm("convert", tmp_path / "small", tmp_path / name).status
        == 0
    )
    assert [path.read_bytes() for path in tmp_path.glob("t.edited-*")] == [before]


def test_outputs_are_told_from_corpus_files(tmp_path, no_attributes):
    guard_file(tmp_path / "table.csv").write(b"a,b")
    guard_folder(tmp_path / "handout", "handout").write({"data/text.jsonl": b"{}"})
    (tmp_path / "handout" / "mine.txt").write_bytes(b"text")
    files = [tmp_path / name for name in files_in(tmp_path)]
    assert set(files) - outputs_among(files, tmp_path) == {tmp_path / "handout" / "mine.txt"}
    assert outputs_among([tmp_path / "handout/data/text.jsonl"], tmp_path / "handout/data") == set()


def test_a_corpus_that_was_saved_over_an_output_is_a_corpus(tmp_path):
    guard_file(path := tmp_path / "table.csv").write(b"a,b")
    path.write_bytes(b"text\nhello")
    assert outputs_among([path], tmp_path) == set()


def test_a_lone_tokenizer_of_a_release_is_known_by_its_record_in_the_cache(tmp_path):
    ours, path = load_tokenizer("sample-1024"), tmp_path / "lone.json"
    path.write_bytes(ours.source.encode())
    with pytest.raises(InputError, match="not written by mm"):
        guard_file(path)
    (record := settings.cache_dir() / "trained" / ours.sha256).mkdir(parents=True)
    (record / "trained_on.npy").write_bytes(ours.trained_on.to_bytes())
    assert load_tokenizer(path).trained_on.share_of(ours.trained_on) == 1
    guard_file(path).write(b"new")
    assert files_in(tmp_path) == ["lone.json"]


def test_the_api_refuses_forces_and_warns_as_the_command_does(tmp_path):
    (path := tmp_path / "notes.json").write_bytes(b"{}")
    with pytest.raises(InputError, match="not written by mm"):
        mmkit.save_tokenizer("bytes", path)
    mmkit.save_tokenizer("bytes", path, force=True)
    with pytest.raises(InputError, match="is an input"):
        mmkit.save_tokenizer(path, path, force=True)
    path.write_bytes(b"{}")
    with pytest.warns(UserWarning, match="edited copy"):
        mmkit.save_tokenizer("bytes", path)


def test_a_tokenizer_file_is_no_corpus_after_its_folder_was_copied(tmp_path):
    (tmp_path / "a.txt").write_text("가나다\n", encoding="utf-8")
    (tmp_path / "t.json").write_text(mmkit.load_tokenizer("bytes").source, encoding="utf-8")
    assert mmkit.Corpus(train=tmp_path).files("train") == [tmp_path / "a.txt"]
