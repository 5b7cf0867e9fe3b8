"""Puts measurements into words: each measure's name and format, the findings, and the ranking."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, cast

from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.measure.verdict import Contender, judge
from mmkit.store.paths import without_path

if TYPE_CHECKING:
    from mmkit.measure.metrics import Measurement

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


def shareable_names(names: Iterable[str]) -> list[str]:
    """Tokenizers' names for a file that is handed on: without their paths, and numbered where two are then equal."""
    short = [without_path(name) for name in names]
    return [name if short.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(short, 1)]


def written(measurement: "Measurement", name: str) -> str:
    value, format_ = getattr(measurement, name), FORMATS[name]
    return percent(value, int(format_[1])) if format_.endswith("%") else format(value, format_)


def findings(name: str, measurement: "Measurement") -> Findings:
    """The reasons why this compression figure must not be taken at face value."""
    found, records = [], measurement.records
    if measurement.training_share:
        found.append(msg("measure.training_text", name=name, share=percent(measurement.training_share)))
    if not measurement.lossless:
        changed = round((1 - measurement.round_trip_rate) * records)
        rate = written(measurement, "unknown_rate")
        key = "measure.lossy_unknown" if measurement.unknown_rate else "measure.lossy"
        found.append(msg(key, name=name, changed=changed, records=records, rate=rate))
    return tuple(found)


def verdict(measurements: Mapping[str, "Measurement"]) -> tuple[Message, str | None]:
    """One sentence on measurements of the same text, and the name of the tokenizer that wins if one does."""
    contenders = [Contender(name, m.tokens, m.lossless, m.training_share) for name, m in measurements.items()]
    judged = judge(contenders, next(iter(measurements.values())).chars)
    if (winner := judged.winner) is None:
        return cast(Message, judged.reason), None
    name = str(winner.name)
    facts = {"name": name, "figure": measurements[name].chars_per_token}
    if lossy := [each for each in contenders if each.score <= winner.score and not each.lossless]:
        return msg("measure.winner_lossy", **facts, other=lossy[0].name), name
    longest = max(contenders, key=lambda each: each.score)
    return msg("measure.winner", **facts, other=longest.name, times=longest.score / winner.score), name
