"""Special tokens: which can be used, and the roles that their names give them in tokenizer_config.json."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tokenizers import decoders

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import BYTES_IN_ID_ORDER, CHATML_TEMPLATE, stored_form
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
