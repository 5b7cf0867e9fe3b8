"""Korean Tokenizer Lab. The names in `__all__` are the public API (docs/api.md); submodules are internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from mmkit.api import (
        adapt,
        check,
        compare,
        doctor,
        encode,
        export,
        extend,
        handout,
        lesson,
        measure_tokenizer,
        save_tokenizer,
        split,
        sweep,
        train,
        trim,
    )
    from mmkit.corpus.corpus import Corpus
    from mmkit.errors import InputError
    from mmkit.model.config import SMALL, MiniMindConfig, count_parameters
    from mmkit.model.grow import grow_embedding
    from mmkit.model.network import new_model
    from mmkit.tokenizer.core import Tokenizer
    from mmkit.tokenizer.load import load_tokenizer

__all__ = [
    "SMALL",
    "Corpus",
    "InputError",
    "MiniMindConfig",
    "Tokenizer",
    "adapt",
    "check",
    "compare",
    "count_parameters",
    "doctor",
    "encode",
    "export",
    "extend",
    "grow_embedding",
    "handout",
    "lesson",
    "load_tokenizer",
    "measure_tokenizer",
    "new_model",
    "save_tokenizer",
    "split",
    "sweep",
    "train",
    "trim",
]

# Each name is imported at its first use, so that `import mmkit` is instant and torch waits for a network.
_HOMES = {
    "Corpus": "corpus.corpus",
    "InputError": "errors",
    "MiniMindConfig": "model.config",
    "SMALL": "model.config",
    "Tokenizer": "tokenizer.core",
    "count_parameters": "model.config",
    "grow_embedding": "model.grow",
    "load_tokenizer": "tokenizer.load",
    "new_model": "model.network",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mmkit' has no attribute {name!r}")
    from mmkit.errors import needs

    with needs("torch"):
        return getattr(import_module(f"mmkit.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
