"""`mm adapt` on a real model: bits per byte as ratios to the original's, on held-out text, news and English.

python -m benchmarks.adapt [--model ID] [--minutes M] [--out DIR] [--reference DIR]
"""

import argparse
import tempfile
import time
from pathlib import Path

import mmkit
from benchmarks.harness import ROOT
from mmkit.adaptation import scoring
from mmkit.adaptation.texts import pieces_to_score
from mmkit.model.checkpoints import load_model

NTREX = "data/MicrosoftTranslator/NTREX/NTREX-128"
# Neither is seen in training, nor in choosing a checkpoint.
NEWS = {"korean_news": "newstest2019-ref.kor.txt", "english_news": "newstest2019-src.eng.txt"}
NEWS_SENTENCES = 100  # taken at even steps, so that they come from many articles


def news_bits_per_byte(model: str, news: Path) -> float:
    sentences = news.read_text(encoding="utf-8").splitlines()
    pieces = pieces_to_score(sentences[:: len(sentences) // NEWS_SENTENCES], 1024)
    return scoring.bits_per_byte(
        load_model(model, causal=True), mmkit.load_tokenizer(model), pieces, lambda: None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--out", type=Path, help="keeps the model; a run with more minutes goes on from it")
    parser.add_argument("--reference", type=Path, default=ROOT.parent / "shared")
    options = parser.parse_args()
    lab = options.reference / "data" / "lab"
    corpus = mmkit.Corpus(train=lab / "pretrain.jsonl", val=lab / "pretrain_val.jsonl")
    with tempfile.TemporaryDirectory() as scratch:
        out, started = options.out or Path(scratch), time.monotonic()
        result = mmkit.adapt(options.model, out, corpus, minutes=options.minutes)
        print(f"{time.monotonic() - started:.0f} s in all, on the {result.device}")
        news = {
            name: [
                news_bits_per_byte(str(model), options.reference / NTREX / file)
                for model in (options.model, out)
            ]
            for name, file in NEWS.items()
        }
    print(*result.checkpoints, sep="\n")
    rows = {name: (value, vars(result.after)[name]) for name, value in vars(result.before).items()}
    print(*rows.pop("continuation"), sep="\n---\n")
    print("| Measure | Original | Adapted | Ratio |\n|---|--:|--:|--:|")
    for name, (before, after) in (rows | news).items():
        print(f"| {name} | {before:,.3f} | {after:,.3f} | {after / before:.3f} |")


if __name__ == "__main__":
    main()
