"""Checks embed_share.json. Its three models have fixed keys, but a student may name their numbers freely."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from mmkit.i18n import Message, msg
from mmkit.lab import steps
from mmkit.lab.checking.reference import differences, is_number

_Counts = dict[str, Any]  # "embedding", "total" and "share"

_SHARE = re.compile(r"share|ratio|frac|prop|percent|pct|%|비중|비율")
_EMBEDDING = re.compile(r"emb|임베딩")
_TOTAL = re.compile(r"total|all|전체|총")
_NEITHER = re.compile(r"non|without|except|excl|other|rest|dim|hidden|untied|제외|비임베딩|차원")


def embedding_findings(given: Mapping[str, Any], *, is_fixed: bool) -> Iterator[Message]:
    right, models = steps.embed_share(), {}
    for name in right:
        if not (counts := _counts(given.get(name))):
            yield msg("check.no_counts", name=name)
            return
        models[name] = counts
    # Another course may size its small model differently, so `ours` must be SMALL only where that is fixed.
    for name in right if is_fixed else ["minimind3"]:
        if models[name]["total"] == right[name]["total"] + right[name]["embedding"]:
            yield msg("check.tied_twice", name=name)
        yield from differences(models[name], right[name], f"{name}.")
    if not is_fixed:
        yield from _arithmetic(models["ours"], models["ours_vocab6400"])


def _counts(model: object) -> _Counts | None:
    """Finds the three numbers by keys such as "embed_params". Failing that, the largest one is the total."""
    if not isinstance(model, dict):
        return None
    numbers = {key.lower(): value for key, value in model.items() if is_number(value) and value > 0}
    shares = [key for key in numbers if _SHARE.search(key)] or [key for key in numbers if numbers[key] % 1]
    sizes = {key: value for key, value in numbers.items() if key not in shares and not _NEITHER.search(key)}
    shares = [key for key in shares if not _NEITHER.search(key)]
    embeddings = [value for key, value in sizes.items() if _EMBEDDING.search(key)]
    totals = [value for key, value in sizes.items() if _TOTAL.search(key) and not _EMBEDDING.search(key)]
    with suppress(ValueError, IndexError):  # one of the three is missing
        total = sizes.get("total") or max(totals or sizes.values())
        embedding = sizes.get("embedding") or max(embeddings or [n for n in sizes.values() if n < total])
        share = numbers.get("share") or _as_fraction(numbers[shares[0]])
        return {"embedding": embedding, "total": total, "share": share}
    return None


def _as_fraction(share: float) -> float:
    """A share above 1 is a percentage. Decimal division keeps the digits as the student wrote them."""
    return float(Decimal(repr(share)) / 100) if share > 1 else share


def _arithmetic(small: _Counts, large: _Counts) -> Iterator[Message]:
    for name, counts in (("ours", small), ("ours_vocab6400", large)):
        yield from differences(counts, {"share": counts["embedding"] / counts["total"]}, f"{name}.")
    hidden, rest = divmod(large["embedding"], steps.MODELS["ours_vocab6400"].vocab_size)
    grown, total_grown = large["embedding"] - small["embedding"], large["total"] - small["total"]
    twice = [
        name
        for name, counts in (("ours", small), ("ours_vocab6400", large))
        if (right := steps.embed_share()[name])["total"] + right["embedding"] == counts["total"]
    ]
    if twice or (grown > 0 and total_grown == 2 * grown):
        yield msg("check.tied_twice", name=twice[0] if twice else "ours")
    elif rest or small["embedding"] % hidden or grown <= 0 or small["total"] <= small["embedding"]:
        yield msg("check.embedding_shape")
    elif total_grown != grown:
        yield msg("check.growth", embedding=grown, total=total_grown)
