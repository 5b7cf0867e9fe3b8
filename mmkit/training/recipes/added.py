"""The added tokens of a new vocabulary and their roles: the recipe's own, the user's, or another tokenizer's."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import tokenizers
from tokenizers import decoders

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, CHATML_TEMPLATE, stored_form
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.recipes.table import Recipe

# A role goes to the first of its names that is among the special tokens, in any letter case.
ROLE_NAMES = {
    "bos": ("<s>", "<bos>", "[BOS]", "<|bos|>", "<|begin_of_text|>", "<|startoftext|>", "<|im_start|>"),
    "eos": ("<|im_end|>", "</s>", "<eos>", "[EOS]", "<|eos|>", "<|end_of_text|>", "<|endoftext|>"),
    "pad": ("<pad>", "[PAD]", "<|pad|>", "<|endoftext|>"),
    "unk": ("<unk>", "[UNK]", "<|unk|>"),
    "cls": ("[CLS]", "<cls>", "<s>"),
    "sep": ("[SEP]", "<sep>", "</s>"),
    "mask": ("<mask>", "[MASK]", "<|mask|>"),
}
_BYTE_TOKENS = frozenset(stored_form(BYTES_IN_ID_ORDER))
CHATML_TOKENS = {"<|im_start|>", "<|im_end|>"}
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_COPIED_SETTINGS = ("model_max_length", "add_bos_token", "add_eos_token")
_TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")


@dataclass(frozen=True)
class AddedTokens:
    """A recipe gives these tokens the first ids, in this order, and then calls `placed`."""

    ids: Mapping[str, int]  # each token's id in the finished vocabulary, in the order of the ids
    config: Mapping[str, Any]  # tokenizer_config.json, with the roles and the chat template
    like: Tokenizer | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.ids)

    def role(self, role: str) -> tuple[str, int]:
        token = self.config[f"{role}_token"]
        return token, self.ids[token]

    def placed(self, backend: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
        """The same tokenizer with the added tokens at their ids. The other tokens keep their order."""
        if self.like is None:
            return backend
        spec, size = json.loads(backend.to_str()), backend.get_vocab_size()
        if (last := max(self.ids.values())) >= size:
            raise InputError("recipes.like_not_reached", name=self.like.name, size=size, needed=last + 1)
        vocab = spec["model"]["vocab"]  # a list for Unigram, and ids by token for the others
        entries = vocab if isinstance(vocab, list) else sorted(vocab, key=vocab.get)
        fixed, others = dict(zip(self.ids.values(), entries, strict=False)), iter(entries[len(self.ids) :])
        entries = [fixed[id_] if id_ in fixed else next(others) for id_ in range(size)]
        spec["model"]["vocab"] = entries if isinstance(vocab, list) else dict(zip(entries, count()))
        theirs = self.like.backend.get_added_tokens_decoder()
        for token in spec["added_tokens"]:
            token["id"] = self.ids[token["content"]]
            if original := theirs.get(token["id"]):
                token |= {flag: getattr(original, flag) for flag in _FLAGS}
        # A model that expects a start token before every text gets it from the post-processor.
        wrapping = self.like.backend.encode("").ids
        if wrapping and theirs.keys() >= set(wrapping):
            spec["post_processor"] = self.like.spec["post_processor"]
        return tokenizers.Tokenizer.from_str(json.dumps(spec))


def added_tokens(
    recipe: Recipe, own: Sequence[str] | None, more: Sequence[str], reserve: int, like: Tokenizer | None
) -> AddedTokens:
    """The recipe's special tokens, or `own`, or those of `like`. `more` and `reserve` spare ones follow them."""
    if like and own is not None:
        raise InputError("recipes.like_and_special", name=like.name)
    if not 0 <= reserve <= limits.MAX_RESERVED_TOKENS:
        raise InputError("recipes.bad_reserve", value=reserve, limit=limits.MAX_RESERVED_TOKENS)
    if like:
        ids, config = _taken_over(like, recipe)
    else:
        own = recipe.special_tokens if own is None else own
        check_names(own, recipe)
        ids, config = dict(zip(own, count())), tokenizer_config(own)
    check_names(more, recipe, taken=ids)
    spare = (name for number in count() if (name := f"<|reserved_{number}|>") not in ids and name not in more)
    used = set(ids.values())
    ids = ids | dict(
        zip([*more, *islice(spare, reserve)], (id_ for id_ in count() if id_ not in used), strict=False)
    )
    # A further token may fill a role that is empty, but it never takes one away.
    config |= {
        f"{role}_token": name for role, name in roles_of(more).items() if f"{role}_token" not in config
    }
    check_roles(config, recipe)
    return AddedTokens(dict(sorted(ids.items(), key=lambda item: item[1])), config, like)


