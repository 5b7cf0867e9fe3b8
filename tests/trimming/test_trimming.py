"""Trimming, checked with transformers on the folders that it writes."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers

import mmkit
from mmkit.adaptation.outcome import AdaptOptions
from mmkit.adaptation.running import adapt
from mmkit.errors import InputError
from mmkit.findings import FindingWarning
from mmkit.languages.parallel_text import built_in_pairs
from mmkit.progress import silent
from mmkit.tokenizer.bytelevel import byte_level_backend
from mmkit.tokenizer.core import Tokenizer
from mmkit.trimming import outcome
from mmkit.trimming.choosing import choose_tokens, token_use
from mmkit.trimming.planning import SCRIPT, plan_trim
from mmkit.trimming.renumbering import new_order, with_tokens
from mmkit.trimming.running import trim
from tests.trimming.conftest import EN, FOREIGN, KO, TEXT, write_model, write_tokenizer

KEPT_TEXT = f"{KO[0]} {KO[3]}"
MODELS = {
    "tied decoder": {"tie_word_embeddings": True},
    "untied decoder": {"tie_word_embeddings": False},
    "masked WordPiece": {"kind": "wordpiece", "family": "Bert", "head": "MaskedLM"},
    "Unigram encoder": {"kind": "unigram", "family": "Bert", "head": None},
    "encoder and decoder": {"kind": "unigram", "family": "T5", "head": "ConditionalGeneration"},
}


def loaded(folder):
    architecture = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    model = getattr(transformers, architecture).from_pretrained(folder)
    return model, transformers.AutoTokenizer.from_pretrained(folder)


@torch.no_grad()
def output(model, tokenizer, text):
    ids = torch.tensor([tokenizer.encode(text)])
    return model(ids, **({"labels": ids} if model.config.is_encoder_decoder else {}))


def trimmed_tokenizer(base, corpus, size=None):
    kept = choose_tokens(base, token_use(base, corpus, silent), size, (), ())
    return with_tokens(base, new_order(base, kept))


def tokens(tokenizer, text):
    return [tokenizer.backend.id_to_token(id_) for id_ in tokenizer.encode(text)]


def with_training_text(corpus, text):
    Path(corpus.train[0]).write_text(text, encoding="utf-8")
    return replace(corpus)


@pytest.mark.parametrize("settings", MODELS.values(), ids=MODELS)
def test_a_trimmed_model_computes_the_same_and_the_report_is_of_its_files(tmp_path, corpus, settings):
    source, out = write_model(tmp_path / "model", **settings), tmp_path / "out"
    result = trim(str(source), out, corpus)
    (old, old_tokenizer), (new, new_tokenizer) = loaded(source), loaded(out)

    kept = new_tokenizer.convert_ids_to_tokens(list(range(len(new_tokenizer))))
    old_ids = old_tokenizer.convert_tokens_to_ids(kept)
    assert len(old_ids) == len(set(old_ids)) == new.config.vocab_size < len(old_tokenizer)
    assert [old_ids[id_] for id_ in new_tokenizer.encode(KEPT_TEXT)] == old_tokenizer.encode(KEPT_TEXT)
    before, after = output(old, old_tokenizer, KEPT_TEXT), output(new, new_tokenizer, KEPT_TEXT)
    if "logits" in before:
        torch.testing.assert_close(after.logits, before.logits[..., old_ids])
    else:
        torch.testing.assert_close(after[0], before[0])
    for role in ("bos", "eos", "pad"):
        assert getattr(new.config, f"{role}_token_id") == getattr(new_tokenizer, f"{role}_token_id")

    for text in FOREIGN:
        ids = new_tokenizer.encode(text)
        assert new_tokenizer.decode(ids) == old_tokenizer.decode(old_tokenizer.encode(text))
        assert len(ids) > len(old_tokenizer.encode(text))

    assert (result.before.parameters, result.after.parameters) == (old.num_parameters(), new.num_parameters())
    assert result.after.file_bytes == (out / "model.safetensors").stat().st_size
    assert len({each.parameters - each.embedding_parameters for each in (result.before, result.after)}) == 1
    english = new_tokenizer(EN, add_special_tokens=False).input_ids
    assert result.after.tokens["english"] == sum(map(len, english))
    assert outcome.read_trimming(out) == result
    assert str(tmp_path) not in "".join(file.read_text(encoding="utf-8") for file in out.glob("*.json"))


def test_the_pooler_beside_a_masked_language_model_stays(tmp_path, corpus):
    source, out = write_model(tmp_path / "model", "wordpiece", "Bert", "PreTraining"), tmp_path / "out"
    config = source / "config.json"
    config.write_text(config.read_text().replace("BertForPreTraining", "BertForMaskedLM"))
    trim(str(source), out, corpus)
    poolers = [transformers.AutoModel.from_pretrained(folder).pooler.dense.weight for folder in (source, out)]
    assert torch.equal(*poolers)


def test_agreement_is_the_mean_cosine_of_the_pooled_vectors(tmp_path, corpus, monkeypatch):
    monkeypatch.setattr("mmkit.trimming.measuring.texts_to_run", lambda _, texts: texts[:4])
    source, out = write_model(tmp_path / "model", "wordpiece", "Bert", None), tmp_path / "out"
    result = trim(str(source), out, corpus, 600)
    pooled = [
        torch.cat([output(*both, text)[0].mean(1) for text in EN[:4]])
        for both in (loaded(source), loaded(out))
    ]
    expected = torch.cosine_similarity(*pooled).mean().item()
    assert result.agreement["english"] == pytest.approx(expected, abs=1e-5)
    assert expected < 0.9999
    assert any(str(finding).startswith("On English") for finding in result.findings)
    speed = outcome.table(result)[-1]
    assert (speed["Measure"], speed["Change"]) == ("Characters read a second", "")  # It would be noise.


def test_the_ids_of_the_generation_config_and_the_chat_template_follow(mm, tmp_path, corpus):
    source, out = write_model(tmp_path / "model"), tmp_path / "out"
    old = transformers.AutoTokenizer.from_pretrained(source)
    word = old.encode(" погода", add_special_tokens=False)
    settings = {"eos_token_id": [old.eos_token_id, word[0]], "bad_words_ids": [word], "suppress_tokens": word}
    (source / "generation_config.json").write_text(json.dumps(settings))
    ran = mm("trim", source, out, "--train", *corpus.train, "--val", *corpus.val, "--size", "0.5k", "--json")

    new = transformers.AutoTokenizer.from_pretrained(out)
    assert ran.json["after"]["vocab_size"] == len(new) == 500
    word = new.convert_tokens_to_ids(old.convert_ids_to_tokens(word))
    written = json.loads((out / "generation_config.json").read_bytes())
    assert [written[key] for key in settings] == [[new.eos_token_id, word[0]], [word], word]
    chat = [{"role": "user", "content": "?"}]
    prompts = [
        each.tokenize(each.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))
        for each in (old, new)
    ]
    assert prompts[0] == prompts[1]
    assert ran.err.count(SCRIPT) == 1


def test_a_sentence_transformers_folder_stays_one(tmp_path, corpus):
    source = write_model(tmp_path / "model", "unigram", "Bert", None)
    kinds = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense", "3_Normalize": "Normalize"}
    modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in kinds.items()]
    files = {
        "modules.json": json.dumps(modules),
        "sentence_bert_config.json": '{"max_seq_length": 64}',
        "1_Pooling/config.json": '{"pooling_mode_mean_tokens": true}',
        "2_Dense/model.safetensors": "weights",
    }
    for name, text in files.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    with pytest.warns(FindingWarning) as warned:
        mmkit.trim(source, tmp_path / "out", corpus)
    assert "converter will not take" in str(warned[0].message)
    assert {name: (tmp_path / "out" / name).read_text() for name in files} == files

    for module in ({"path": "../x", "type": "Pooling"}, {"path": "4", "type": "WordWeights"}):
        (source / "modules.json").write_text(json.dumps([module]))
        with pytest.raises(InputError, match="sentence-transformers module"):
            plan_trim(str(source), corpus, None, silent)


def test_the_script_shows_the_converter_the_first_original_after_two_trims(tmp_path, corpus):
    source, once, twice = write_model(tmp_path / "model"), tmp_path / "once", tmp_path / "twice"
    trim(str(source), once, corpus, 600)
    result = trim(str(once), twice, corpus, 500)
    assert result.findings[0].key == "trimming.converter_needs_script"

    (tmp_path / "llama").mkdir()
    (tmp_path / "llama/convert_hf_to_gguf.py").write_text(
        "import sys\n"
        "class TextModel:\n"
        f"    def get_vocab_base_pre(self, tokenizer): return tokenizer.encode({FOREIGN[0]!a})\n"
        "def main(): print(TextModel().get_vocab_base_pre(None), *sys.argv[1:], sep='\\n')\n"
    )
    command = [sys.executable, twice / SCRIPT, tmp_path / "llama", "--verbose"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    original = transformers.AutoTokenizer.from_pretrained(source).encode(FOREIGN[0])
    assert printed == [str(original), str(twice.resolve()), "--verbose"]


@pytest.mark.parametrize("kind", ["bpe", "unigram", "wordpiece"])
def test_at_the_smallest_size_no_text_becomes_unknown(tmp_path, corpus, kind):
    base = write_tokenizer(tmp_path / "base", kind)
    with pytest.raises(InputError, match="too few") as refused:
        trimmed_tokenizer(base, corpus, 10)
    smallest = trimmed_tokenizer(base, corpus, least := refused.value.message.params["least"])
    assert smallest.vocab_size == least
    for text in dict.fromkeys(TEXT):
        assert smallest.decode(smallest.encode(text)) == base.decode(base.encode(text))


@pytest.mark.parametrize("kind", ["bpe", "wordpiece"])
def test_unseen_korean_and_english_and_the_language_of_the_corpus_keep_their_tokens(tmp_path, corpus, kind):
    base = write_tokenizer(tmp_path / "base", kind)
    trimmed = trimmed_tokenizer(base, with_training_text(corpus, FOREIGN[0]))
    for text in (*KO, *EN, FOREIGN[1]):
        assert tokens(trimmed, text) == tokens(base, text)
    assert len(tokens(trimmed, FOREIGN[2])) > len(tokens(base, FOREIGN[2]))


def test_the_kept_tokens_do_not_tell_of_personal_identifiers(tmp_path, corpus):
    base = write_tokenizer(tmp_path / "base", "bpe")
    corpus = with_training_text(corpus, "\n".join([*KO, "고객 погода 010-2345-6789"]))
    (word,) = tokens(base, " погода")
    assert word not in trimmed_tokenizer(base, corpus).backend.get_vocab()
    assert word in trimmed_tokenizer(base, replace(corpus, keep_personal=True)).backend.get_vocab()


def test_of_two_merges_for_one_token_the_one_that_is_used_stays(corpus):
    merges = [(b"b", b"c"), (b"a", b"b"), (b"ab", b"c"), (b"a", b"bc")]
    base = Tokenizer("base", byte_level_backend(merges).to_str())
    trimmed = trimmed_tokenizer(base, with_training_text(corpus, "abc"), base.vocab_size - 1)
    assert trimmed.merges == [["b", "c"], ["a", "bc"]]
    assert tokens(trimmed, "abc") == ["abc"]


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_a_sentencepiece_model_is_trimmed_with_its_tokenizer(tmp_path, corpus, kind):
    options = {"vocab_size": 900, "model_type": kind, "byte_fallback": True, "hard_vocab_limit": False}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT), model_writer=(model := io.BytesIO()), minloglevel=2, **options
    )
    (tmp_path / "base.model").write_bytes(model.getvalue())
    base = mmkit.load_tokenizer(tmp_path / "base.model")
    trimmed = trimmed_tokenizer(base, corpus)
    mmkit.save_tokenizer(trimmed, tmp_path / "out")
    oracle = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "out/tokenizer.model"))
    assert len(oracle) == trimmed.vocab_size < base.vocab_size
    assert oracle.encode(KO[0], out_type=str) == tokens(base, KO[0]) == tokens(trimmed, KO[0])


def test_a_model_with_many_spare_rows_is_trimmed(tmp_path, corpus):
    model = loaded(source := write_model(tmp_path / "model"))[0]
    model.resize_token_embeddings(3000, mean_resizing=False)
    model.save_pretrained(source)
    assert trim(str(source), tmp_path / "out", corpus, 500).after.embedding_parameters == 2 * 500 * 16


def test_what_cannot_be_trimmed_is_refused_and_nothing_is_written(tmp_path, corpus):
    source = write_model(tmp_path / "model")
    for out, size, why in ((tmp_path / "out", 10**6, "would remove none"), (source, None, "folder")):
        with pytest.raises(InputError, match=why):
            trim(str(source), out, corpus, size)
    assert not (tmp_path / "out").exists()


def test_a_swap_adds_korean_tokens_and_keeps_the_size(tmp_path, corpus, monkeypatch):
    monkeypatch.setattr("mmkit.adaptation.texts.usual_text", lambda progress: built_in_pairs())
    monkeypatch.setattr("mmkit.adaptation.texts.HELD_OUT_BYTES", 600)
    monkeypatch.setattr("mmkit.adaptation.training._WINDOWS_AT_ONCE", 2)
    source, out = write_model(tmp_path / "model"), tmp_path / "out"
    config = source / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"chat_template": None}))
    result = adapt(str(source), out, corpus, AdaptOptions(add=20, minutes=0.002, swap=True))
    (old, old_tokenizer), (new, new_tokenizer) = loaded(source), loaded(out)

    assert len(new_tokenizer) == len(old_tokenizer) == new.config.vocab_size
    assert len(new_tokenizer.get_vocab().keys() - old_tokenizer.get_vocab().keys()) == result.new_tokens == 20
    assert new.config.eos_token_id == new_tokenizer.eos_token_id != old_tokenizer.eos_token_id
    assert len(new_tokenizer.encode(KEPT_TEXT)) < len(old_tokenizer.encode(KEPT_TEXT))
    rows = [
        model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids("Ġthe")]
        for model, tokenizer in ((old, old_tokenizer), (new, new_tokenizer))
    ]
    assert torch.equal(*rows)
    with pytest.raises(InputError, match="swapped only"):
        adapt(str(source), out, corpus, AdaptOptions(swap=True), mmkit.load_tokenizer(source))
