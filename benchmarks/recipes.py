"""Tokens that each recipe needs, beside `minimind` at the same size: on held-out text, news and unseen sources.

python -m benchmarks.recipes [--train FILE --val FILE] [--also FILE...] [--sizes 6400 32000] [--recipes compact bert]

Without --train the corpus is open-korean. For the unseen sources, each of open-korean's collections is left out
of training in turn and then measured.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from mmkit.cli.output import print_table
from mmkit.corpus.corpus import Corpus
from mmkit.languages.parallel_text import ntrex
from mmkit.tokenizer.core import Tokenizer
from mmkit.training.recipes.table import RECIPES
from mmkit.training.train import TrainOptions, train


def change(tokenizer: Tokenizer, baseline: Tokenizer, texts: Sequence[str]) -> float:
    return tokenizer.count_tokens(texts) / baseline.count_tokens(texts) - 1


def compare_recipes(
    corpus: Corpus, sizes: Sequence[int], recipes: Sequence[str], also: Sequence[Path]
) -> None:
    tests = {"Validation": list(corpus.texts("val")), "NTREX Korean": list(ntrex().sentences["ko"])}
    for path in also:  # Text from a PDF is laid out with runs of spaces, which are no Korean.
        tests[path.name] = [" ".join(text.split()) for text in Corpus(train=(str(path),)).texts("all")]
    rows = []
    for size in sizes:
        trained: dict[str, Tokenizer] = {}
        for recipe in dict.fromkeys(["minimind", *recipes]):
            started, started_cpu = time.perf_counter(), time.process_time()
            ours = trained[recipe] = train(size, corpus, TrainOptions(recipe=recipe), part="train")
            seconds = f"{time.perf_counter() - started:.1f}", f"{time.process_time() - started_cpu:.1f}"
            counts = [
                f"{ours.count_tokens(texts):,} ({change(ours, trained['minimind'], texts):+.1%})"
                for texts in tests.values()
            ]
            rows.append([recipe, f"{ours.vocab_size:,}", *counts, *seconds])
    print_table(["Recipe", "Size", *tests, "Seconds", "CPU seconds"], rows)


def compare_unseen_sources(size: int, recipes: Sequence[str]) -> None:
    sources: dict[str, list[str]] = {}
    for batch in Corpus("open-korean").batches("all"):
        sources.setdefault(batch.source, []).extend(batch.texts)
    changes = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, (unseen, texts) in enumerate(sources.items()):
            path = Path(folder, f"{number}.jsonl")
            others = (text for source in sources if source != unseen for text in sources[source])
            path.write_bytes("".join(json.dumps({"text": text}) + "\n" for text in others).encode())
            corpus = Corpus(train=(str(path),))
            plain = train(size, corpus)
            changes[unseen] = [
                change(train(size, corpus, TrainOptions(name)), plain, texts) for name in recipes
            ]
    changes["Mean"] = list(map(mean, zip(*changes.values(), strict=True)))
    rows = [[name, *(f"{each:+.1%}" for each in row)] for name, row in changes.items()]
    print_table([f"Unseen source at {size:,}", *recipes], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--train", nargs="+", default=[])
    parser.add_argument("--val", nargs="+", default=[])
    parser.add_argument(
        "--also", nargs="+", type=Path, default=[], help="More files or folders to measure on."
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=[6400, 32_000])
    parser.add_argument(
        "--recipes", nargs="+", choices=RECIPES, default=[n for n in RECIPES if RECIPES[n].available()]
    )
    args = parser.parse_args()
    compare_recipes(
        Corpus("open-korean", tuple(args.train), tuple(args.val)), args.sizes, args.recipes, args.also
    )
    for size in args.sizes if (chosen := [n for n in args.recipes if n in ("korean", "compact")]) else ():
        print()
        compare_unseen_sources(size, chosen)


if __name__ == "__main__":
    main()
