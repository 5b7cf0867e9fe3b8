"""The key under which a task's result is kept. It changes whenever the content of an input does."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from weakref import WeakKeyDictionary

import xxhash

from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.tokenizer.core import Tokenizer

# Hashing more than this would hold up a page, so larger files are told apart by their times and sizes.
_MAX_HASHED_BYTES = 256 * 2**20
# A quick task on this much typed text, counted once for each tokenizer, ends between two keystrokes.
_SMALL_CHARS = 50_000
_CHECKSUMS: WeakKeyDictionary[Tokenizer, str] = WeakKeyDictionary()


def key_of(task: Callable[..., object], inputs: Mapping[str, object]) -> str:
    content = [_content(value) for value in _walk(dict(sorted(inputs.items())))]
    return xxhash.xxh3_128_hexdigest(ascii((task.__module__, task.__qualname__, content)).encode())


def are_small(inputs: Mapping[str, object]) -> bool:
    """Whether the only text is the sample or a little typed text. A file never is small, as it may be compressed."""
    values = list(_walk(inputs))
    chars = sum(len(value) for value in values if isinstance(value, str))
    tokenizers = sum(isinstance(value, Tokenizer) for value in values)
    return chars * max(tokenizers, 1) <= _SMALL_CHARS and not any(map(_is_from_files, values))


def checksum(tokenizer: Tokenizer) -> str:
    """Covers the settings and the history too, since measures depend on the roles and the training text."""
    if tokenizer not in _CHECKSUMS:
        parts = (tokenizer.name, tokenizer.sha256, tokenizer.config, tokenizer.info, tokenizer.sentencepiece)
        _CHECKSUMS[tokenizer] = xxhash.xxh3_128_hexdigest(ascii(parts).encode())
    return _CHECKSUMS[tokenizer]


def _walk(value: object) -> Iterator[object]:
    """Every value inside lists, mappings and dataclasses. Each container comes first, as its type and length."""
    if isinstance(value, Tokenizer | Corpus):
        yield value
        return
    if dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, Mapping):
        parts = [part for pair in value.items() for part in pair]
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        yield value
        return
    yield type(value).__name__, len(parts)
    for part in parts:
        yield from _walk(part)


def _is_from_files(value: object) -> bool:
    if isinstance(value, Corpus):
        return not value.is_built_in or value.name != Corpus().name
    return isinstance(value, Path) and value.is_file()


def _content(value: object) -> object:
    try:
        if isinstance(value, Tokenizer):
            return checksum(value)
        if isinstance(value, Corpus) and not value.is_built_in:
            parts: tuple[Part, ...] = ("all", "val") if value.train else ("val",)
            return value, [_part_content(value, part) for part in parts]
        if isinstance(value, Path) and value.is_file():
            return _stamp(value)
    except (InputError, OSError):  # the task will meet the same error, and name it
        pass
    return value


def _part_content(corpus: Corpus, part: Part) -> object:
    if corpus.size_bytes(part) <= _MAX_HASHED_BYTES:
        return corpus.fingerprint(part)
    return [_stamp(file) for file in corpus.files(part)]


def _stamp(file: Path) -> object:
    stat = file.stat()
    return file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
