"""What transformers' tokenizer classes assume where a model's files say nothing, and what Qwen's replace.

Qwen's classes take only the vocabulary and merges from tokenizer.json, and bring their own normaliser and word
pattern. Beside the config.json of some models, transformers 5 uses them whatever tokenizer_config.json names.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tokenizers

from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.gguf_pre import GGUF_PRE
from mmkit.tokenizer.formats.patterns import PATTERNS, word_cutter
from mmkit.tokenizer.formats.reading import added_ends

PLAIN_CLASS = "PreTrainedTokenizerFast"


@dataclass(frozen=True)
class ClassFamily:
    name: str
    classes: str  # their names without "Tokenizer" or "TokenizerFast"
    model_types: str  # the values in config.json that select the family when no class is named
    roles: dict[str, str]

    @property
    def defaults(self) -> dict[str, Any]:
        return {f"{role}_token": token for role, token in self.roles.items()}


def _same(token: str, roles: str) -> dict[str, str]:
    return dict.fromkeys(roles.split(), token)


_END = "<|endoftext|>"
_BERT = {role: f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}
_ANGLES = {"unk": "<unk>", "pad": "<pad>", "mask": "<mask>"}
_ROBERTA = _ANGLES | _same("<s>", "bos cls") | _same("</s>", "eos sep")
_DEBERTA = _BERT | {"bos": "[CLS]", "eos": "[SEP]"}
_COHERE = {"bos": "<BOS_TOKEN>", "eos": "<|END_OF_TURN_TOKEN|>", "mask": "<MASK_TOKEN>"}

FAMILIES = (
    ClassFamily(
        "bert",
        "Bert DistilBert Electra ConvBert MobileBert SqueezeBert LayoutLM",
        "bert distilbert electra convbert mobilebert squeezebert layoutlm ernie megatron-bert nomic_bert",
        _BERT,
    ),
    ClassFamily("mpnet", "MPNet", "mpnet", _ROBERTA | {"unk": "[UNK]"}),
    ClassFamily("roberta", "Roberta Bart Longformer LED", "roberta bart longformer led", _ROBERTA),
    ClassFamily("xlm-roberta", "XLMRoberta Camembert MBart", "xlm-roberta xmod camembert mbart", _ROBERTA),
    ClassFamily("deberta", "Deberta DebertaV2", "deberta deberta-v2", _DEBERTA),
    ClassFamily("albert", "Albert", "albert", _DEBERTA | {"unk": "<unk>", "pad": "<pad>"}),
    ClassFamily(
        "gpt2",
        "GPT2 CodeGen Whisper",
        "gpt2 gpt_neo gptj codegen opt phi starcoder2 dbrx whisper",
        _same(_END, "bos eos unk"),
    ),
    ClassFamily(
        "gpt-neox",
        "GPTNeoX",
        "gpt_neox mamba mamba2 mpt olmo olmoe rwkv",
        _same(_END, "bos eos unk") | {"pad": "<|padding|>"},
    ),
    ClassFamily(
        "qwen2", "Qwen2", "qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe", _same(_END, "eos unk pad")
    ),
    ClassFamily("llama", "Llama CodeLlama", "", {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}),
    ClassFamily(
        "gemma", "Gemma", "gemma gemma2 gemma3 gemma3_text", _ANGLES | {"bos": "<bos>", "eos": "<eos>"}
    ),
    ClassFamily("t5", "T5 MT5", "t5 mt5", {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}),
    ClassFamily("xlnet", "XLNet", "xlnet", _ROBERTA | {"cls": "<cls>", "sep": "<sep>"}),
    ClassFamily("clip", "CLIP", "clip", _same(_END, "eos unk pad") | {"bos": "<|startoftext|>"}),
    ClassFamily(
        "cohere",
        "Cohere",
        "cohere cohere2",
        _COHERE | {role: f"<{role.upper()}>" for role in ("unk", "pad", "sep", "cls")},
    ),
)
FAMILY = {family.name: family for family in FAMILIES}


def is_plain(tokenizer_class: str | None) -> bool:
    """Whether the class loads the files as they are and assumes nothing."""
    return tokenizer_class in (
        None,
        PLAIN_CLASS,
        "PreTrainedTokenizer",
        "TokenizersBackend",
        "SentencePieceBackend",
    )


def is_like_llama(tokenizer_class: str | None) -> bool:
    """Whether the class is one of the two that rebuild parts of tokenizer.json from the config's switches."""
    return family_of(tokenizer_class, None) in (FAMILY["llama"], FAMILY["gemma"])


def family_of(tokenizer_class: str | None, model_type: str | None) -> ClassFamily | None:
    """As in AutoTokenizer, a named class comes before the model's type."""
    if tokenizer_class is None:
        return next((family for family in FAMILIES if model_type in family.model_types.split()), None)
    stem = tokenizer_class.removesuffix("Fast").removesuffix("Tokenizer")
    return next((family for family in FAMILIES if stem in family.classes.split()), None)


# In tokenizer_config.json, this key makes every class load tokenizer.json as it is. It lets no code run:
# that takes an argument of the same name, and an "auto_map", which is never saved.
AS_WRITTEN = "trust_remote_code"
# The word pattern of each model type whose class transformers puts in place of the one that is named.
FORCED_PATTERNS = {
    "qwen2": PATTERNS["qwen2"],
    **dict.fromkeys(("qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text"), GGUF_PRE["qwen35"].patterns[0]),
}


def config_to_save(tokenizer: Tokenizer) -> dict[str, Any]:
    """The tokenizer_config.json with which transformers 4.57 and 5 load the folder as it is, beside any model.

    Qwen's class would replace the word pattern, and add a token for each of its roles that the config leaves
    out. A config that names a model's own class keeps it, but for the two that rebuild a SentencePiece model.
    """
    config = _in_keys_of_both_versions(tokenizer.config)
    named = config.get("tokenizer_class")
    rebuilds = is_like_llama(named)
    if not (rebuilds or is_plain(named)):
        return config
    if rebuilds:
        # Each version has its own way to mark the first word, and its own default for what surrounds a text.
        config = {"padding_side": "left", **config, **added_ends(tokenizer)}
    if named not in (None, PLAIN_CLASS):
        # In 4.57 the plain class would also return token_type_ids, which `generate` refuses.
        config = {"model_input_names": ["input_ids", "attention_mask"], **config}
    no_default_roles = dict.fromkeys(sorted(FAMILY["qwen2"].defaults.keys() - config.keys()))
    plain = {"tokenizer_class": PLAIN_CLASS}
    return plain | config | plain | no_default_roles | {AS_WRITTEN: True}


def _in_keys_of_both_versions(stored: Mapping[str, Any]) -> dict[str, Any]:
    """transformers 5 saves a list where 4.57 needs named tokens, and some keys about its own run."""
    config = {
        key: value for key, value in stored.items() if key not in ("backend", "is_local", "local_files_only")
    }
    if isinstance(config.get("extra_special_tokens"), list):
        listed = config.get("additional_special_tokens") or []
        more = [token for token in config.pop("extra_special_tokens") if token not in listed]
        config["additional_special_tokens"] = [*listed, *more]
    if isinstance(named := config.pop("model_specific_special_tokens", None), dict) and named:
        config["extra_special_tokens"] = named | (config.get("extra_special_tokens") or {})
    if config.get("add_prefix_space", False) is None:  # llama.cpp's converter takes only true or false
        del config["add_prefix_space"]
    return config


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
