"""Paths as people type them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With "~" expanded. Path.expanduser would raise for "~name" where no such user exists."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
