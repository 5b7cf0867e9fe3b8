"""`mm adapt`: from a pretrained model and a corpus to a model that reads Korean in fewer tokens."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.adaptation import figures
from mmkit.adaptation.outcome import Adaptation, AdaptOptions, read_adaptation
from mmkit.adaptation.running import adapt
from mmkit.cli.options import AsJson, Force
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.tokenizer.load import load_tokenizer


def command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A causal language model: a folder or a Hugging Face id.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder for the adapted model.")],
    corpus: Corpus,
    options: AdaptOptions,
    tokenizer: Annotated[
        str | None,
        typer.Option(metavar="TOK", help="An extension of the model's tokenizer, in place of --add."),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Teach a pretrained model new Korean tokens. If it was stopped, the same command goes on."""
    try:
        with progress_bar() as progress:
            extended = None if tokenizer is None else load_tokenizer(tokenizer, progress=progress)
            adaptation = adapt(model, out, corpus, options, extended, force=force, progress=progress)
    except KeyboardInterrupt:
        if (kept := read_adaptation(out)) and not kept.finished:
            note(msg("adaptation.stopped", path=out, bits=kept.after.korean_bits_per_byte))
        raise
    show_findings(adaptation.findings)
    if as_json:
        words = {"verdict": str(figures.verdict(adaptation)), "warnings": list(map(str, adaptation.findings))}
        print_json(adaptation.as_json() | words)
    else:
        _print(adaptation)
        say(f"\n{msg('adaptation.saved', path=out)}")


def _print(adaptation: Adaptation) -> None:
    rows = figures.table(adaptation)
    print_table(list(rows[0]), (list(row.values()) for row in rows))
    say(f"\n{figures.verdict(adaptation)}\n{figures.terms(adaptation)}\n\n{msg('adaptation.samples')}:")
    both = {"before": adaptation.before, "after": adaptation.after}
    headings = [str(msg(f"adaptation.column_{column}")) for column in both]
    print_table(
        headings, [[f"{adaptation.prompt}{each.continuation}" for each in both.values()]], text_columns=2
    )
