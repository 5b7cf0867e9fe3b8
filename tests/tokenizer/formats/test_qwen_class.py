"""A saved folder beside the config.json of a Qwen model, against AutoTokenizer."""

import json

import pytest

from mmkit.tokenizer.formats.classes import AS_WRITTEN, FORCED_PATTERNS, as_qwen, qwen_pattern
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from tests.tokenizer.kinds import kind
from tests.tokenizer.oracles import auto, auto_ids, auto_roles, real_texts, write


def beside(model_type, tokenizer, folder):
    return write(save_tokenizer(tokenizer, folder), {"config.json": {"model_type": model_type}})


def unprotected(folder, **more):
    """The folder as the last release wrote it."""
    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    del config[AS_WRITTEN]
    return write(folder, {"tokenizer_config.json": config | more})


@pytest.mark.parametrize("name", ["sample-1024", "across-spaces", "byte-unigram", "roberta", "wordpiece"])
def test_what_we_write_survives(name, tmp_path):
    ours, theirs = kind(name), auto(beside("qwen2", kind(name), tmp_path))
    assert auto_ids(theirs, real_texts()) == ours.encode_batch(real_texts())
    assert (len(theirs), auto_roles(theirs)) == (ours.vocab_size, ours.roles)
    assert qwen_pattern(load_tokenizer(tmp_path)) is None


@pytest.mark.parametrize("model_type", [*FORCED_PATTERNS, "qwen3", "llama"])
def test_the_ids_of_an_unprotected_folder_are_foreseen(model_type, tmp_path):
    ours = load_tokenizer(unprotected(beside(model_type, kind("sample-1024"), tmp_path)))
    foreseen = as_qwen(ours, pattern) if (pattern := qwen_pattern(ours)) else ours
    assert foreseen.encode_batch(real_texts()) == auto_ids(auto(tmp_path), real_texts())


@pytest.mark.parametrize(
    ("model_type", "name", "more"),
    [
        ("qwen2", "sample-1024", {}),
        ("qwen2", "wordpiece", {}),
        ("qwen3", "sample-1024", {"tokenizer_class": "Qwen2Tokenizer"}),  # as save_pretrained leaves it
    ],
)
def test_the_doctor_finds_it_and_its_remedy_works(mm, tmp_path, model_type, name, more):
    unprotected(beside(model_type, kind(name), tmp_path), **more)
    ran = mm("doctor", tmp_path)
    assert (ran.status, "FAIL  model_class" in ran.out, f'"{AS_WRITTEN}": true' in ran.out) == (1, True, True)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    write(tmp_path, {"tokenizer_config.json": config | {AS_WRITTEN: True}})
    assert auto_ids(auto(tmp_path), real_texts()) == kind(name).encode_batch(real_texts())
    assert qwen_pattern(load_tokenizer(tmp_path)) is None


def test_a_tokenizer_made_for_qwens_class_passes(mm, tmp_path):
    own = as_qwen(kind("sample-1024"), FORCED_PATTERNS["qwen2"])
    findings = mm("doctor", unprotected(beside("qwen2", own, tmp_path)), "--json").json
    assert [finding["ok"] for finding in findings if finding["check"] == "model_class"] == [True]
