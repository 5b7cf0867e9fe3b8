from dataclasses import asdict

import pytest


@pytest.fixture(autouse=True)
def one_thread():
    """Tensors this small gain nothing from threads, which stall when the machine is busy."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def qwen3_like(model):
    """transformers' Qwen3 with a copy of the model's weights."""
    from transformers import Qwen3Config, Qwen3ForCausalLM

    qwen = Qwen3ForCausalLM(Qwen3Config(**asdict(model.config), tie_word_embeddings=True, use_cache=False))
    qwen.load_state_dict(model.state_dict())
    return qwen


SMOLLM2 = {  # the shape of HuggingFaceTB/SmolLM2-135M
    "model_type": "llama",
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "vocab_size": 49152,
    "tie_word_embeddings": True,
}
