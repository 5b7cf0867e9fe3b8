"""Reads a tokenizer from files of any format, on disk or uploaded, and saves one as AutoTokenizer loads it."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import StrictFloat, StrictInt

from mmkit.errors import InputError, explained
from mmkit.store.atomic import json_bytes, recover
from mmkit.store.json_files import parse_json, read_json, validated
from mmkit.store.outputs import FileOutput, FolderOutput, Input, guard_file, guard_folder
from mmkit.store.paths import user_path, without_path
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Assumption, Tokenizer
from mmkit.tokenizer.formats.classes import config_to_save
from mmkit.tokenizer.formats.config import (
    CONFIG,
    CONFIG_FILES,
    Config,
    read_config,
    with_declared_tokens,
    with_model_roles,
)
from mmkit.tokenizer.formats.reading import as_text, check_bytes, check_vocab_size, parsing, read_bytes
from mmkit.tokenizer.formats.sentencepiece_copy import adds_word_mark, sentencepiece_copy
from mmkit.tokenizer.formats.sentencepiece_model import without_training_files
from mmkit.tokenizer.formats.table import (
    GGUF,
    JSON,
    SENTENCEPIECE_MODEL,
    TIKTOKEN,
    USUAL_NAMES,
    TokenizerFormat,
    format_of,
    vocabulary_file,
)
from mmkit.tokenizer.formats.tiktoken_ranks import known_encoding, read_tiktoken
from mmkit.tokenizer.training_record import RELEASED_HASHES, released_hashes, remember_training

FORMAT_VERSION = 1
RECORD = "mmkit.json"
EXTENSION = "extension.json"
SENTENCEPIECE = "tokenizer.model"
_MAIN_FILES = ("tokenizer.json", CONFIG, RECORD, RELEASED_HASHES, SENTENCEPIECE)
# The keys of a record's `info` that other code computes with.
_INFO_TYPES: dict[str, Any] = {
    **dict.fromkeys(("recipe", "normalizer", "corpus"), str | None),
    **dict.fromkeys(("requested_size", "min_frequency", "base_size"), StrictInt),
    **dict.fromkeys(("dropped_share", "used_share"), StrictFloat),
    "special_tokens": list[str] | None,
}
# The files that may be uploaded with a vocabulary.
_PARTNERS = ("merges.txt", "vocab.bpe", RECORD, RELEASED_HASHES, EXTENSION)
_NOT_NEEDED = ("generation_config.json", "preprocessor_config.json", "adapter_config.json")
_KNOWN = (*_NOT_NEEDED, *CONFIG_FILES, *_PARTNERS, "vocab.json", "encoder.json")
_COPY_NUMBER = re.compile(r" ?\(\d+\)(?=\.|$)")  # as in "vocab (1).txt"


@dataclass(frozen=True)
class _Record:
    sha256: str = ""
    vocab_size: StrictInt = 0
    files: list[str] = field(default_factory=list)
    info: dict[str, Any] = field(default_factory=dict)
    assumed: tuple[Assumption, ...] = ()
    sentencepiece_is_copy: bool = (
        False  # If so, tokenizer.json encodes and tokenizer.model is for other programs.
    )


def parse_tokenizer(name: str, content: bytes) -> Tokenizer:
    """A checked tokenizer from the bytes of a tokenizer.json alone."""
    check_bytes(name, len(content))
    with parsing(name, JSON.kind):
        tokenizer = Tokenizer(name, as_text(content))
        check_vocab_size(name, tokenizer.vocab_size)
    return tokenizer


def read_tokenizer(path: Path, name: str, *, pattern: str | None = None) -> Tokenizer:
    """Read a file or a folder, with the configs that lie there. `pattern` is for a tiktoken file."""
    with explained():
        recover(path if path.is_dir() else path.parent)
        file = vocabulary_file(path, name)
        format_ = format_of(file)
        if pattern and format_ is not TIKTOKEN:
            raise InputError("tokenizer.pattern_not_needed", name=name, kind=format_.kind)
        # In a folder with tokenizer.json and other.model, the configs describe tokenizer.json only.
        is_stray = file.name.lower() not in USUAL_NAMES and file.with_name("tokenizer.json").exists()
        config = _config(file, format_, name, is_stray=is_stray, must_suit=path.is_dir())
        with parsing(name, format_.kind):
            tokenizer = (
                read_tiktoken(file, name, config, pattern) if pattern else format_.read(file, name, config)
            )
            check_vocab_size(name, tokenizer.vocab_size)
        if format_ is JSON:
            tokenizer = _with_record(tokenizer, file.parent)
        if format_ is JSON and not is_stray:
            tokenizer = _with_model_beside(tokenizer, file.with_name(SENTENCEPIECE))
        if format_ is GGUF or (format_ is JSON and is_stray):
            return tokenizer
        with parsing(name, format_.kind):
            return with_declared_tokens(with_model_roles(tokenizer, config)).changed(
                model_type=config.model_type
            )


def _config(file: Path, format_: TokenizerFormat, name: str, *, is_stray: bool, must_suit: bool) -> Config:
    if format_ is GGUF or (is_stray and format_ is not JSON):
        return Config()
    config = read_config(file.parent, name)
    if format_.suits(config):
        return config
    if must_suit and not (format_ is TIKTOKEN and known_encoding(file, name)):
        kind = config.tokenizer_class or (config.family.name if config.family else "")
        raise InputError("tokenizer.own_class", name=name, tokenizer_class=kind[:100], file=file.name)
    return Config()  # The user named the file, not its folder, and so gets the file's own ids.


def guard_tokenizer(
    out: str | PathLike[str], *, inputs: Iterable[Input] = (), force: bool = False
) -> FileOutput | FolderOutput:
    """Refuse now if a tokenizer may not be saved as `out`: a lone file if it ends in .json, else a folder."""
    if user_path(out).suffix.lower() == ".json":
        return guard_file(out, inputs=inputs, force=force)
    return guard_folder(out, "tokenizer", ("tokenizer.json", CONFIG), inputs=inputs, force=force)


def save_tokenizer(tokenizer: Tokenizer, out: str | PathLike[str] | FileOutput | FolderOutput) -> Path:
    """Save to a path, or to what `guard_tokenizer` returned before the tokenizer was made."""
    if not isinstance(out, FileOutput | FolderOutput):
        out = guard_tokenizer(out, inputs=[tokenizer])
    if isinstance(out, FileOutput):
        out.write(tokenizer.source.encode())
    else:
        out.write(folder_files(tokenizer))
    remember_training(tokenizer)
    return out.path


def folder_files(tokenizer: Tokenizer) -> dict[str, bytes]:
    """The files of a saved folder, by name. They hold no path of this machine and no hash of the training text."""
    tokenizer = _without_paths(tokenizer)
    config, others = config_to_save(tokenizer), dict(tokenizer.extra_files)
    earlier = others.pop(SENTENCEPIECE, None)
    if model := tokenizer.sentencepiece or sentencepiece_copy(tokenizer, earlier):
        others[SENTENCEPIECE] = without_training_files(model)
        if not adds_word_mark(tokenizer):
            config["add_prefix_space"] = False  # llama.cpp's converter looks for this here, not in the model
    files = {"tokenizer.json": tokenizer.source.encode(), CONFIG: json_bytes(config), **others}
    record = {
        "format_version": FORMAT_VERSION,
        "vocab_size": tokenizer.vocab_size,
        "sha256": tokenizer.sha256,
        "files": sorted([*files, RECORD]),
        "info": dict(tokenizer.info),
        **({"assumed": tokenizer.assumed} if tokenizer.assumed else {}),
        **({"sentencepiece_is_copy": True} if model and not tokenizer.sentencepiece else {}),
        "outputs": {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
    }
    return files | {RECORD: json_bytes(record)}


def _without_paths(tokenizer: Tokenizer) -> Tokenizer:
    info = dict(tokenizer.info)
    info |= {key: without_path(info[key]) for key in ("base", "like") if isinstance(info.get(key), str)}
    if Path(info.get("corpus") or "").is_absolute():
        info["corpus"] = without_path(info["corpus"])
    # transformers stores where it loaded from, as in "name_or_path", "vocab_file" and "cache_dir".
    config = {
        key: value
        for key, value in tokenizer.config.items()
        if not (isinstance(value, str) and key.endswith(("_path", "_file", "_dir")))
    }
    files = dict(tokenizer.extra_files)
    if EXTENSION in files:
        record = parse_json(files[EXTENSION], dict[str, Any], f"{tokenizer.name}: {EXTENSION}")
        if isinstance(base := record.get("base"), str) and base != without_path(base):
            files[EXTENSION] = json.dumps(record | {"base": without_path(base)}, ensure_ascii=False).encode()
    return tokenizer.changed(info=info, config=config, extra_files=files)


def read_record(folder: Path) -> dict[str, Any]:
    """A saved folder's mmkit.json. It is empty for a folder that another program wrote."""
    path = folder / RECORD
    if not path.is_file():
        return {}
    record = read_json(path, _Record, versions=(FORMAT_VERSION,))
    for key in record.info.keys() & _INFO_TYPES.keys():
        validated(record.info[key], _INFO_TYPES[key], path, "info", key)
    return asdict(record)


