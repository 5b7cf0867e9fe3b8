"""The refusals that come before any weight is downloaded or loaded."""

from pathlib import Path
from typing import Any

from mmkit import limits
from mmkit.adaptation.outcome import RECORD
from mmkit.errors import InputError
from mmkit.model.checkpoints import check_apart, load_config


def check_request(model: str, out: Path, minutes: float, prompt: str) -> None:
    if not 0 < minutes <= limits.MAX_ADAPT_MINUTES:
        raise InputError("adaptation.bad_minutes", minutes=minutes, limit=limits.MAX_ADAPT_MINUTES)
    if not prompt.strip() or len(prompt) > limits.MAX_PROMPT_CHARS:
        raise InputError("adaptation.bad_prompt", limit=limits.MAX_PROMPT_CHARS)
    check_apart(model, out)
    if out.exists() and not out.is_dir():
        raise InputError("store.not_a_folder", path=out)
    if out.is_dir() and not (out / RECORD).is_file() and any(out.glob("[!.]*")):
        raise InputError("adaptation.folder_in_use", path=out)


def causal_config(model: str) -> Any:
    """The model's configuration, if it is one that can be adapted."""
    config = load_config(model)
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING  # only now is transformers known to be there

    causal = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    # BERT and its kin have a causal class too, but their weights were not trained for it.
    if causal is None or causal.__name__ not in (config.architectures or [causal.__name__]):
        raise InputError(
            "adaptation.not_causal", model=model, kind=(config.architectures or [config.model_type])[0]
        )
    if getattr(config, "quantization_config", None):
        raise InputError("adaptation.quantised", model=model)
    return config
