"""The lab's report: sentences and tables that follow the data, and their Markdown.

It names no file, corpus or path, so the same text and tokenizer give the same report anywhere.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import jinja2

from mmkit.i18n import Message, msg, words
from mmkit.lab.steps import CHAT_TEXT, MODELS, ROLES, SWEEP_SIZES, VOCAB_SIZE, Lab
from mmkit.measure.verdict import MAX_OVERLAP, Contender, Verdict, judge
from mmkit.model.config import CONTEXT_TOKENS, MINIMIND3, count_parameters
from mmkit.report.shell import Block, Section, Text
from mmkit.size.sweep import passed_over
from mmkit.tokenizer.load import is_minimind

SECTION_TITLES = (msg("report.borrowed_title"), msg("report.ours_title"), msg("report.size_title"))
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=jinja2.select_autoescape(),
    trim_blocks=True,
    keep_trailing_newline=True,
)
_MARKUP = re.compile(r"[\\`*\[\]<>|~$&#!@]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)")


def build_report(lab: Lab) -> list[Section]:
    """The first section is the report's title and opening; the lab's three follow."""
    parts = (_opening(lab), _borrowed(lab), _ours(lab), _size(lab))
    titles = (msg("report.title"), *SECTION_TITLES)
    return [Section(title, list(blocks)) for title, blocks in zip(titles, parts, strict=True)]


def report_markdown(sections: list[Section]) -> str:
    def text(cell: Text) -> str:
        line = " ".join(words(cell, "ko").split())
        if isinstance(cell, str) and _MARKUP.search(line) and not {"`", "\\"} & set(line):
            return "`" + line.replace("|", r"\|") + "`"  # a token reads better as code than escaped
        return _MARKUP.sub(r"\\\g<0>", line)

    chunks: list[str] = []
    for section in sections:
        chunks.append(f"{'##' if chunks else '#'} {text(section.title)}")
        for block in section.blocks:
            lines = [f"| {' | '.join(map(text, row))} |" for row in block.table]
            if lines:
                lines.insert(1, "| --- |" + " ---: |" * (len(block.table[0]) - 1))
            chunks.append("\n".join(lines) or " ".join(map(text, block.sentences)))
    return "\n\n".join(chunks) + "\n"


def headline(lab: Lab) -> Message:
    """The result in one sentence, for the page and the terminal."""
    theirs, ours = lab.borrowed_measured, lab.ours_measured
    rates = {"theirs": theirs.chars_per_token, "ours": ours.chars_per_token}
    return msg("lab.headline", name=borrowed_name(lab), times=theirs.tokens / ours.tokens, **rates)


def _verdict(lab: Lab) -> Verdict:
    sides = ((borrowed_name(lab), lab.borrowed_measured), (msg("report.name_ours"), lab.ours_measured))
    contenders = [Contender(name, one.tokens, one.lossless, one.training_share) for name, one in sides]
    return judge(contenders, lab.ours_measured.chars)


def _lengths(lab: Lab) -> Message:
    """How many times longer one split is than the other. This is a fact of the text, and names no winner."""
    theirs, ours = lab.borrowed_measured, lab.ours_measured
    outcome = (
        "longer" if theirs.tokens > ours.tokens else "shorter" if theirs.tokens < ours.tokens else "equal"
    )
    return msg(
        f"report.verdict_{outcome}",
        name=borrowed_name(lab),
        times=theirs.tokens / ours.tokens,
        inverse=ours.tokens / theirs.tokens,
        theirs=theirs.tokens,
        ours=ours.tokens,
    )


def borrowed_name(lab: Lab) -> Message:
    kind = "stand_in" if lab.stand_in else "minimind" if is_minimind(lab.borrowed) else "other"
    return msg(f"report.name_{kind}")


def _opening(lab: Lab) -> Iterator[Block]:
    found = lab.ours_measured
    yield Block([msg("report.method", records=found.records, chars=found.chars, bytes=found.bytes)])
    if found.training_share > MAX_OVERLAP:
        yield Block([msg("report.overlap", share=found.training_share)])
    if identifiers := passed_over(lab.ours):
        yield Block([msg("report.passed_over", count=identifiers)])


def _borrowed(lab: Lab) -> Iterator[Block]:
    tokenizer, found, name = lab.borrowed, lab.borrowed_measured, borrowed_name(lab)
    if lab.stand_in:
        yield Block([msg("lab.stand_in")])
    elif not is_minimind(tokenizer):
        yield Block([msg("report.not_minimind", sha256=tokenizer.sha256[:12])])
    figures = {"chars": found.chars_per_token, "bytes": found.bytes_per_token, "tokens": found.tokens}
    sentences = [msg("report.borrowed_figures", name=name, size=tokenizer.vocab_size, **figures)]
    if found.fragment_share:
        sentences.append(msg("report.fragments", share=found.fragment_share))
    if not found.lossless:
        sentences.append(msg("report.lossy", unknown=found.unknown_rate, whole=found.round_trip_rate))
    if found.training_share > MAX_OVERLAP:
        sentences.append(msg("report.borrowed_seen"))
    yield Block(sentences)
    roles: list[list[Text]] = [
        [role, tokenizer.role(role) or "", str(tokenizer.role_id(role))]
        for role in ROLES
        if tokenizer.role_id(role) is not None
    ]
    if roles:
        yield Block(table=[[msg("report.role"), msg("report.token"), "id"], *roles])


def _ours(lab: Lab) -> Iterator[Block]:
    theirs, ours, size = lab.borrowed_measured, lab.ours_measured, lab.ours.vocab_size
    figures = {"chars": ours.chars_per_token, "bytes": ours.bytes_per_token}
    sentences = [msg("report.ours_figures", size=size, **figures), _lengths(lab)]
    if size < VOCAB_SIZE:
        sentences.insert(1, msg("report.ran_out", size=size, asked=VOCAB_SIZE))
    verdict = _verdict(lab)
    if verdict.reason and theirs.tokens != ours.tokens:
        sentences.append(verdict.reason)
    elif theirs.tokens < ours.tokens and not theirs.lossless:
        sentences.append(msg("report.unfair_win"))
    elif theirs.tokens < ours.tokens and lab.borrowed.vocab_size > size:
        sentences.append(msg("report.larger_wins", times=lab.borrowed.vocab_size / size))
    yield Block(sentences)
    headings = ("report.tokenizer", "report.size", "report.tokens", "report.chars_per_token", "report.window")
    rows: list[list[Text]] = [
        [
            name,
            f"{count:,}",
            f"{m.tokens:,}",
            f"{m.chars_per_token:.4f}",
            f"{CONTEXT_TOKENS * m.chars_per_token:,.0f}",
        ]
        for name, count, m in (
            (borrowed_name(lab), lab.borrowed.vocab_size, theirs),
            (msg("report.name_ours"), size, ours),
        )
    ]
    yield Block(table=[[msg(key, window=CONTEXT_TOKENS) for key in headings], *rows])
    if theirs.tokens == ours.tokens:
        yield Block([msg("report.cost_equal")])
    else:
        short, long = sorted((theirs, ours), key=lambda found: found.tokens)
        times = long.tokens / short.tokens
        name = borrowed_name(lab) if long is theirs else msg("report.name_ours")
        yield Block([msg("report.cost_training", name=name, times=times, squared=times**2)])
        fit = {"long": CONTEXT_TOKENS * long.chars_per_token, "short": CONTEXT_TOKENS * short.chars_per_token}
        yield Block([msg("report.cost_inference", times=times, window=CONTEXT_TOKENS, **fit)])
    yield Block([msg("report.chat", count=len(lab.ours.encode(CHAT_TEXT)))])


def _size(lab: Lab) -> Iterator[Block]:
    chars, largest = lab.ours_measured.chars, lab.curve.largest
    sizes = [*SWEEP_SIZES, *([MINIMIND3.vocab_size] if largest > VOCAB_SIZE else [])]
    # Validation tokens saved for each id that was really added since the size before.
    gains = {
        size: (lab.tokens_at(before) - lab.tokens_at(size)) / (min(size, largest) - before)
        for before, size in pairwise(sizes)
        if before < largest
    }
    headings = ("report.size_asked", "report.size_actual", "report.chars_per_token", "report.gain")
    rows: list[list[Text]] = [
        [
            f"{s:,}",
            f"{min(s, largest):,}",
            f"{chars / lab.tokens_at(s):.4f}",
            f"{gains[s]:,.2f}" if s in gains else "-",
        ]
        for s in sizes
    ]
    yield Block(table=[list(map(msg, headings)), *rows])
    sentences, measured = [], list(gains.values())
    if len(measured) > 1:
        key = "report.gain_falls" if measured[-1] < measured[0] else "report.gain_holds"
        sentences.append(msg(key, first=measured[0], last=measured[-1]))
    sentences.append(msg("report.why_flat"))
    if largest < sizes[-1]:
        sentences.append(msg("report.flat_from", size=largest))
    yield Block(sentences)

    counts = {name: count_parameters(config) for name, config in MODELS.items()}
    headings = ("report.model", "report.embedding", "report.total", "report.share")
    rows = [
        [
            msg(f"report.model_{name}", size=MODELS[name].vocab_size),
            f"{c.embedding:,}",
            f"{c.total:,}",
            f"{c.share:.1%}",
        ]
        for name, c in counts.items()
    ]
    yield Block(table=[list(map(msg, headings)), *rows])
    shares = {name: count.share for name, count in counts.items()}
    dimensions = {"hidden": MODELS["ours"].hidden_size, "small": VOCAB_SIZE, "large": MINIMIND3.vocab_size}
    yield Block([msg("report.embedding_cost", **shares, **dimensions)])
