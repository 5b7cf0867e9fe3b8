"""Give a trained model rows for the tokens that an extension added."""

import json
from os import PathLike
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from mmkit.errors import InputError
from mmkit.model.config import MAX_SPARE_ROWS
from mmkit.model.tables import change_rows
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import MAP_FILE, MAP_FORMAT_VERSION

Model = TypeVar("Model", bound=nn.Module)


def grow_embedding(model: Model, extended: Tokenizer | str | PathLike[str]) -> Model:
    """Grow one of our models, or one of transformers', in place for an extended tokenizer or its folder.

    A new token starts as the mean of the old tokens it replaces, in every table that ids index.
    Old rows are untouched and what was tied stays tied. Spare rows beyond the old vocabulary are used first.
    Make the optimiser afterwards, since the parameters are new.
    """
    tokenizer = load_tokenizer(extended)
    base, old_size, parts = _read_map(tokenizer)
    network: Any = model
    rows = len(network.get_input_embeddings().weight)
    # Only its size says whether the model was trained with the base, so very many spare rows mean that it was not.
    is_grown, is_too_large = rows == old_size + len(parts), rows - old_size > max(MAX_SPARE_ROWS, rows // 10)
    if is_grown or is_too_large:
        raise InputError("model.other_base", rows=rows, base=base, size=old_size)
    return _grow(model, tokenizer, base, old_size, parts)


def grow_for(model: Model, extended: Tokenizer, base: Tokenizer) -> Model:
    """As `grow_embedding`, where `base` is the model's own tokenizer. The extension needs no extension.json."""
    parts = [] if extended is base else old_ids_of_new_tokens(extended, base)
    return _grow(model, extended, base.name, base.vocab_size, parts)


def covers(rows: int, tokenizer: Tokenizer, size: int) -> bool:
    """Whether the first `size` tokens have rows. Added ones may lack them, as Gemma 3 1B's image token does."""
    return set(range(rows, size)) <= tokenizer.backend.get_added_tokens_decoder().keys()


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


def _grow(model: Model, extended: Tokenizer, base: str, old_size: int, parts: list[list[int]]) -> Model:
    network: Any = model
    if not covers(rows := len(network.get_input_embeddings().weight), extended, old_size):
        raise InputError("model.other_base", rows=rows, base=base, size=old_size)
    change_rows(model, lambda table: _with_rows(table, max(rows, old_size), old_size, parts))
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


def _with_rows(table: Tensor, least_rows: int, old_size: int, parts: list[list[int]]) -> Tensor:
    """An old token that had no row gets the mean of all rows, which makes it no likelier than the average token."""
    if (missing := least_rows - len(table)) > 0:
        mean = table.mean(0, keepdim=True, dtype=torch.float32).to(table.dtype)
        table = torch.cat([table, mean.expand(missing, *table.shape[1:])])
    means = [table[old].float().mean(0, keepdim=True).to(table.dtype) for old in parts]
    return torch.cat([table[:old_size], *means, table[old_size + len(parts) :]])
