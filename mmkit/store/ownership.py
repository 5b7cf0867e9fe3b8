"""Tells which files this product wrote, and whether they have been edited since.

A folder output lists its files with their SHA-256 in a record of its own, such as an export's manifest.json.
A single file has no room for that, so its checksum is noted in the cache and in an extended attribute of
the file; either one is enough. A file with neither, such as a released version wrote, is known by how it begins.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from mmkit.store import settings
from mmkit.store.atomic import lock, sha256_of
from mmkit.store.cache import CacheEntry, lasting_entry

FolderKind = Literal["adaptation", "model", "tokenizer", "export", "handout", "shards", "download"]
RECORDS: dict[FolderKind, str] = {
    "adaptation": "mmkit_model.json",
    "model": "mmkit_model.json",
    "tokenizer": "mmkit.json",
    "export": "manifest.json",
    "handout": "handout.json",
    "shards": "manifest.json",
    "download": "mmkit_download.json",
}
UNKNOWN = "unknown"  # in place of a checksum, for a file of ours that may have been edited

_ATTRIBUTE = "user.mmkit.sha256"
_SET_ASIDE = re.compile(r"\.edited-[0-9a-f]{6}\b")
_HEAD_BYTES = 4096
_BEGINNINGS = {
    ".csv": rb"\xef\xbb\xbf(tokenizer,group,vocab_size,|[^\n]*,own\.json,[^\n]*,report\.md,)",
    ".html": rb'\s*<!doctype html>\n<html lang="(en|ko)">.*</title>\n<link rel="icon" href="data:,">\n<style>',
    # No tensors, and no key between the name and the vocabulary.
    ".gguf": rb"GGUF.{4}\0{8}.{16}general\.architecture.{12}llama.{8}general\.name.{12}[^\0]*\0{7}tokenizer\.ggml",
    ".json": rb'\{\n  "format_version": 1,\n  "pattern": ',  # the sidecar of a .tiktoken file
}
_LIBRARY_TOKENIZER = rb'\{\s*"version": ?"1\.0",\s*"truncation"'


def note_written(path: Path) -> None:
    """Remember that the file, as it is now, is ours."""
    sha256 = sha256_of(path)
    with suppress(OSError, AttributeError):  # Only Linux has the call, and not for every file system.
        os.setxattr(path, _ATTRIBUTE, sha256.encode())
    entry = _notes_entry(path.parent)
    with lock(entry.path):
        notes = {name: each for name, each in _notes(path.parent).items() if (path.parent / name).exists()}
        entry.save(lambda stream: stream.write(json.dumps(notes | {path.name: sha256}).encode()))


def written_checksum(path: Path) -> str | None:
    """The SHA-256 that a single file had when we wrote it, or None if it is not ours."""
    return _attribute(path) or _notes(path.parent).get(path.name) or _checksum_by_content(path)


def folder_outputs(folder: Path) -> dict[FolderKind, dict[str, str]]:
    """The outputs that lie in `folder`: for each, the checksum that its files were written with, by name."""
    outputs: dict[FolderKind, dict[str, str]] = {}
    for name in dict.fromkeys(RECORDS.values()):
        path = folder / name
        # A model's folder also has a tokenizer's record, which is then no output of its own.
        if path.is_file() and not any(name in files for files in outputs.values()):
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
                kind, files = _listed(path, json.loads(path.read_bytes()))
                outputs[kind] = files | {name: written_checksum(path) or sha256_of(path)}
    return outputs


def outputs_among(files: Iterable[Path], root: Path) -> set[Path]:
    """Those of the files below `root` that are our outputs, so that they are not read as a corpus.

    Records above `root` do not count: an export's data/ is a corpus when the user names that folder.
    """
    found: set[Path] = set()
    listed: set[str] = set()  # Paths are slow to build and to hash, and a corpus may have a million files.
    notes: dict[str, dict[str, str]] = {}
    for file in files:
        parent, name = os.path.split(file)
        for folder in () if parent in notes else file.parents:
            if (key := os.path.dirname(folder / name)) in notes or not folder.is_relative_to(root):  # noqa: PTH120
                break
            notes[key] = _notes(folder)
            outputs = folder_outputs(folder)
            outputs.pop("download", None)  # What `mm fetch` wrote is text to be read.
            listed |= {str(folder / each) for names in outputs.values() for each in names}
        written = _attribute(file) or notes.get(parent, {}).get(name)
        with suppress(OSError):
            if str(file) in listed or _SET_ASIDE.search(name) or _is_single_output(file, written):
                found.add(file)
    return found


def _is_single_output(path: Path, written: str | None) -> bool:
    """An edited or copied output still begins like one. A corpus that the user saved over an output does not."""
    if written and written == sha256_of(path):
        return True
    if path.suffix.lower() == ".json" and re.match(_LIBRARY_TOKENIZER, _head(path)):
        return True
    return _checksum_by_content(path) is not None


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


def _listed(path: Path, record: dict[str, Any]) -> tuple[FolderKind, dict[str, str]]:
    """Raises for a file of that name that is damaged, or that another program wrote."""
    int(record["format_version"])
    if "shard_tokens" in record:
        shards = (shard for split in record["splits"].values() for shard in split["shards"])
        return "shards", {shard["file"]: shard["sha256"] for shard in shards}
    if path.name == RECORDS["export"] and record["format"] != "korean-tokenizer-lab export":
        raise ValueError(path)
    files = dict(record["outputs"].items()) if "outputs" in record else _listed_by_name(path, record)
    kinds = [kind for kind, name in RECORDS.items() if name == path.name]
    return "model" if kinds[0] == "adaptation" and "adaptation.json" not in files else kinds[0], files


def _listed_by_name(path: Path, record: dict[str, Any]) -> dict[str, str]:
    """Released versions listed a tokenizer's and a model's files without checksums, but wrote the list last.

    So a file that is newer than the list may have been edited. Nobody edits the hashes of training text.
    """
    listed_at, files = path.stat().st_mtime + 0.05, {}
    for name in record["files"]:
        if (file := path.parent / name).is_file():
            is_as_written = file.stat().st_mtime <= listed_at or name == "trained_on.npy"
            files[name] = sha256_of(file) if is_as_written else UNKNOWN
    return files | ({"tokenizer.json": record["sha256"]} if "sha256" in record else {})


def _attribute(path: Path) -> str | None:
    try:
        return os.getxattr(path, _ATTRIBUTE).decode()
    except (OSError, AttributeError, ValueError):
        return None


def _notes_entry(folder: Path) -> CacheEntry:
    return lasting_entry(settings.cache_dir() / "outputs", str(folder.resolve()))


def _notes(folder: Path) -> dict[str, str]:
    return _notes_entry(folder).load(json.load) or {}


def _checksum_by_content(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return UNKNOWN if _is_our_parquet(path) else None
    if suffix == ".tiktoken":
        path, suffix = path.with_name(f"{path.name}.json"), ".json"  # Its sidecar tells.
    if suffix not in _BEGINNINGS or not path.is_file():
        return None
    head = _head(path)
    if suffix == ".json" and re.match(_LIBRARY_TOKENIZER, head):
        # Released versions kept a record of each lone tokenizer.json that they trained, by its checksum.
        sha256 = sha256_of(path)
        return sha256 if (settings.cache_dir() / "trained" / sha256).is_dir() else None
    return UNKNOWN if re.match(_BEGINNINGS[suffix], head, re.DOTALL) else None


def _is_our_parquet(path: Path) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return b"mmkit.format_version" in (pq.read_metadata(path).metadata or {})
    except (pa.ArrowException, OSError):
        return False
