"""The shape of someone's own model, read from a transformers config.json. Needs neither torch nor transformers."""

import json
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, fields, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import NonNegativeInt, PositiveInt

from mmkit import limits
from mmkit.errors import InputError, explained
from mmkit.i18n import Message, msg
from mmkit.model.config import LARGEST, MINIMIND3, MODELS, Body, MiniMindConfig, checked_size
from mmkit.store.json_files import parse_json, validated
from mmkit.store.paths import user_path
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.hub import hub_model_config, is_hub_id


@dataclass(frozen=True)
class Family:
    """How one `model_type` builds its layers."""

    defaults: Mapping[str, object] = field(
        default_factory=dict
    )  # what transformers assumes for a missing key
    switches: tuple[str, ...] = ("attention_bias",)  # the config keys that add biases in this family
    norms: int = 2  # in each layer
    head_norms: bool = False  # whether each head's query and key are normalised
    qkv_bias: bool = False
    classic: bool = False  # as GPT-2: norms have a bias, and the feed-forward has two matrices and biases
    learnt_positions: bool = False


_GEMMA = {"head_dim": 256, "num_key_value_heads": 4, "tie_word_embeddings": True}
_GPT2 = {"tie_word_embeddings": True, "attention_bias": True, "max_position_embeddings": 1024}
FAMILIES = {
    "llama": Family(switches=("attention_bias", "mlp_bias")),
    "mistral": Family({"num_key_value_heads": 8}, switches=()),
    "qwen2": Family({"num_key_value_heads": 32}, switches=(), qkv_bias=True),
    "qwen3": Family({"num_key_value_heads": 32, "head_dim": 128}, head_norms=True),
    "gemma": Family(_GEMMA | {"num_key_value_heads": 16}),
    "gemma2": Family(_GEMMA, norms=4),
    "gemma3_text": Family(_GEMMA, norms=4, head_norms=True),
    "gemma4_text": Family(_GEMMA),  # Its layers differ from each other; see `_with_gemma4_layers`.
    "gpt2": Family(_GPT2, switches=(), classic=True, learnt_positions=True),
    "gpt_neox": Family({"attention_bias": True}, classic=True),
}
_BY_NAME = {"minimind": MINIMIND3} | {name.lower(): model for name, model in MODELS.items()}
_WEIGHT_SUFFIXES = (".safetensors", ".pth", ".pt", ".ckpt", ".gguf", ".h5", ".msgpack", ".onnx")
_GPT2_KEYS = {
    "n_embd": "hidden_size",
    "n_layer": "num_hidden_layers",
    "n_head": "num_attention_heads",
    "n_inner": "intermediate_size",
    "n_positions": "max_position_embeddings",
}


@dataclass(frozen=True)
class ModelShape:
    """What decides a model's parameters and compute. The dimensions have their names from config.json."""

    source: str  # the path or Hub id, as it was given
    model_type: str
    hidden_size: int
    num_hidden_layers: int
    vocab_size: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    intermediate_size: int
    tie_word_embeddings: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False
    max_position_embeddings: int = 1  # counts only where positions are learnt
    has_weights: bool = False  # whether the source also holds trained weights
    per_layer_width: int = 0  # of Gemma 4's second embedding, which has a part for each layer
    uneven_body: Body | None = None  # counted beforehand, for a model whose layers differ from each other

    def __post_init__(self) -> None:
        _family(self.model_type, self.source)
        for name, largest in (LARGEST | {"max_position_embeddings": limits.MAX_CONTEXT_TOKENS}).items():
            checked_size(name, getattr(self, name), largest)
        for name in ("tie_word_embeddings", "attention_bias", "mlp_bias", "has_weights"):
            if not isinstance(value := getattr(self, name), bool):
                raise InputError("model.not_a_switch", name=name, value=repr(value)[:60])
        if self.per_layer_width != 0:
            checked_size("per_layer_width", self.per_layer_width, limits.MAX_LAYERS * limits.MAX_HIDDEN_SIZE)
        if self.uneven_body is not None:  # A page's URL gives it as a list.
            vars(self)["uneven_body"] = Body(*(checked_size("body", n, 2**53) for n in self.uneven_body))

    @property
    def name(self) -> str:
        """Such as "SmolLM2-135M": the last part of the source, or the folder's name for a config.json."""
        path = PurePosixPath(self.source.replace("\\", "/"))
        name = path.parent.name if path.name.lower() == "config.json" else path.name.removesuffix(".json")
        return name.strip(".")[:60] or self.model_type

    @property
    def location(self) -> str | None:
        """The folder or Hub id that also holds the weights and the tokenizer, if the source says so."""
        if not self.source.lower().endswith(".json"):
            return self.source
        if re.search(r".[/\\]config\.json$", self.source):
            return self.source[: -len("/config.json")]
        return "." if self.has_weights else None  # a bare "config.json" was read here, or was uploaded

    @property
    def body(self) -> Body:
        if self.uneven_body:
            return self.uneven_body
        family, hidden, inner = FAMILIES[self.model_type], self.hidden_size, self.intermediate_size
        query, key = self.num_attention_heads * self.head_dim, self.num_key_value_heads * self.head_dim
        widenings, norm = (1, 2 * hidden) if family.classic else (2, hidden)
        matrices = hidden * (2 * query + 2 * key + (widenings + 1) * inner)
        vectors = (
            family.norms * norm
            + family.head_norms * 2 * self.head_dim
            + (family.qkv_bias or self.attention_bias) * (query + 2 * key)
            + self.attention_bias * hidden
            + (family.classic or self.mlp_bias) * (widenings * inner + hidden)
        )
        positions = family.learnt_positions * self.max_position_embeddings * hidden
        layers = self.num_hidden_layers
        return Body(layers * (matrices + vectors) + norm + positions, layers * matrices, layers * query)


