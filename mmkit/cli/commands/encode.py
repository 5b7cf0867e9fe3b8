"""`mm encode`: a corpus as shards of token ids, ready for a training loop."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, Force, TokenizerRef
from mmkit.cli.output import print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus.corpus import Corpus
from mmkit.shards import ShardOptions, write_shards
from mmkit.tokenizer.load import load_tokenizer


def command(
    ref: TokenizerRef,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder for the shards and manifest.json.")],
    options: ShardOptions,
    corpus: Corpus,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a corpus as shards of token ids. If it was stopped, the same command goes on from the last shard.

    A text file is one record, with its line breaks, unless it is large and has a sentence on each line.
    """
    with progress_bar() as progress:
        tokenizer = load_tokenizer(ref, progress=progress)
        shards = write_shards(tokenizer, out, corpus, options, force=force, progress=progress)
    manifest = shards.manifest
    if as_json:
        print_json(asdict(manifest))
    else:
        rows = [
            (part, f"{s.records:,}", f"{s.tokens:,}", len(s.shards)) for part, s in manifest.splits.items()
        ]
        print_table(("Split", "Records", "Tokens", "Shards"), rows)
        start = (
            "" if manifest.bos_id is None else f"starts with {manifest.bos_token} (id {manifest.bos_id}) and "
        )
        end = f"ends in {manifest.eos_token} (id {manifest.eos_id})"
        say(f"\nSaved in {shards.folder} as {manifest.dtype}. Each record {start}{end}.")
    show_findings(shards.findings)
