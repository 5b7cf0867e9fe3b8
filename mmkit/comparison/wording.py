"""A comparison in words: the table's cells, the verdict, and the warnings that go with it."""

from collections.abc import Sequence

from mmkit.comparison.counting import Comparison
from mmkit.comparison.results import Figures, Result
from mmkit.i18n import Message, msg
from mmkit.measure.wording import percent


def cells(figures: Figures) -> dict[str, Message | str]:
    """The figures by column. A column's heading is comparison.column_NAME."""
    return {
        "tokens": f"{figures.tokens:,}",
        "chars_per_token": f"{figures.chars_per_token:.3f}",
        "ratio": "–" if figures.ratio is None else f"{figures.ratio:.2f}×",
        "lossless": msg("comparison.yes" if figures.lossless else "comparison.no"),
        "unknown_rate": percent(figures.unknown_rate, 2),
        "longest": f"{figures.longest:,}",
        "over_context": "–" if figures.over_context is None else f"{figures.over_context:,}",
        "cost": "–" if figures.cost is None else money(figures.cost),
    }


def columns(rows: Sequence[Result]) -> list[str]:
    """The columns that have something to show."""
    return [name for name in cells(rows[0]) if any(getattr(row, name) is not None for row in rows)]


def heading(column: str, context: int | None) -> Message:
    return msg(f"comparison.column_{column}", context=context or 0)


def money(cost: float) -> str:
    """Two decimals, or as many more as three significant digits need. The currency is the user's."""
    leading_zeros = -int(f"{cost:e}".partition("e")[2]) if cost else 0
    return f"{cost:,.{max(2, leading_zeros + 2)}f}"


def is_priced(rows: Sequence[Result]) -> bool:
    return all(row.cost is not None for row in rows)


def amounts(rows: Sequence[Result]) -> list[float]:
    """What the tokenizers are ranked by: their cost if all have a price, and else their tokens."""
    return [row.cost or 0 if is_priced(rows) else row.tokens for row in rows]


def best(rows: Sequence[Result]) -> list[int]:
    """The numbers of the cheapest rows among those that keep the text whole and were not trained on it."""
    amount = amounts(rows)
    fair = [number for number, row in enumerate(rows) if row.lossless and not row.training_text]
    if len(set(amount)) == 1:
        return []
    return [number for number in fair if amount[number] == min(amount[other] for other in fair)]


def verdict(rows: Sequence[Result]) -> Message:
    """One sentence. It never calls a tokenizer that changes the text the cheapest without saying so."""
    amount, winners = amounts(rows), best(rows)
    lowest, highest = rows[amount.index(min(amount))], rows[amount.index(max(amount))]
    if len(rows) == 1:
        return msg("comparison.alone", name=lowest.tokenizer, amount=_amount(lowest, rows))
    if min(amount) == max(amount):
        return msg("comparison.tie", amount=_amount(lowest, rows))
    flaw = msg("comparison.flaw_trained" if lowest.lossless else "comparison.flaw_lossy")
    if not winners:
        return msg("comparison.no_fair", other=lowest.tokenizer, flaw=flaw)
    names, winner = ", ".join(dict.fromkeys(rows[n].tokenizer for n in winners)), rows[winners[0]]
    if amount[winners[0]] > min(amount):
        return msg(
            "comparison.fair", name=names, amount=_amount(winner, rows), other=lowest.tokenizer, flaw=flaw
        )
    saving = percent(1 - min(amount) / max(amount))
    return msg(
        "comparison.cheapest",
        name=names,
        amount=_amount(winner, rows),
        other=highest.tokenizer,
        saving=saving,
    )


def _amount(row: Result, rows: Sequence[Result]) -> Message:
    if is_priced(rows):
        return msg("comparison.amount_cost", cost=money(row.cost or 0), tokens=row.tokens)
    return msg("comparison.amount_tokens", tokens=row.tokens)


def cautions(comparison: Comparison, rows: Sequence[Result]) -> list[Message]:
    found = []
    for counted, row in zip(comparison.tokenizers, rows, strict=True):
        if not row.lossless:
            example = msg("comparison.example", example=counted.damage) if counted.damage else ""
            key = "comparison.lossy_unknown" if row.unknown_rate else "comparison.lossy"
            found.append(msg(key, name=row.tokenizer, example=example, rate=percent(row.unknown_rate, 2)))
        if row.training_text:
            found.append(msg("comparison.trained", name=row.tokenizer))
    if not is_priced(rows) and any(row.cost is not None for row in rows):
        found.append(msg("comparison.some_prices"))
    return found
