"""The names, arguments and results in docs/api.md, and the imports that other pages name."""

import dataclasses
import inspect
from operator import attrgetter
from pathlib import Path

import pytest
import tokenizers

import mmkit
from mmkit.model.config import count_parameters, flops_per_token
from mmkit.training import reference

TEXT = "똠얌꿍을 먹었다"
DERIVED = object()  # a default that is worked out, and that a test below checks by its effect


def corpus_signature(
    name="sample",
    train=(),
    val=(),
    field=None,
    raw=False,
    skip_bad=False,
    fraction=1.0,
    seed=0,
    *,
    format=None,
    encoding=None,
    record=DERIVED,
    header=None,
    group_by=None,
    mix=(),
): ...


def train_signature(
    vocab_size,
    corpus="sample",
    *,
    recipe="minimind",
    special_tokens=None,
    add_special_tokens=(),
    reserve=0,
    like=None,
    pattern=None,
    digits=None,
    normalizer=None,
    min_frequency=None,
    memory=None,
): ...


def config_signature(
    hidden_size=768,
    num_hidden_layers=8,
    vocab_size=6400,
    num_attention_heads=8,
    num_key_value_heads=4,
    head_dim=DERIVED,
    intermediate_size=DERIVED,
    rms_norm_eps=1e-6,
    rope_theta=1e6,
): ...


# Each function here only spells the released signature.
SIGNATURES = {
    "load_tokenizer": lambda ref, *, pattern=None: None,
    "save_tokenizer": lambda tokenizer, out: None,
    "Tokenizer.encode": lambda self, text: None,
    "Tokenizer.encode_batch": lambda self, texts: None,
    "Tokenizer.decode": lambda self, ids: None,
    "Corpus": corpus_signature,
    "split": lambda tokenizer, text, *, literal_special=False: None,
    "train": train_signature,
    "extend": lambda tokenizer, add, corpus="sample", *, memory=None: None,
    "measure_tokenizer": lambda tokenizer, corpus="sample": None,
    "sweep": lambda sizes, corpus="sample": None,
    "doctor": lambda tokenizer, *, base=None: None,
    "compare": lambda tokenizers, corpus=None, *, text=None, context=None, price=None: None,
    "encode": lambda tokenizer, out, corpus="sample", *, shard_tokens=DERIVED, eos=None: None,
    "adapt": lambda model, out, corpus="sample", *, add=None, tokenizer=None, minutes=DERIVED, prompt=DERIVED: (
        None
    ),
    "export": lambda out, corpus="sample", *, borrowed=None, data=None: None,
    "check": lambda folder, corpus=None, *, borrowed=None: None,
    "MiniMindConfig": config_signature,
    "count_parameters": lambda config: None,
    "new_model": lambda config=DERIVED, *, seed=None: None,
    "grow_embedding": lambda model, extended: None,
}


def assert_takes(function, released):
    """Every call that the released signature took means the same now."""
    now = dict(inspect.signature(function).parameters)
    order = list(now)
    for position, old in enumerate(inspect.signature(released).parameters.values()):
        new = now.pop(old.name)
        assert new.kind in (old.kind, new.POSITIONAL_OR_KEYWORD), old.name
        if old.kind is not old.KEYWORD_ONLY:
            assert order[position] == old.name
        if old.default is DERIVED:
            assert new.default is not new.empty, old.name
        elif old.default is not old.empty:
            assert new.default == old.default, old.name
    added = [p for p in now.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    assert [p.name for p in added if p.default is p.empty] == []


def test_every_name_is_exported():
    names = {name.partition(".")[0] for name in SIGNATURES} | {"SMALL", "InputError"}
    assert names <= set(mmkit.__all__) & set(dir(mmkit))


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name):
    assert_takes(attrgetter(name)(mmkit), SIGNATURES[name])


def test_a_mistake_raises_input_error_that_names_it():
    with pytest.raises(mmkit.InputError, match="no-such-corpus"):
        mmkit.train(300, "no-such-corpus")


def test_a_tokenizer_and_its_split():
    tokenizer = mmkit.load_tokenizer("sample-1024")
    ids = tokenizer.encode(TEXT)
    assert isinstance(tokenizer, mmkit.Tokenizer)
    assert isinstance(tokenizer.backend, tokenizers.Tokenizer)
    assert (tokenizer.name, tokenizer.vocab_size) == ("sample-1024", 1024)
    assert (tokenizer.encode_batch([TEXT, ""]), tokenizer.decode(ids)) == ([ids, []], TEXT)
    cut = mmkit.split(tokenizer, TEXT)
    assert (list(cut.ids), cut.text, cut.lossless) == (ids, TEXT, True)
    assert cut.chars_per_token == pytest.approx(len(TEXT) / len(ids))
    assert "<" in cut._repr_html_()
    assert list(mmkit.split("bytes", "<|im_end|>").ids) == [2]
    assert len(mmkit.split("bytes", "<|im_end|>", literal_special=True).ids) == len("<|im_end|>")


