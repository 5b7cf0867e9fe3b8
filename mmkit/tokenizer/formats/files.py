"""A tokenizer on disk: a lone tokenizer.json, or a folder that AutoTokenizer loads."""

import json
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from mmkit import limits
from mmkit.errors import InputError, explained
from mmkit.store import settings
from mmkit.store.atomic import json_bytes, staged_folder, write_bytes
from mmkit.store.paths import user_path
from mmkit.store.textset import TextSet
from mmkit.tokenizer.core import Tokenizer

FORMAT_VERSION = 1
RECORD = "mmkit.json"
TRAINED_ON = "trained_on.npy"
_MAIN_FILES = ("tokenizer.json", "tokenizer_config.json", RECORD, TRAINED_ON)


def parse_tokenizer(name: str, content: bytes, config: bytes | None = None) -> Tokenizer:
    """A checked tokenizer from the bytes of tokenizer.json and tokenizer_config.json."""
    _check_size(name, len(content))
    roles = _json_object(config, f"{name}: tokenizer_config.json") if config else {}
    try:
        tokenizer = Tokenizer(name, _text(content), roles)
        size = tokenizer.vocab_size
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # some damaged files make tokenizers panic, which is no Exception
        raise InputError("tokenizer.damaged", name=name, cause=str(error)[:200]) from error
    if not 0 < size <= limits.MAX_VOCAB_SIZE:
        raise InputError("tokenizer.bad_size", name=name, size=size, limit=limits.MAX_VOCAB_SIZE)
    return tokenizer


def read_tokenizer(path: Path, name: str) -> Tokenizer:
    """Read a folder, or a .json file with the tokenizer_config.json beside it, if there is one."""
    with explained():
        file = path / "tokenizer.json" if path.is_dir() else path
        if not file.exists():
            raise InputError("tokenizer.not_in_folder", path=path)
        _check_size(name, file.stat().st_size)
        config = file.with_name("tokenizer_config.json")
        tokenizer = parse_tokenizer(name, file.read_bytes(), config.read_bytes() if config.exists() else None)
        template = file.with_name("chat_template.jinja")  # where transformers 5 saves it
        if template.is_file() and "chat_template" not in tokenizer.config:
            chat_template = template.read_text(encoding="utf-8", errors="replace")
            tokenizer = tokenizer.changed(config={**tokenizer.config, "chat_template": chat_template})
        for folder in (file.parent, _side_record(tokenizer)):
            record = read_record(folder)
            if record.get("sha256") == tokenizer.sha256:
                return _with_record(tokenizer, folder, record)
        return tokenizer


def save_tokenizer(tokenizer: Tokenizer, out: str | PathLike[str]) -> Path:
    """Write tokenizer.json alone if `out` ends in .json, else a folder. Other files there are kept."""
    path = user_path(out)
    if path.suffix.lower() == ".json":
        write_bytes(path, tokenizer.source.encode())
        remember_training(tokenizer)
    else:
        write_folder(path, folder_files(tokenizer))
    return path


def remember_training(tokenizer: Tokenizer) -> None:
    """A lone tokenizer.json has no room for what it was trained on, so the cache keeps that by checksum."""
    if tokenizer.trained_on is not None:
        with suppress(InputError):  # an unwritable cache costs a later warning, never the tokenizer
            write_folder(_side_record(tokenizer), _recorded(tokenizer, {}))


def folder_files(tokenizer: Tokenizer) -> dict[str, bytes]:
    """The files of a saved folder, by name."""
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **tokenizer.config}
    files = {"tokenizer.json": tokenizer.source.encode(), "tokenizer_config.json": json_bytes(config)}
    return _recorded(tokenizer, files | dict(tokenizer.extra_files))


def read_record(folder: Path) -> dict[str, Any]:
    """A saved folder's mmkit.json, or nothing for anyone else's folder."""
    path = folder / RECORD
    if not path.is_file():
        return {}
    record = _json_object(path.read_bytes(), str(path))
    if record.get("format_version") != FORMAT_VERSION:
        raise InputError("store.newer_format", path=path, version=record.get("format_version"))
    return record


def _recorded(tokenizer: Tokenizer, files: dict[str, bytes]) -> dict[str, bytes]:
    if tokenizer.trained_on is not None:
        files = files | {TRAINED_ON: tokenizer.trained_on.to_bytes()}
    record = {
        "format_version": FORMAT_VERSION,
        "vocab_size": tokenizer.vocab_size,
        "sha256": tokenizer.sha256,
        "files": sorted([*files, RECORD]),
        "info": dict(tokenizer.info),
    }
    return files | {RECORD: json_bytes(record)}


def write_folder(folder: Path, files: dict[str, bytes]) -> None:
    with staged_folder(folder, lambda old: read_record(old).get("files", [])) as staged:
        for name, content in files.items():
            (staged / name).write_bytes(content)


def _side_record(tokenizer: Tokenizer) -> Path:
    return settings.cache_dir() / "trained" / tokenizer.sha256


def _with_record(tokenizer: Tokenizer, folder: Path, record: dict[str, Any]) -> Tokenizer:
    listed = {path.name: path for path in folder.iterdir() if path.name in record.get("files", [])}
    try:
        trained_on = TextSet.from_bytes(listed[TRAINED_ON].read_bytes()) if TRAINED_ON in listed else None
    except (ValueError, EOFError) as error:
        raise InputError("tokenizer.damaged_record", path=listed[TRAINED_ON]) from error
    extra_files = {name: path.read_bytes() for name, path in listed.items() if name not in _MAIN_FILES}
    return tokenizer.changed(info=record.get("info", {}), trained_on=trained_on, extra_files=extra_files)


def _check_size(name: str, size_bytes: int) -> None:
    if size_bytes > limits.MAX_TOKENIZER_BYTES:
        raise InputError("tokenizer.too_large", name=name, limit_mib=limits.MAX_TOKENIZER_BYTES // 2**20)


def _text(content: bytes) -> str:
    return content.decode(json.detect_encoding(content))


def _json_object(content: bytes, name: str) -> dict[str, Any]:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError("tokenizer.damaged_record", path=name) from error
    if not isinstance(value, dict):
        raise InputError("tokenizer.damaged_record", path=name)
    return value
