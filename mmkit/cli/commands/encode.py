"""`mm encode`: a corpus as shards of token ids, ready for a training loop."""

from dataclasses import asdict
from typing import Annotated

import typer

from mmkit.cli.options import AsJson, TokenizerRef, with_corpus
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, warn
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import msg
from mmkit.shards.running import SHARD_TOKENS, write_shards
from mmkit.store.paths import user_path
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.sizes import parse_tokens


@with_corpus
def command(
    ref: TokenizerRef,
    out: Annotated[str, typer.Argument(metavar="OUT", help="The folder for the shards and manifest.json.")],
    corpus: Corpus,
    shard_tokens: Annotated[
        str, typer.Option(metavar="N", help="The tokens in each shard, such as 100M.")
    ] = f"{SHARD_TOKENS:,}",
    eos: Annotated[
        str | None,
        typer.Option(metavar="TOKEN", help="The token after each record. Default: the tokenizer's eos."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a corpus as shards of token ids. If it was stopped, the same command goes on from the last shard."""
    folder = user_path(out)
    size = parse_tokens(shard_tokens)
    with progress_bar() as progress:
        tokenizer = load_tokenizer(ref, progress=progress)
        manifest = write_shards(tokenizer, folder, corpus, shard_tokens=size, eos=eos, progress=progress)
    if as_json:
        print_json(asdict(manifest))
    else:
        rows = [
            (part, f"{s.records:,}", f"{s.tokens:,}", len(s.shards)) for part, s in manifest.splits.items()
        ]
        print_table(("Split", "Records", "Tokens", "Shards"), rows)
        say(
            f"\nSaved in {folder} as {manifest.dtype}. Each record ends in {manifest.eos_token} (id {manifest.eos_id})."
        )
    if corpus.mix:
        note(msg("shards.mix_not_applied"))
    for part in (part for part, split in manifest.splits.items() if corpus.holds_out and not split.records):
        warn(msg("shards.empty_split", part=part))
