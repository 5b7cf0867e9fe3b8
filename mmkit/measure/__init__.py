"""Figures about a tokenizer on a text."""
