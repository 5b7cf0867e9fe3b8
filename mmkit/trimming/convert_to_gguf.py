"""Runs llama.cpp's converter on the trimmed model in this folder.

    python convert_to_gguf.py LLAMA_CPP_FOLDER [the converter's own options]

The converter recognises a tokenizer by the ids of a fixed text, and trimming has renumbered them. This script
shows it the original tokenizer at that one step. Words are cut as before, so what it concludes is right.
"""

import gzip
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from tokenizers import Tokenizer


def main() -> None:
    if len(sys.argv) < 2 or not Path(sys.argv[1], "convert_hf_to_gguf.py").is_file():
        sys.exit(__doc__)
    folder, here = Path(sys.argv[1]), Path(__file__).resolve().parent
    stored = Tokenizer.from_buffer(gzip.decompress((here / "original_tokenizer.json.gz").read_bytes()))
    sys.path.insert(0, str(folder))
    converter = import_module("convert_hf_to_gguf")
    # Older releases of the converter are one file.
    model = (import_module("conversion.base") if (folder / "conversion").is_dir() else converter).TextModel
    recognise = model.get_vocab_base_pre
    original = SimpleNamespace(encode=lambda text: stored.encode(text).ids)
    model.get_vocab_base_pre = lambda self, tokenizer: recognise(self, original)
    sys.argv[1] = str(here)
    converter.main()


if __name__ == "__main__":
    main()
