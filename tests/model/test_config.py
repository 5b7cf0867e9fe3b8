import subprocess
import sys
from dataclasses import asdict, replace

import pytest
from pydantic import TypeAdapter

from mmkit.errors import InputError
from mmkit.model.config import MINIMIND3, SMALL, MiniMindConfig, as_config, count_parameters, flops_per_token


def test_counts_are_the_labs(expected):
    configs = {"minimind3": MINIMIND3, "ours": SMALL, "ours_vocab6400": replace(SMALL, vocab_size=6400)}
    assert {name: asdict(count_parameters(c)) for name, c in configs.items()} == expected["embed_share.json"]


def test_derived_sizes_follow_a_change_and_given_ones_stay():
    wider = replace(SMALL, hidden_size=256)
    assert (SMALL.head_dim, SMALL.intermediate_size) == (32, 448)
    assert (wider.head_dim, wider.intermediate_size) == (64, 832)
    assert replace(MiniMindConfig(head_dim=128), hidden_size=100).head_dim == 128


def test_survives_json_and_a_mapping():
    adapter = TypeAdapter(MiniMindConfig)
    assert adapter.validate_json(adapter.dump_json(SMALL)) == as_config(asdict(SMALL)) == SMALL


def test_compute_on_paper():
    config = MiniMindConfig(4, 1, 10, 2, 1, intermediate_size=8)
    weights = (16 + 8 + 8 + 16) + 3 * 32 + 40  # q, k, v, o; SwiGLU; output
    attention = 4 * 4 * 3  # four operations for each of four channels and three earlier tokens
    assert flops_per_token(config, 6) == 2 * weights + attention
    assert flops_per_token(config, 6, training=True) == 3 * (2 * weights + attention)


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({"hidden_size": 0}, "out_of_range"),
        ({"hidden_size": "768"}, "out_of_range"),
        ({"hidden_size": 768.5}, "out_of_range"),
        ({"num_hidden_layers": True}, "out_of_range"),
        ({"num_hidden_layers": 10**6}, "out_of_range"),
        ({"vocab_size": 10**9}, "out_of_range"),
        ({"head_dim": 0}, "out_of_range"),
        ({"rope_theta": float("nan")}, "not_positive"),
        ({"hidden_size": 100}, "heads_do_not_divide"),
        ({"hidden_size": 24}, "odd_head"),
        ({"num_key_value_heads": 3}, "groups_do_not_divide"),
        ({"hiden_size": 128}, "unknown_field"),
        ("small", "not_a_config"),
    ],
)
def test_impossible_models_are_refused(fields, key):
    with pytest.raises(InputError) as fault:
        as_config(fields)
    assert fault.value.message.key == f"model.{key}"
    assert fault.value.message.render("ko") != str(fault.value)


def test_counting_loads_no_torch():
    code = "import sys, mmkit.model.config; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