Model = ModelShape | MiniMindConfig


def model_name(model: Model) -> Message | str:
    """What labels and sentences call a model."""
    if isinstance(model, ModelShape):
        return model.name
    return next((name for name, known in MODELS.items() if known == model), msg("model.own"))


def find_model(ref: str, workspace: Workspace | None = None) -> Model:
    """A model by its name, such as "minimind", or as `load_shape` reads it. A folder of that name comes first."""
    named = _BY_NAME.get(ref.strip().lower())
    return named if named and not Path(ref, "config.json").is_file() else load_shape(ref, workspace)


def load_shape(ref: str, workspace: Workspace | None = None) -> ModelShape:
    """The shape in a config.json, a folder that holds one, or a Hugging Face id."""
    rights, ref = (workspace or Workspace()).rights, ref.strip()
    with explained(ref):
        if ref and rights.server_paths and (path := user_path(ref)).exists():
            path = path / "config.json" if path.is_dir() else path
            if not path.is_file():
                raise InputError("model.no_config", path=ref)
            has_weights = path.name == "config.json" and any(map(_is_weights, path.parent.iterdir()))
        elif is_hub_id(ref):
            path, has_weights = hub_model_config(ref, download=rights.downloads), True
        else:
            raise InputError("model.unknown", name=ref[:200])
        with path.open("rb") as file:
            shape = parse_shape(file.read(limits.MAX_MODEL_CONFIG_BYTES + 1), ref)
    return replace(shape, has_weights=has_weights)


def _is_weights(file: Path) -> bool:
    return file.suffix in _WEIGHT_SUFFIXES or file.match("*model*.bin")


def parse_shape(content: bytes, source: str) -> ModelShape:
    """The shape in the bytes of a config.json. A model that cannot be counted exactly is refused."""
    if len(content) > limits.MAX_MODEL_CONFIG_BYTES:
        raise InputError("model.not_a_model_config", name=source)
    try:
        config = parse_json(content, dict[str, Any], source)
    except InputError as error:
        raise InputError("model.not_a_model_config", name=source) from error
    if "model_type" not in config:
        raise InputError("model.not_a_model_config", name=source)
    if config["model_type"] == "gemma4" and isinstance(config.get("text_config"), dict):
        config = config["text_config"] | {
            "model_type": "gemma4_text"
        }  # without what reads pictures and sound
    family = _family(config["model_type"], source)
    if key := next(filter(config.get, ("add_cross_attention", "enable_moe_block")), None):
        raise InputError("model.uncounted_part", name=source, key=key)
    try:
        shape = ModelShape(source, **_completed(config, family))
        return _with_gemma4_layers(shape, config) if shape.model_type == "gemma4_text" else shape
    except InputError as error:
        raise InputError("model.in_config", name=source, cause=error.message) from error


