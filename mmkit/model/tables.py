"""The tables of a model that have a row for each token: which they are, and how their rows are changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from mmkit.model.network import MiniMind

# An encoder and a decoder may each have an embedding of their own, and Gemma 4 has one for its layers.
_EMBEDDING_NAMES = ("shared", "embed_tokens", "embed_tokens_per_layer")


def embeddings(model: Any) -> list[nn.Embedding]:
    """Every layer that looks token ids up."""
    named = (layer for name, layer in model.named_modules() if name.rpartition(".")[2] in _EMBEDDING_NAMES)
    return [model.get_input_embeddings(), *(layer for layer in named if isinstance(layer, nn.Embedding))]


def token_tables(model: Any) -> dict[str, nn.Parameter]:
    """The weights whose first axis is the token id, by name. Weights that are tied are listed once."""
    by_token = {layer.weight for layer in embeddings(model)}
    if (output := model.get_output_embeddings()) is not None:
        by_token.update(output.parameters(recurse=False))
        # BERT and its kin keep the output layer's bias in the module around that layer.
        heads = (module for module in model.modules() if output in module.children())
        biases = (getattr(head, "bias", None) for head in heads)
        by_token.update(bias for bias in biases if isinstance(bias, nn.Parameter))
    return {name: weight for name, weight in model.named_parameters() if weight in by_token}


def embedding_parameters(model: Any) -> int:
    """The parameters that grow with the vocabulary, which are the embedding's share of the model."""
    return sum(table.numel() for table in token_tables(model).values())


@torch.no_grad()
def change_rows(model: Any, change: Callable[[Tensor], Tensor]) -> None:
    """Replace each table by `change(table)`, in place. Ties stay, and the sizes in the configuration follow.

    A caller that renumbers tokens also sets the ids in the configuration and each embedding's `padding_idx`.
    """
    new = {old: nn.Parameter(change(old), old.requires_grad) for old in token_tables(model).values()}
    for name, weight in list(model.named_parameters(remove_duplicate=False)):
        if weight in new:
            owner, _, attribute = name.rpartition(".")
            setattr(model.get_submodule(owner), attribute, new[weight])
    if hasattr(model, "final_logits_bias"):  # BART's is a buffer with the ids on its second axis
        model.final_logits_bias = change(model.final_logits_bias[0])[None]
    for layer in embeddings(model):
        layer.num_embeddings = len(layer.weight)
    if (output := model.get_output_embeddings()) is not None:
        output.out_features = len(output.weight)

    rows = len(model.get_input_embeddings().weight)
    if isinstance(model, MiniMind):
        model.model.config = replace(model.config, vocab_size=rows)
        return
    text = model.config if model.config.is_encoder_decoder else model.config.get_text_config()
    text.vocab_size = rows
    if hasattr(text, "vocab_size_per_layer_input"):
        text.vocab_size_per_layer_input = rows
