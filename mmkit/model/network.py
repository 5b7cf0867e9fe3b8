"""MiniMind in plain torch: Qwen3's architecture under Qwen3's weight names."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import psutil

from mmkit.errors import InputError, needs
from mmkit.model.config import MINIMIND3, MiniMindConfig, as_config, count_parameters
from mmkit.model.inference import seeded

with needs("torch"):
    import torch
    from torch import Tensor, nn
    from torch.nn import functional

IGNORE = -100  # a target that is not scored, as in transformers
INITIAL_STD = 0.02  # transformers' default
Rotation = tuple[Tensor, Tensor]


def _rotation(config: MiniMindConfig, length: int, like: Tensor) -> Rotation:
    """RoPE's cosines and sines for each position.

    RoPE swaps a vector's two halves and negates one of them. That minus sign is stored with the sines.
    """
    speeds = 1 / config.rope_theta ** (torch.arange(0, config.head_dim, 2).float() / config.head_dim)
    angles = torch.arange(length).float()[:, None, None] * speeds
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([cos, cos], -1).to(like), torch.cat([-sin, sin], -1).to(like)


def _rotate(x: Tensor, rotation: Rotation) -> Tensor:
    cos, sin = rotation
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), sin)


class Attention(nn.Module):
    def __init__(self, config: MiniMindConfig) -> None:
        super().__init__()
        hidden, self.head_dim = config.hidden_size, config.head_dim
        self.q_proj = nn.Linear(hidden, config.num_attention_heads * self.head_dim, bias=False)
        self.k_proj = nn.Linear(hidden, config.num_key_value_heads * self.head_dim, bias=False)
        self.v_proj = nn.Linear(hidden, config.num_key_value_heads * self.head_dim, bias=False)
        self.o_proj = nn.Linear(config.num_attention_heads * self.head_dim, hidden, bias=False)
        self.q_norm = nn.RMSNorm(self.head_dim, config.rms_norm_eps)
        self.k_norm = nn.RMSNorm(self.head_dim, config.rms_norm_eps)

    def forward(self, x: Tensor, rotation: Rotation) -> Tensor:
        heads = (*x.shape[:2], -1, self.head_dim)
        q = _rotate(self.q_norm(self.q_proj(x).view(heads)), rotation).transpose(1, 2)
        k = _rotate(self.k_norm(self.k_proj(x).view(heads)), rotation).transpose(1, 2)
        v = self.v_proj(x).view(heads).transpose(1, 2)
        if x.device.type != "cpu":  # some GPU kernels need a key and a value head for each query head
            k, v = (each.repeat_interleave(q.shape[1] // each.shape[1], 1) for each in (k, v))
        shared = k.shape[1] < q.shape[1]
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=shared)
        return self.o_proj(mixed.transpose(1, 2).flatten(2))


class SwiGlu(nn.Module):
    def __init__(self, config: MiniMindConfig) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(config.hidden_size, config.intermediate_size, bias=False)
        self.up_proj = nn.Linear(config.hidden_size, config.intermediate_size, bias=False)
        self.down_proj = nn.Linear(config.intermediate_size, config.hidden_size, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.down_proj(functional.silu(self.gate_proj(x)) * self.up_proj(x))


class Layer(nn.Module):
    def __init__(self, config: MiniMindConfig) -> None:
        super().__init__()
        self.self_attn, self.mlp = Attention(config), SwiGlu(config)
        self.input_layernorm = nn.RMSNorm(config.hidden_size, config.rms_norm_eps)
        self.post_attention_layernorm = nn.RMSNorm(config.hidden_size, config.rms_norm_eps)

    def forward(self, x: Tensor, rotation: Rotation) -> Tensor:
        x = x + self.self_attn(self.input_layernorm(x), rotation)
        return x + self.mlp(self.post_attention_layernorm(x))


class Decoder(nn.Module):
    def __init__(self, config: MiniMindConfig) -> None:
        super().__init__()
        self.config = config
        self.embed_tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers))
        self.norm = nn.RMSNorm(config.hidden_size, config.rms_norm_eps)

    def forward(self, input_ids: Tensor) -> Tensor:
        x = self.embed_tokens(input_ids)
        rotation = _rotation(self.config, input_ids.shape[1], x)
        for layer in self.layers:
            x = layer(x, rotation)
        return self.norm(x)


class Output(NamedTuple):
    logits: Tensor


class MiniMind(nn.Module):
    """Takes ids of shape (batch, length). Build one with `new_model`."""

    def __init__(self, config: MiniMindConfig) -> None:
        super().__init__()
        self.model = Decoder(config)
        self.lm_head = nn.Linear(config.hidden_size, config.vocab_size, bias=False)
        self.lm_head.weight = self.model.embed_tokens.weight

    @property
    def config(self) -> MiniMindConfig:
        return self.model.config

    def forward(self, input_ids: Tensor) -> Output:
        return Output(self.lm_head(self.model(input_ids)))

    def loss(self, input_ids: Tensor, targets: Tensor) -> Tensor:
        """Mean nats per token. `targets[:, n]` is the id after `input_ids[:, n]`, or -100 to leave it out."""
        return functional.cross_entropy(self(input_ids).logits.flatten(0, 1), targets.flatten())

    def get_input_embeddings(self) -> nn.Embedding:
        return self.model.embed_tokens

    def get_output_embeddings(self) -> nn.Linear:
        return self.lm_head


def new_model(config: MiniMindConfig | Mapping[str, Any] = MINIMIND3, *, seed: int | None = None) -> MiniMind:
    """An untrained MiniMind. Under one seed, models that differ only in vocabulary get the same layers."""
    config = as_config(config)
    parameters, memory_bytes = count_parameters(config).total, psutil.virtual_memory().total
    if 4 * parameters > memory_bytes:
        sizes = {"needed": 4 * parameters / 2**30, "memory": memory_bytes / 2**30}
        raise InputError("model.too_large", parameters=parameters, **sizes)
    model = MiniMind(config)
    generator = None if seed is None else seeded(seed)
    for weight in (*model.model.layers.parameters(), model.model.embed_tokens.weight):
        if weight.dim() == 2:
            nn.init.normal_(weight, std=INITIAL_STD, generator=generator)
    return model
