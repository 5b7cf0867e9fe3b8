"""Special tokens: which can be used, and the roles that their names give them in tokenizer_config.json."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tokenizers import decoders

from mmkit import limits
from mmkit.errors import InputError
from mmkit.tokenizer.bytelevel import CHATML_TEMPLATE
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
CHATML_TOKENS = {"<|im_start|>", "<|im_end|>"}


def roles_of(special_tokens: Sequence[str]) -> dict[str, str]:
    """Role -> token, for the roles that these tokens fill."""
    spelt = {token.casefold(): token for token in reversed(special_tokens)}
    found = {
        role: [spelt[name.casefold()] for name in names if name.casefold() in spelt]
        for role, names in ROLE_NAMES.items()
    }
    return {role: tokens[0] for role, tokens in found.items() if tokens}


def tokenizer_config(special_tokens: Sequence[str], **more: Any) -> dict[str, Any]:
    return {
        # Under another class, AutoTokenizer may swap in the pipeline of a config.json that lies beside it.
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": token for role, token in roles_of(special_tokens).items()},
        "clean_up_tokenization_spaces": False,
        **({"chat_template": CHATML_TEMPLATE} if CHATML_TOKENS.issubset(special_tokens) else {}),
        **more,
    }


def check_special_tokens(special_tokens: Sequence[str], recipe: Recipe) -> None:
    for token, times in Counter(special_tokens).items():
        shown = token[:40].encode(errors="backslashreplace").decode()
        if times > 1:
            raise InputError("recipes.special_twice", token=shown)
        if not (1 < len(token) <= limits.MAX_SPECIAL_TOKEN_CHARS and token.isprintable()) or " " in token:
            raise InputError("recipes.special_unusable", token=shown, limit=limits.MAX_SPECIAL_TOKEN_CHARS)
        if recipe.byte_level and (decoded := decoders.ByteLevel().decode([token])) != token:
            raise InputError("recipes.special_garbled", token=shown, decoded=decoded)
    roles = roles_of(special_tokens)
    for role in recipe.needed_roles:
        if role not in roles:
            names = ", ".join(ROLE_NAMES[role])
            raise InputError("recipes.role_missing", recipe=recipe.name, role=role, names=names)
