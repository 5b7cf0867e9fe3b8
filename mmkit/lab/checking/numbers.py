"""When a number that a student wrote counts as the right one."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from mmkit.i18n import Message, msg

_FEWEST_DECIMALS = 3
_MOST_DECIMALS = 6  # further digits differ between 32-bit and 64-bit arithmetic


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def rounds_to(written: Decimal, right: float) -> bool:
    """Whether `written` is `right` rounded to three decimals or more. Trailing zeros may be left out."""
    decimals = min(max(-int(written.as_tuple().exponent), _FEWEST_DECIMALS), _MOST_DECIMALS)
    # It is a little more than half a unit, because a figure may have been rounded twice.
    return abs(float(written) - right) <= 0.55 * 10**-decimals


def same(given: Any, right: Any) -> bool:
    if isinstance(right, float):
        return is_number(given) and rounds_to(Decimal(repr(given)), right)
    return not isinstance(given, bool) and bool(given == right)


def differences(given: Mapping[str, Any], right: Mapping[str, Any], prefix: str = "") -> list[Message]:
    return [
        msg("check.differs", key=prefix + key, given=repr(given[key])[:80], right=repr(value))
        if key in given
        else msg("check.no_key", key=prefix + key)
        for key, value in right.items()
        if key not in given or not same(given[key], value)
    ]
