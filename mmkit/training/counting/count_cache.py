"""A cache of word counts, keyed by the corpus's content. If it fails, the words are simply counted again."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import xxhash

from mmkit import __version__
from mmkit.corpus.corpus import Corpus, Part
from mmkit.errors import InputError
from mmkit.store.atomic import staged_file
from mmkit.store.textset import TextSet
from mmkit.store.workspace import Workspace
from mmkit.training.counting.word_counts import WordCounts

FORMAT_VERSION = 2


def folder(workspace: Workspace) -> Path:
    return workspace.cache / "counts"


def entry(
    corpus: Corpus,
    part: Part,
    splitter: tokenizers.Tokenizer | None,
    skip: Sequence[str],
    workspace: Workspace,
) -> Path:
    """The file for these counts. Its name covers everything that they depend on."""
    spec = json.loads(splitter.to_str()) if splitter else None
    cutting = spec and [spec["normalizer"], spec["pre_tokenizer"]]
    key = [
        FORMAT_VERSION,
        __version__,
        tokenizers.__version__,
        corpus.fingerprint(part),
        part,
        cutting,
        sorted(skip),
    ]
    return folder(workspace) / f"{xxhash.xxh3_128_hexdigest(json.dumps(key).encode())}.npz"


def load(path: Path, word_bytes: int) -> WordCounts | None:
    """The stored counts, unless they are too large to read or lack words that `word_bytes` has room for."""
    try:
        if path.stat().st_size > word_bytes // 2:
            return None
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
            dropped_bytes, fitted_to, chars = stored["sizes"].tolist()
            if dropped_bytes and fitted_to < word_bytes:
                return None
            arrays = stored["data"], stored["offsets"], stored["counts"]  # each is checked against its CRC
            words = WordCounts(*arrays, TextSet(stored["hashes"]), dropped_bytes, (chars,))
    except Exception:  # a damaged zip file can raise nearly anything
        return None
    with suppress(OSError):
        os.utime(path)  # the entries that were used longest ago are deleted first
    return words


def store(path: Path, words: WordCounts, word_bytes: int, workspace: Workspace) -> None:
    room = workspace.rights.count_cache_bytes
    arrays: dict[str, Any] = {
        "data": words.data,
        "offsets": words.offsets,
        "counts": words.counts,
        "hashes": words.trained_on.hashes,
    }
    room -= sum(array.nbytes for array in arrays.values())
    if room < 0:
        return
    with suppress(InputError, OSError):
        others = sorted(
            ((file.stat(), file) for file in path.parent.glob("*.npz")), key=lambda e: -e[0].st_mtime_ns
        )
        for status, file in others:
            room -= status.st_size
            if room < 0:
                file.unlink(missing_ok=True)
        with staged_file(path) as staged:
            np.savez(staged, sizes=np.array([words.dropped_bytes, word_bytes, *words.source_chars]), **arrays)
