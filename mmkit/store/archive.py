"""A folder as a zip, for download."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from mmkit.store.atomic import files_in, lock


def zip_bytes(folder: Path, names: Sequence[str] | None = None) -> bytes:
    """The named files of `folder`, or all, never half from one run and half from the next."""
    buffer = io.BytesIO()
    with lock(folder), zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in files_in(folder) if names is None else names:
            archive.write(folder / name, name)
    return buffer.getvalue()
