"""A comparison in words: the table's cells, the verdict, and the findings."""

from collections.abc import Sequence
from typing import cast

from mmkit.comparison.counting import Comparison
from mmkit.comparison.results import Figures, Result
from mmkit.findings import Findings
from mmkit.i18n import Message, msg
from mmkit.measure.verdict import Contender, judge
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


def verdict(comparison: Comparison, rows: Sequence[Result]) -> tuple[Message, Result | None]:
    """One sentence, and the row that wins if one does. Rows rank by cost if all have a price, else by tokens."""
    if len(rows) == 1:
        return msg("comparison.alone", name=rows[0].tokenizer, amount=_amount(rows[0], rows)), None
    scores = [row.cost or 0 if is_priced(rows) else row.tokens for row in rows]
    contenders = {
        Contender(row.tokenizer, score, row.lossless, row.training_share): row
        for row, score in zip(rows, scores, strict=True)
    }
    judged = judge(list(contenders), comparison.chars)
    if judged.winner is None:
        return cast(Message, judged.reason), None
    winner, lowest, highest = contenders[judged.winner], min(scores), max(scores)
    facts = {"name": winner.tokenizer, "amount": _amount(winner, rows)}
    if undercutting := [
        row for each, row in contenders.items() if each.score <= judged.winner.score and not row.lossless
    ]:
        return msg("comparison.cheapest_lossless", **facts, other=undercutting[0].tokenizer), winner
    other = rows[scores.index(highest)].tokenizer
    return msg("comparison.cheapest", **facts, other=other, saving=percent(1 - lowest / highest)), winner


def _amount(row: Result, rows: Sequence[Result]) -> Message:
    if is_priced(rows):
        return msg("comparison.amount_cost", cost=money(row.cost or 0), tokens=row.tokens)
    return msg("comparison.amount_tokens", tokens=row.tokens)


def findings(comparison: Comparison, rows: Sequence[Result]) -> Findings:
    found = []
    for counted, row in zip(comparison.tokenizers, rows, strict=True):
        if not row.lossless:
            example = msg("comparison.example", example=counted.damage) if counted.damage else ""
            key = "comparison.lossy_unknown" if row.unknown_rate else "comparison.lossy"
            found.append(msg(key, name=row.tokenizer, example=example, rate=percent(row.unknown_rate, 2)))
        if row.training_text:
            found.append(msg("comparison.trained", name=row.tokenizer, share=percent(row.training_share)))
    if not is_priced(rows) and any(row.cost is not None for row in rows):
        found.append(msg("comparison.some_prices"))
    return tuple(found)
