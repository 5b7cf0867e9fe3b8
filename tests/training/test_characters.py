"""Extending a BPE over characters, as Llama 2, Mistral and Gemma have."""

import json
from functools import cache

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import decoders, models, normalizers, pre_tokenizers, trainers

from mmkit.corpus.corpus import Corpus
from mmkit.measure.training_report import extension_curve
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.prefix import truncated
from mmkit.training.extension import extend
from tests.training.test_extension import PROBES, corpus_of

SPECIAL = ["<unk>", "<s>", "</s>"]


@cache
def llama_like(byte_fallback=True, fuse_unk=True):
    """It knows a little Korean, cuts no words, and has a token for each digit."""
    trained = tokenizers.Tokenizer(models.BPE())
    trained.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pre_tokenizers.Digits(True)])
    texts = ["the weather is fine today, 0123456789.", "오늘은 날씨가 좋다. 나는 학교에 갔다."]
    trained.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=70, show_progress=False))
    model = json.loads(trained.to_str())["model"]
    tokens = [*SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256) if byte_fallback), *model["vocab"]]
    vocab, merges = {token: id_ for id_, token in enumerate(tokens)}, list(map(tuple, model["merges"]))
    backend = tokenizers.Tokenizer(
        models.BPE(vocab, merges, unk_token="<unk>", byte_fallback=byte_fallback, fuse_unk=fuse_unk)
    )
    backend.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    backend.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    backend.add_special_tokens(SPECIAL)
    roles = {"tokenizer_class": "LlamaTokenizerFast", "unk_token": "<unk>", "bos_token": "<s>"}
    return Tokenizer("llama-like", backend.to_str(), roles | {"eos_token": "</s>"})


@cache
def extended_by(add, *kind):
    return extend(llama_like(*kind), add, Corpus())


@pytest.mark.parametrize("kind", [(True, True), (False, False), (False, True)])
def test_the_new_split_is_the_old_one_with_neighbours_joined(kind):
    base, extended = llama_like(*kind), extended_by(100, *kind)
    assert base.backend.get_vocab().items() <= extended.backend.get_vocab().items()
    assert extended.vocab_size > base.vocab_size + 50
    parts = json.loads(extended.extra_files["extension.json"])["new_tokens"]
    for before, after in zip(base.encode_batch(PROBES), extended.encode_batch(PROBES), strict=True):
        assert [old for id_ in after for old in parts.get(str(id_), [id_])] == before


def test_characters_and_merges_come_in_the_order_of_what_they_save(tmp_path):
    base = llama_like()
    extended = extend(base, 4, corpus_of(tmp_path, "뷁뷁뷁\n" + "좋날\n" * 5 + "2026\n" * 9 + "쀍"))
    added = [extended.backend.id_to_token(id_) for id_ in range(base.vocab_size, extended.vocab_size)]
    assert added[0] == "뷁"  # three uses of three bytes save six tokens, and the pair saves five
    assert (added[1].endswith("좋날"), "쀍" in added, any("2" in token for token in added)) == (
        True,
        True,
        False,
    )


def test_one_run_gives_every_smaller_extension_and_the_curve():
    extended, texts = extended_by(100, True, True), list(Corpus().texts("val"))
    curve = extension_curve(extended, Corpus()).chars_per_token
    for add in (0, 1, 60):
        shorter = extended_by(add) if add else llama_like()
        assert curve[add] == sum(map(len, texts)) / shorter.count_tokens(texts)
        assert truncated(extended, shorter.vocab_size).spec["model"] == shorter.spec["model"]
    assert curve[100] > 1.5 * curve[0]


@given(st.text("ab 가나다를뷁😀\n1"))
def test_any_text_round_trips_and_none_gets_longer(text):
    extended = extended_by(100, True, True)
    assert extended.decode(extended.encode(text)) == text
    assert len(extended.encode(text)) <= len(llama_like().encode(text))


def test_transformers_gives_the_same_ids_and_roles(tmp_path):
    from transformers import AutoTokenizer

    extended = extended_by(100, True, True)
    auto = AutoTokenizer.from_pretrained(save_tokenizer(extended, tmp_path / "out"))
    assert auto(PROBES[3:20], add_special_tokens=False).input_ids == extended.encode_batch(PROBES[3:20])
    assert (auto.bos_token_id, auto.eos_token_id) == (1, 2)


def test_the_reference_case(mm, shared_data, tmp_path):
    case = shared_data.parent / "cases/tokenizers/metaspace-bpe"
    assert mm("extend", case, tmp_path / "out", "--add", 10, "--json").json["vocab_size"] == 100
    old, new = (tokenizers.Tokenizer.from_file(str(f / "tokenizer.json")) for f in (case, tmp_path / "out"))
    assert [new.id_to_token(id_) for id_ in range(90)] == [old.id_to_token(id_) for id_ in range(90)]
