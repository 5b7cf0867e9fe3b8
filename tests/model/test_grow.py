import json
from dataclasses import replace

import pytest
import torch

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.model.config import MiniMindConfig
from mmkit.model.grow import grow_embedding
from mmkit.model.network import new_model
from mmkit.tokenizer.formats.files import save_tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import MAP_FILE, extend
from tests.model.conftest import qwen3_like

TINY = MiniMindConfig(16, 1, 1024, 2, 1)


@pytest.fixture
def extended():
    return extend(load_tokenizer("sample-1024"), 40, Corpus())


def grow_and_check(model, extended, source=None):
    """Old logits stay, and a new token's logit is the mean of its parts', as the rows are."""
    parts = json.loads(extended.extra_files[MAP_FILE])["new_tokens"]
    old_size, ids = extended.vocab_size - len(parts), torch.tensor([[5, 300, 77, 1000]])
    before, old_rows = model(ids).logits, model.get_input_embeddings().weight.detach().clone()
    assert grow_embedding(model, source or extended) is model
    after, rows = model(ids).logits, model.get_input_embeddings().weight
    assert torch.equal(rows[:old_size], old_rows[:old_size])
    torch.testing.assert_close(after[..., :old_size], before[..., :old_size])
    assert after.shape[-1] == model.config.vocab_size == max(extended.vocab_size, len(old_rows))
    for new, old in parts.items():
        torch.testing.assert_close(rows[int(new)], old_rows[old].mean(0))
        torch.testing.assert_close(after[..., int(new)], before[..., old].mean(-1), atol=1e-3, rtol=1e-4)


def test_our_model_grows_from_a_saved_folder_and_trains_on(extended, tmp_path):
    model = new_model(TINY, seed=0)
    grow_and_check(model, extended, save_tokenizer(extended, tmp_path / "extended"))
    assert model.lm_head.weight is model.model.embed_tokens.weight
    model.loss(torch.tensor([[1063]]), torch.tensor([[1030]])).backward()
    assert model.lm_head.weight.grad[1063].any()
    new_model(model.config).load_state_dict(model.state_dict())


def test_an_untied_output_layer_with_a_bias_grows_too(extended):
    model = qwen3_like(new_model(TINY, seed=0))
    model.lm_head = torch.nn.Linear(16, 1024)
    grow_and_check(model, extended)
    assert model.lm_head.weight is not model.model.embed_tokens.weight


@pytest.mark.parametrize("rows", [1040, 1088])
def test_spare_rows_are_used_first(extended, rows):
    grow_and_check(new_model(replace(TINY, vocab_size=rows), seed=0), extended)


def test_a_hub_model_keeps_its_logits(hub):
    from transformers import AutoModelForCausalLM

    name = "distilbert/distilgpt2"
    extended, model = extend(hub(name), 20, Corpus()), AutoModelForCausalLM.from_pretrained(name)
    with torch.no_grad():
        grow_and_check(model.eval(), extended)
    assert model.lm_head.weight is model.transformer.wte.weight


def test_what_does_not_fit_is_refused_and_the_model_left_alone(extended):
    damaged = extended.changed(extra_files={MAP_FILE: b'{"base_vocab_size": 1024, "new_tokens": {}}'})
    cases = [
        (1024, "sample-1024", "model.no_map"),
        (1024, damaged, "model.damaged_map"),
        (259, extended, "model.other_base"),
        (6400, extended, "model.other_base"),
        (1064, extended, "model.other_base"),  # grown already
    ]
    for rows, tokenizer, key in cases:
        model = new_model(replace(TINY, vocab_size=rows))
        with pytest.raises(InputError) as fault:
            grow_embedding(model, tokenizer)
        assert (fault.value.message.key, len(model.lm_head.weight)) == (key, rows)