def test_train_save_measure_and_sweep(texts):
    corpus = mmkit.Corpus(train=["train.jsonl"], val=Path("val.jsonl"), field="body")
    ours = mmkit.train(300, corpus, memory="2GiB")
    assert ours.vocab_size == 300
    for out, file in (("ours.json", "ours.json"), ("ours", "ours/tokenizer.json")):
        mmkit.save_tokenizer(ours, out)
        assert Path(file).is_file()
        assert mmkit.load_tokenizer(out).encode(TEXT) == ours.encode(TEXT)
    measured = mmkit.measure_tokenizer(ours, corpus)
    assert mmkit.sweep([300], corpus) == {300: pytest.approx(measured.chars_per_token)}
    names = """tokens chars_per_token bytes_per_token unknown_rate round_trip_rate tokens_per_word
        fragment_share vocabulary_use renyi_efficiency training_share records chars bytes lossless"""
    (only_source,) = measured.by_source.values()
    assert attrgetter(*names.split())(measured) == attrgetter(*names.split())(only_source)


@pytest.mark.parametrize("release", ["c2ed76d"])
def test_doctor(stored):
    sound, damaging = mmkit.doctor("bytes"), mmkit.doctor("roberta-384")
    assert [each.check for each in sound] == [each.check for each in damaging]
    assert [each.check for each in sound if not each.ok] == []
    failed = [each for each in damaging if not each.ok]
    assert failed
    assert all(each.example for each in failed)
    assert all(each.ok for each in mmkit.doctor("extended", base="sample-1024"))
    assert not all(each.ok for each in mmkit.doctor("extended", base="roberta-384"))


def test_compare_and_encode(tmp_path):
    in_bytes, ours = mmkit.compare(["bytes", "sample-1024"], text=TEXT)
    assert (in_bytes.tokens, ours.tokens) == (len(TEXT.encode()), len(mmkit.split("sample-1024", TEXT).ids))
    folder = mmkit.encode("sample-1024", tmp_path / "shards", shard_tokens=20_000)
    assert (folder / "train-00000.bin").stat().st_size == 2 * 20_000


def test_export_and_check(texts):
    corpus = mmkit.Corpus(train="train.jsonl", val="val.jsonl", field="body")
    folder = mmkit.export("lab", corpus, borrowed="sample-1024", data=False)
    assert folder.resolve() == Path("lab").resolve()
    assert not (folder / "data").exists()
    steps = mmkit.check(folder, corpus, borrowed="sample-1024")
    assert len(steps) >= 8
    assert [(step.file, list(step.findings)) for step in steps if not step.ok or step.findings] == []


def test_dimensions_parameters_and_compute():
    default, small = mmkit.MiniMindConfig(), mmkit.SMALL
    assert small == mmkit.MiniMindConfig(128, 4, 1024, 4, 2)
    assert (default.head_dim, default.intermediate_size) == (96, 2432)
    assert dataclasses.replace(small, hidden_size=256).head_dim == 64
    counted = mmkit.count_parameters(default)
    assert (counted.embedding, counted.total) == (4_915_200, 63_912_192)
    assert counted.share == pytest.approx(4_915_200 / 63_912_192)
    assert count_parameters(small).total == 1_017_216
    assert_takes(flops_per_token, lambda config, context_tokens=512, *, training=False: None)
    assert flops_per_token(small, 64) == 2_097_152
    assert flops_per_token(small, 64, training=True) == 3 * 2_097_152


def test_a_model_runs_and_grows(one_thread):
    import torch

    ids = torch.arange(10).reshape(2, 5)
    assert mmkit.new_model(mmkit.SMALL, seed=0)(ids).logits.shape == (2, 5, 1024)
    model = mmkit.new_model({"hidden_size": 32, "num_hidden_layers": 1, "vocab_size": 1024})
    assert model.loss(ids[:, :-1], ids[:, 1:]) > 0
    grown = mmkit.grow_embedding(model, mmkit.extend("sample-1024", 8))
    assert grown.model.embed_tokens.weight.shape == (1032, 32)


def test_the_plain_bpe():
    assert_takes(reference.train, lambda texts, max_merges: None)
    assert_takes(reference.encode, lambda text, merges: None)
    assert_takes(reference.decode, lambda ids, merges: None)
    merges = reference.train(["학교에 간다. 학교는 크다."], max_merges=10)
    assert len(merges) == 10
    assert reference.encode(" ", merges) == [223]
    assert reference.decode(reference.encode("학원", merges), merges) == "학원"
