"""Train the same small model on several tokenizers, to see which lets it learn best."""
