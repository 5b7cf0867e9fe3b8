"""Extending a byte-level BPE; test_characters.py has the BPEs over characters."""

import json

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import models, pre_tokenizers

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.measure.training_report import extension_curve
from mmkit.tokenizer.bytelevel import byte_level_backend, bytes_tokenizer, lab_tokenizer, stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend

PROBES = ["Hello, world! It's 2026.", "你好，世界", "안녕하세요 123 ㅋㅋ\x04 😀\n\n", *Corpus().texts("val")]


def corpus_of(folder, text):
    (folder / "corpus.txt").write_bytes(text.encode())
    return Corpus(train=folder / "corpus.txt", holdout=0)


def with_model(tokenizer, **fields):
    return tokenizer.changed(source=json.dumps(tokenizer.spec | {"model": tokenizer.spec["model"] | fields}))


def assert_extends(base, extended, added):
    old, new = base.backend.get_vocab(), extended.backend.get_vocab()
    assert old.items() <= new.items()
    assert sorted(new.values()) == list(range(len(old) + added))
    assert extended.spec["model"]["merges"][:-added] == base.spec["model"]["merges"]
    assert extended.spec | {"model": None} == base.spec | {"model": None}
    assert extended.config == base.config
    record = json.loads(extended.extra_files["extension.json"])
    assert (record["base_vocab_size"], record["base_sha256"]) == (len(old), base.sha256)
    parts = {int(id_): ids for id_, ids in record["new_tokens"].items()}
    assert list(parts) == list(range(len(old), len(new)))
    for id_, ids in parts.items():
        token = extended.backend.id_to_token(id_)
        assert [piece.id for piece in extended.backend.model.tokenize(token)] == [id_]
        assert [piece.id for piece in base.backend.model.tokenize(token)] == ids
    # The new split is the old one with some neighbours joined, so it is never longer.
    for before, after in zip(base.encode_batch(PROBES), extended.encode_batch(PROBES), strict=True):
        assert [old_id for id_ in after for old_id in parts.get(id_, [id_])] == before


def test_minimind_plus_1024_on_real_korean(minimind, lab_corpus, shared_data):
    extended = extend(minimind, 1024, lab_corpus)
    assert_extends(minimind, extended, 1024)
    [korean, english, chinese] = (
        (shared_data / f"MicrosoftTranslator/NTREX/NTREX-128/newstest2019-{name}.txt")
        .read_text("utf-8")
        .splitlines()
        for name in ("ref.kor", "src.eng", "ref.zho-CN")
    )
    assert sum(map(len, korean)) / extended.count_tokens(korean) >= 1.30
    assert extended.count_tokens(english) <= minimind.count_tokens(english)
    assert extended.count_tokens(chinese) <= minimind.count_tokens(chinese)


@pytest.mark.parametrize("hub_id", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_hub_tokenizers_load_in_transformers_as_before(hub, hub_id, tmp_path):
    from transformers import AutoTokenizer

    base = hub(hub_id)
    extended = extend(base, 300, Corpus())
    assert_extends(base, extended, 300)
    auto = AutoTokenizer.from_pretrained(save_tokenizer(extended, tmp_path / "out"))
    assert len(auto) == base.vocab_size + 300
    assert auto(PROBES[3:9], add_special_tokens=False).input_ids == extended.encode_batch(PROBES[3:9])
    assert auto.chat_template == base.config.get("chat_template")


def test_one_run_gives_the_curve_over_n():
    base, texts = load_tokenizer("sample-1024"), list(Corpus().texts("val"))
    curve = extension_curve(extend(base, 200, Corpus()), Corpus())
    assert (len(curve.chars_per_token), curve.findings) == (201, ())
    for n in (0, 1, 77, 200):
        shorter = extend(base, n, Corpus()) if n else base
        assert curve.chars_per_token[n] == sum(map(len, texts)) / shorter.count_tokens(texts)
    with pytest.raises(InputError, match="not an extended"):
        extension_curve(base, Corpus())


def test_added_tokens_after_the_models_keep_their_ids_and_are_not_learnt(tmp_path):
    backend = byte_level_backend([(b"a", b"b")])
    backend.add_special_tokens(["<tool>"])
    backend.add_tokens(["사람", "Ġx"])  # the last is how a vocabulary spells " x"
    base = Tokenizer("base", backend.to_str())
    extended = extend(base, 50, corpus_of(tmp_path, "<tool>abc사람<|im_end|>abc x x x"))
    assert_extends(base, extended, 1)
    assert extended.encode("<tool>사람abc") == [260, 261, 263]
    assert_extends(extended, extend(extended, 2, corpus_of(tmp_path, "abcde")), 2)


def test_a_token_that_the_base_has_but_cannot_reach_is_not_made_again(tmp_path):
    base = lab_tokenizer("base", [(b"a", b"b"), (b"b", b"c"), (b"a", b"bc")])
    extended = extend(base, 2, corpus_of(tmp_path, "abc\nabc\nabcd\nxy"))
    assert_extends(base, extended, 2)
    assert [extended.decode([id_]) for id_ in (262, 263)] == ["cd", "xy"]


def test_no_token_reaches_across_a_byte_that_the_base_lacks(tmp_path):
    tokens = [token for token in bytes_tokenizer().spec["model"]["vocab"] if token != stored_form(b"\x04")]
    base = with_model(bytes_tokenizer(), vocab={token: id_ for id_, token in enumerate(tokens)})
    (tmp_path / "corpus.jsonl").write_bytes(json.dumps({"text": "!\x04?."}).encode())
    extended = extend(base, 9, Corpus(train=tmp_path / "corpus.jsonl"))
    assert_extends(base, extended, 1)
    assert extended.decode([base.vocab_size]) == "?."


def test_the_bases_own_pre_tokenizer_cuts_the_words(tmp_path):
    backend = byte_level_backend([])
    backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(True), backend.pre_tokenizer])
    extended = extend(Tokenizer("digits", backend.to_str()), 9, corpus_of(tmp_path, "2026ab\n2026"))
    assert (extended.vocab_size, extended.decode([259])) == (260, "ab")


