"""The settings of a tokenizer's normaliser or pre-tokenizer, which decide whether a fast way can serve it."""

import json
from typing import Any


def steps_of(stage: Any) -> list[dict[str, Any]]:
    """The steps in order, as tokenizer.json has them. This spares parsing a whole file of many megabytes."""
    return [] if stage is None else _flattened(json.loads(stage.__getstate__()))


def _flattened(step: dict[str, Any]) -> list[dict[str, Any]]:
    if step["type"] != "Sequence":
        return [step]
    inner = step.get("normalizers") or step.get("pretokenizers") or []
    return [each for part in inner for each in _flattened(part)]
