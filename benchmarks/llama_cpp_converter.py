"""Grows tiny Llama and Gemma models, converts them with llama.cpp's own converter, and compares the ids.

    python -m benchmarks.llama_cpp_converter LLAMA_CPP TOKENIZER.model

LLAMA_CPP is a checkout with convert_hf_to_gguf.py, and `llama-tokenize` must be on the PATH. TOKENIZER.model is a
SentencePiece BPE with byte fallback, such as Llama 2's or Mistral's.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import transformers
from sentencepiece import SentencePieceProcessor

from benchmarks.llama_cpp_ids import their_ids
from mmkit.corpus.corpus import Corpus
from mmkit.model.checkpoints import save_grown
from mmkit.tokenizer.formats.patterns import TELLING_TEXTS
from mmkit.tokenizer.load import load_tokenizer
from mmkit.training.extension import extend

_TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
_HEADS = {"num_attention_heads": 2, "num_key_value_heads": 1}


def check(model_type: str, llama_cpp: Path, vocabulary: Path, folder: Path) -> None:
    base, grown, converted = folder / "base", folder / "grown", folder / "grown.gguf"
    size = len(SentencePieceProcessor(model_file=str(vocabulary)))
    config = transformers.AutoConfig.for_model(model_type, vocab_size=size, **_TINY, **_HEADS)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(base)
    shutil.copyfile(vocabulary, base / "tokenizer.model")
    settings = {"tokenizer_class": "LlamaTokenizer", "add_prefix_space": model_type == "llama"}
    (base / "tokenizer_config.json").write_text(json.dumps(settings), encoding="utf-8")
    extended = extend(load_tokenizer(base), 500, Corpus())
    save_grown(str(base), extended, grown)
    command = [sys.executable, llama_cpp / "convert_hf_to_gguf.py", grown, "--outfile", converted]
    subprocess.run(list(map(str, command)), check=True)
    english = Path(__file__).parents[1].joinpath("docs", "architecture.md").read_text(encoding="utf-8")
    text = "\n".join([*TELLING_TEXTS, english, *Corpus().texts("val")])
    ours = extended.encode(text)
    with_bos = [extended.role_id("bos"), *ours]
    in_sentencepiece = SentencePieceProcessor(model_file=str(grown / "tokenizer.model")).encode(text)
    print(
        f"{model_type}: {len(ours):,} ids, {sum(id_ >= size for id_ in ours):,} of them new; the same in "
        f"sentencepiece {ours == in_sentencepiece}, in llama.cpp {with_bos == their_ids(converted, text, bos=True)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("vocabulary", type=Path)
    args = parser.parse_args()
    for model_type in ("llama", "gemma2"):
        with tempfile.TemporaryDirectory() as folder:
            check(model_type, args.llama_cpp, args.vocabulary, Path(folder))


if __name__ == "__main__":
    main()
