"""Paths as people type them, and names that must not give a path away."""

import os
import re
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With "~" expanded. Path.expanduser would raise for "~name" where no such user exists."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def without_path(name: str) -> str:
    """The last part of a path, for a file that is handed on. Any other name, such as a Hub id, stays."""
    is_hub_id = re.fullmatch(r"\w[\w.-]*/\w[\w.+-]*(@.*)?", name, re.ASCII) and not os.path.lexists(name)
    return name if is_hub_id else re.split(r"[/\\]", name.rstrip("/\\"))[-1]
