"""`mm adapt`: from a pretrained model and a corpus to a model that reads Korean in fewer tokens."""

from dataclasses import asdict
from typing import Annotated

import typer

from mmkit.adaptation import wording
from mmkit.adaptation.outcome import USUAL_ADD, USUAL_MINUTES, USUAL_PROMPT, Adaptation, read_adaptation
from mmkit.adaptation.running import adapt
from mmkit.cli.options import AsJson, with_corpus
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.store.paths import user_path
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.sizes import parse_tokens


@with_corpus
def command(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A causal language model: a folder or a Hugging Face id.")
    ],
    out: Annotated[str, typer.Argument(metavar="OUT", help="The folder for the adapted model.")],
    corpus: Corpus,
    add: Annotated[
        str | None, typer.Option(metavar="N", help="How many tokens to add.", show_default=str(USUAL_ADD))
    ] = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(metavar="TOK", help="An extension of the model's tokenizer, in place of --add."),
    ] = None,
    minutes: Annotated[
        float, typer.Option(help="The training time. Measuring comes on top.")
    ] = USUAL_MINUTES,
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="What both models continue.")] = USUAL_PROMPT,
    as_json: AsJson = False,
) -> None:
    """Teach a pretrained model new Korean tokens. If it was stopped, the same command goes on."""
    folder = user_path(out)
    try:
        with progress_bar() as progress:
            adaptation = adapt(
                model,
                folder,
                corpus,
                add=None if add is None else parse_tokens(add),
                tokenizer=None if tokenizer is None else load_tokenizer(tokenizer, progress=progress),
                minutes=minutes,
                prompt=prompt,
                progress=progress,
            )
    except KeyboardInterrupt:
        if kept := read_adaptation(folder):
            note(msg("adaptation.stopped", path=folder, bits=kept.after.korean_bits_per_byte))
        raise
    cautions = [str(each) for each in wording.warnings(adaptation)]
    for caution in cautions:
        warn(caution)
    if as_json:
        print_json(asdict(adaptation) | {"verdict": str(wording.verdict(adaptation)), "warnings": cautions})
    else:
        _print(adaptation)
        say(f"\n{msg('adaptation.saved', path=folder)}")


def _print(adaptation: Adaptation) -> None:
    rows = wording.table(adaptation)
    print_table(list(rows[0]), (list(row.values()) for row in rows))
    say(f"\n{wording.verdict(adaptation)}\n{wording.terms(adaptation)}\n\n{msg('adaptation.samples')}:")
    both = {"before": adaptation.before, "after": adaptation.after}
    headings = [str(msg(f"adaptation.column_{column}")) for column in both]
    print_table(
        headings, [[f"{adaptation.prompt}{each.continuation}" for each in both.values()]], text_columns=2
    )