def test_files_that_list_the_vocabulary_follow(tmp_path):
    files = {"vocab.json": b"{}", "merges.txt": b"#version: 0.2\na b\n", "special_tokens_map.json": b"{}"}
    base = with_model(lab_tokenizer("base", [(b"a", b"b")]), merges=["a b"]).changed(extra_files=files)
    folder = save_tokenizer(extend(base, 1, corpus_of(tmp_path, "abc")), tmp_path / "out")
    model = models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    assert [piece.id for piece in model.tokenize("abc")] == load_tokenizer(folder).encode("abc") == [260]


@given(st.lists(st.text("ab가 ", min_size=1, max_size=12), min_size=1), st.text("abc가나 "))
def test_any_text_round_trips_and_none_gets_longer(tmp_path_factory, lines, text):
    base = lab_tokenizer("base", [(b"b", b"a"), (b"a", b"a"), (b"\xea", b"\xb0")])
    extended = extend(base, 12, corpus_of(tmp_path_factory.mktemp("corpus"), "\n".join(["a", *lines])))
    assert extended.decode(extended.encode(text)) == text
    assert len(extended.encode(text)) <= len(base.encode(text))


@pytest.mark.parametrize(
    ("model", "byte_level", "cause"),
    [
        (models.WordPiece({"[UNK]": 0}, unk_token="[UNK]"), False, "is a WordPiece tokenizer"),
        (models.Unigram([("a", -1.0)]), True, "is a Unigram tokenizer"),
        (models.BPE({"a": 0}, [], end_of_word_suffix="</w>"), True, "</w>"),
        (models.BPE({"a": 0, "b": 5}, []), True, "without a gap"),
    ],
)
def test_other_kinds_are_refused(mm, tmp_path, model, byte_level, cause):
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizers.ByteLevel() if byte_level else pre_tokenizers.Metaspace()
    backend.save(str(tmp_path / "other.json"))
    ran = mm("extend", tmp_path / "other.json", tmp_path / "out", "--add", 5)
    assert (ran.status, cause in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_the_command_saves_a_folder_and_shows_the_curve(mm, tmp_path):
    result = mm("extend", "sample-1024", tmp_path / "out", "--add", 64, "--json").json
    saved = load_tokenizer(tmp_path / "out")
    assert result["vocab_size"] == saved.vocab_size == 1088
    assert_extends(load_tokenizer("sample-1024"), saved, 64)
    assert list(result["chars_per_token_by_added"]) == ["0", "4", "8", "16", "32", "64"]
    assert (
        result["chars_per_token_by_added"]["64"]
        == mm("measure", tmp_path / "out", "--json").json["chars_per_token"]
    )


def test_the_command_tells_what_fell_short(mm, tmp_path):
    [text] = corpus_of(tmp_path, "abc").train
    ran = mm("extend", "bytes", tmp_path / "out.json", "--add", 64, "--train", text, "--val", text)
    assert "Added 2 tokens" in ran.out
    assert all(words in ran.err for words in ("ran out", "no room for", "trained on"))
    assert "--val" in mm("extend", "bytes", tmp_path / "out", "--add", 1, "--train", text).err
    assert {mm("extend", "bytes", tmp_path / "out", "--add", add).status for add in (0, -1, 10**7)} == {2}


@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "roles-in-map"])
def test_roles_that_tokenizer_config_does_not_name_are_kept(hub, shared_data, tmp_path, name):
    from transformers import AutoTokenizer

    source = name if "/" in name else shared_data.parent / "cases/tokenizers" / name
    base = hub(name) if "/" in name else load_tokenizer(source)
    folder = save_tokenizer(extend(base, 10, Corpus()), tmp_path / "out")
    before, after = AutoTokenizer.from_pretrained(source), AutoTokenizer.from_pretrained(folder)
    assert {"bos_token", "eos_token", "pad_token"} <= after.special_tokens_map.keys()
    assert after.special_tokens_map == before.special_tokens_map
    assert (after("Hi").input_ids, after.model_max_length) == (
        before("Hi").input_ids,
        before.model_max_length,
    )
