"""The environment's settings, read at each call so that a notebook can change them."""

import os
from pathlib import Path

import platformdirs

from mmkit.store.paths import user_path


def _switch(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() in {"1", "true", "yes", "on"}


def home() -> Path:
    return user_path(os.environ.get("MMKIT_HOME") or "artifacts").resolve()


def cache_dir() -> Path:
    folder = os.environ.get("MMKIT_CACHE") or platformdirs.user_cache_dir("mmkit", appauthor=False)
    return user_path(folder).resolve()


def data_url() -> str | None:
    source = os.environ.get("MMKIT_DATA", "")
    return source.rstrip("/") if source.startswith(("http://", "https://")) else None


def data_folder() -> Path | None:
    source = os.environ.get("MMKIT_DATA")
    return user_path(source).resolve() if source and not data_url() else None


def offline() -> bool:
    return _switch("MMKIT_OFFLINE")


def shared() -> bool:
    return _switch("MMKIT_SHARED")
