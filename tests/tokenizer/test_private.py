"""A tokenizer that is handed on holds no path of this machine and no hash of its training text."""

import json
import shutil

import pytest
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from mmkit.store.paths import without_path
from mmkit.tokenizer.formats.files import folder_files, save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.conftest import ROOT
from tests.tokenizer.oracles import CASES


def holders(folder, secret):
    return [path.name for path in folder.rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_no_output_names_the_folder_that_the_base_came_from(mm, tmp_path):
    base, out = save_tokenizer(load_tokenizer("sample-1024"), tmp_path / "secret" / "base"), tmp_path / "out"
    config = json.loads((base / "tokenizer_config.json").read_bytes())
    paths = dict.fromkeys(("name_or_path", "tokenizer_file", "cache_dir"), str(base))
    (base / "tokenizer_config.json").write_text(json.dumps(config | paths), encoding="utf-8")
    assert mm("extend", base, out / "extended", "--add", 8).status == 0
    assert mm("train", 300, out / "like", "--like", base).status == 0
    for name in ("copy", "t.json", "t.gguf", "t.tiktoken"):
        assert mm("convert", base, out / name).status == 0
    assert holders(out, b"secret") == []
    assert load_tokenizer(out / "extended").info["base"] == "base"


def test_a_sentencepiece_model_loses_its_trainers_paths_and_sentences(tmp_path):
    model = ModelProto.FromString((CASES / "ko.model").read_bytes())
    model.trainer_spec.input.append("/home/secret/chats.txt")
    model.trainer_spec.model_prefix = "/home/secret/ko"
    self_test_data = b"\x22\x0a\x0a\x08\x0a\x06secret"  # field 4, with one sample
    (tmp_path / "ko.model").write_bytes(model.SerializeToString() + self_test_data)
    given = load_tokenizer(tmp_path / "ko.model")
    saved = save_tokenizer(given, tmp_path / "out")
    assert holders(saved, b"secret") == []
    assert load_tokenizer(saved).encode("창문을 열었다.") == given.encode("창문을 열었다.")


def test_a_released_folder_keeps_its_hashes_and_is_handed_on_without_them(tmp_path):
    old = shutil.copytree(ROOT / "tests/released/c2ed76d/workspace/tokenizers/extended", tmp_path / "old")
    tokenizer = load_tokenizer(old)
    assert tokenizer.trained_on is not None
    assert set(folder_files(tokenizer)) == {path.name for path in old.iterdir()} - {"trained_on.npy"}
    (old / "trained_on.npy").write_bytes(b"")
    assert load_tokenizer(old / "tokenizer.json").source == tokenizer.source


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("/home/kim/tok/", "tok"),
        ("~/kim/ko.model", "ko.model"),
        ("../kim/tok+32", "tok+32"),
        ("C:\\Users\\kim\\tok", "tok"),
        ("Qwen/Qwen3-0.6B@refs/pr/1", "Qwen/Qwen3-0.6B@refs/pr/1"),
        ("minimind", "minimind"),
    ],
)
def test_a_name_loses_its_path(name, shown):
    assert without_path(name) == shown
