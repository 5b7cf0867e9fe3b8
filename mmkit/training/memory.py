"""How much memory is left for words under a limit on the whole process."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from mmkit.errors import InputError

MEMORY_HELP = "The most memory to use, such as 2GiB. Default: half the machine's."
MIB = 2**20
MIN_MEMORY_BYTES = 512 * MIB
# Python, Numba with its compiler, Arrow, DuckDB, the batches being read, and a vocabulary of the usual size.
# It is a constant and not a measurement, so that the same limit always keeps the same words.
_RESERVED_BYTES = 384 * MIB
_USUAL_VOCAB_SIZE = 2**16
_BYTES_PER_TOKEN = 1536  # for each further token: its merge, its rows in the engine, and tokenizer.json
_BYTES_PER_SYMBOL = 13  # 4 in the row of tokens, 8 in the pool of positions, 1 in WordCounts
_BYTES_PER_WORD = 32  # its offset, its count, and at worst a row in the engine's table of counts
_MAX_WORD_BYTES = _BYTES_PER_SYMBOL * (2**31 - 2)  # positions are 32-bit

_SIZE = re.compile(r"(\d{1,15}(?:\.\d*)?|\.\d+) *(?:([kmgt])(i?b|i)?|b)?", re.ASCII)
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def parse_size(text: str) -> int:
    """Bytes from "2GiB", "2G" (both powers of 1024), "1.5GB" (powers of 1000) or a bare number."""
    found = _SIZE.fullmatch(text.strip().lower())
    if not found:
        raise InputError("engine.bad_size", text=text[:40])
    number, prefix, ending = found.groups()
    return int(float(number) * (1000 if ending == "b" else 1024) ** " kmgt".index(prefix or " "))


def default_memory_bytes() -> int:
    """Half of the machine's memory, or of the container's."""
    total = psutil.virtual_memory().total
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            total = min(total, int(Path(path).read_bytes()))
    return total // 2


def engine_bytes(symbols: int, words: int) -> int:
    """The most that learning merges takes for so many distinct words."""
    return _BYTES_PER_SYMBOL * symbols + _BYTES_PER_WORD * words


@dataclass(frozen=True)
class MemoryPlan:
    process_bytes: int
    word_bytes: int  # for the tables while counting, then for DuckDB, then for the engine


def budget(memory_bytes: int | None, vocab_size: int = 0) -> MemoryPlan:
    """How much of the limit is left for words. A limit that leaves too little is refused."""
    extra = max(vocab_size - _USUAL_VOCAB_SIZE, 0) * _BYTES_PER_TOKEN
    floor = MIN_MEMORY_BYTES + extra
    if memory_bytes is None:
        memory_bytes = max(default_memory_bytes(), floor)
    if memory_bytes < floor:
        raise InputError("engine.memory_too_low", given_mib=memory_bytes // MIB, floor_mib=-(-floor // MIB))
    return MemoryPlan(memory_bytes, min(memory_bytes - _RESERVED_BYTES - extra, _MAX_WORD_BYTES))
