"""A tokenizer with only some of its tokens, and the new ids wherever a file names an old one."""

import json
import re
from collections.abc import Callable, Collection
from copy import deepcopy
from typing import Any

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import SENTENCEPIECE
from mmkit.tokenizer.pieces import pieces

NewId = Callable[[int], int | None]

# The keys under which a model's, a generation's or a tokenizer's config names tokens.
_ID_KEY = re.compile(
    r"(\w+_)?(token_(id|ids|index)|words_ids|suppress_tokens|sequence_bias)|(bos|eos|pad|unk|mask)_index"
)


def new_order(tokenizer: Tokenizer, kept: Collection[int]) -> list[int]:
    """The old id of each new id. Tokens stay in their order, but added ones keep their ids if they can.

    That matters since programs take BERT's [CLS] to be 101, and RoBERTa counts positions from its padding's id.
    """
    model_size = tokenizer.backend.get_vocab_size(with_added_tokens=False)
    inside = sum(map(_in_model(tokenizer), kept))  # The other added tokens must follow all of these.
    stay = {id_ for id_ in pieces(tokenizer).added if id_ in kept and id_ < min(inside, model_size)}
    moving = iter(sorted(set(kept) - stay))
    return [id_ if id_ in stay else next(moving) for id_ in range(len(kept))]


def _in_model(tokenizer: Tokenizer) -> Callable[[int], bool]:
    model = tokenizer.backend.model
    return lambda id_: model.id_to_token(id_) is not None


def with_tokens(tokenizer: Tokenizer, order: list[int]) -> Tokenizer:
    """The tokenizer whose id n is the old id `order[n]`. It has every merge whose three tokens are left."""
    new_id, spec = {old: new for new, old in enumerate(order)}, tokenizer.spec
    model, prefix = dict(spec["model"]), pieces(tokenizer).prefix
    if isinstance(model["vocab"], list):
        model["vocab"] = [model["vocab"][old] for old in order if old < len(model["vocab"])]
        model["unk_id"] = new_id.get(model.get("unk_id", -1))
    else:
        vocab = model["vocab"] = {
            token: new
            for new, old in enumerate(order)
            if (token := pieces(tokenizer).stored(old)) in model["vocab"]
        }
        if "merges" in model:
            model["merges"] = [
                stored
                for stored, (left, right) in zip(model["merges"], tokenizer.merges, strict=True)
                if left in vocab and right in vocab and left + right.removeprefix(prefix) in vocab
            ]
    # On loading, the ids that a file gives its added tokens are ignored.
    real_id = tokenizer.backend.get_vocab()
    added = [token | {"id": new_id[real_id[token["content"]]]} for token in spec.get("added_tokens", ())]
    around = deepcopy({key: spec.get(key) for key in ("post_processor", "padding")})
    follow_pipeline_ids(around, new_id.get)
    config = deepcopy(dict(tokenizer.config))
    follow_config_ids(config, new_id.get)
    if "added_tokens_decoder" in config:
        listed = config["added_tokens_decoder"].values()
        config["added_tokens_decoder"] = {str(new_id[real_id[each["content"]]]): each for each in listed}
    return Tokenizer(
        f"{tokenizer.name}-trimmed",
        json.dumps(spec | around | {"model": model, "added_tokens": added}, ensure_ascii=False),
        config,
        trained_on=tokenizer.trained_on,
        # Saving brings this file up to date. The others, such as merges.txt, would describe the old vocabulary.
        extra_files={name: file for name, file in tokenizer.extra_files.items() if name == SENTENCEPIECE},
        sentencepiece=tokenizer.sentencepiece and _sentencepiece_with(tokenizer.sentencepiece, order),
        assumed=tokenizer.assumed,
        model_type=tokenizer.model_type,
    )


def _sentencepiece_with(content: bytes, order: list[int]) -> bytes:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    old, new = ModelProto.FromString(content), ModelProto.FromString(content)
    new.ClearField("pieces")
    new.pieces.extend(old.pieces[id_] for id_ in order if id_ < len(old.pieces))
    new.trainer_spec.vocab_size = len(new.pieces)
    return new.SerializeToString()


def follow_pipeline_ids(part: Any, new_id: NewId) -> None:
    """Change in place the ids of a tokenizer.json's post-processor and padding."""
    if isinstance(part, list):
        for each in part:
            follow_pipeline_ids(each, new_id)
    elif isinstance(part, dict):
        for key, value in part.items():
            if key in ("ids", "pad_id", "sep", "cls") and not isinstance(value, dict):
                part[key] = _with_new_ids(value, new_id)
            else:
                follow_pipeline_ids(value, new_id)


def follow_config_ids(config: Any, new_id: NewId) -> None:
    """Change in place every token id of a config, as a dictionary or as transformers' object, and of those inside."""
    settings = config if isinstance(config, dict) else vars(config)
    for key, value in settings.items():
        if key == "forced_decoder_ids" and value:
            settings[key] = [[position, _with_new_ids(id_, new_id)] for position, id_ in value]
        elif _ID_KEY.fullmatch(str(key)):
            settings[key] = _with_new_ids(value, new_id)
        elif isinstance(value, dict) or hasattr(value, "to_dict"):
            follow_config_ids(value, new_id)


def _with_new_ids(value: Any, new_id: NewId) -> Any:
    """An id that names no token, as a class's default often does, becomes None or leaves its list."""
    if isinstance(value, list | tuple):
        return [new for each in value if (new := _with_new_ids(each, new_id)) is not None]
    return new_id(value) if type(value) is int and value >= 0 else value
