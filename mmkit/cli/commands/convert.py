"""`mm convert`: write a tokenizer in another program's format, or grow a model to match an extension."""

from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Force, TokenizerRef
from mmkit.cli.output import print_json, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.errors import InputError
from mmkit.tokenizer.formats.convert import FILE_SUFFIXES, convert
from mmkit.tokenizer.load import load_tokenizer

_ONLY_READ = (".model", ".txt")  # A folder with such a name would look like a file that we cannot write.


def command(
    tok: TokenizerRef,
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A .tiktoken, .gguf or .json file, or else a folder.")
    ],
    weights: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Write this transformers model too, grown for the extension TOK."),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a tokenizer in the format that OUT names, after checking that the ids stay the same."""
    if out.suffix.lower() in _ONLY_READ:
        raise InputError("convert.other_ending", ending=out.suffix)
    if weights is not None and out.suffix.lower() in (*FILE_SUFFIXES, ".json"):
        raise InputError("convert.weights_need_folder", path=out)
    with progress_bar() as progress:
        tokenizer = load_tokenizer(tok, progress=progress)
    if weights is None:
        notes = convert(tokenizer, out, list(Corpus().texts("val")), force=force)
    else:
        from mmkit.model.checkpoints import save_grown

        notes = list(save_grown(weights, tokenizer, out, force=force))
    show_findings(notes)
    if as_json:
        print_json({"path": str(out), "vocab_size": tokenizer.vocab_size, "warnings": list(map(str, notes))})
        return
    say(f"Wrote {tokenizer.name} ({tokenizer.vocab_size:,} tokens) to {out}")
    if out.suffix.lower() == ".tiktoken":
        say(f"Its word pattern and special tokens are in {out.name}.json beside it.")
    if weights is not None:
        say("The model's new rows are untrained: each is the mean of the old tokens that it replaces.")
