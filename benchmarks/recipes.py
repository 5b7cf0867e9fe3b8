"""Tokens that each recipe needs, beside `minimind` at the same size: on held-out text, news and unseen sources.

python -m benchmarks.recipes [--train FILE --val FILE] [--also FILE...] [--sizes 6400 32000] [--recipes compact bert]

Without --train the corpus is open-korean. For the unseen sources, each of open-korean's collections is left out
of training in turn and then measured, and so are KLUE's reviews of films and lodgings. For `korean`, the corpus is
also mixed with the paragraphs of Python's own manual, and measured on NTREX's English.
"""

import argparse
import json
import os
import re
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from pydoc_data.topics import topics
from statistics import mean
from unittest.mock import patch

from mmkit.cli.output import print_table
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.open_korean import COLLECTIONS, prepare
from mmkit.languages.parallel_text import ntrex
from mmkit.store.pinned import pinned_files
from mmkit.tokenizer.core import Tokenizer
from mmkit.tokenizer.prefix import truncated
from mmkit.training.recipes.table import RECIPES
from mmkit.training.train import TrainOptions, train

MIX_SIZES = (320, 384, 512, 768, 1024, 2560, 6400, 16_000, 32_000)
ENGLISH_SHARES = (0.1, 0.3)


def change(tokenizer: Tokenizer, baseline: Tokenizer, texts: Sequence[str]) -> float:
    return tokenizer.count_tokens(texts) / baseline.count_tokens(texts) - 1


def written(texts: Iterable[str], path: Path) -> str:
    path.write_bytes("".join(json.dumps({"text": text}) + "\n" for text in texts).encode())
    return str(path)


def timed_training(size: int, corpus: Corpus, recipe: str) -> tuple[Tokenizer, str, str]:
    """With its seconds and CPU seconds, once the engine is compiled and with no counts in the cache."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, MMKIT_CACHE=cache):
        train(2000, Corpus(), TrainOptions(recipe))
        started, started_cpu = time.perf_counter(), time.process_time()
        tokenizer = train(size, corpus, TrainOptions(recipe), part="train")
        return tokenizer, f"{time.perf_counter() - started:.1f}", f"{time.process_time() - started_cpu:.1f}"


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
            ours, *seconds = timed_training(size, corpus, recipe)
            trained[recipe] = ours
            counts = [
                f"{ours.count_tokens(texts):,} ({change(ours, trained['minimind'], texts):+.1%})"
                for texts in tests.values()
            ]
            rows.append([recipe, f"{ours.vocab_size:,}", *counts, *seconds])
    print_table(["Recipe", "Size", *tests, "Seconds", "CPU seconds"], rows)


def compare_mixes(korean: Sequence[str]) -> None:
    """A BPE cut to a smaller size is the one that training to that size gives, so each mix is trained once."""
    paragraphs = (" ".join(each.split()) for topic in topics.values() for each in topic.split("\n\n"))
    prose = dict.fromkeys(
        each for each in paragraphs if len(each) > 100 and not re.search(r">>>|[-=]{3}", each)
    )
    news, rows = list(ntrex().sentences["en"]), []
    with tempfile.TemporaryDirectory() as folder:
        english = written(prose, Path(folder, "english.jsonl"))
        for share in ENGLISH_SHARES:
            mix = (*((path, (1 - share) / len(korean)) for path in korean), (english, share))
            both = [
                train(MIX_SIZES[-1], Corpus(mix=mix), TrainOptions(name)) for name in ("korean", "minimind")
            ]
            changes = [change(truncated(both[0], size), truncated(both[1], size), news) for size in MIX_SIZES]
            rows.append([f"{share:.0%} English", *(f"{each:+.1%}" for each in changes)])
    print_table(["NTREX English under korean", *(f"{size:,}" for size in MIX_SIZES)], rows)


def klue_reviews() -> set[str]:
    """The sentences that KLUE marks as coming from NSMC's film reviews or from Airbnb."""
    klue, found = COLLECTIONS[0], set[str]()
    for file in pinned_files(klue.repository):
        content = file.location.read_text(encoding="utf-8-sig")
        if content.startswith("["):
            content = json.dumps(
                [pair for pair in json.loads(content) if pair["source"] in ("NSMC", "airbnb")]
            )
        else:
            content = "\n".join(re.findall(r"(?m)^## klue-\S*(?:nsmc|airbnb)\t.*", content))
        found.update(sentence.strip() for sentence in klue.sentences(content))
    return found


def compare_unseen_sources(size: int, recipes: Sequence[str]) -> None:
    sources: dict[str, list[str]] = {}
    for batch in Corpus("open-korean").batches("all"):
        sources.setdefault(batch.source, []).extend(batch.texts)

    def left_out(texts: set[str]) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            others = (text for source in sources.values() for text in source if text not in texts)
            corpus = Corpus(train=(written(others, Path(folder, "others.jsonl")),))
            plain = train(size, corpus)
            return [change(train(size, corpus, TrainOptions(name)), plain, list(texts)) for name in recipes]

    changes = {name: left_out(set(texts)) for name, texts in sources.items()}
    changes["Mean"] = list(map(mean, zip(*changes.values(), strict=True)))
    changes["KLUE's reviews"] = left_out(klue_reviews())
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
    train_files = tuple(args.train) or (str(prepare()["train"]),)
    val_files = tuple(args.val or ([] if args.train else [str(prepare()["val"])]))
    compare_recipes(Corpus(train=train_files, val=val_files), args.sizes, args.recipes, args.also)
    if "korean" in args.recipes:
        print()
        compare_mixes(train_files)
    for size in args.sizes if (chosen := [n for n in args.recipes if n in ("korean", "compact")]) else ():
        print()
        compare_unseen_sources(size, chosen)


if __name__ == "__main__":
    main()
