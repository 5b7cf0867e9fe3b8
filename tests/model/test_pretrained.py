"""Counts from a config.json, against transformers' own models on the meta device."""

import json
from dataclasses import asdict

import pytest
import torch
from pydantic import TypeAdapter
from transformers import AutoConfig, AutoModelForCausalLM

from mmkit.errors import InputError
from mmkit.model.config import MiniMindConfig, count_parameters, flops_per_token
from mmkit.model.pretrained import FAMILIES, ModelShape, load_shape, parse_shape, shape_from_text, shape_text
from mmkit.store.workspace import Workspace
from tests.model.conftest import SMOLLM2

BARE = {"hidden_size": 192, "num_hidden_layers": 2, "num_attention_heads": 32, "intermediate_size": 80}
GPT2 = {"n_embd": 96, "n_layer": 2, "n_head": 4}
CHANGES = [
    {},
    {"tie_word_embeddings": True, "attention_bias": True, "mlp_bias": True, "n_inner": 50},
    {"tie_word_embeddings": False, "attention_bias": False, "num_key_value_heads": 2, "n_positions": 77},
    {"head_dim": 10},
]


def shape_of(config):
    return parse_shape(json.dumps(config).encode(), "config.json")


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "gemma4_text"])
def test_counts_equal_transformers(family):
    for change in CHANGES:
        config = {"model_type": family, "vocab_size": 500, **(GPT2 if family == "gpt2" else BARE), **change}
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**config))
        tables = {model.get_input_embeddings().weight, model.get_output_embeddings().weight}
        shape = shape_of(config)
        counted = count_parameters(shape)
        assert counted.total == sum(weight.numel() for weight in model.parameters()), change
        assert counted.embedding == sum(weight.numel() for weight in tables), change
        layers = [w for name, w in model.named_parameters() if ".0." in name or ".1." in name]
        matrices = sum(weight.numel() for weight in layers if weight.dim() == 2)
        assert flops_per_token(shape, 0) == 2 * (matrices + model.get_output_embeddings().weight.numel())
        assert shape_of(asdict(shape)) == shape


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"num_kv_shared_layers": 6, "use_double_wide_mlp": True, "tie_word_embeddings": False},
        {"attention_k_eq_v": True, "num_global_key_value_heads": 1, "hidden_size_per_layer_input": 0},
        {"layer_types": ["sliding_attention", "full_attention"] * 7, "attention_bias": True},
    ],
)
def test_gemma_4s_table_for_its_layers_counts_as_embedding(change):
    sizes = {
        "vocab_size": 500,
        "vocab_size_per_layer_input": 500,
        "num_hidden_layers": 14,
        "global_head_dim": 24,
    }
    text = BARE | sizes | change
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model("gemma4_text", **text))
    tables = [weight for weight in model.parameters() if len(weight) == 500]
    for config in ({"model_type": "gemma4", "text_config": text}, json.loads(model.config.to_json_string())):
        counted = count_parameters(shape := shape_of(config))
        assert counted.total == model.num_parameters()
        assert counted.embedding == sum(weight.numel() for weight in tables)
        assert shape_from_text(shape_text(shape)) == shape
        assert TypeAdapter(ModelShape).validate_json(TypeAdapter(ModelShape).dump_json(shape)) == shape


def test_an_address_holds_a_shape_and_nothing_else():
    shape = shape_of(SMOLLM2)
    assert shape_from_text(shape_text(shape)) == shape
    for text in ("", "[]", "{}", '["a","llama"]', shape_text(shape).replace("576", "-1"), "[" * 9999):
        with pytest.raises(ValueError):
            shape_from_text(text)


def test_smollm2_is_not_counted_as_a_minimind():
    counted = count_parameters(shape_of(SMOLLM2))
    assert (counted.embedding, counted.total, f"{counted.share:.1%}") == (28_311_552, 134_515_008, "21.0%")
    assert f"{count_parameters(MiniMindConfig(576, 30, 49152, 9, 3)).share:.1%}" == "18.7%"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_or_its_folder_loads_but_not_for_a_guest(tmp_path, encoding):
    folder = tmp_path / "내 모델"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(SMOLLM2), encoding=encoding)
    for path in (folder, folder / "config.json"):
        shape = load_shape(str(path))
        assert (shape.name, shape.body) == ("내 모델", shape_of(SMOLLM2).body)
    with pytest.raises(InputError, match="No model was found"):
        load_shape(str(folder), Workspace(tmp_path / "guest", presenter=tmp_path))
    with pytest.raises(InputError, match="holds no config"):
        load_shape(str(tmp_path))


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (SMOLLM2 | {"model_type": "mixtral"}, "mixtral"),
        (SMOLLM2 | {"model_type": ["llama"]}, "These types can"),
        (SMOLLM2 | {"model_type": "gpt2", "add_cross_attention": True}, "add_cross_attention"),
        (SMOLLM2 | {"hidden_size": "576"}, "hidden_size is '576'"),
        (SMOLLM2 | {"num_key_value_heads": 0}, "num_key_value_heads is 0"),
        (SMOLLM2 | {"tie_word_embeddings": "false"}, "true or false"),
        (SMOLLM2 | {"intermediate_size": None}, "intermediate_size is missing"),
        ({"tokenizer_class": "GPT2Tokenizer"}, "not a model's config.json"),
        ([1], "not a model's config.json"),
    ],
)
def test_what_cannot_be_counted_is_refused(config, named):
    with pytest.raises(InputError, match=named):
        shape_of(config)
