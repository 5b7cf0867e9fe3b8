"""`mm convert`, against tiktoken, the gguf library and transformers."""

import base64
import json
from pathlib import Path

import gguf
import pytest
import tiktoken
import torch
from tokenizers import Regex, normalizers, pre_tokenizers

from mmkit.corpus.corpus import Corpus
from mmkit.store.outputs import guard_file
from mmkit.tokenizer.bytelevel import byte_level_backend, bytes_tokenizer, lab_tokenizer
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.convert import convert
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.formats.gguf_vocabulary import GgufHeader
from mmkit.tokenizer.formats.patterns import PATTERNS, word_cutter
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend
from tests.model.conftest import one_thread  # noqa: F401
from tests.tokenizer.kinds import kind
from tests.training.test_characters import extended_by, llama_like

TEXTS = ["Hello, it's 2026!  \n\n<|im_start|>안녕 👍", *list(Corpus().texts("train"))[:60]]


def ours_with(**parts):
    backend = load_tokenizer("sample-1024").backend.from_str(load_tokenizer("sample-1024").source)
    for name, part in parts.items():
        setattr(backend, name, part)
    return load_tokenizer("sample-1024").changed(source=backend.to_str())


def cut_by(pattern):
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return ours_with(
        pre_tokenizer=pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(pattern), "isolated"), to_bytes])
    )


def converted(mm, tokenizer, out):
    return mm("convert", save_tokenizer(tokenizer, out.parent / "source"), out)


@pytest.mark.parametrize("make", [ours_with, lambda: cut_by(PATTERNS["o200k"])])
def test_tiktoken_gives_the_same_ids_from_the_two_files(mm, tmp_path, make):
    tokenizer, out = make(), tmp_path / "한국어.tiktoken"
    assert converted(mm, tokenizer, out).status == 0
    beside = json.loads((tmp_path / "한국어.tiktoken.json").read_bytes())
    ranks = {
        base64.b64decode(token): int(id_) for token, id_ in map(bytes.split, out.read_bytes().splitlines())
    }
    theirs = tiktoken.Encoding(
        "ko", pat_str=beside["pattern"], mergeable_ranks=ranks, special_tokens=beside["special_tokens"]
    )
    assert theirs.encode_batch(TEXTS, allowed_special="all") == tokenizer.encode_batch(TEXTS)
    again = load_tokenizer(out)
    assert (again.encode_batch(TEXTS), again.roles) == (tokenizer.encode_batch(TEXTS), tokenizer.roles)


@pytest.mark.parametrize(
    ("make", "model", "pre"),
    [
        (ours_with, "gpt2", "gpt-2"),
        (lambda: cut_by(PATTERNS["qwen2"]), "gpt2", "qwen2"),
        (lambda: extended_by(100, True, True), "llama", "default"),
    ],
)
def test_gguf_holds_the_vocabulary_and_its_roles(mm, tmp_path, make, model, pre):
    tokenizer, out = make(), tmp_path / "ko.GGUF"
    assert converted(mm, tokenizer, out).status == 0
    fields = {name.rpartition(".")[2]: field for name, field in gguf.GGUFReader(out).fields.items()}
    assert (fields["model"].contents(), fields["pre"].contents()) == (model, pre)
    assert fields["tokens"].contents() == list(
        map(tokenizer.backend.id_to_token, range(tokenizer.vocab_size))
    )
    assert fields["eos_token_id"].contents() == tokenizer.role_id("eos")
    assert load_tokenizer(out).encode_batch(TEXTS) == tokenizer.encode_batch(TEXTS)


@pytest.mark.parametrize("ending", ["tiktoken", "gguf"])
def test_minimind_converts(mm, tmp_path, pinned_data, minimind, ending):
    assert mm("convert", "minimind", tmp_path / f"m.{ending}", "--json").json["vocab_size"] == 6400
    assert load_tokenizer(tmp_path / f"m.{ending}").encode_batch(TEXTS) == minimind.encode_batch(TEXTS)


