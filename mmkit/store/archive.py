"""A folder as a zip, for download."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmkit.errors import InputError, explained
from mmkit.store.atomic import files_in, lock, recover, sha256_of


def zip_bytes(folder: Path, names: Sequence[str] | None = None) -> bytes:
    """The named files of `folder`, or all of them. The lock keeps a writer from replacing some meanwhile."""
    buffer = io.BytesIO()
    with explained(folder), lock(folder):
        recover(folder)
        if not (names := files_in(folder) if names is None else names):
            raise InputError("store.missing", path=folder)
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name in names:
                archive.write(folder / name, name)
    return buffer.getvalue()


def check_unchanged(folder: Path, checksums: Mapping[str, str]) -> None:
    with explained(folder):
        for name, sha256 in checksums.items():
            if not (folder / name).is_file() or sha256_of(folder / name) != sha256:
                raise InputError("stored.replaced", path=folder / name)


def unchanged_zip_bytes(folder: Path, checksums: Mapping[str, str]) -> bytes:
    """The zip of exactly these files. It is refused if a later run has changed any of them."""
    with lock(folder):
        check_unchanged(folder, checksums)
        return zip_bytes(folder, list(checksums))
