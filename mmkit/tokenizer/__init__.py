"""Load, inspect and save any tokenizer."""
