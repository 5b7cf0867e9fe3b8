"""`mm adapt` on a real model: its curve, and its final scores as ratios to the original's.

python -m benchmarks.adapt [--model ID] [--minutes M] [--add N] [--control] [--swap] [--cpu-time]
                           [--out DIR] [--reference DIR]

The curve's own Korean and English are the text that chooses the checkpoint. Its news is every third piece of
the news that is reported. That is scored here, outside the run, so it cannot steer the run.
"""

import argparse
import os
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import mmkit
from benchmarks.harness import ROOT
from mmkit.adaptation import figures, scoring, training
from mmkit.adaptation.outcome import Adaptation, AdaptOptions
from mmkit.adaptation.running import adapt
from mmkit.adaptation.texts import read_texts
from mmkit.model.checkpoints import load_model
from mmkit.progress import Step, silent


def bits_per_byte(model: str, pieces: list[str]) -> float:
    network = load_model(model, causal=True, dtype="float32")
    return scoring.bits_per_byte(network, mmkit.load_tokenizer(model), pieces, lambda: None)


@dataclass
class Curve:
    """Prints a row for each checkpoint. Only the best so far is in the folder, so the others have no news."""

    out: Path
    news: list[str]
    original_news: float
    shown: int = field(default=0, init=False)

    def __call__(self, step: Step) -> None:
        if isinstance(step.detail, Adaptation):
            self.show(step.detail)

    def show(self, run: Adaptation) -> None:
        if len(run.checkpoints) == self.shown:
            return
        if not self.shown:
            print("| Minutes | Tokens read | News | Own Korean | English |\n|--:|--:|--:|--:|--:|")
        self.shown, last = len(run.checkpoints), run.checkpoints[-1]
        news = (
            f"{bits_per_byte(str(self.out), self.news) / self.original_news:.3f}" if run.best is last else ""
        )
        korean = last.korean_bits_per_byte / run.original.korean_bits_per_byte
        english = last.english_bits_per_byte / run.original.english_bits_per_byte
        print(
            f"| {last.seconds / 60:.1f} | {last.tokens:,} | {news} | {korean:.3f} | {english:.3f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--add", type=int)
    parser.add_argument("--control", action="store_true")
    parser.add_argument("--swap", action="store_true")
    parser.add_argument(
        "--cpu-time", action="store_true", help="counts the minutes in CPU time, on a busy machine"
    )
    parser.add_argument("--out", type=Path, help="keeps the model; a run with more minutes goes on from it")
    parser.add_argument("--reference", type=Path, default=ROOT.parent / "shared")
    given = parser.parse_args()
    if given.cpu_time:
        vars(training)["time"] = SimpleNamespace(monotonic=time.process_time)
    data = given.reference / "data"
    os.environ["MMKIT_DATA"] = str(data)
    corpus = mmkit.Corpus(train=data / "lab" / "pretrain.jsonl", val=data / "lab" / "pretrain_val.jsonl")
    news = list(read_texts(corpus, mmkit.load_tokenizer(given.model), 1024, silent).report.other_korean[::3])
    with tempfile.TemporaryDirectory() as scratch:
        curve = Curve(given.out or Path(scratch), news, bits_per_byte(given.model, news))
        options, started = (
            AdaptOptions(given.add, given.minutes, control=given.control, swap=given.swap),
            time.monotonic(),
        )
        result = adapt(given.model, curve.out, corpus, options, progress=curve)
        curve.show(result)
    print(f"\n{time.monotonic() - started:.0f} s in all, {time.process_time():.0f} s of them on the CPU\n")
    print(figures.model_card(result))
    print(result.before, result.after, sep="\n")


if __name__ == "__main__":
    main()
