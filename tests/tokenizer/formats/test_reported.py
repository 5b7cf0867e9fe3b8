"""Kinds of tokenizer file from public bug reports, each by the command that failed on it."""

import json
import shlex
import unicodedata

import pytest
from tokenizers.implementations import SentencePieceBPETokenizer

from mmkit.tokenizer.formats.files import read_uploads, save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.oracles import CASES, auto, auto_ids, real_texts, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
REPORTED = CASES.with_name("reported")
EXPECTED = json.loads((REPORTED / "expected.json").read_text(encoding="utf-8"))
WITH_IDS = [case for case in EXPECTED if "ids" in case and "or" not in case]
KOGPT2 = REPORTED / "eos-in-config"


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["path"])
def test_the_command_gives_the_right_value(case, mm, tmp_path, monkeypatch):
    monkeypatch.chdir(REPORTED)
    for command in case["command"].split(" >/dev/null && "):
        ran = mm(*(word.replace("$OUT", str(tmp_path)) for word in shlex.split(command)[1:]))
    if "or" in case:
        assert "FILE@PATTERN" in ran.err
        ran = mm("split", f"{case['path']}@llama3", case["text"], "--json")
    right = case.get("json") or {"ids": case["ids"]}
    assert {key: ran.json[key] for key in right} == right


@pytest.mark.parametrize("case", WITH_IDS, ids=lambda case: case["path"])
def test_the_ids_are_the_same_in_a_folder_uploaded_and_saved(case, tmp_path):
    path = REPORTED / case["path"]
    files = {file.name: file.read_bytes() for file in (path.iterdir() if path.is_dir() else [path])}
    ours = load_tokenizer(write(tmp_path / "model", files))
    saved = save_tokenizer(ours, tmp_path / "saved")
    for tokenizer in (ours, read_uploads(list(files.items())), load_tokenizer(saved)):
        assert tokenizer.encode(case["text"]) == case["ids"]
    assert auto_ids(auto(saved), [case["text"]]) == [case["ids"]]


@pytest.mark.parametrize("name", ["ko.spiece", "tokenizer.model.v7m1", "vocab", "ko.txt"])
def test_a_sentencepiece_model_is_told_by_its_content(name, tmp_path):
    ours = load_tokenizer(write(tmp_path, {name: CASES / "ko.model"}) / name)
    assert ours.source == load_tokenizer(CASES / "ko.model").source


def test_a_pair_with_word_marks_equals_its_library_even_beside_gpt2s_config(tmp_path):
    files = {file.name: file for file in (REPORTED / "metaspace-pair").iterdir()}
    theirs = SentencePieceBPETokenizer(str(files["vocab.json"]), str(files["merges.txt"]))
    ours = load_tokenizer(write(tmp_path, files | {"config.json": {"model_type": "gpt2"}}))
    assert ours.encode_batch(real_texts()) == [each.ids for each in theirs.encode_batch(real_texts())]
    assert (ours.vocab_size, ours.role("eos")) == (theirs.get_vocab_size(), "</s>")


@pytest.mark.parametrize(
    ("model", "eos"),
    [
        ({"model_type": "gpt2", "eos_token_id": 1}, "</s>"),
        ({"model_type": "gpt_neox", "eos_token_id": [4, 1]}, "<sys>"),
        ({"model_type": "llama", "eos_token_id": 1}, "</s>"),
        ({"model_type": "llava", "text_config": {"eos_token_id": 1}}, "</s>"),
        ({"model_type": "llama", "eos_token_id": 50}, None),  # an ordinary token
        ({"model_type": "gpt2", "eos_token_id": 50256, "vocab_size": 130}, None),
    ],
)
def test_no_role_is_added_beyond_the_embedding(model, eos, tmp_path):
    ours = load_tokenizer(
        write(tmp_path, {"tokenizer.json": KOGPT2 / "tokenizer.json", "config.json": model})
    )
    theirs = auto(write(save_tokenizer(ours, tmp_path / "saved"), {"config.json": KOGPT2 / "config.json"}))
    assert (ours.role("eos"), ours.vocab_size) == (theirs.eos_token, len(theirs)) == (eos, 130)


@pytest.mark.parametrize("config", [None, {"tokenizer_class": "BertTokenizer", "do_lower_case": False}])
def test_a_cased_vocabulary_of_jamo_keeps_its_capitals(config, tmp_path):
    files = {"vocab.txt": unicodedata.normalize("NFD", "[UNK]\n[CLS]\n[SEP]\nA\na\n한\n##국")}
    ours = load_tokenizer(write(tmp_path, files | ({"tokenizer_config.json": config} if config else {})))
    assert ours.encode("A 한국") == [3, 5, 6]
