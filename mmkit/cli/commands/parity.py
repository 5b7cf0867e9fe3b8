"""`mm parity`: how many tokens the same sentences cost in Korean, English and other languages."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, TokenizerRef
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, show_findings
from mmkit.errors import InputError
from mmkit.i18n import msg
from mmkit.languages.figures import (
    credit,
    headline,
    main_language,
    rows,
    window_sentence,
)
from mmkit.languages.parity import USUAL_WINDOW_TOKENS, Parity, language_name
from mmkit.languages.task import TextChoice, keep_parity, run_parity
from mmkit.store.workspace import Workspace
from mmkit.tokenizer.load import load_tokenizer

Table = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="Your own CSV, TSV or xlsx, with a column for each language (ko, en, ...)."
    ),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The table's encoding, such as cp932. Default: detected.")
]


def command(
    ref: TokenizerRef, table: Table = None, encoding: Encoding = None, as_json: AsJson = False
) -> None:
    """Count tokens on the same sentences in several languages: NTREX, your table, or the built-in pairs."""
    workspace, choice = Workspace(), TextChoice(table=table, encoding=encoding)
    with progress_bar() as progress:
        tokenizer = load_tokenizer(ref, progress=progress)
        result = run_parity([tokenizer], choice, workspace=workspace, progress=progress)
    for remark in result.notes:
        note(remark)
    if as_json:
        note(credit(result))
        print_json({row["language"]: row for row in rows(result)})
    else:
        _print(result)
    show_findings(result.findings)
    try:
        keep_parity(workspace, result, [tokenizer])
    except InputError as error:
        show_findings([msg("parity.not_kept", cause=error.message)])


def _print(result: Parity) -> None:
    say(f"{credit(result)}\n")
    print_table(
        ("Language", "Tokens", "To English", "95% interval", "90% of sentences", "Per sentence"),
        (
            (
                f"{language_name(row['language'])}{'' if row['lossless'] else ' (lossy)'}",
                f"{row['tokens']:,}",
                f"{row['ratio_to_en']:.2f}",
                f"{row['ratio_low']:.2f}-{row['ratio_high']:.2f}",
                f"{row['sentence_ratio_p5']:.2f}-{row['sentence_ratio_p95']:.2f}",
                f"{row['tokens_per_sentence']:,.1f}",
            )
            for row in rows(result)
        ),
    )
    say(f"\n{headline(result)}\n{window_sentence(result, main_language(result), USUAL_WINDOW_TOKENS)}")
