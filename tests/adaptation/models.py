"""Tiny causal models with random weights, and a tokenizer that knows English but no Korean."""

from pathlib import Path

import mmkit
from mmkit import adaptation

SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def write_model(folder, kind="untied", dtype="float32"):
    import torch
    import transformers

    english = Path(adaptation.__file__).with_name("english.txt")
    tokenizer = mmkit.train(400, mmkit.Corpus(train=english, val=english))
    common = {"vocab_size": tokenizer.vocab_size, "bos_token_id": 1, "eos_token_id": 2, **SHAPE}
    if kind == "gpt2":
        config = transformers.GPT2Config(**common)
    else:
        config = transformers.LlamaConfig(intermediate_size=64, tie_word_embeddings=kind == "tied", **common)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).to(getattr(torch, dtype)).save_pretrained(folder)
    mmkit.save_tokenizer(tokenizer, folder)
    return folder
