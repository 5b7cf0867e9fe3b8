"""Reads a stored JSON file as a Python type. A value of the wrong type is reported by file and key."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from mmkit.errors import InputError, explained

Value = TypeVar("Value")


def read_json(path: Path, type_: type[Value], *, versions: Collection[int] = ()) -> Value:
    """`type_` is anything that pydantic validates. Given `versions`, `format_version` must be one of them."""
    with explained(path):
        return parse_json(path.read_bytes(), type_, path, versions=versions)


def parse_json(
    content: bytes, type_: type[Value], name: str | Path, *, versions: Collection[int] = ()
) -> Value:
    """As `read_json`, for content that is already in memory. Messages call it `name`."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError("stored.not_json", path=name, cause=error) from error
    # The version is checked first, because a later release may have changed any other key.
    if versions:
        version = validated(value, dict[str, Any], name).get("format_version")
        if validated(version, int, name, "format_version") not in versions:
            raise InputError("store.newer_format", path=name, version=version)
    return validated(value, type_, name)


def validated(value: object, type_: type[Value], name: str | Path, *keys: str) -> Value:
    """A parsed value as `type_`. `keys` say where it stands in the file called `name`."""
    try:
        return TypeAdapter(type_).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, (*keys, *problem["loc"])))
        if not key:
            raise InputError("stored.not_an_object", path=name) from error
        if problem["type"] == "missing":
            raise InputError("stored.missing_key", path=name, key=key) from error
        given = repr(problem["input"])[:60]
        raise InputError(
            "stored.wrong_type", path=name, key=key, given=given, cause=problem["msg"]
        ) from error