@pytest.mark.parametrize(
    ("make", "ending", "reason"),
    [
        (lambda: kind("wordpiece"), "gguf", "WordPiece"),
        (lambda: kind("metaspace"), "tiktoken", "Unigram"),
        (llama_like, "tiktoken", "made of characters"),
        (lambda: llama_like(False, False), "gguf", "no byte tokens"),
        (lambda: ours_with(normalizer=normalizers.NFKC()), "gguf", "NFKC"),
        (lambda: ours_with(pre_tokenizer=pre_tokenizers.ByteLevel()), "tiktoken", "space before"),
        (lambda: cut_by(r"\S+|\s"), "gguf", "word pattern"),
        (bytes_tokenizer, "gguf", "no merges"),
        # tiktoken joins any two tokens that spell a third, whatever the merges say.
        (lambda: lab_tokenizer("odd", [(b"a", b"s"), (b"s", b"e"), (b"a", b"se")]), "tiktoken", "other ids"),
        (ours_with, "model", "No format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_the_old_file_stays(mm, tmp_path, make, ending, reason):
    guard_file(out := tmp_path / f"out.{ending}").write(b"earlier")
    ran = converted(mm, make(), out)
    assert (ran.status, reason in ran.err) == (2, True), ran.err
    assert (out.read_bytes(), {path.name for path in tmp_path.iterdir()}) == (
        b"earlier",
        {"source", out.name},
    )


def test_nfc_is_noted_and_not_refused(mm, tmp_path):
    ran = converted(mm, ours_with(normalizer=normalizers.NFC()), tmp_path / "out.gguf")
    assert (ran.status, "NFC" in ran.err) == (0, True)


def tiny_model(folder, *, tied, tokenizer="sample-1024"):
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    base = load_tokenizer(tokenizer)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=base.vocab_size, tie_word_embeddings=tied, **shape))
    model.save_pretrained(folder)
    save_tokenizer(base, folder)
    return model


@pytest.mark.parametrize(("tied", "name"), [(True, "extended"), (False, "without-a-map.json")])
def test_weights_grow_and_old_logits_stay(mm, tmp_path, tied, name):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    old = tiny_model(tmp_path / "model", tied=tied)
    extended = extend(load_tokenizer("sample-1024"), 30, Corpus())
    source = save_tokenizer(extended, tmp_path / name)
    for _ in range(2):  # a second run replaces the first
        assert mm("convert", source, tmp_path / "out", "--weights", tmp_path / "model").status == 0
    new, ids = AutoModelForCausalLM.from_pretrained(tmp_path / "out"), torch.tensor([[5, 300, 1023]])
    torch.testing.assert_close(new(ids).logits[..., :1024], old(ids).logits)
    assert (len(new.lm_head.weight), new.lm_head.weight is new.model.embed_tokens.weight) == (1054, tied)
    parts = json.loads(extended.extra_files["extension.json"])["new_tokens"]["1053"]
    torch.testing.assert_close(new.lm_head.weight[1053], old.lm_head.weight[parts].mean(0))
    assert AutoTokenizer.from_pretrained(tmp_path / "out")(TEXTS).input_ids == extended.encode_batch(TEXTS)


def test_weights_that_do_not_fit_are_refused(mm, tmp_path):
    tiny_model(model := tmp_path / "model", tied=True)
    extended = save_tokenizer(extend(load_tokenizer("sample-1024"), 3, Corpus()), tmp_path / "extended")
    for tok, out, weights, reason in [
        ("bytes", "out", model, "not an extension"),
        (extended, "model", model, "never written to"),
        (extended, "out.gguf", model, "model folder"),
        (extended, "out", extended, "cannot be loaded"),
    ]:
        ran = mm("convert", tok, tmp_path / out, "--weights", weights)
        assert (ran.status, reason in ran.err, (tmp_path / "out").exists()) == (2, True, False), ran.err


def test_a_config_stands_for_its_folder(mm, tmp_path):
    folder = save_tokenizer(bytes_tokenizer(), tmp_path / "source")
    assert mm("convert", folder / "tokenizer_config.json", tmp_path / "a.json").status == 0


def test_the_manuals_tiktoken_program_reads_the_latest_conversion(mm, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "tokenizers.md").read_text(encoding="utf-8")
    program = manual.split("```python\n")[1].split("```")[0]
    monkeypatch.chdir(tmp_path)
    for name in ("bytes", "sample-1024"):
        mm("convert", name, "ko.tiktoken")
        exec(program, made := {})
        assert made["encoding"].encode("창문을 열었다.") == load_tokenizer(name).encode("창문을 열었다.")


def test_a_tekken_file_is_written_with_llama_cpps_own_pattern_for_it(tmp_path):
    convert(
        load_tokenizer(Path(__file__).parents[1] / "tokenizer/formats/reported/tekken"), tmp_path / "x.gguf"
    )
    with (tmp_path / "x.gguf").open("rb") as file:
        assert GgufHeader(file, "x").metadata["tokenizer.ggml.pre"] == "tekken"


def test_a_pattern_that_llama_cpp_lacks_is_written_as_superbpe_if_the_ids_stay(tmp_path):
    backend = byte_level_backend([(b"a", b" "), (b"b", b"a ")])
    backend.pre_tokenizer = word_cutter([r"\S+ ?"])
    convert(Tokenizer("trailing", backend.to_str()), tmp_path / "x.gguf")
    with (tmp_path / "x.gguf").open("rb") as file:
        assert GgufHeader(file, "x").metadata["tokenizer.ggml.pre"] == "superbpe"
