"""A pretrained transformers model, loaded safely, and saved together with its tokenizer."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError, needs
from mmkit.findings import Findings
from mmkit.model.portable import portable_config
from mmkit.progress import Progress, silent
from mmkit.store import settings
from mmkit.store.outputs import FolderOutput, Input, guard_folder
from mmkit.store.ownership import FolderKind
from mmkit.store.paths import user_path, without_path
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.files import folder_files
from mmkit.tokenizer.hub import is_hub_id
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.training_record import remember_training

_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
# Every saved model has these files, so they can be checked before the work begins.
MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


def model_source(ref: str) -> str:
    """A folder's full path, or else the Hub id as it was given."""
    path = user_path(ref)
    return str(path.resolve()) if path.is_dir() else ref


def model_label(model: str) -> str:
    """A Hub id, or a folder's name without its path, since the record is passed on with the model."""
    is_folder = os.path.isdir(user_path(model))  # noqa: PTH112 (Path.is_dir raises for too long a name)
    return user_path(model).resolve().name if is_folder else without_path(model)


def choices_checksum(model: str, corpus: Corpus, *options: object) -> str:
    """Kept with a result, so that a page can tell without loading a model whether its choices made that result."""
    text = corpus.fingerprint("train"), corpus.fingerprint("val"), corpus.keep_personal
    return hashlib.sha256(repr((model_label(model), text, options)).encode()).hexdigest()


def own_tokenizer(ref: str, progress: Progress = silent) -> Tokenizer:
    """The tokenizer in the model's folder or repository, even if a saved tokenizer has the same name."""
    return load_tokenizer(Path(model_source(ref)) if user_path(ref).is_dir() else ref, progress=progress)


@contextmanager
def _loading(ref: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yields transformers and the arguments for its `from_pretrained`. Errors in the block become InputErrors."""
    with needs("torch"), needs("transformers"):
        import torch  # noqa: F401  (transformers imports without torch, and would fail later and less clearly)
        import transformers

    transformers.logging.disable_progress_bar()
    source, revision = model_source(ref), ""
    if not user_path(ref).is_dir():
        if not is_hub_id(ref):
            raise InputError("convert.no_such_model", model=ref)
        source, _, revision = ref.partition("@")
    options = {
        "revision": revision or "main",
        "trust_remote_code": False,
        "local_files_only": settings.offline(),
    }
    try:
        yield transformers, {"pretrained_model_name_or_path": source, **options}
    except Exception as error:  # transformers, the Hub's client and safetensors each raise their own kinds
        raise InputError("convert.cannot_load", model=ref, cause=str(error).strip().split("\n")[0]) from error


def load_config(ref: str) -> Any:
    with _loading(ref) as (transformers, options):
        return transformers.AutoConfig.from_pretrained(**options)


def _found(ref: str, name: str) -> Path | None:
    """Where one of the model's files lies, if it has that file. A Hub model's is downloaded."""
    with _loading(ref) as (transformers, options):
        found = transformers.utils.cached_file(
            options["pretrained_model_name_or_path"],
            name,
            revision=options["revision"],
            local_files_only=options["local_files_only"],
            _raise_exceptions_for_missing_entries=False,
        )
    return Path(found) if found else None


def model_file(ref: str, name: str) -> bytes | None:
    return path.read_bytes() if (path := _found(ref, name)) else None


def weight_files(ref: str) -> list[Path]:
    if whole := _found(ref, _WEIGHTS):
        return [whole]
    shards = set(json.loads(model_file(ref, _SHARD_INDEX) or b"")["weight_map"].values())
    return [path for name in sorted(shards) if (path := _found(ref, name))]


def fetch_safetensors(ref: str) -> None:
    """Download a Hub model's safetensors weights, or the index of their shards. Refuse a model with neither.

    Told to use safetensors where a repository has none, transformers asks the Hub's converter to open a
    pull request on that repository. Nobody who loads a model means to do that.
    """
    if not (user_path(ref).is_dir() or _found(ref, _WEIGHTS) or _found(ref, _SHARD_INDEX)):
        raise InputError("model.no_safetensors", model=ref)


def load_model(ref: str, *, causal: bool = False, dtype: Any = "auto") -> Any:
    """Only safetensors weights are read, and no code from the model's folder runs."""
    architecture = (load_config(ref).architectures or ["AutoModel"])[0]
    fetch_safetensors(ref)
    with _loading(ref) as (transformers, options):
        named = getattr(transformers, architecture, transformers.AutoModel)
        loader = transformers.AutoModelForCausalLM if causal else named
        model, report = loader.from_pretrained(
            use_safetensors=True, dtype=dtype, output_loading_info=True, **options
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError("convert.missing_weights", model=ref, weight=missing[0])
    return model


def guard_model(
    out: Path, kind: FolderKind, source: str, names: Iterable[str], inputs: Iterable[Input], force: bool
) -> FolderOutput:
    """Refuse now if a model made from `source` may not be written to `out`, with the further files `names`."""
    if user_path(source).is_dir() and user_path(out).resolve().is_relative_to(model_source(source)):
        raise InputError("convert.same_folder", path=out)
    return guard_folder(out, kind, (*MODEL_FILES, *names), inputs=(source, *inputs), force=force)


def save_model(
    model: Any, tokenizer: Tokenizer, output: FolderOutput, more_files: dict[str, bytes] | None = None
) -> None:
    """Write a folder that transformers 4.57 and 5 load alike, whole or not at all."""
    model.config.name_or_path = ""  # transformers 4 would write the source's path into config.json
    with output.staged() as staged:
        model.save_pretrained(staged)
        config = {"config.json": portable_config((staged / "config.json").read_bytes())}
        for name, content in (config | folder_files(tokenizer) | (more_files or {})).items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(content)
        for weights in staged.glob("*.safetensors"):  # safetensors lets only their owner read them
            shutil.copymode(staged / "config.json", weights)
        _run_last_id(staged, tokenizer, output.path)
    remember_training(tokenizer)


def _run_last_id(folder: Path, tokenizer: Tokenizer, out: Path) -> None:
    """Refuse a written model that fails on its last token, as one does if a table that ids index was missed."""
    import torch

    try:
        model = load_model(str(folder))
        last = min(tokenizer.vocab_size, len(model.get_input_embeddings().weight)) - 1
        ids = torch.tensor([[last, tokenizer.role_id("eos") or 0]])
        inputs = {"input_ids": ids} | ({"decoder_input_ids": ids} if model.config.is_encoder_decoder else {})
        # These errors come from a model that also needs sound or a picture, and so cannot be tried here.
        with torch.no_grad(), suppress(TypeError, ValueError, AttributeError):
            model(**inputs)
    except (InputError, IndexError, RuntimeError) as error:
        raise InputError("model.does_not_run", path=out, cause=str(error).strip().split("\n")[0]) from error


def save_grown(ref: str, extended: Tokenizer, out: Path, *, force: bool = False) -> Findings:
    """Write the model with a row for each token of an extension. The logits of old ids stay the same."""
    output = guard_model(out, "model", ref, (), [extended], force)
    model = load_model(ref)
    from mmkit.model.grow import grow_embedding, grow_for  # load_model has checked that torch is installed

    folder = Path(model_source(ref))
    has_tokenizer = not folder.is_dir() or any(folder.glob("tokenizer*")) or any(folder.glob("vocab.*"))
    if has_tokenizer:
        grow_for(model, extended, own_tokenizer(ref))
    else:
        grow_embedding(model, extended)
    save_model(model, extended, output)
    return tuple(output.findings)
