"""Loading a model never makes transformers write to the Hub."""

import pytest
import transformers

from mmkit.errors import InputError
from mmkit.model import checkpoints


@pytest.mark.parametrize(
    ("file", "is_loaded"),
    [("pytorch_model.bin", False), ("model.safetensors", True), ("model.safetensors.index.json", True)],
)
def test_a_hub_model_without_safetensors_is_refused_before_transformers_is_asked(
    monkeypatch, file, is_loaded
):
    calls = []

    def from_pretrained(**options):
        calls.append(options["use_safetensors"])
        return "the model", {"missing_keys": []}

    monkeypatch.setattr(checkpoints, "load_config", lambda ref: transformers.GPT2Config())
    monkeypatch.setattr(
        transformers.utils, "cached_file", lambda _, name, **__: name if name == file else None
    )
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", from_pretrained)
    if is_loaded:
        assert checkpoints.load_model("someone/model", causal=True) == "the model"
    else:
        with pytest.raises(InputError, match="no safetensors weights"):
            checkpoints.load_model("someone/model", causal=True)
    assert calls == [True] * is_loaded
