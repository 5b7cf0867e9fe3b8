from dataclasses import asdict, replace

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from mmkit.errors import InputError
from mmkit.model.config import SMALL, MiniMindConfig, count_parameters, flops_per_token
from mmkit.model.network import new_model
from tests.model.conftest import qwen3_like

SHAPES = [SMALL, MiniMindConfig(24, 2, 50, 3, 3, head_dim=6, intermediate_size=10, rope_theta=100.0)]


def uneven_model(config):
    """Norm weights of one would hide a norm that is applied in the wrong place."""
    torch.manual_seed(0)
    model = new_model(config)
    for weight in model.parameters():
        weight.data += torch.randn_like(weight) * (0.3 if weight.dim() == 1 else 0.05)
    return model


@pytest.mark.parametrize("config", SHAPES)
def test_logits_loss_and_gradients_are_qwen3s(config):
    ours = uneven_model(config)
    qwen = qwen3_like(ours)
    ids = torch.randint(config.vocab_size, (2, 41))
    theirs = qwen(ids, labels=ids)
    torch.testing.assert_close(ours(ids).logits, theirs.logits, atol=1e-4, rtol=1e-4)
    loss = ours.loss(ids[:, :-1], ids[:, 1:])
    torch.testing.assert_close(loss, theirs.loss)
    loss.backward()
    theirs.loss.backward()
    for name, weight in ours.named_parameters():
        torch.testing.assert_close(weight.grad, qwen.get_parameter(name).grad, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("config", SHAPES)
def test_formulas_equal_the_built_model(config):
    model, counted = new_model(asdict(config)), count_parameters(config)
    assert model.lm_head.weight is model.model.embed_tokens.weight
    assert model.model.embed_tokens.weight.numel() == counted.embedding
    assert sum(weight.numel() for weight in model.parameters()) == counted.total
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros((1, 7), dtype=torch.long))
    assert counter.get_flop_counts()["Global"][torch.ops.aten.mm] == 7 * flops_per_token(config, 0)


def test_a_target_of_minus_100_is_left_out_of_the_loss():
    model, ids = uneven_model(SHAPES[1]), torch.randint(50, (1, 9))
    targets = torch.cat([ids[:, 1:5], torch.full((1, 4), -100)], 1)
    torch.testing.assert_close(model.loss(ids[:, :-1], targets), model.loss(ids[:, :4], ids[:, 1:5]))


def test_one_seed_gives_the_same_layers_under_any_vocabulary():
    small, large = new_model(SMALL, seed=3), new_model(replace(SMALL, vocab_size=2000), seed=3)
    torch.testing.assert_close(small.model.layers.state_dict(), large.model.layers.state_dict())
    assert not torch.equal(small.lm_head.weight, new_model(SMALL, seed=4).lm_head.weight)


def test_a_model_beyond_memory_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="GiB"):
        new_model({"hidden_size": 65536, "num_hidden_layers": 1024})
