"""Files as a zip, for download."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.store.atomic import lock, recover


def zip_bytes(files: Iterable[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return buffer.getvalue()


def unchanged_zip_bytes(folder: Path, checksums: Mapping[str, str]) -> bytes:
    """The zip of exactly these files of `folder`. It is refused if a later run has changed any of them."""

    def unchanged(name: str) -> bytes:
        path = folder / name
        if path.is_file() and hashlib.sha256(content := path.read_bytes()).hexdigest() == checksums[name]:
            return content
        raise InputError("stored.replaced", path=path)

    with explained(folder), lock(folder):
        recover(folder)
        return zip_bytes((name, unchanged(name)) for name in checksums)