def _with_record(tokenizer: Tokenizer, folder: Path) -> Tokenizer:
    """Add what the folder's mmkit.json lists, unless tokenizer.json has been replaced since it was written."""
    if (record := read_record(folder)).get("sha256") != tokenizer.sha256:
        return tokenizer
    listed = [path for path in folder.iterdir() if path.name in record["files"]]
    files = {path.name: read_bytes(path, tokenizer.name) for path in listed if path.name != "tokenizer.json"}
    return tokenizer.changed(
        info=record["info"],
        trained_on=released_hashes(folder / RELEASED_HASHES) if RELEASED_HASHES in files else None,
        extra_files={name: content for name, content in files.items() if name not in _MAIN_FILES},
        sentencepiece=None if record["sentencepiece_is_copy"] else files.get(SENTENCEPIECE),
        assumed=record["assumed"],
    )


def _with_model_beside(tokenizer: Tokenizer, file: Path) -> Tokenizer:
    """Keep the SentencePiece model that lies beside a tokenizer.json, so that saving can write it anew."""
    if tokenizer.sentencepiece or not file.is_file() or format_of(file) is not SENTENCEPIECE_MODEL:
        return tokenizer
    return tokenizer.changed(
        extra_files={**tokenizer.extra_files, SENTENCEPIECE: read_bytes(file, tokenizer.name)}
    )


