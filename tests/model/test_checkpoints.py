"""Loading a model never makes transformers write to the Hub."""

import sys
from types import SimpleNamespace

import pytest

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

    # Patching transformers itself would leak into the modules that it imports lazily meanwhile.
    transformers = SimpleNamespace(
        logging=SimpleNamespace(disable_progress_bar=lambda: None),
        utils=SimpleNamespace(cached_file=lambda _, name, **__: name if name == file else None),
        AutoConfig=SimpleNamespace(from_pretrained=lambda **_: SimpleNamespace(architectures=None)),
        AutoModel=SimpleNamespace(from_pretrained=from_pretrained),
    )
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    if is_loaded:
        assert checkpoints.load_model("someone/model") == "the model"
    else:
        with pytest.raises(InputError, match="no safetensors weights"):
            checkpoints.load_model("someone/model")
    assert calls == [True] * is_loaded
