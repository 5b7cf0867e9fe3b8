"""Writes a tokenizer in the formats of other programs, or says why a format cannot hold it."""
