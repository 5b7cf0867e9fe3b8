"""Tiny causal models with random weights, and a tokenizer that knows English but no Korean."""

from pathlib import Path

import mmkit
from mmkit import adaptation

SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def write_model(folder, kind="untied", dtype="float32", spare_rows=0):
    import torch
    import transformers

    english = Path(adaptation.__file__).with_name("english.txt")
    tokenizer = mmkit.train(400, mmkit.Corpus(train=english, val=english))
    common = {"vocab_size": tokenizer.vocab_size + spare_rows, "bos_token_id": 1, "eos_token_id": 2, **SHAPE}
    if kind == "gpt2":
        config = transformers.GPT2Config(**common)
    elif kind == "gemma4":
        sizes = {"head_dim": 16, "global_head_dim": 16, "num_key_value_heads": 1, "intermediate_size": 64}
        per_layer = {"vocab_size_per_layer_input": tokenizer.vocab_size, "hidden_size_per_layer_input": 8}
        config = transformers.Gemma4TextConfig(layer_types=["full_attention"], **sizes, **per_layer, **common)
    else:
        config = transformers.LlamaConfig(intermediate_size=64, tie_word_embeddings=kind == "tied", **common)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).to(getattr(torch, dtype)).save_pretrained(folder)
    mmkit.save_tokenizer(tokenizer, folder)
    return folder
