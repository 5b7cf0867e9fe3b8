"""MiniMind's dimensions, and what any model costs in parameters and compute. Needs no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Protocol

from mmkit import limits
from mmkit.errors import InputError

CONTEXT_TOKENS = 512  # a usual context in pretraining, used for compute unless another is given
# Published models pad their embedding to a round size. More spare rows than this mean another tokenizer.
MAX_SPARE_ROWS = 1024

LARGEST = {
    "hidden_size": limits.MAX_HIDDEN_SIZE,
    "num_hidden_layers": limits.MAX_LAYERS,
    "vocab_size": limits.MAX_VOCAB_SIZE,
    "num_attention_heads": limits.MAX_HIDDEN_SIZE,
    "num_key_value_heads": limits.MAX_HIDDEN_SIZE,
    "head_dim": limits.MAX_HIDDEN_SIZE,
    "intermediate_size": 8 * limits.MAX_HIDDEN_SIZE,
}


class Body(NamedTuple):
    """The part of a model that does not grow with its vocabulary: everything but the embedding and output layer."""

    parameters: int
    matrix_weights: int  # the parameters that multiply every token
    attention_channels: int  # heads times head size, summed over the layers


class Countable(Protocol):
    """A MiniMindConfig, or the ModelShape of someone's own model."""

    @property
    def hidden_size(self) -> int: ...
    @property
    def vocab_size(self) -> int: ...
    @property
    def tie_word_embeddings(self) -> bool: ...
    @property
    def per_layer_width(self) -> int: ...
    @property
    def body(self) -> Body: ...


class _Derived(int):
    """Marks a size that was worked out from the others, so that `dataclasses.replace` works it out again."""


_AUTO = _Derived()


@dataclass(frozen=True)
class MiniMindConfig:
    """The defaults are MiniMind-3's. The names are those of transformers' Qwen3Config."""

    hidden_size: int = 768
    num_hidden_layers: int = 8
    vocab_size: int = 6400
    num_attention_heads: int = 8
    num_key_value_heads: int = 4
    head_dim: int = _AUTO  # hidden_size / num_attention_heads
    intermediate_size: int = _AUTO  # hidden_size times pi, rounded up to a multiple of 64
    rms_norm_eps: float = 1e-6
    rope_theta: float = 1e6

    def __post_init__(self) -> None:
        derived = [n for n in ("head_dim", "intermediate_size") if isinstance(vars(self)[n], _Derived | None)]
        for name, largest in LARGEST.items():
            if name not in derived:
                vars(self)[name] = checked_size(name, vars(self)[name], largest)
        for name in ("rms_norm_eps", "rope_theta"):
            value = vars(self)[name]
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InputError("model.not_positive", name=name, value=repr(value))
        hidden, heads = self.hidden_size, self.num_attention_heads
        if "head_dim" in derived:
            if hidden % heads:
                raise InputError("model.heads_do_not_divide", hidden=hidden, heads=heads)
            vars(self)["head_dim"] = _Derived(hidden // heads)
        if "intermediate_size" in derived:
            vars(self)["intermediate_size"] = _Derived(math.ceil(hidden * math.pi / 64) * 64)
        if self.head_dim % 2:
            raise InputError("model.odd_head", size=self.head_dim)
        if heads % self.num_key_value_heads:
            raise InputError("model.groups_do_not_divide", heads=heads, groups=self.num_key_value_heads)

    @property
    def tie_word_embeddings(self) -> bool:
        return True

    @property
    def per_layer_width(self) -> int:
        return 0

    @property
    def body(self) -> Body:
        hidden, layers = self.hidden_size, self.num_hidden_layers
        query, key = self.num_attention_heads * self.head_dim, self.num_key_value_heads * self.head_dim
        matrices = hidden * (2 * query + 2 * key + 3 * self.intermediate_size)
        norms = 2 * hidden + 2 * self.head_dim
        return Body(layers * (matrices + norms) + hidden, layers * matrices, layers * query)


def checked_size(name: str, value: object, largest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= largest:
        raise InputError("model.out_of_range", name=name, value=repr(value)[:60], largest=largest)
    return int(value)


MINIMIND3 = MiniMindConfig()
SMALL = MiniMindConfig(128, 4, 1024, num_attention_heads=4, num_key_value_heads=2)
MODELS = {"MiniMind-3": MINIMIND3, "SMALL": SMALL}


def as_config(config: MiniMindConfig | Mapping[str, Any]) -> MiniMindConfig:
    if isinstance(config, MiniMindConfig):
        return config
    known = [field.name for field in fields(MiniMindConfig)]
    if not isinstance(config, Mapping):
        raise InputError("model.not_a_config", known=", ".join(known))
    if unknown := [str(name) for name in config if name not in known]:
        raise InputError("model.unknown_field", names=", ".join(unknown), known=", ".join(known))
    return MiniMindConfig(**config)


def has_rows_for(rows: int, vocab_size: int) -> bool:
    """Whether an embedding with this many rows can have been trained with a tokenizer of this size."""
    return vocab_size <= rows <= vocab_size + MAX_SPARE_ROWS


@dataclass(frozen=True)
class Parameters:
    embedding: int  # every table with a row for each token, so also an output layer that is not tied
    total: int
    share: float


def count_parameters(config: Countable, vocab_size: int | None = None) -> Parameters:
    """The model's parameters at its own vocabulary size, unless another is given."""
    tables = 1 if config.tie_word_embeddings else 2
    embedding = (vocab_size or config.vocab_size) * (tables * config.hidden_size + config.per_layer_width)
    total = embedding + config.body.parameters
    return Parameters(embedding, total, embedding / total)


def flops_per_token(
    config: Countable,
    context_tokens: int = CONTEXT_TOKENS,
    *,
    training: bool = False,
    vocab_size: int | None = None,
) -> int:
    """Floating-point operations in the matrix products of a forward pass; training takes three times that.

    Each weight of the layers and of the output layer takes two. Each attention channel takes four for every
    earlier token, and a token has half a window of earlier tokens on average.
    """
    weights = config.body.matrix_weights + (vocab_size or config.vocab_size) * config.hidden_size
    return (3 if training else 1) * 2 * (weights + config.body.attention_channels * context_tokens)
