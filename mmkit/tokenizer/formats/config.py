"""The files beside a vocabulary that name its roles, added tokens and chat template, read as one config."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tokenizers
from pydantic import StrictBool, StrictInt
from tokenizers import AddedToken

from mmkit.store.json_files import parse_json, validated
from mmkit.tokenizer.core import Tokenizer, token_text
from mmkit.tokenizer.formats.classes import ClassFamily, family_of, is_like_llama
from mmkit.tokenizer.formats.reading import add_ends, added_ends, read_bytes, read_text

CONFIG, ROLES_MAP, ADDED = "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"
TEMPLATE, MODEL_CONFIG = "chat_template.jinja", "config.json"
CONFIG_FILES = (CONFIG, ROLES_MAP, ADDED, TEMPLATE, MODEL_CONFIG)

# transformers gives new ids to missing tokens in this order.
_ROLE_KEYS = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))
_LIST_KEYS = ("additional_special_tokens", "extra_special_tokens")
_TOKEN_OPTIONS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_SWITCHES = (
    *("do_lower_case", "strip_accents", "tokenize_chinese_chars", "legacy"),
    *("add_prefix_space", "add_bos_token", "add_eos_token"),
)
_TYPES: dict[str, Any] = {
    **dict.fromkeys(_SWITCHES, StrictBool | None),
    "tokenizer_class": str | None,
    "extra_ids": StrictInt | None,
    "model_max_length": float | None,
    "added_tokens_decoder": dict[int, dict[str, Any]],
    "additional_special_tokens": list[Any] | None,
}


@dataclass(frozen=True)
class Config:
    values: dict[str, Any] = field(default_factory=dict)  # what the files say, as one tokenizer_config.json
    family: ClassFamily | None = None
    tokenizer_class: str | None = None
    model_type: str | None = None
    model: dict[str, Any] = field(default_factory=dict)  # config.json, for its language model

    @property
    def completed(self) -> dict[str, Any]:
        """`values` plus the class's default roles, such as BERT's [CLS], so that a saved folder names them."""
        defaults = self.family.defaults if self.family else {}
        values = self.values | {key: token for key, token in defaults.items() if key not in self.values}
        if values.pop("auto_map", None):  # it names code in a repository, which is neither run nor saved
            values.pop("tokenizer_class", None)
        return values


@dataclass
class _NamedTemplate:
    name: str
    template: str


def read_config(folder: Path, name: str) -> Config:
    """Merge the folder's files with the precedence that AutoTokenizer gives them."""

    def read(file: str, type_: Any = dict[str, Any]) -> dict[str, Any]:
        path = folder / file
        return parse_json(read_bytes(path, name), type_, f"{name}: {file}") if path.is_file() else {}

    values = checked_config(read(CONFIG), f"{name}: {CONFIG}")
    if "added_tokens_decoder" not in values:  # with that key, transformers ignores the two older files
        values |= checked_config(read(ROLES_MAP), f"{name}: {ROLES_MAP}")
        special = {token_text(token) for token in _special_tokens(values)}
        if added := read(ADDED, dict[str, StrictInt]):
            values["added_tokens_decoder"] = {
                str(id_): {"content": text, "normalized": text not in special, "special": text in special}
                for text, id_ in added.items()
            }
    files = {"default": folder / TEMPLATE}
    files |= {file.stem: file for file in sorted(folder.glob("additional_chat_templates/*.jinja"))}
    if templates := {key: read_text(file, name) for key, file in files.items() if file.is_file()}:
        named = [{"name": key, "template": text} for key, text in templates.items()]
        values["chat_template"] = templates["default"] if list(templates) == ["default"] else named

    model = read(MODEL_CONFIG)
    model_class, model_type = (
        validated(model.get(key), str, f"{name}: {MODEL_CONFIG}", key) if model.get(key) else None
        for key in ("tokenizer_class", "model_type")
    )
    tokenizer_class = values.get("tokenizer_class") or model_class
    if isinstance(model.get("text_config"), dict):
        model = model["text_config"] | {key: value for key, value in model.items() if value is not None}
    return Config(values, family_of(tokenizer_class, model_type), tokenizer_class, model_type, model)


