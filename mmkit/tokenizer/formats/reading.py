"""What the readers of all formats share: bounded reading, and errors that name the file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmkit import limits
from mmkit.errors import InputError


def check_bytes(name: str, size_bytes: int) -> None:
    if size_bytes > limits.MAX_TOKENIZER_BYTES:
        raise InputError("tokenizer.too_large", name=name, limit_mib=limits.MAX_TOKENIZER_BYTES // 2**20)


def check_vocab_size(name: str, size: int) -> None:
    if not 0 < size <= limits.MAX_VOCAB_SIZE:
        raise InputError("tokenizer.bad_size", name=name, size=size, limit=limits.MAX_VOCAB_SIZE)


def read_bytes(file: Path, name: str) -> bytes:
    check_bytes(name, file.stat().st_size)
    return file.read_bytes()


def as_text(content: bytes, errors: str = "strict") -> str:
    """Decode UTF-8 or UTF-16, with or without a byte-order mark. These are what tokenizers' files come in."""
    return content.decode(json.detect_encoding(content), errors)


def read_text(file: Path, name: str) -> str:
    try:
        return as_text(read_bytes(file, name)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InputError("tokenizer.not_unicode", name=name, file=file.name) from error


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Report whatever a format's library raises as a damaged file of this kind."""
    try:
        yield
    except (InputError, OSError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # some damaged files make tokenizers panic, which is no Exception
        raise InputError("tokenizer.damaged", name=name, kind=kind, cause=str(error)[:200]) from error
