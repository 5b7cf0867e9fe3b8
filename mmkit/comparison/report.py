"""A comparison as one page for the person who pays: what is cheapest, by how much, and what that does not prove.

The page is handed on, so it holds no path, and none of the user's text unless that is asked for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mmkit.comparison import figures
from mmkit.comparison.counting import CompareOptions, Comparison
from mmkit.comparison.results import (
    Figures,
    Result,
    cells,
    findings,
    heading,
    is_priced,
    judged,
    money,
    results,
    score,
    verdict,
)
from mmkit.corpus.corpus import Corpus
from mmkit.figure_style import Palette
from mmkit.i18n import Language, Message, msg, percent
from mmkit.measure.metrics import shareable_names
from mmkit.report.shell import Block, Chart, Content, Section, Text, report_page

_QUOTED_CHARS = 200


def report_html(
    comparison: Comparison,
    corpus: Corpus | None,
    options: CompareOptions,
    language: Language = "en",
    *,
    quote: bool = False,
) -> bytes:
    """The page, opening in `language`. `corpus` is None for a given text. Only `quote` lets it show records."""
    comparison = _handed_on(comparison, corpus, quote)
    rows = results(comparison, options)

    def content(language: Language) -> Content:
        yield from _overall(comparison, rows, options, language)
        if len(rows[0].groups) > 1:
            yield from _by_group(comparison, rows, options, language)
        if quote and comparison.differences.records:
            yield Section(msg("comparison.differences"), [Block(table=_quoted(comparison, rows))])
        caveats = list(_caveats(comparison, rows, corpus, options))
        yield Section(msg("comparison.not_proved"), [Block(caveats, style="bullets")])

    return report_page(content, language)


def _handed_on(comparison: Comparison, corpus: Corpus | None, quote: bool) -> Comparison:
    groups = list(comparison.tokenizers[0].groups)
    # A value of the column to group by, such as "A/S", is a label. Any other group is named after a file.
    labels = {name for name in groups if corpus and corpus.group_by and not Path(name).is_absolute()}
    files = [name for name in groups if name not in labels]
    shown = dict(zip(files, shareable_names(files), strict=True))
    names = shareable_names(counted.name for counted in comparison.tokenizers)
    tokenizers = [
        replace(
            counted,
            name=name,
            groups={shown.get(group, group): counts for group, counts in counted.groups.items()},
            damage=counted.damage if quote else None,
        )
        for counted, name in zip(comparison.tokenizers, names, strict=True)
    ]
    return replace(comparison, tokenizers=tokenizers)


def _overall(
    comparison: Comparison, rows: Sequence[Result], options: CompareOptions, language: Language
) -> Content:
    sentence, winner = verdict(comparison, rows)
    yield Section(msg("comparison.report_title"), [Block([sentence], style="verdict")])
    if winner:
        yield Block(list(_savings(winner, rows, options)))
    yield from (Block([finding], style="warning") for finding in findings(comparison, rows))
    ranked, measure = sorted(rows, key=lambda row: score(row, rows)), _measure(rows)
    shown = ["tokens", "lossless", *(["over_context"] if options.context else [])]
    if any(row.cost is not None for row in rows):
        shown.append("monthly_cost" if options.volume else "cost")
    table: list[list[Text]] = [[msg("comparison.tokenizer"), *(heading(c, options.context) for c in shown)]]
    table += [[row.tokenizer, *(cells(row)[column] for column in shown)] for row in ranked]
    if winner and score(winner, rows):
        table[0].append(msg("comparison.against_cheapest"))
        for line, row in zip(table[1:], ranked, strict=True):
            more = score(row, rows) / score(winner, rows) - 1
            # One that costs less was ruled out by the verdict, so its lead is no saving.
            line.append(
                "–" if row is winner else f"{more:+,.1%}" if more >= 0 else msg("comparison.ruled_out")
            )
    size = msg("comparison.size", records=comparison.records, chars=comparison.chars)
    yield Chart(figures.overall(ranked, measure, _palette(rows), language), [size])
    yield Block(table=table)


def _savings(winner: Result, rows: Sequence[Result], options: CompareOptions) -> Iterator[Message]:
    """The lead over the next cheapest, and over the first one given, which is usually the one in use."""
    if options.volume and is_priced(rows):
        yield msg("comparison.a_month", volume=options.volume)
    dearer = [row for row in rows if row.lossless and score(row, rows) > score(winner, rows)]
    next_cheapest = min(dearer, key=lambda row: score(row, rows), default=None)
    for other in (row for row in dearer if row is next_cheapest or row is rows[0]):
        facts = {"other": other.tokenizer, "share": percent(1 - score(winner, rows) / score(other, rows))}
        if other.monthly_cost is not None and winner.monthly_cost is not None and is_priced(rows):
            yield msg(
                "comparison.saves_money", **facts, amount=money(other.monthly_cost - winner.monthly_cost)
            )
        else:
            yield msg("comparison.saves_share", **facts)


def _measure(rows: Sequence[Result]) -> str:
    """The figure that the page ranks by, in the unit that is nearest to a bill."""
    if not is_priced(rows):
        return "tokens"
    return "cost" if rows[0].monthly_cost is None else "monthly_cost"


def _by_group(
    comparison: Comparison, rows: Sequence[Result], options: CompareOptions, language: Language
) -> Content:
    measure = _measure(rows)
    headings = (msg(f"comparison.group_{name}") for name in ("name", "records", "cheapest"))
    table: list[list[Text]] = [[*headings, *(row.tokenizer for row in rows)]]
    for name, counts in comparison.tokenizers[0].groups.items():
        in_group: list[Figures] = [row.groups[name] for row in rows]
        outcome = judged(rows, in_group, counts.chars)
        cheapest = outcome.winner.name if outcome.winner else msg(f"comparison.none_{outcome.outcome}")
        table.append([name, f"{counts.records:,}", cheapest, *(cells(each)[measure] for each in in_group)])
    unit = msg("comparison.group_unit", measure=heading(measure, None))
    part = [msg("comparison.group_part")] if measure == "monthly_cost" else []
    caption = [] if all(row.lossless for row in rows) else [msg("comparison.hatched")]
    yield Section(msg("comparison.by_group"))
    yield Chart(figures.by_group(rows, measure, options.context, _palette(rows), language), caption)
    yield from (Block(table=table), Block([unit, *part], style="aside"))


def _palette(rows: Sequence[Result]) -> Palette:
    """Colours in the order given, so that both charts agree although one of them is sorted."""
    palette = Palette()
    for row in rows:
        palette(row.tokenizer)
    return palette


def _quoted(comparison: Comparison, rows: Sequence[Result]) -> list[list[Text]]:
    records = comparison.differences.longer_with(0, 1) + comparison.differences.longer_with(1, 0)
    table: list[list[Text]] = [[msg("comparison.record"), *(row.tokenizer for row in rows)]]
    for record in records:
        text = record.excerpt[:_QUOTED_CHARS] + "…" * (record.chars > _QUOTED_CHARS)
        table.append([text, *(f"{tokens:,}" for tokens in record.tokens)])
    return table


def _caveats(
    comparison: Comparison, rows: Sequence[Result], corpus: Corpus | None, options: CompareOptions
) -> Iterator[Message]:
    if corpus and corpus.is_built_in:
        yield msg("comparison.caveat_built_in", name=corpus.name)
    yield msg("comparison.caveat_quality")
    yield msg("comparison.caveat_model")
    yield msg("comparison.caveat_sample", records=comparison.records)
    yield msg("comparison.caveat_bill")
    if prices := [
        f"{row.tokenizer} {money(price)}"
        for number, row in enumerate(rows)
        if (price := options.price_of(number)) is not None
    ]:
        yield msg("comparison.caveat_prices", prices=", ".join(prices))
    if not is_priced(rows):
        yield msg("comparison.caveat_no_prices")
    if options.volume and prices:
        yield msg(
            "comparison.caveat_volume", volume=options.volume, chars=comparison.chars / comparison.records
        )
    if assumed := [counted.name for counted in comparison.tokenizers if counted.notes]:
        yield msg("comparison.caveat_assumed", names=", ".join(assumed))
