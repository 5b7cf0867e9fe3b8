"""The one exception family for errors that the user can mend."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Literal

from mmkit.i18n import msg


class InputError(Exception):
    """Unusable input or surroundings. The message names the cause and the remedy."""

    def __init__(self, key: str, /, **params: object) -> None:
        self.message = msg(key, **params)
        super().__init__(key)

    def __str__(self) -> str:
        return str(self.message)


_OS_ERRORS = {
    errno.ENOSPC: "store.disk_full",
    errno.EDQUOT: "store.disk_full",
    errno.EFBIG: "store.disk_full",
    errno.EACCES: "store.no_permission",
    errno.EPERM: "store.no_permission",
    errno.EROFS: "store.no_permission",
    errno.ENOENT: "store.missing",
    errno.ENOTDIR: "store.not_a_folder",
    errno.EEXIST: "store.not_a_folder",
    errno.EISDIR: "store.is_a_folder",
}


@contextmanager
def explained(path: str | PathLike[str] | None = None) -> Iterator[None]:
    """Turn an OSError or MemoryError into an InputError that names `path`, or else the error's own file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        key = _OS_ERRORS.get(error.errno or 0, "store.os_error")
        raise InputError(key, path=path or error.filename or ".", cause=error.strerror or error) from error
    except MemoryError as error:
        raise InputError("store.out_of_memory") from error


@contextmanager
def needs(package: Literal["torch", "transformers", "distributed"]) -> Iterator[None]:
    """Around an import: if this optional package is not installed, say how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise InputError(f"install.needs_{package}") from error