def read_uploads(uploads: Sequence[tuple[str, bytes]], pattern: str | None = None) -> Tokenizer:
    """`uploads` holds each file's name and content. The tokenizer is named after its vocabulary's file."""
    given = {_standard_name(name): name for name, _ in uploads}
    sidecars = [name for name in given if name.removesuffix(".json") in given.keys() - {name}]
    vocabularies = [
        name for name in given if name not in (*_NOT_NEEDED, *CONFIG_FILES, *_PARTNERS, *sidecars)
    ]
    if not vocabularies:
        raise InputError("tokenizer.upload_no_vocabulary")
    # Files with the usual names are one model's tokenizer in several formats. Any others are several tokenizers.
    usual = [name for name in USUAL_NAMES if name in vocabularies]
    if len(given) < len(uploads) or (len(vocabularies) > 1 and len(usual) < len(vocabularies)):
        raise InputError("tokenizer.upload_several", files=", ".join(name for name, _ in uploads)[:300])
    main = (usual or vocabularies)[0]
    with explained(given[main]), tempfile.TemporaryDirectory() as folder:
        for name, (_, content) in zip(given, uploads, strict=True):
            Path(folder, name).write_bytes(content)
        # Usual names are read as a model's folder is, so that a class which renumbers them is noticed.
        return read_tokenizer(Path(folder) if usual else Path(folder, main), given[main], pattern=pattern)


def _standard_name(name: str) -> str:
    """A safe file name. "My-Vocab (1).json" becomes "vocab.json", since it ends in a name that readers know."""
    name = _COPY_NUMBER.sub("", name).lower()
    stem, dot, endings = name.partition(".")
    safe = safe_name(stem) + dot + re.sub(r"[^a-z0-9.]", "_", endings)[-40:].rstrip(".")
    return next((known for known in _KNOWN if name.endswith(known)), safe)
