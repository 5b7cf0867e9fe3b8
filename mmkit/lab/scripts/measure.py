"""Measure a tokenizer.json's compression with plain `tokenizers`.

usage: python measure.py TOKENIZER OUT [CORPUS]

CORPUS is JSONL with a "text" key; the default is data/pretrain_val.jsonl beside this script.
An export has that file if it includes its corpus (--data). On it, the export's tokenizer.json gives own.json.
"""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer


def main(file: Path, out: Path, corpus: Path) -> None:
    file = file / "tokenizer.json" if file.is_dir() else file
    for path in (file, corpus):
        if not path.is_file():
            sys.exit(f"{path} does not exist.\n\n{__doc__}")
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()  # either, if the file stores it, would change the count
    tokenizer.no_truncation()
    with corpus.open(encoding="utf-8-sig") as lines:
        texts = [json.loads(line)["text"] for line in lines if line.strip()]
    tokens = sum(len(tokenizer.encode(text, add_special_tokens=False).ids) for text in texts)
    if not tokens:
        sys.exit(f"{corpus} holds no text to measure.")
    figures = {
        "tokens": tokens,
        "chars_per_token": sum(len(text) for text in texts) / tokens,
        "bytes_per_token": sum(len(text.encode()) for text in texts) / tokens,
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(json.dumps(figures, indent=2).encode() + b"\n")
    print(figures)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    default = Path(__file__).parent / "data" / "pretrain_val.jsonl"
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]) if len(sys.argv) == 4 else default)
