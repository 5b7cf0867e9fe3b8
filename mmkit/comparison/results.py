"""A comparison's figures for a context length and prices, as rows for a table, JSON or a spreadsheet."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields, replace

from mmkit.comparison.counting import Comparison, GroupCounts
from mmkit.comparison.options import CompareOptions
from mmkit.measure.wording import shareable_names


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
    training_share: float
    groups: dict[str, Figures]


def results(comparison: Comparison, options: CompareOptions) -> list[Result]:
    first, rows, context = comparison.tokenizers[0].groups, [], options.context
    for number, counted in enumerate(comparison.tokenizers):
        own = options.price_of(number)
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
                training_share=counted.training_share,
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
    names = shareable_names(row.tokenizer for row in rows)
    rows = [replace(row, tokenizer=name) for row, name in zip(rows, names, strict=True)]
    lines = [(row, "", row) for row in rows] + [
        (row, name, row.groups[name]) for name in groups for row in rows
    ]
    return [
        {"tokenizer": row.tokenizer, "group": group, "vocab_size": row.vocab_size}
        | {field.name: getattr(figures, field.name) for field in fields(Figures)}
        | {"training_text": row.training_text}
        for row, group, figures in lines
    ]
