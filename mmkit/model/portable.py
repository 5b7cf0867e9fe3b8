"""Make the config.json that transformers 5 writes mean the same to transformers 4.57.

Version 5 moved some settings to new keys, and version 4 silently takes its defaults for the old ones. So the old
keys are written beside the new.
"""

import json
from typing import Any

from mmkit.store.atomic import json_bytes

_OLD_NAMES = {
    "gpt_neox": {"rope_theta": "rotary_emb_base", "partial_rotary_factor": "rotary_pct"},
    "gpt_neox_japanese": {"rope_theta": "rotary_emb_base", "partial_rotary_factor": "rotary_pct"},
}
# The old keys for the theta of the full attention and of the sliding attention.
_THETA_BY_LAYER = {
    "gemma3_text": ("rope_theta", "rope_local_base_freq"),
    "gemma3n_text": ("rope_theta", "rope_local_base_freq"),
    "modernbert": ("global_rope_theta", "local_rope_theta"),
    "modernbert-decoder": ("global_rope_theta", "local_rope_theta"),
    "olmo3": ("rope_theta", "rope_theta"),
}


def portable_config(content: bytes) -> bytes:
    return json_bytes(json.loads(content, object_hook=_with_old_keys))


def _with_old_keys(config: dict[str, Any]) -> dict[str, Any] | float:
    """This is called for every object in the file, so it also reaches the text part of a multimodal model."""
    if "__float__" in config:  # This is how version 5 writes infinity.
        return float(config["__float__"])
    old = _old_rope(config.get("model_type", ""), config.get("rope_parameters") or {})
    if "scale_decoder_outputs" in config:  # In version 4, T5 scales its outputs if and only if it is tied.
        old["tie_word_embeddings"] = config["scale_decoder_outputs"]
    return config | old


def _old_rope(model_type: str, rope: dict[str, Any]) -> dict[str, Any]:
    if "full_attention" in rope and model_type in _THETA_BY_LAYER:
        full, sliding = _THETA_BY_LAYER[model_type]
        old = _old_rope(model_type, rope["full_attention"])
        theta = old.pop("rope_theta")
        return old | {sliding: rope["sliding_attention"]["rope_theta"]} | {full: theta}
    if "rope_theta" not in rope:  # The model has no rotary positions, or version 4 does not know it.
        return {}
    own_keys = ("rope_theta", "partial_rotary_factor")
    old = {_OLD_NAMES.get(model_type, {}).get(key, key): rope[key] for key in own_keys if key in rope}
    scaling = {key: value for key, value in rope.items() if key not in own_keys}
    if model_type == "phi3" and "long_factor" in scaling:  # Its version 4 allows exactly these three keys.
        scaling = {"type": "longrope"} | {key: scaling[key] for key in ("short_factor", "long_factor")}
    is_scaled = any(value != "default" for value in scaling.values())
    return old | ({"rope_scaling": scaling} if is_scaled else {})
