"""Reads a tokenizer from uploaded files, which may be several and may have been renamed by a browser."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.store.workspace import safe_name
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.formats.config import CONFIG_FILES
from mmkit.tokenizer.formats.files import EXTENSION, RECORD, read_tokenizer
from mmkit.tokenizer.formats.table import USUAL_NAMES
from mmkit.tokenizer.training_record import RELEASED_HASHES

_PARTNERS = ("merges.txt", "vocab.bpe", RECORD, RELEASED_HASHES, EXTENSION)
_NOT_NEEDED = ("generation_config.json", "preprocessor_config.json", "adapter_config.json")
_KNOWN = (*_NOT_NEEDED, *CONFIG_FILES, *_PARTNERS, "vocab.json", "encoder.json")
_COPY_NUMBER = re.compile(r" ?\(\d+\)(?=\.|$)")  # as in "vocab (1).txt"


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