@dataclass
class _Gemma4:
    """The keys of config.json that only Gemma 4 has, with transformers' defaults."""

    hidden_size_per_layer_input: NonNegativeInt | None = 256
    layer_types: list[str] | None = None
    global_head_dim: PositiveInt = 512
    num_global_key_value_heads: PositiveInt | None = None
    per_layer_config: dict[int, dict[str, PositiveInt]] | None = None  # a newer spelling of the two above
    attention_k_eq_v: bool = False  # whether a layer of full attention uses its keys as values
    num_kv_shared_layers: NonNegativeInt = 0  # the last layers, which take an earlier layer's keys and values
    use_double_wide_mlp: bool = False  # in those last layers


def _with_gemma4_layers(shape: ModelShape, config: dict[str, Any]) -> ModelShape:
    own = validated(config, _Gemma4, "config.json")
    hidden, layers, bias = shape.hidden_size, shape.num_hidden_layers, shape.attention_bias
    per_layer = own.hidden_size_per_layer_input or 0
    full = {n for n, kind in enumerate(own.layer_types or ()) if kind == "full_attention"}
    full = (full if own.layer_types else set(range(5, layers, 6))) | {layers - 1}
    of_full = {"head_dim": own.global_head_dim}
    if own.attention_k_eq_v and own.num_global_key_value_heads:
        of_full["num_key_value_heads"] = own.num_global_key_value_heads
    changes = dict.fromkeys(full, of_full) if own.per_layer_config is None else own.per_layer_config
    matrices, vectors, channels = 3 * layers * hidden * per_layer, hidden + per_layer, 0
    for number in range(layers):
        head_dim = changes.get(number, {}).get("head_dim", shape.head_dim)
        key = head_dim * changes.get(number, {}).get("num_key_value_heads", shape.num_key_value_heads)
        query, shares = head_dim * shape.num_attention_heads, number >= layers - own.num_kv_shared_layers
        keys_and_values = 0 if shares else key if own.attention_k_eq_v and number in full else 2 * key
        inner = shape.intermediate_size * (2 if shares and own.use_double_wide_mlp else 1)
        matrices += hidden * (2 * query + keys_and_values + 3 * inner)
        vectors += (5 if per_layer else 4) * hidden + (1 if shares else 2) * head_dim
        vectors += bias * (query + keys_and_values + hidden)
        channels += query
    body = Body(matrices + vectors, matrices, channels)
    return replace(shape, per_layer_width=layers * per_layer, uneven_body=body)


def shape_text(shape: ModelShape) -> str:
    """The fields in their order, as one short line for a page's URL."""
    return json.dumps(astuple(shape), ensure_ascii=False, separators=(",", ":"))


def shape_from_text(text: str) -> ModelShape:
    """The reverse of `shape_text`. Any other text raises ValueError."""
    try:
        source, *dimensions = parse_json(text.encode(), list[Any], "shape")
        return ModelShape(str(source), *dimensions)
    except (InputError, TypeError) as error:
        raise ValueError(text) from error


def _family(model_type: object, source: str) -> Family:
    if not isinstance(model_type, str) or model_type not in FAMILIES:
        known = ", ".join(FAMILIES)
        raise InputError("model.unknown_family", name=source, kind=str(model_type)[:60], known=known)
    return FAMILIES[model_type]


def _completed(config: dict[str, Any], family: Family) -> dict[str, Any]:
    """ModelShape's fields, with what transformers fills in for a key that is absent or null."""
    ignored = {"source", "has_weights", "per_layer_width", "uneven_body", "attention_bias", "mlp_bias"}
    ignored -= set(family.switches)
    if family.classic:
        ignored |= {"num_key_value_heads", "head_dim"}
    if not family.learnt_positions:
        ignored.add("max_position_embeddings")
    wanted = {each.name for each in fields(ModelShape)} - ignored
    renamed = {_GPT2_KEYS.get(key, key) if family.learnt_positions else key: v for key, v in config.items()}
    given = {**family.defaults, **{key: value for key, value in renamed.items() if key in wanted}}
    given = {key: value for key, value in given.items() if value is not None}

    def required(key: str) -> int:
        if key not in given:
            raise InputError("model.missing_key", key=key)
        return checked_size(key, given[key], LARGEST[key])

    hidden, heads = required("hidden_size"), required("num_attention_heads")
    return {
        "num_hidden_layers": required("num_hidden_layers"),
        "vocab_size": required("vocab_size"),
        "num_key_value_heads": heads,
        "head_dim": hidden // heads,
        "intermediate_size": 4 * hidden if given["model_type"] == "gpt2" else required("intermediate_size"),
    } | given
