"""What transformers 5 makes of a folder when it loads it with one of Qwen's tokenizer classes.

Those classes take only the vocabulary and merges from tokenizer.json, and bring their own normaliser and word
pattern. Beside the config.json of some models they are used whatever class tokenizer_config.json names.
"""

import json
from collections.abc import Mapping
from typing import Any

import tokenizers

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.classes import FAMILY, PLAIN_CLASS, family_of, is_plain
from mmkit.tokenizer.formats.patterns import GGUF_PRE, PATTERNS, word_cutter

# In tokenizer_config.json, this key makes every class load tokenizer.json as it is. It lets no code run:
# that takes an argument of the same name, and an "auto_map", which is never saved.
AS_WRITTEN = "trust_remote_code"
# The word pattern of each model type whose class transformers puts in place of the one that is named.
FORCED_PATTERNS = {
    "qwen2": PATTERNS["qwen2"],
    **dict.fromkeys(("qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text"), GGUF_PRE["qwen35"].patterns[0]),
}


def surviving(config: Mapping[str, Any]) -> dict[str, Any]:
    """The config to save. One that names no model's class keeps its ids and size beside any config.json."""
    if not is_plain(config.get("tokenizer_class")):
        return dict(config)
    no_default_roles = dict.fromkeys(FAMILY["qwen2"].defaults.keys() - config.keys())
    return {
        "tokenizer_class": PLAIN_CLASS,
        **config,
        **dict(sorted(no_default_roles.items())),
        AS_WRITTEN: True,
    }


def qwen_pattern(tokenizer: Tokenizer) -> str | None:
    """The word pattern that transformers 5 would put in place of the tokenizer's own, if any."""
    if tokenizer.config.get(AS_WRITTEN):
        return None
    is_qwen = family_of(tokenizer.config.get("tokenizer_class"), tokenizer.model_type) is FAMILY["qwen2"]
    return FORCED_PATTERNS.get(tokenizer.model_type or "", PATTERNS["qwen2"] if is_qwen else None)


def as_qwen(tokenizer: Tokenizer, pattern: str) -> Tokenizer:
    """The tokenizer that the class builds. A model other than BPE becomes a BPE without merges."""
    model = tokenizer.spec["model"]
    bpe = {"type": "BPE", "vocab": tokenizer.backend.get_vocab(), "merges": model.get("merges", [])}
    backend = tokenizers.Tokenizer.from_str(json.dumps(tokenizer.spec | {"model": bpe}))
    backend.normalizer = tokenizers.normalizers.NFC()
    backend.pre_tokenizer = word_cutter([pattern])
    return tokenizer.changed(source=backend.to_str())
