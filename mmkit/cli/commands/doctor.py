"""`mm doctor`: does a tokenizer lose or change text, or hold personal data?"""

from typing import Annotated

import typer

from mmkit.cli.options import AsJson, TokenizerRef
from mmkit.cli.output import print_json, progress_bar, say
from mmkit.measure.damage import visible
from mmkit.measure.doctor import Diagnosis, doctor, verdict
from mmkit.measure.extension_checks import check_extension
from mmkit.tokenizer.load import load_tokenizer


def command(
    ref: TokenizerRef,
    base: Annotated[
        str | None, typer.Option(metavar="TOK", help="Check TOK as an extension of this tokenizer.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a tokenizer for damage to Korean text, and for personal data. Exits 1 if a check fails."""
    with progress_bar() as progress:
        tokenizer = load_tokenizer(ref, progress=progress)
        old = None if base is None else load_tokenizer(base, progress=progress)
    diagnoses = doctor(tokenizer) if old is None else check_extension(tokenizer, old)
    if as_json:
        print_json([_as_json(diagnosis) for diagnosis in diagnoses])
    else:
        for diagnosis in diagnoses:
            _print(diagnosis)
        say(f"\n{verdict(tokenizer.name, diagnoses)}")
    if not all(diagnosis.ok for diagnosis in diagnoses):
        raise typer.Exit(1)


def _as_json(diagnosis: Diagnosis) -> dict[str, object]:
    names = ("check", "ok", "example", "before", "after", "failed", "tried")
    return {name: getattr(diagnosis, name) for name in names} | {
        "cause": diagnosis.cause and str(diagnosis.cause)
    }


def _print(diagnosis: Diagnosis) -> None:
    say(f"{'ok  ' if diagnosis.ok else 'FAIL'}  {diagnosis.check:<15} {diagnosis.title}")
    if not diagnosis.ok:
        if diagnosis.lists_tokens:
            say(f"        tokens  {visible(diagnosis.before)}")
        else:
            say(f"        before  {visible(diagnosis.before)}")
            say(f"        after   {visible(diagnosis.after)}")
        say(f"        cause   {' '.join(map(str, diagnosis.explanation))}")
        say(f"        remedy  {diagnosis.advice}")
