"""Files as a zip, for download."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.store.atomic import lock, recover, sha256_of


def zip_bytes(files: Iterable[tuple[str | zipfile.ZipInfo, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files:
            archive.writestr(name, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def is_unchanged(folder: Path, checksums: Mapping[str, str]) -> bool:
    return all(
        (folder / name).is_file() and sha256_of(folder / name) == checksums[name] for name in checksums
    )


def unchanged_zip_bytes(folder: Path, checksums: Mapping[str, str]) -> bytes:
    """The zip of exactly these files of `folder`. It is refused if a later run has changed any of them.

    Each entry has its file's date, so the same files give the same zip, byte for byte.
    """

    def unchanged(name: str) -> tuple[zipfile.ZipInfo, bytes]:
        path = folder / name
        if path.is_file() and hashlib.sha256(content := path.read_bytes()).hexdigest() == checksums[name]:
            return zipfile.ZipInfo.from_file(path, name, strict_timestamps=False), content
        raise InputError("stored.replaced", path=path)

    with explained(folder), lock(folder):
        recover(folder)
        return zip_bytes(map(unchanged, checksums))
