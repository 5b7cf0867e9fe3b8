"""Give a trained model rows for the tokens that an extension added."""

import json
from dataclasses import replace
from os import PathLike
from typing import Any, TypeVar

import torch
from torch import nn

from mmkit.errors import InputError
from mmkit.model.config import has_rows_for
from mmkit.model.network import MiniMind
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import MAP_FILE, MAP_FORMAT_VERSION

Model = TypeVar("Model", bound=nn.Module)


def grow_embedding(model: Model, extended: Tokenizer | str | PathLike[str]) -> Model:
    """Grow one of our models, or one of transformers', in place for an extended tokenizer or its folder.

    A new token starts as the mean of the old tokens it replaces, in the embedding and in the output layer.
    Old rows are untouched and what was tied stays tied. Spare rows beyond the old vocabulary are used first.
    Make the optimiser afterwards, since the parameters are new.
    """
    base, old_size, parts = _read_map(load_tokenizer(extended))
    network: Any = model
    if (rows := len(network.get_input_embeddings().weight)) == old_size + len(parts):  # grown already
        raise InputError("model.other_base", rows=rows, base=base, size=old_size)
    return _grow(model, base, old_size, parts)


def grow_for(model: Model, extended: Tokenizer, base: Tokenizer) -> Model:
    """As `grow_embedding`, but it compares the two tokenizers, so the extension needs no extension.json."""
    return _grow(model, base.name, base.vocab_size, old_ids_of_new_tokens(extended, base))


def old_ids_of_new_tokens(extended: Tokenizer, base: Tokenizer) -> list[list[int]]:
    """For each new token, the ids that the base spells it with. Refuses a tokenizer that is no extension."""
    new = extended.backend
    if not base.backend.get_vocab().items() < new.get_vocab().items():
        raise InputError("convert.not_an_extension", name=extended.name, base=base.name)
    if max(new.get_vocab().values()) >= extended.vocab_size:
        raise InputError("extend.ids_have_gaps", name=extended.name, last=extended.vocab_size - 1)
    added = new.get_added_tokens_decoder()

    def old_ids(id_: int) -> list[int]:
        if id_ in added:
            return base.encode(added[id_].content)
        return [piece.id for piece in base.backend.model.tokenize(new.id_to_token(id_))]

    # A token that the base cannot spell at all starts from the mean of every old token.
    return [
        old_ids(id_) or list(range(base.vocab_size)) for id_ in range(base.vocab_size, extended.vocab_size)
    ]


def _grow(model: Model, base: str, old_size: int, parts: list[list[int]]) -> Model:
    network: Any = model
    embedding, output = network.get_input_embeddings(), network.get_output_embeddings()
    rows, size = len(embedding.weight), old_size + len(parts)
    if not has_rows_for(rows, old_size):
        raise InputError("model.other_base", rows=rows, base=base, size=old_size)

    by_token = [embedding.weight, *(output.parameters(recurse=False) if output is not None else ())]
    grown = {weight: _with_rows(weight, old_size, parts) for weight in dict.fromkeys(by_token)}
    for name, weight in list(model.named_parameters(remove_duplicate=False)):
        if weight in grown:
            owner, _, attribute = name.rpartition(".")
            setattr(model.get_submodule(owner), attribute, grown[weight])

    embedding.num_embeddings = size = max(size, rows)
    if output is not None:
        output.out_features = size
    if isinstance(model, MiniMind):
        model.model.config = replace(model.config, vocab_size=size)
    else:
        network.config.get_text_config().vocab_size = size
    return model


def _read_map(tokenizer: Tokenizer) -> tuple[str, int, list[list[int]]]:
    """From an extension's extension.json: its base's name and size, and the old ids that spell each new token."""
    if MAP_FILE not in tokenizer.extra_files:
        raise InputError("model.no_map", name=tokenizer.name)
    try:
        record = json.loads(tokenizer.extra_files[MAP_FILE])
        size = record["base_vocab_size"]
        parts = [record["new_tokens"][str(id_)] for id_ in range(size, tokenizer.vocab_size)]
        sound = all(old and all(isinstance(id_, int) and 0 <= id_ < size for id_ in old) for old in parts)
        if sound and record["format_version"] == MAP_FORMAT_VERSION:
            return record["base"], size, parts
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError("model.damaged_map", name=tokenizer.name)


@torch.no_grad()
def _with_rows(weight: nn.Parameter, old_size: int, parts: list[list[int]]) -> nn.Parameter:
    means = [weight[old].float().mean(0, keepdim=True).to(weight.dtype) for old in parts]
    rows = torch.cat([weight[:old_size], *means, weight[old_size + len(parts) :]])
    return nn.Parameter(rows, weight.requires_grad)