def _taken_over(like: Tokenizer, recipe: Recipe) -> tuple[dict[str, int], dict[str, Any]]:
    """Another tokenizer's added tokens, and the part of its configuration that goes with them."""
    ids = {token.content: id_ for id_, token in sorted(like.backend.get_added_tokens_decoder().items())}
    if not ids:
        raise InputError("recipes.like_has_none", name=like.name)
    if recipe.byte_level and (clash := next(filter(clashes_with_bytes, ids), None)):
        raise InputError("recipes.like_clashes", name=like.name, token=clash[:40])
    config: dict[str, Any] = {f"{role}_token": token for role, token in like.roles.items() if token in ids}
    # A lone tokenizer.json names no roles, so they follow from the names, as they do for a recipe.
    config = tokenizer_config(() if config else list(ids)) | config
    for key in _TOKEN_LISTS:
        if isinstance(listed := like.config.get(key), list):
            config[key] = [token for token in listed if isinstance(token, str) and token in ids]
    if like.chat_template:
        config["chat_template"] = like.chat_template
    return ids, config | {key: like.config[key] for key in _COPIED_SETTINGS if key in like.config}


def roles_of(special_tokens: Sequence[str]) -> dict[str, str]:
    """The token for each role that one of these tokens fills."""
    spelt = {token.casefold(): token for token in reversed(special_tokens)}
    found = {
        role: [spelt[name.casefold()] for name in names if name.casefold() in spelt]
        for role, names in ROLE_NAMES.items()
    }
    return {role: tokens[0] for role, tokens in found.items() if tokens}


def tokenizer_config(special_tokens: Sequence[str]) -> dict[str, Any]:
    return {
        # Under another class, AutoTokenizer may swap in the pipeline of a config.json that lies beside it.
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": token for role, token in roles_of(special_tokens).items()},
        "clean_up_tokenization_spaces": False,
        **({"chat_template": CHATML_TEMPLATE} if CHATML_TOKENS.issubset(special_tokens) else {}),
    }


def check_names(special_tokens: Sequence[str], recipe: Recipe, taken: Collection[str] = ()) -> None:
    for token, times in Counter(special_tokens).items():
        shown = token[:40].encode(errors="backslashreplace").decode()
        if times > 1:
            raise InputError("recipes.special_twice", token=shown)
        if token in taken:
            raise InputError("recipes.special_taken", token=shown)
        if not (1 < len(token) <= limits.MAX_SPECIAL_TOKEN_CHARS and token.isprintable()) or " " in token:
            raise InputError("recipes.special_unusable", token=shown, limit=limits.MAX_SPECIAL_TOKEN_CHARS)
        if recipe.byte_level and clashes_with_bytes(token):
            decoded = decoders.ByteLevel().decode([token])
            raise InputError("recipes.special_garbled", token=shown, decoded=decoded)


def clashes_with_bytes(token: str) -> bool:
    """Whether a byte-level vocabulary would take this name for one of its bytes, or decode it as other text."""
    return token in _BYTE_TOKENS or decoders.ByteLevel().decode([token]) != token


def check_roles(config: Mapping[str, Any], recipe: Recipe) -> None:
    for role in recipe.needed_roles:
        if f"{role}_token" not in config:
            names = ", ".join(ROLE_NAMES[role])
            raise InputError("recipes.role_missing", recipe=recipe.name, role=role, names=names)
