"""Everything about a trim that can be decided, refused or warned of before any weight is loaded."""

import gzip
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from tokenizers import models

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.findings import Findings, joined
from mmkit.i18n import Message, msg
from mmkit.model.checkpoints import fetch_safetensors, load_config, model_file, own_tokenizer
from mmkit.progress import Progress, Step
from mmkit.store.json_files import parse_json
from mmkit.tokenizer.chat import render_template
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import SENTENCEPIECE, folder_files
from mmkit.tokenizer.pieces import pieces
from mmkit.trimming.choosing import choose_tokens, token_use
from mmkit.trimming.renumbering import follow_config_ids, follow_pipeline_ids, new_order, with_tokens

SCRIPT = "convert_to_gguf.py"
_ORIGINAL = "original_tokenizer.json.gz"  # The script reads it.
_MODULES = "modules.json"
_FILES_BESIDE = (
    *(_MODULES, "config_sentence_transformers.json", "sentence_bert_config.json"),
    *("preprocessor_config.json", "processor_config.json", "LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE"),
)
_MODULE_FILES = ("config.json", "model.safetensors", "pytorch_model.bin")
# The sentence-transformers modules that hold nothing by token id.
_PLAIN_MODULES = (
    "Transformer",
    "Pooling",
    "WeightedLayerPooling",
    "Dense",
    "Normalize",
    "LayerNorm",
    "Dropout",
)


@dataclass(frozen=True, eq=False)
class TrimPlan:
    model: str
    base: Tokenizer
    trimmed: Tokenizer
    order: list[int]  # the old id of each new id
    files: dict[str, bytes]  # which are copied as they are
    findings: Findings


@dataclass(frozen=True)
class _Module:
    path: str
    type: str


def plan_trim(model: str, corpus: Corpus, size: int | None, progress: Progress) -> TrimPlan:
    progress(Step(msg("trimming.stage_checking")))
    config = load_config(model)
    base = own_tokenizer(model, progress)
    _check(model, config, base, size)
    files = _files_beside(model)
    use = token_use(base, corpus, progress)
    progress(Step(msg("trimming.stage_choosing")))
    kept = choose_tokens(base, use, size, _named_ids(model, config, base), _chat_ids(base))
    if len(kept) == base.vocab_size:
        raise InputError("trimming.nothing_to_remove", model=model, size=base.vocab_size)
    order = new_order(base, kept)
    trimmed, advice = _for_llama_cpp(base, with_tokens(base, order))
    return TrimPlan(model, base, trimmed, order, files, joined(use.findings, [advice] if advice else []))


def _check(model: str, config: Any, base: Tokenizer, size: int | None) -> None:
    if getattr(config, "quantization_config", None):
        raise InputError("trimming.quantised", model=model)
    if not isinstance(base.backend.model, models.BPE | models.Unigram | models.WordPiece):
        raise InputError("trimming.whole_words", model=model)
    rows = getattr(config if config.is_encoder_decoder else config.get_text_config(), "vocab_size", 0)
    # Some published models have no row for their last added tokens.
    last = max(set(base.backend.get_vocab().values()) - pieces(base).added.keys(), default=0)
    if rows <= last:
        raise InputError("adaptation.other_tokenizer", model=model, rows=rows, size=base.vocab_size)
    if size is not None and size >= base.vocab_size:
        raise InputError("trimming.too_large", size=size, model=model, tokens=base.vocab_size)
    fetch_safetensors(model)


def _files_beside(model: str) -> dict[str, bytes]:
    """The model's files that name no token, such as the modules of a sentence-transformers folder."""
    names = list(_FILES_BESIDE)
    for module in parse_json(model_file(model, _MODULES) or b"[]", list[_Module], f"{model}: {_MODULES}"):
        path = PurePosixPath(module.path.replace("\\", "/"))
        is_inside = len(path.parts) <= 1 and not {"/", ".."} & set(path.parts) and ":" not in module.path
        if module.type.rpartition(".")[2] not in _PLAIN_MODULES or not is_inside:
            raise InputError(
                "trimming.other_module", model=model, module=f"{module.type} ({module.path})"[:200]
            )
        names += [f"{path}/{name}" for name in _MODULE_FILES if path.parts]
    return {name: content for name in names if (content := model_file(model, name)) is not None}


def _named_ids(model: str, config: Any, base: Tokenizer) -> set[int]:
    """The tokens that the model's and the tokenizer's settings name by id."""
    named: set[int] = set()

    def note(id_: int) -> int:
        named.add(id_)
        return id_

    name = "generation_config.json"
    generation = parse_json(model_file(model, name) or b"{}", dict[str, Any], f"{model}: {name}")
    for settings in (config, generation, base.config):
        follow_config_ids(settings, note)
    follow_pipeline_ids([base.spec.get("post_processor"), base.spec.get("padding")], note)
    return named & set(base.backend.get_vocab().values())


def _chat_ids(base: Tokenizer) -> list[int]:
    """The tokens of the chat template's own words, so that the model reads the prompts that it was tuned on."""
    if not base.chat_template:
        return []
    texts = [base.chat_template]
    for roles in (("user", "assistant"), ("system", "user", "assistant")):
        with suppress(InputError):  # Some templates refuse a system turn.
            texts.append(render_template(base, [(role, "") for role in roles]))
    return [id_ for ids in reversed(base.encode_batch(texts)) for id_ in ids]


def _for_llama_cpp(base: Tokenizer, trimmed: Tokenizer) -> tuple[Tokenizer, Message | None]:
    """The tokenizer with the script that converts it, if it needs one, and what the user must know of that."""
    if SENTENCEPIECE in folder_files(trimmed) or base.model_type == "xlm-roberta":
        return trimmed, None  # The converter reads these without looking at any ids.
    if isinstance(base.backend.model, models.Unigram):
        return trimmed, msg("trimming.converter_cannot")
    # The converter knows a model that was trimmed before only by that model's own original.
    original = base.extra_files.get(_ORIGINAL) or gzip.compress(base.backend.to_str().encode(), 6, mtime=0)
    files = {SCRIPT: Path(__file__).with_name(SCRIPT).read_bytes(), _ORIGINAL: original}
    with_script = trimmed.changed(extra_files={**trimmed.extra_files, **files})
    return with_script, msg("trimming.converter_needs_script", script=SCRIPT)
