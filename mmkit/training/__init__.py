"""From a corpus to a tokenizer: word counts, the BPE engine and the recipes."""
