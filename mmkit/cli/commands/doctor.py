"""`mm doctor`: does a tokenizer lose or change text, or hold personal data?"""

from typing import Annotated

import typer

from mmkit.cli.options import AsJson, TokenizerRef
from mmkit.cli.output import print_json, progress_bar, say
from mmkit.measure.damage import visible
from mmkit.measure.doctor import Finding, doctor, verdict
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
    findings = doctor(tokenizer) if old is None else check_extension(tokenizer, old)
    if as_json:
        print_json([_as_json(finding) for finding in findings])
    else:
        for finding in findings:
            _print(finding)
        say(f"\n{verdict(tokenizer.name, findings)}")
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1)


def _as_json(finding: Finding) -> dict[str, object]:
    names = ("check", "ok", "example", "before", "after", "failed", "tried")
    return {name: getattr(finding, name) for name in names} | {"cause": finding.cause and str(finding.cause)}


def _print(finding: Finding) -> None:
    say(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.check:<15} {finding.title}")
    if not finding.ok:
        if finding.lists_tokens:
            say(f"        tokens  {visible(finding.before)}")
        else:
            say(f"        before  {visible(finding.before)}")
            say(f"        after   {visible(finding.after)}")
        say(f"        cause   {' '.join(map(str, finding.explanation))}")
        say(f"        remedy  {finding.advice}")
