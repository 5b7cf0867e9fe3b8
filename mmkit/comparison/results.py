"""A comparison's figures for a context length and prices: as rows, as a table's cells, and as a verdict."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import cast

from mmkit.comparison.counting import CompareOptions, Comparison, GroupCounts
from mmkit.findings import Findings
from mmkit.i18n import Message, msg, percent
from mmkit.measure.metrics import shareable_names
from mmkit.measure.verdict import Contender, Verdict, judge


@dataclass(frozen=True)
class Figures:
    tokens: int
    chars_per_token: float
    ratio: float | None  # its tokens divided by the first tokenizer's; None if that one gives none
    lossless: bool
    unknown_rate: float
    over_context: int | None  # the records that are longer than the context; None without one
    longest: int  # the tokens of the longest record
    cost: float | None
    monthly_cost: float | None  # if a month has `volume` records like those that were counted


@dataclass(frozen=True)
class Result(Figures):
    tokenizer: str
    vocab_size: int
    training_text: bool  # whether it was trained on some of the records
    training_share: float
    groups: dict[str, Figures]


def results(comparison: Comparison, options: CompareOptions) -> list[Result]:
    first, rows, context = comparison.tokenizers[0].groups, [], options.context
    months = options.volume and comparison.records / options.volume  # how long the counted records last
    for number, counted in enumerate(comparison.tokenizers):
        own = options.price_of(number)
        whole = _figures(counted.groups.values(), first.values(), context, own, months)
        groups = {
            name: _figures([each], [first[name]], context, own, months)
            for name, each in counted.groups.items()
        }
        rows.append(
            Result(
                **vars(whole),
                tokenizer=counted.name,
                vocab_size=counted.vocab_size,
                training_text=counted.training_share > 0,
                training_share=counted.training_share,
                groups=groups,
            )
        )
    return rows


def _tokens(groups: Collection[GroupCounts]) -> int:
    return sum(length * records for group in groups for length, records in group.lengths.items())


def _figures(
    groups: Collection[GroupCounts],
    first: Collection[GroupCounts],
    context: int | None,
    price: float | None,
    months: float | None,
) -> Figures:
    tokens, first_tokens = _tokens(groups), _tokens(first)
    lengths = [item for group in groups for item in group.lengths.items()]
    return Figures(
        tokens=tokens,
        chars_per_token=sum(group.chars for group in groups) / (tokens or math.inf),
        ratio=tokens / first_tokens if first_tokens else None,
        lossless=all(group.lossless for group in groups),
        unknown_rate=sum(group.unknown for group in groups) / (tokens or math.inf),
        over_context=context and sum(records for length, records in lengths if length > context),
        longest=max(length for length, _ in lengths),
        cost=None if price is None else tokens * price / 1e6,
        monthly_cost=tokens * price / 1e6 / months if price is not None and months else None,
    )


def as_json(rows: Sequence[Result]) -> list[dict[str, object]]:
    return [{"tokenizer": row.tokenizer} | asdict(row) for row in rows]


def as_sheet(rows: Sequence[Result]) -> list[dict[str, object]]:
    """A line for each tokenizer on the whole text, whose group is empty, and then the lines of each group."""
    groups = list(rows[0].groups) if len(rows[0].groups) > 1 else []
    names = shareable_names(row.tokenizer for row in rows)
    rows = [replace(row, tokenizer=name) for row, name in zip(rows, names, strict=True)]
    lines = [(row, "", row) for row in rows] + [
        (row, name, row.groups[name]) for name in groups for row in rows
    ]
    return [
        {"tokenizer": row.tokenizer, "group": group, "vocab_size": row.vocab_size}
        | {field.name: getattr(figures, field.name) for field in fields(Figures)[:-1]}
        | {"training_text": row.training_text, "monthly_cost": figures.monthly_cost}
        for row, group, figures in lines
    ]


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
        "monthly_cost": "–" if figures.monthly_cost is None else money(figures.monthly_cost),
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


def score(figures: Figures, rows: Sequence[Result]) -> float:
    """Tokenizers rank by cost if all of `rows` have a price, and otherwise by tokens."""
    return figures.cost or 0 if is_priced(rows) else figures.tokens


def judged(rows: Sequence[Result], figures: Sequence[Figures], chars: int) -> Verdict:
    """The verdict on each row's `figures`, which are those of the whole text or of one group."""
    contenders = [
        Contender(row.tokenizer, score(each, rows), each.lossless, row.training_share)
        for row, each in zip(rows, figures, strict=True)
    ]
    return judge(contenders, chars)


def verdict(comparison: Comparison, rows: Sequence[Result]) -> tuple[Message, Result | None]:
    """One sentence, and the row that wins if one does."""
    if len(rows) == 1:
        return msg("comparison.alone", name=rows[0].tokenizer, amount=_amount(rows[0], rows)), None
    outcome = judged(rows, rows, comparison.chars)
    if (first := outcome.winner) is None:
        return cast(Message, outcome.reason), None
    winner = next(row for row in rows if (row.tokenizer, score(row, rows)) == (first.name, first.score))
    facts = {"name": winner.tokenizer, "amount": _amount(winner, rows)}
    if undercutting := [row for row in rows if score(row, rows) <= first.score and not row.lossless]:
        return msg("comparison.cheapest_lossless", **facts, other=undercutting[0].tokenizer), winner
    dearest = max(rows, key=lambda row: score(row, rows))
    saving = percent(1 - first.score / score(dearest, rows))
    return msg("comparison.cheapest", **facts, other=dearest.tokenizer, saving=saving), winner


def _amount(row: Result, rows: Sequence[Result]) -> Message:
    if is_priced(rows) and row.monthly_cost is not None:
        return msg("comparison.amount_monthly", cost=money(row.monthly_cost))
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
