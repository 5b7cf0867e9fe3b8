"""Every table that ids index follows a change of the vocabulary, and the written folder runs."""

import json

import pytest
import torch
import transformers

import mmkit
from mmkit.model import tables
from mmkit.model.checkpoints import load_model, save_grown
from mmkit.model.portable import portable_config
from tests.adaptation.models import SHAPE, write_model

SEQ2SEQ = {"d_model": 32, "vocab_size": 50}
KINDS = {
    "BertForMaskedLM": {"vocab_size": 50, "intermediate_size": 8, "max_position_embeddings": 50, **SHAPE},
    "XLMRobertaForMaskedLM": {"vocab_size": 50, "intermediate_size": 8, **SHAPE},
    "BartForConditionalGeneration": {"encoder_layers": 1, "decoder_layers": 1, **SEQ2SEQ},
    "T5ForConditionalGeneration": {"num_layers": 1, "d_ff": 8, **SEQ2SEQ},
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_with_fewer_rows_loads_and_keeps_their_logits(kind, tmp_path):
    build, ids = getattr(transformers, kind), torch.tensor([[5, 17, 2]])
    model = build(build.config_class(**KINDS[kind])).eval()
    inputs = {"input_ids": ids} | ({"decoder_input_ids": ids} if model.config.is_encoder_decoder else {})
    logits, body = model(**inputs).logits, model.num_parameters() - tables.embedding_parameters(model)
    tables.change_rows(model, lambda table: table[:20])
    model.save_pretrained(tmp_path)
    written = load_model(str(tmp_path))
    torch.testing.assert_close(written(**inputs).logits, logits[..., :20])
    assert written.num_parameters() - tables.embedding_parameters(written) == body


def grown(model, out):
    extended = mmkit.extend(model, 8)
    save_grown(str(model), extended, out)
    return extended, load_model(str(model)), load_model(str(out))


def test_gemma_4_grows_its_table_for_the_layers_too(tmp_path, monkeypatch):
    model, ids = write_model(tmp_path / "model", "gemma4"), torch.tensor([[5, 399]])
    _, old, new = grown(model, tmp_path / "out")
    torch.testing.assert_close(new(ids).logits[..., :400], old(ids).logits)
    assert new(ids + 8).logits.isfinite().all()
    assert tables.embedding_parameters(new) == 408 * (32 + 8)

    monkeypatch.setattr(tables, "_EMBEDDING_NAMES", ())
    with pytest.raises(mmkit.InputError, match="nothing was written"):
        grown(model, tmp_path / "broken")
    assert not (tmp_path / "broken").exists()


def test_an_added_token_beyond_the_embedding_gets_a_row(tmp_path):
    model, ids = write_model(tmp_path / "model"), torch.tensor([[5, 399]])
    theirs = transformers.AutoTokenizer.from_pretrained(model)
    theirs.add_tokens(["<image_soft_token>"], special_tokens=True)
    theirs.save_pretrained(model)
    extended, old, new = grown(model, tmp_path / "out")
    assert (extended.encode("<image_soft_token>"), new.config.vocab_size) == ([400], 409)
    torch.testing.assert_close(new(ids).logits[..., :400], old(ids).logits)
    assert mmkit.grow_embedding(old, extended).config.vocab_size == 409


YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 8192}
LINEAR = {"rope_type": "linear", "factor": 8.0}


@pytest.mark.parametrize(
    ("kind", "old_keys"),
    [
        ("Qwen3Config", {"rope_theta": 1e6}),
        ("Qwen3Config", {"rope_theta": 1e6, "rope_scaling": YARN}),
        ("PhiConfig", {"rope_theta": 500.0, "partial_rotary_factor": 0.25}),
        ("GPTNeoXConfig", {"rotary_emb_base": 500.0, "rotary_pct": 0.5}),
        ("Gemma3TextConfig", {"rope_theta": 5e5, "rope_local_base_freq": 500.0, "rope_scaling": LINEAR}),
        ("ModernBertConfig", {"global_rope_theta": 5e5, "local_rope_theta": 500.0}),
        ("T5Config", {"tie_word_embeddings": False}),
    ],
)
def test_the_keys_of_transformers_4_are_written_back_and_change_nothing_under_5(kind, old_keys):
    config = getattr(transformers, kind)(**json.loads(json.dumps(old_keys)))
    written = json.loads(portable_config(config.to_json_string().encode()))
    assert {key: written[key] for key in old_keys} == old_keys
    again = type(config).from_dict(written)
    assert getattr(again, "rope_parameters", None) == getattr(config, "rope_parameters", None)
