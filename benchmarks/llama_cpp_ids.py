"""Compares the ids of GGUF files with those of llama.cpp's own `llama-tokenize`, which must be on the PATH.

    python benchmarks/llama_cpp_ids.py TOK... [--text FILE]

A TOK that is not a GGUF file is converted first, so both reading and writing can be checked.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from mmkit.corpus.corpus import Corpus
from mmkit.tokenizer.formats.convert import convert
from mmkit.tokenizer.formats.patterns import TELLING_TEXTS
from mmkit.tokenizer.load import load_tokenizer


def their_ids(file: Path, text: str, *, bos: bool = False) -> list[int]:
    """With `bos`, llama.cpp adds the tokens that it puts around a text."""
    flags = ["--stdin", "--ids", "--no-escape", "--log-disable", *([] if bos else ["--no-bos"])]
    ran = subprocess.run(
        ["llama-tokenize", "-m", file, *flags], input=text.encode(), capture_output=True, check=True
    )
    return json.loads(ran.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("refs", metavar="TOK", nargs="+")
    parser.add_argument("--text", type=Path, help="A UTF-8 file to encode in place of the sample.")
    args = parser.parse_args()
    body = args.text.read_text(encoding="utf-8") if args.text else "\n".join(Corpus().texts("all"))
    for ref in args.refs:
        tokenizer = load_tokenizer(ref)
        text = "\n".join([*TELLING_TEXTS, body, " 끝".join(tokenizer.roles.values())])
        with tempfile.TemporaryDirectory() as folder:
            file = Path(ref) if ref.lower().endswith(".gguf") else Path(folder, "vocabulary.gguf")
            if not file.exists():
                convert(tokenizer, file)
            ours, theirs = tokenizer.encode(text), their_ids(file, text)
        print(f"{ref}: {len(ours):,} ids, {'the same' if ours == theirs else 'DIFFERENT'} in llama.cpp")


if __name__ == "__main__":
    main()
