"""A comparison's figures for a context length and prices, as rows for a table, JSON or a spreadsheet."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields

from mmkit import limits
from mmkit.comparison.counting import Comparison, GroupCounts
from mmkit.errors import InputError

Prices = Sequence[float | None]  # for a million tokens, with each tokenizer; None where there is none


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


@dataclass(frozen=True)
class Result(Figures):
    tokenizer: str
    vocab_size: int
    training_text: bool  # whether it was trained on some of the records
    groups: dict[str, Figures]


def checked_prices(price: float | Prices | None, tokenizers: int) -> Prices:
    """A price for each tokenizer, from none, one for all, or one for each."""
    prices = list(price) if isinstance(price, Collection) else [price]
    if len(prices) not in (0, 1, tokenizers):
        raise InputError("comparison.price_count", given=len(prices), count=tokenizers)
    for each in prices:
        if each is not None and not (isinstance(each, int | float) and 0 <= each < 1e15):
            raise InputError("comparison.bad_price", price=str(each))
    return prices if len(prices) == tokenizers else (prices or [None]) * tokenizers


def check_context(context: int | None) -> None:
    if context is not None and not 1 <= context <= limits.MAX_CONTEXT_TOKENS:
        raise InputError("comparison.bad_context", given=str(context), limit=limits.MAX_CONTEXT_TOKENS)


def results(
    comparison: Comparison, context: int | None = None, price: float | Prices | None = None
) -> list[Result]:
    check_context(context)
    first, rows = comparison.tokenizers[0].groups, []
    for counted, own in zip(
        comparison.tokenizers, checked_prices(price, len(comparison.tokenizers)), strict=True
    ):
        whole = _figures(counted.groups.values(), first.values(), context, own)
        groups = {
            name: _figures([each], [first[name]], context, own) for name, each in counted.groups.items()
        }
        rows.append(
            Result(
                **vars(whole),
                tokenizer=counted.name,
                vocab_size=counted.vocab_size,
                training_text=counted.training_share > 0,
                groups=groups,
            )
        )
    return rows


def _tokens(groups: Collection[GroupCounts]) -> int:
    return sum(length * records for group in groups for length, records in group.lengths.items())


def _figures(
    groups: Collection[GroupCounts], first: Collection[GroupCounts], context: int | None, price: float | None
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
    )


def as_json(rows: Sequence[Result]) -> list[dict[str, object]]:
    return [{"tokenizer": row.tokenizer} | asdict(row) for row in rows]


def as_sheet(rows: Sequence[Result]) -> list[dict[str, object]]:
    """A line for each tokenizer on the whole text, whose group is empty, and then the lines of each group."""
    groups = list(rows[0].groups) if len(rows[0].groups) > 1 else []
    lines = [(row, "", row) for row in rows] + [
        (row, name, row.groups[name]) for name in groups for row in rows
    ]
    return [
        {"tokenizer": row.tokenizer, "group": group, "vocab_size": row.vocab_size}
        | {field.name: getattr(figures, field.name) for field in fields(Figures)}
        | {"training_text": row.training_text}
        for row, group, figures in lines
    ]