def checked_config(values: dict[str, Any], file: str) -> dict[str, Any]:
    """Refuse a value of the wrong type by its key. A token given as an object gets transformers' "__type" key."""
    values = dict(values)
    for key in values.keys() & _TYPES.keys():
        validated(values[key], _TYPES[key], file, key)
    for id_, token in values.get("added_tokens_decoder", {}).items():
        _checked_token(token, file, "added_tokens_decoder", id_)
    for key, value in values.items():
        if key in _ROLE_KEYS and value is not None:
            values[key] = _checked_token(value, file, key)
        elif key in _LIST_KEYS and isinstance(value, dict):
            values[key] = {role: _checked_token(token, file, key, role) for role, token in value.items()}
        elif key in _LIST_KEYS and value is not None:
            tokens = enumerate(validated(value, list[Any], file, key))
            values[key] = [_checked_token(token, file, key, str(index)) for index, token in tokens]
        elif key == "chat_template" and value is not None:
            shapes: dict[type, Any] = {list: list[_NamedTemplate], dict: dict[str, str]}
            validated(value, shapes.get(type(value), str), file, key)
    return values


def _checked_token(token: object, file: str, *keys: str) -> str | dict[str, Any]:
    if not isinstance(token, dict):
        return validated(token, str, file, *keys)
    validated(token.get("content"), str, file, *keys, "content")
    validated({key: token[key] for key in _TOKEN_OPTIONS if key in token}, dict[str, StrictBool], file, *keys)
    return token | {"__type": "AddedToken"}


def with_model_roles(tokenizer: Tokenizer, config: Config) -> Tokenizer:
    """Take from config.json the roles that the tokenizer's own files leave open.

    A class's default that the vocabulary lacks would be added to it. KoGPT2 would so get GPT-2's <|endoftext|>,
    for which its embedding has no row, while config.json gives the id of its real eos.
    """
    backend, rows = tokenizer.backend, config.model.get("vocab_size")

    def named(key: str) -> str | None:
        id_ = config.model.get(f"{key}_id")
        id_ = id_[0] if isinstance(id_, list) and id_ else id_
        token = backend.id_to_token(id_) if type(id_) is int and 0 <= id_ < tokenizer.vocab_size else None
        # A config.json often keeps its class's default ids, which may be ordinary tokens in this vocabulary.
        return token if token and re.fullmatch(r"<.+>|\[.+\]", token) else None

    left_open = {
        key: named(key)
        for key in (config.family.defaults if config.family else ("bos_token", "eos_token"))
        if key not in config.values
        and backend.token_to_id(token_text(tokenizer.config.get(key)) or "") is None
    }
    has_no_spare_row = isinstance(rows, int) and rows <= tokenizer.vocab_size
    if not (config.family and (has_no_spare_row or any(left_open.values()))):
        left_open = {key: token for key, token in left_open.items() if token}
    return tokenizer.changed(config={**tokenizer.config, **left_open}) if left_open else tokenizer


def with_declared_tokens(tokenizer: Tokenizer) -> Tokenizer:
    """Add the tokens that the config declares and tokenizer.json lacks, as AutoTokenizer does.

    DeepSeek's files also ask for a bos only in the config. transformers 4.57 adds it and 5 does not, so it is
    written into tokenizer.json, which both follow.
    """
    config = tokenizer.config
    present = {token.content: token for token in tokenizer.backend.get_added_tokens_decoder().values()}
    listed = sorted(config.get("added_tokens_decoder", {}).items(), key=lambda item: int(item[0]))
    new = {
        token.content: token
        for token in (_added_token(entry) for _, entry in listed)
        if token.content and repr(token) != repr(present.get(token.content))
    }
    for entry in _special_tokens(config):
        if (text := token_text(entry)) and text not in present and text not in new:
            new[text] = _added_token(
                (entry if isinstance(entry, dict) else {"content": text}) | {"special": True}
            )
    ends = added_ends(tokenizer) if is_like_llama(config.get("tokenizer_class")) else {}
    lacking = {key: True for key, is_added in ends.items() if config.get(key) and not is_added}
    if not (new or lacking):
        return tokenizer
    backend = tokenizers.Tokenizer.from_str(tokenizer.source)
    backend.add_tokens(list(new.values()))
    if lacking:
        add_ends(backend, {**config, **ends, **lacking})
    return tokenizer.changed(source=backend.to_str(pretty=True), sentencepiece=tokenizer.sentencepiece)


def _added_token(entry: Mapping[str, Any]) -> AddedToken:
    options = {key: entry[key] for key in _TOKEN_OPTIONS if isinstance(entry.get(key), bool)}
    return AddedToken(entry["content"], **{"normalized": not options.get("special"), **options})


def _special_tokens(config: Mapping[str, Any]) -> Iterator[object]:
    yield from (config.get(key) for key in _ROLE_KEYS)
    yield from (token for key, token in config.items() if key.endswith("_token"))
    for key in _LIST_KEYS:
        tokens = config.get(key) or ()
        yield from tokens.values() if isinstance(tokens, dict) else tokens
