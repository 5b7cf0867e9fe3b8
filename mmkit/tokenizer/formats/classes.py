"""What transformers' tokenizer classes assume where a model's files say nothing."""

from dataclasses import dataclass
from typing import Any

PLAIN_CLASS = "PreTrainedTokenizerFast"


@dataclass(frozen=True)
class Family:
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
    Family(
        "bert",
        "Bert DistilBert Electra ConvBert MobileBert SqueezeBert LayoutLM",
        "bert distilbert electra convbert mobilebert squeezebert layoutlm ernie megatron-bert nomic_bert",
        _BERT,
    ),
    Family("mpnet", "MPNet", "mpnet", _ROBERTA | {"unk": "[UNK]"}),
    Family("roberta", "Roberta Bart Longformer LED", "roberta bart longformer led", _ROBERTA),
    Family("xlm-roberta", "XLMRoberta Camembert MBart", "xlm-roberta xmod camembert mbart", _ROBERTA),
    Family("deberta", "Deberta DebertaV2", "deberta deberta-v2", _DEBERTA),
    Family("albert", "Albert", "albert", _DEBERTA | {"unk": "<unk>", "pad": "<pad>"}),
    Family(
        "gpt2",
        "GPT2 CodeGen Whisper",
        "gpt2 gpt_neo gptj codegen opt phi starcoder2 dbrx whisper",
        _same(_END, "bos eos unk"),
    ),
    Family(
        "gpt-neox",
        "GPTNeoX",
        "gpt_neox mamba mamba2 mpt olmo olmoe rwkv",
        _same(_END, "bos eos unk") | {"pad": "<|padding|>"},
    ),
    Family(
        "qwen2", "Qwen2", "qwen2 qwen2_moe qwen2_vl qwen2_5_vl qwen3 qwen3_moe", _same(_END, "eos unk pad")
    ),
    Family("llama", "Llama CodeLlama", "", {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}),
    Family("gemma", "Gemma", "gemma gemma2 gemma3 gemma3_text", _ANGLES | {"bos": "<bos>", "eos": "<eos>"}),
    Family("t5", "T5 MT5", "t5 mt5", {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}),
    Family("xlnet", "XLNet", "xlnet", _ROBERTA | {"cls": "<cls>", "sep": "<sep>"}),
    Family("clip", "CLIP", "clip", _same(_END, "eos unk pad") | {"bos": "<|startoftext|>"}),
    Family(
        "cohere",
        "Cohere",
        "cohere cohere2",
        _COHERE | {role: f"<{role.upper()}>" for role in ("unk", "pad", "sep", "cls")},
    ),
)
FAMILY = {family.name: family for family in FAMILIES}


def is_plain(tokenizer_class: str | None) -> bool:
    """Whether the class loads the files as they are and assumes nothing."""
    return tokenizer_class in (None, PLAIN_CLASS, "PreTrainedTokenizer", "TokenizersBackend")


def family_of(tokenizer_class: str | None, model_type: str | None) -> Family | None:
    """As in AutoTokenizer, a named class comes before the model's type."""
    if tokenizer_class is None:
        return next((family for family in FAMILIES if model_type in family.model_types.split()), None)
    stem = tokenizer_class.removesuffix("Fast").removesuffix("Tokenizer")
    return next((family for family in FAMILIES if stem in family.classes.split()), None)
