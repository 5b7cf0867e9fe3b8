"""Puts measurements into words: each measure's name and format, the cautions, and the ranking."""

from collections.abc import Mapping

from mmkit.i18n import Message, msg
from mmkit.measure.metrics import Measurement

# In less text than this, a few words decide which of two similar tokenizers comes first.
MIN_RANKED_CHARS = 5_000
# Tables list the measures in this order. Their sentences are measure.name_NAME and measure.about_NAME.
FORMATS = {
    "tokens": ",",
    "chars_per_token": ".4f",
    "bytes_per_token": ".4f",
    "unknown_rate": ".2%",
    "round_trip_rate": ".1%",
    "tokens_per_word": ".2f",
    "fragment_share": ".1%",
    "vocabulary_use": ".1%",
    "renyi_efficiency": ".3f",
}


def label(name: str) -> Message:
    return msg(f"measure.name_{name}")


def about(name: str) -> Message:
    return msg(f"measure.about_{name}")


def percent(share: float, decimals: int = 1) -> str:
    """Gives 0% or 100% only if the share is exactly that, so that one lost record in a million shows."""
    least = 10 ** -(decimals + 2)
    if share in (0, 1):
        return f"{share:.0%}"
    if share < least:
        return f"<{least:.{decimals}%}"
    if share > 1 - least:
        return f">{1 - least:.{decimals}%}"
    return f"{share:.{decimals}%}"


def written(measurement: Measurement, name: str) -> str:
    value, format_ = getattr(measurement, name), FORMATS[name]
    return percent(value, int(format_[1])) if format_.endswith("%") else format(value, format_)


def cautions(name: str, measurement: Measurement) -> list[Message]:
    """The reasons why this compression figure must not be taken at face value."""
    found, records = [], measurement.records
    if measurement.training_share:
        seen = round(measurement.training_share * records)
        found.append(msg("measure.training_text", name=name, seen=seen, records=records))
    if not measurement.lossless:
        changed = round((1 - measurement.round_trip_rate) * records)
        rate = written(measurement, "unknown_rate")
        key = "measure.lossy_unknown" if measurement.unknown_rate else "measure.lossy"
        found.append(msg(key, name=name, changed=changed, records=records, rate=rate))
    return found


def is_too_short(measurements: Mapping[str, Measurement]) -> bool:
    return any(measurement.chars < MIN_RANKED_CHARS for measurement in measurements.values())


def winner(measurements: Mapping[str, Measurement]) -> str | None:
    """The tokenizer with the fewest tokens, among those that keep the text whole and were not trained on it."""
    if is_too_short(measurements):
        return None
    fair = {name: m.tokens for name, m in measurements.items() if m.lossless and not m.training_share}
    return min(fair, key=fair.__getitem__, default=None)


def ranking(measurements: Mapping[str, Measurement]) -> Message:
    """One sentence on two or more measurements of the same text."""
    best, tokens = winner(measurements), {name: m.tokens for name, m in measurements.items()}
    if is_too_short(measurements):
        return msg("measure.too_short", chars=next(iter(measurements.values())).chars, least=MIN_RANKED_CHARS)
    if best is None:
        return msg("measure.no_winner")
    shortest, longest = min(tokens, key=tokens.__getitem__), max(tokens, key=tokens.__getitem__)
    figure = measurements[best].chars_per_token
    if tokens[shortest] < tokens[best]:
        key = "measure.winner_seen" if measurements[shortest].lossless else "measure.winner_lossy"
        return msg(key, name=best, figure=figure, other=shortest)
    if tokens[longest] == tokens[best]:
        return msg("measure.tie", figure=figure)
    return msg(
        "measure.winner", name=best, figure=figure, other=longest, times=tokens[longest] / tokens[best]
    )
