"""Train the lab's byte-level BPE with plain `tokenizers`.

usage: python train_tok.py VOCAB PATH [CORPUS]

CORPUS is JSONL with a "text" key; the default is data/pretrain.jsonl beside this script.

From an export's data/, VOCAB 1024 gives its tokenizer.json byte for byte, with two exceptions that its
manifest.json notes. This script learns from all text, also from the personal identifiers that the export passed
over, and it does not weight the sources of a mix.
"""

import json
import sys
from pathlib import Path

try:
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
except ImportError:
    sys.exit('This needs the trainers, which tokenizers 1.0 lacks: pip install "tokenizers>=0.23.1,<0.24"')

SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]


def main(vocab_size: int, out: Path, corpus: Path) -> None:
    if vocab_size < 256 + len(SPECIAL_TOKENS):
        sys.exit("VOCAB must be at least 259: the 256 bytes and three special tokens.")
    if not corpus.is_file():
        sys.exit(
            f"{corpus} does not exist. Export with --data, or give the training JSONL as the third argument."
        )
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        special_tokens=SPECIAL_TOKENS,  # listed here, they take ids 0, 1 and 2
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),  # all 256 bytes, so that no text is ever lost
        show_progress=False,
    )
    with corpus.open(encoding="utf-8-sig") as lines:
        tokenizer.train_from_iterator((json.loads(line)["text"] for line in lines if line.strip()), trainer)
    out.parent.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(out))
    print(f"{tokenizer.get_vocab_size()} tokens")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or not sys.argv[1].isdecimal():
        sys.exit(__doc__)
    default = Path(__file__).parent / "data" / "pretrain.jsonl"
    main(int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]) if len(sys.argv) == 4 else default)
