"""`mm trim` on two real models: an encoder with no option, and a chat model at 24,000 tokens.

python -m benchmarks.trim [--out DIR] [--llama-cpp FOLDER] [--reference DIR]

With llama.cpp's source folder, and its `llama-completion` on the PATH, the chat model is also run there.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import transformers

import mmkit
from benchmarks.harness import ROOT
from mmkit.trimming import outcome

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
ANSWER_TOKENS = 40


def prompt_of(model: str) -> str:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    return str(tokenizer.apply_chat_template(QUESTION, add_generation_prompt=True, tokenize=False))


def greedy_answer(model: str) -> str:
    generate = transformers.pipeline("text-generation", model, dtype="float32")
    written = generate(
        prompt_of(model), do_sample=False, max_new_tokens=ANSWER_TOKENS, return_full_text=False
    )
    return str(written[0]["generated_text"])


def answer_in_llama_cpp(folder: Path, llama_cpp: Path) -> str:
    gguf = folder.with_name("chat.gguf")
    convert = [sys.executable, str(folder / "convert_to_gguf.py"), str(llama_cpp), "--outfile", str(gguf)]
    subprocess.run(convert, check=True, capture_output=True)
    options = f"-n {ANSWER_TOKENS} --temp 0 -t 1 -c 256 -no-cnv --no-display-prompt".split()
    run = ["llama-completion", "-m", str(gguf), "-p", prompt_of(str(folder)), *options]
    return subprocess.run(run, check=True, capture_output=True, text=True, input="").stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="keeps the models")
    parser.add_argument("--llama-cpp", type=Path)
    parser.add_argument("--reference", type=Path, default=ROOT.parent / "shared")
    options = parser.parse_args()
    lab = options.reference / "data" / "lab"
    corpus = mmkit.Corpus(train=lab / "pretrain.jsonl", val=lab / "pretrain_val.jsonl")
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        for name, model, size in (("encoder", ENCODER, None), ("chat", CHAT, 24_000)):
            started = time.process_time()
            rows = outcome.table(mmkit.trim(model, out / name, corpus, size=size))
            print(f"\n{model}: {time.process_time() - started:.0f} CPU-seconds")
            print(*(f"| {' | '.join(row.values())} |" for row in rows), sep="\n", flush=True)
        print(f"Original: {greedy_answer(CHAT)!r}\nTrimmed: {greedy_answer(str(out / 'chat'))!r}")
        if options.llama_cpp:
            print(f"Trimmed, in llama.cpp: {answer_in_llama_cpp(out / 'chat', options.llama_cpp)!r}")


if __name__ == "__main__":
    main()
