"""mm split: the tokens of a text."""

import sys
from typing import Annotated

import typer

from mmkit import limits
from mmkit.cli.options import AsJson, TokenizerRef
from mmkit.cli.output import print_json, print_table, progress_bar, say, show_findings, warn
from mmkit.errors import InputError
from mmkit.measure.split_summary import notices
from mmkit.tokenizer.load import load_tokenizer
from mmkit.tokenizer.pieces import WHITESPACE_SIGNS, label
from mmkit.tokenizer.spans import Split, split


def command(
    tokenizer: TokenizerRef,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="Read from standard input if left out.")
    ] = None,
    literal_special: Annotated[
        bool, typer.Option("--literal-special", help="Cut special tokens in the text as ordinary text.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show how a tokenizer cuts a text."""
    text = _piped_text() if text is None else text
    if len(text) > limits.MAX_TYPED_CHARS:
        raise InputError("split.text_too_long", limit=limits.MAX_TYPED_CHARS)
    with progress_bar() as progress:
        cut = split(load_tokenizer(tokenizer, progress=progress), text, literal_special=literal_special)
    if cut.text != text:
        raise InputError("split.not_utf8")
    show_findings(notices([cut]))
    if cut.damage:
        warn("; ".join(map(str, cut.damage)) + ".")
    if as_json:
        facts = {"chars": len(text), "chars_per_token": cut.chars_per_token, "lossless": cut.lossless}
        print_json({"ids": cut.ids, "pieces": cut.tokens, "tokens": len(cut.ids), **facts})
    else:
        _print_spans(cut)


def _piped_text() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("split.no_text")
    # A character is at most four bytes, so this much is enough to tell that a text is too long.
    return sys.stdin.buffer.read(4 * limits.MAX_TYPED_CHARS + 8).decode("utf-8-sig", "surrogateescape")


def _print_spans(cut: Split) -> None:
    rows = (
        (
            span.text.translate(WHITESPACE_SIGNS),
            " ".join(label(cut.pieces[id_]) for id_ in span.ids),
            " ".join(map(str, span.ids)),
            span.mark or "",
        )
        for span in cut.spans
    )
    print_table(("text", "tokens", "ids", ""), rows, text_columns=4)
    say(f"{cut.count}, {len(cut.text):,} characters, {cut.chars_per_token:.4f} chars/token")
